"""A place's folder on its host: a bare repository, and for each run its worktrees and supplied files."""

import fcntl
import os
import shutil
import tarfile
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from dagmux.base import atomic, folders
from dagmux.base.file_lock import locked
from dagmux.base.text import slug
from dagmux.errors import DagmuxError
from dagmux.git import refs
from dagmux.git.command import Git
from dagmux.git.hooks import NO_HOOKS
from dagmux.host.load import Wanted
from dagmux.host.local.worktree import Site
from dagmux.host.remote import wire
from dagmux.repo import Repo
from dagmux.storage import environment
from dagmux.tmux.server import socket_path
from dagmux.worker.locks import queue

SENT = "refs/dagmux/sent"
"""The last tip that was sent. It outlasts the run, so that the next run is sent only what is new."""
OF_THE_STREAM = ("SSH_AUTH_SOCK", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "TMUX", "TMUX_PANE")
"""Workers are not given these variables. A forwarded ssh agent would hand them the operator's keys."""


class Folder:
    def __init__(self, opening: wire.Open) -> None:
        self._opening = opening
        self.path = Path.home().resolve() / opening.folder
        self.repo = Repo(self.path, self.path / "repository.git", self.path)
        self.git = Git(self.repo.common)
        self.paths = self.repo.run(opening.run)
        # Each place has a tmux server of its own, since a cluster ends a job's processes with the job.
        socket = socket_path(f"dagmux-{zlib.crc32(bytes(self.path)):08x}", os.environ)
        lock = self.paths.folder / "server.lock"
        self.site = Site(self.repo, opening.run, self.paths.folder / "files", socket, opening.session, lock)
        self._token = os.urandom(8).hex().encode()

    def claim(self) -> None:
        """Become the run's one server. After a broken link the last one may linger, until it sees this."""
        for folder in (self.path, self.paths.folder, self.paths.mail, self.repo.locks):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.write(str(self.paths.folder / "server"), self._token)
        # The lock also tells workers that their reports are being read.
        fcntl.flock(os.open(self.site.reader_lock, os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX)
        with locked(self.path / "repository.lock"):
            if not self.repo.common.exists():
                self._make_repository()
        atomic.write(
            str(self.repo.locks / queue.ALL_HOSTS), "\n".join(self._opening.locks_on_all_hosts).encode()
        )
        own = {name: value for name, value in os.environ.items() if name not in OF_THE_STREAM}
        atomic.write(str(self.paths.env), environment.pack(own | self._opening.env))

    def is_claimed(self) -> bool:
        try:
            return (self.paths.folder / "server").read_bytes() == self._token
        except FileNotFoundError:
            return True  # The run's folder has been discarded, and the engine is about to hang up.

    def wanted_locks(self) -> tuple[Wanted, ...]:
        """The run's live tickets that have asked for a permit."""
        wanted = []
        for ticket in queue.tickets(str(self.repo.locks)):
            mailbox = Path(ticket.mailbox)
            if ticket.run == self._opening.run or mailbox.parent == self.paths.mail:
                with suppress(FileNotFoundError):
                    names = (self.repo.locks / f"{ticket.id}{queue.WANTED}").read_text("utf-8").splitlines()
                    wanted.append(Wanted(ticket.id, mailbox.name or "gates", ticket.task, tuple(names)))
        return tuple(wanted)

    def permit(self, ticket: str) -> None:
        if (self.repo.locks / ticket).exists():
            (self.repo.locks / f"{ticket}{queue.PERMIT}").touch()

    def tips(self) -> tuple[str, ...]:
        newest = ("--count=100", "--sort=-committerdate", "--format=%(objectname)")
        return tuple(self.git.out("for-each-ref", *newest, "refs/dagmux", "refs/heads").split())

    def name(self, names: dict[str, str]) -> None:
        """Give workers the base branch and its tags. A name that git refuses here is left out."""
        branches = {ref: id for ref, id in names.items() if ref.startswith("refs/heads/")}
        for ref, commit in branches.items():  # This spares a branch on which a session works here.
            self.git.run(*NO_HOOKS, "branch", "--force", "--", ref.removeprefix("refs/heads/"), commit)
        if updates := "".join(f"update {ref} {id}\n" for ref, id in names.items() if ref not in branches):
            self.git.run(*NO_HOOKS, "update-ref", "--stdin", stdin=os.fsencode(updates))

    def supplied(self) -> str:
        record = self.paths.folder / "supplied"
        return record.read_text() if record.exists() else ""

    def supply(
        self, archive: IO[bytes], paths: tuple[str, ...], settings: dict[str, str], digest: str
    ) -> None:
        """Take in `supplies.Supplies`. The files stand in for the operator's checkout, which ignores them."""
        files = self.site.checkout
        with tempfile.TemporaryDirectory(dir=self.paths.folder) as aside:
            with tarfile.open(fileobj=archive) as opened:
                # Debian 12's Python has no filters. The engine made this archive, so it needs none.
                opened.extraction_filter = getattr(tarfile, "tar_filter", None)
                opened.extractall(aside)
            shutil.copytree(
                Path(aside, "git"), self.repo.common, dirs_exist_ok=True, ignore_dangling_symlinks=True
            )
            if not (files / ".git/info").exists():
                self.git.out("init", "--quiet", "--template=", str(files))
                (files / ".git/info").mkdir()
                (files / ".git/info/exclude").write_text("*\n")
            for path in paths:
                (files / path).parent.mkdir(parents=True, exist_ok=True)
                if os.path.lexists(files / path):
                    (files / path).rename(Path(tempfile.mkdtemp(dir=aside), "old"))
                Path(aside, "files", path).rename(files / path)
        for key, value in settings.items():
            self.git.out("config", key, value)
        atomic.write(str(self.paths.folder / "supplied"), digest.encode())

    def remains(self, worker: str) -> IO[bytes]:
        """A tar file of what is worth keeping of a worker beside its commits, named as in a run's folder."""
        file = tempfile.TemporaryFile()  # noqa: SIM115 (sending closes it)
        with tarfile.open(fileobj=file, mode="w") as archive:
            for path in (
                *self.paths.private(worker).glob("pane.log*"),
                self.paths.folder / "ignored" / worker,
            ):
                if path.exists():
                    archive.add(path, str(path.relative_to(self.paths.folder)))
        return file

    def discard(self, everything: bool) -> bool:
        """Remove the run's files, and with `everything` the repository too, unless another run uses that.

        While the run has a worktree here, nothing is removed and the answer is False.
        """
        self.paths.env.unlink(missing_ok=True)
        if any(self.paths.trees.glob("*/.git")):
            return False
        run = self._opening.run
        own = (f"refs/heads/dagmux/{slug(run)}/", refs.needed(run), *refs.of_workers(run))
        # The server of a broken link may be removing the same, so any part of this may be gone already.
        if self.repo.common.exists():
            deletions = self.git.out("for-each-ref", "--format=delete %(refname)", *own)
            self.git.out("update-ref", "--stdin", stdin=f"{deletions}\n".lstrip().encode())
        _remove(self.paths.mail, self.paths.folder)
        if everything and not any(self.paths.folder.parent.glob("*")):
            # Half a repository, as a crash would leave it, could be neither used nor removed.
            with suppress(FileNotFoundError):
                self.repo.common.rename(self.path / f"repository.{self._token.decode()}.removed")
            _remove(self.path)
            if not any(self.path.parent.glob("[!.]*")):
                shutil.rmtree(self.path.parent, ignore_errors=True)  # It held only the record of ports.
        return True

    def _make_repository(self) -> None:
        draft = self.path / "repository.new"
        shutil.rmtree(draft, ignore_errors=True)  # A crash may have left one.
        format = f"--object-format={self._opening.object_format}"
        Git(self.path).out("init", "--quiet", "--bare", "--template=", format, str(draft))
        Git(draft).out("config", "gc.auto", "0")  # The engine counts on every object that it has sent.
        (draft / self.repo.data.name).mkdir()
        draft.rename(self.repo.common)


def _remove(*paths: Path) -> None:
    for path in paths:
        if problem := folders.remove(path):
            raise DagmuxError(f"Could not remove {path}: {problem}")
