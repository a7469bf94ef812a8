"""Commits on their way between two machines, with the LFS files and the submodules' commits that they name.

A host has no credentials, so it can fetch none of these itself. A parcel is a tar file with `objects.pack`,
`lfs/OID` and `submodules/PATH/COMMIT`, which is a pack too.
"""

import hashlib
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from dagmux.errors import DagmuxError
from dagmux.git import packs
from dagmux.git.command import Git
from dagmux.host.local.submodules import KEPT
from dagmux.host.model import OBJECT_ID

LFS_POINTER = re.compile(rb"^oid sha256:([0-9a-f]{64})$", re.MULTILINE)


def make(
    git: Git,
    checkouts: Sequence[Path],
    wanted: Sequence[str],
    shared: Sequence[str],
    tags: Iterable[str] = (),
    *,
    is_first: bool = False,
) -> IO[bytes]:
    """Submodules are read from the first of `checkouts` that has their commit.

    A host keeps no submodules from one run to the next, so a run's first parcel has them all.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115 (sending closes it)
    with tarfile.open(fileobj=file, mode="w") as archive:
        _add(archive, "objects.pack", packs.make(git, [*wanted, *tags], shared))
        for oid in _lfs_files(git, wanted, shared):
            if (path := _lfs_path(git, oid)).exists():
                _add(archive, f"lfs/{oid}", path.open("rb"))
        if any((one / ".gitmodules").exists() or (one / ".git/has-submodules").exists() for one in checkouts):
            for name, pack in _submodule_packs(git, checkouts, wanted, () if is_first else shared[-3:]):
                _add(archive, f"submodules/{name}", pack)
    return file


def store(git: Git, checkout: Path, parcel: IO[bytes], *, is_host: bool) -> None:
    """A host makes a repository in `checkout` for each submodule. The operator's must be there already."""
    try:
        with parcel, tarfile.open(fileobj=parcel, mode="r:") as archive:
            for entry in archive:
                kind, _, name = entry.name.partition("/")
                if not entry.isfile() or entry.issparse():
                    raise tarfile.TarError(f"{entry.name!r} is no file")
                with tempfile.TemporaryFile() as content:
                    shutil.copyfileobj(archive.extractfile(entry) or content, content)
                    if kind == "lfs":
                        _store_lfs(git, name, content)
                    elif kind == "submodules":
                        _store_submodule(git, checkout, name, content, may_create=is_host)
                    else:
                        packs.store(git, content)
    except tarfile.TarError as error:
        raise DagmuxError(f"The commits that were sent cannot be read: {error}") from None


def _add(archive: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    with content:
        entry = tarfile.TarInfo(name)
        entry.size = content.seek(0, 2)
        content.seek(0)
        archive.addfile(entry, content)


def _lfs_files(git: Git, wanted: Sequence[str], shared: Sequence[str]) -> set[str]:
    """The LFS files that are new since `shared`, or with nothing shared those of `wanted` alone."""
    if not (wanted and (git.cwd / "lfs/objects").exists()):
        return set()
    since = [f"^{id}" for id in shared] or ["--no-walk"]
    small = git.out("rev-list", "--objects", "--no-object-names", "--filter=blob:limit=300", *wanted, *since)
    contents = git.run("cat-file", "--batch", stdin=small.encode()).stdout
    return {oid.decode() for oid in LFS_POINTER.findall(contents)}


def _lfs_path(git: Git, oid: str) -> Path:
    return git.cwd / "lfs/objects" / oid[:2] / oid[2:4] / oid


def _store_lfs(git: Git, oid: str, content: IO[bytes]) -> None:
    content.seek(0)
    digest = hashlib.sha256()
    while piece := content.read(1 << 20):
        digest.update(piece)
    if digest.hexdigest() != oid:
        raise DagmuxError("An LFS file that was sent does not match its name.")
    path = _lfs_path(git, oid)
    path.parent.mkdir(parents=True, exist_ok=True)
    content.seek(0)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        shutil.copyfileobj(content, draft)
    Path(draft.name).replace(path)


def _links(git: Git, commits: Sequence[str]) -> set[tuple[str, str]]:
    """The path and the commit of each submodule in these commits."""
    rows = (row.partition("\t") for commit in commits for row in git.fields("ls-tree", "-rz", commit))
    return {(path, entry.split()[2]) for entry, _, path in rows if entry.split()[1] == "commit"}


def _submodule_packs(
    git: Git, checkouts: Sequence[Path], wanted: Sequence[str], shared: Sequence[str]
) -> Iterator[tuple[str, IO[bytes]]]:
    known = _links(git, shared)
    for path, commit in sorted(_links(git, wanted) - known):
        folders = [checkout / path for checkout in checkouts]
        copies = (git.at(folder) for folder in folders if (folder / ".git").exists())
        if source := next((one for one in copies if packs.present(one, [commit])), None):
            source = git.at(Path(source.out("rev-parse", "--path-format=absolute", "--git-common-dir")))
            before = packs.present(source, [id for other, id in known if other == path])
            yield f"{path}/{commit}", packs.make(source, [commit], before)
            for name, pack in _submodule_packs(source, folders, [commit], before):
                yield f"{path}/{name}", pack


def _store_submodule(git: Git, checkout: Path, name: str, pack: IO[bytes], *, may_create: bool) -> None:
    path, _, commit = name.rpartition("/")
    folder = (checkout / path).resolve()
    if checkout.resolve() not in folder.parents or not re.match(OBJECT_ID, commit):
        raise DagmuxError(f"{name!r} names no commit of a submodule.")
    if not (folder / ".git").exists():
        if not may_create:
            hint = "Run `git submodule update --init --recursive` in your checkout."
            raise DagmuxError(f"Submodule {path} has new commits, but your checkout has no copy of it.", hint)
        format = "sha1" if len(commit) == 40 else "sha256"
        git.out("init", "--quiet", "--template=", f"--object-format={format}", str(folder))
        (checkout / ".git/has-submodules").touch()
    packs.store(git.at(folder), pack)
    git.at(folder).out("update-ref", f"{KEPT}/{commit}", commit)
    if may_create:
        git.at(folder).out("update-ref", "HEAD", commit)  # git copies nothing of a repository that is empty.
