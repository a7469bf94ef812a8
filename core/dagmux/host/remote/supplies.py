"""The files that a host needs beside git's objects: those that `copy` names, the hooks, and git's own.

They go as one tar file. Below `files/` it has the checkout's files, and below `git/` the git folder's.
"""

import hashlib
import io
import os
import tarfile
import tempfile
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from dagmux.config.model import WorktreeConfig
from dagmux.git.command import Git
from dagmux.host.local import copying

SETTINGS = ("user.name", "user.email")
"""These are the only git settings of the operator's that a host is told, beside the hooks' folder."""
LFS_FILTER = {"filter.lfs.process": "git-lfs filter-process", "filter.lfs.required": "true"}


def copied_files(root: Path, config: WorktreeConfig) -> list[str]:
    """The paths that a worktree would be given. Bringing them into the checkout itself writes nothing."""
    return copying.bring(root, root, replace(config, link=()))


class Supplies:
    def __init__(self, git: Git, root: Path, config: WorktreeConfig) -> None:
        common, checkout = git.cwd, git.at(root)
        self.settings = {key: value for key in SETTINGS if (value := checkout.run("config", key).text)}
        if (common / "lfs/objects").exists():
            self.settings |= LFS_FILTER
        self.copied = copied_files(root, config)
        self._sources = {f"files/{path}": root / path for path in self.copied}
        self._sources |= {f"git/{name}": common / name for name in ("shallow", "info/attributes")}
        hooks = Path(checkout.run("config", "--type=path", "core.hooksPath").text or common / "hooks")
        if hooks.is_absolute():
            self._sources["git/hooks"] = hooks
        else:
            self.settings["core.hooksPath"] = str(hooks)
            self._sources |= {
                f"files/{p}": root / p for p in copied_files(root, WorktreeConfig((str(hooks),)))
            }
        self._sources = {name: path for name, path in self._sources.items() if path.exists()}
        self._excluded = b"\n".join(
            path.read_bytes() for path in _exclude_files(checkout, common) if path.exists()
        )
        self.digest = self._digest()

    @property
    def paths(self) -> list[str]:
        """The checkout's files and folders that are sent."""
        return [name.removeprefix("files/") for name in self._sources if name.partition("/")[0] == "files"]

    def pack(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (sending closes it)
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name, path in self._sources.items():
                archive.add(path.resolve(), name, filter=_without_specials)
            entry = tarfile.TarInfo("git/info/exclude")
            entry.size = len(self._excluded)
            archive.addfile(entry, io.BytesIO(self._excluded))
        return file

    def _digest(self) -> str:
        digest = hashlib.sha256(repr((self.settings, self._excluded, [*self._sources])).encode())
        for source in self._sources.values():
            for path in (source, *sorted(source.rglob("*"))):
                stat = path.stat() if path == source else path.lstat()
                digest.update(repr((os.fsencode(path), stat.st_size, stat.st_mtime_ns)).encode())
        return digest.hexdigest()


def _exclude_files(checkout: Git, common: Path) -> list[Path]:
    """What the operator ignores in every repository must not become a worker's change either."""
    env = checkout.env or os.environ
    default = Path(env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config", "git/ignore")
    configured = checkout.run("config", "--type=path", "core.excludesFile").text
    return [Path(configured or default), common / "info/exclude"]


def _without_specials(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if entry.isdev() else entry
