"""What all of a repository's worktrees share with the operator's checkout: git's settings and hooks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from dagmux.base.file_lock import locked
from dagmux.git.command import Git

HOOKS_PATH = "core.hookspath"

Settings = dict[str, list[str]]
"""Each key, as git spells it, has one or more values."""


class Hook(Struct, frozen=True):
    content: bytes
    """For a symbolic link, this is its target."""
    mode: int
    is_link: bool = False


def setup_record(common: Path) -> Path:
    """Return the file that holds the hooks and settings from before set-up, for as long as set-up runs."""
    return common / "dagmux" / "before-setup.json"


@contextmanager
def turn(common: Path, subject: str) -> Iterator[None]:
    """Wait until nobody else changes `subject`. On a host, each run's server is a process of its own."""
    (common / "dagmux").mkdir(mode=0o700, exist_ok=True)
    with locked(common / "dagmux" / f"{subject}.turn"):
        yield


def read_hooks(folder: Path) -> dict[str, Hook]:
    hooks = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_symlink():
                    hooks[entry.name] = Hook(os.fsencode(os.readlink(entry)), 0, is_link=True)
                elif entry.is_file() and not entry.name.endswith(".sample"):
                    hooks[entry.name] = Hook(Path(entry).read_bytes(), entry.stat().st_mode & 0o777)
    return hooks


def write_hook(path: Path, hook: Hook | None) -> None:
    """Replace the hook in one step, or with None remove it."""
    if hook is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    if hook.is_link:
        partial.symlink_to(os.fsdecode(hook.content))
    else:
        partial.write_bytes(hook.content)
        partial.chmod(hook.mode)
    partial.replace(path)


def is_of_lfs(hook: Hook | None) -> bool:
    """Say whether Git LFS wrote the hook, which its filter does unasked wherever the hook is missing."""
    return hook is not None and hook.content.count(b"\n") <= 3 and b"\ngit lfs " in hook.content


def parse_settings(git: Git, content: bytes) -> Settings:
    """Return the settings in a file of git's, without those of the files that it includes."""
    settings: Settings = {}
    for entry in git.run("config", "-z", "--list", "--file=-", stdin=content).text.split("\0"):
        key, has_value, value = entry.partition("\n")
        if key:
            settings.setdefault(key, []).append(value if has_value else "true")
    return settings


def write_setting(git: Git, file: Path, key: str, values: list[str]) -> None:
    git.run("config", f"--file={file}", "--unset-all", key)
    for value in values:
        git.out("config", f"--file={file}", "--add", "--", key, value)
