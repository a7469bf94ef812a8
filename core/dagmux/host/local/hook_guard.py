"""Keeping set-up from changing the git hooks of the operator's own checkout.

`pre-commit install` and its like write to the folder that all worktrees share, and name the worktree's own
programs there. So whatever set-up installs is moved to the run's folder, and each worktree that was set up
gets a copy for itself, through a settings file that only it reads.
"""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from dagmux.base import atomic
from dagmux.base.file_lock import locked
from dagmux.base.text import listing
from dagmux.errors import Cancelled
from dagmux.git import shared, worktrees
from dagmux.git.checkout import hooks_folder
from dagmux.git.command import Git
from dagmux.git.shared import HOOKS_PATH, Hook
from dagmux.git.trees import git_dir
from dagmux.host.local.worktree import Worktree

TURN, UNDER_WAY = "setup-turn.lock", "setup-under-way.lock"
"""The first file is locked to change the record, and each set-up holds a shared lock on the second.

They are files because on a host each run has a process of its own, and all share one repository.
"""
INSTALLING = "setup-installing.lock"
_WRITING_SECONDS = 5
"""A set-up that ends waits at most this long for a hook that another set-up is writing."""
_QUIET_SECONDS = 0.5
"""A hook that looks whole may still have its `chmod` to come, so it must stay untouched this long."""
_INSTALLER = re.compile(r"\b(?:pre[-_]commit|prek|lefthook) install\b")
"""These set the present hook aside. Of two at once, one may set the other's aside in its place."""


class _Before(msgspec.Struct):
    folder: bytes
    hooks: dict[str, Hook]
    config: bytes

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.folder))


@contextmanager
def guard(tree: Worktree) -> Iterator[_Before]:
    """Undo what the block does to the shared hooks and settings, and yield what they were."""
    common = tree.site.repo.common
    record = shared.setup_record(common)
    git = Git(common, tree.caller_env)  # It has no limit, since a job that is called off must undo too.
    turn, under_way = record.with_name(TURN), record.with_name(UNDER_WAY)
    with ExitStack() as this_set_up:
        with locked(turn):
            if _is_free(under_way):
                if record.exists():
                    left = _read(record)
                    _undo(tree, git, left, shared.read_hooks(left.path), after_crash=True)
                folder = hooks_folder(git)
                folder = folder if folder.is_absolute() else common / "hooks"
                before = _Before(bytes(folder), shared.read_hooks(folder), (common / "config").read_bytes())
                atomic.write(str(record), msgspec.json.encode(before))
            before = _read(record)
            this_set_up.enter_context(locked(under_way, fcntl.LOCK_SH))
        try:
            yield before
        finally:
            with locked(turn):
                this_set_up.close()
                _undo(tree, git, before, _whole_hooks(before, under_way), after_crash=False)
                if _is_free(under_way):
                    record.unlink()


def undo_interrupted(tree: Worktree) -> None:
    """Undo what a set-up left when its engine was killed, where no other set-up may follow to do so."""
    if shared.setup_record(tree.site.repo.common).exists():
        with guard(tree):
            pass


@contextmanager
def for_this_worktree(tree: Worktree) -> Iterator[None]:
    """Do as `guard` does, and let what the block has installed hold in this worktree."""
    # pre-commit refuses to install while `core.hooksPath` is set.
    (git_dir(tree.path) / worktrees.OWN_SETTINGS).unlink(missing_ok=True)
    with guard(tree) as before:
        yield
    with locked(shared.setup_record(tree.site.repo.common).with_name(TURN)):
        _give_copy(tree, tree.repo_git, before)


@contextmanager
def installers_turn(tree: Worktree, command: str) -> Iterator[None]:
    """Let one command that installs hooks run at a time. `command_minutes` ends each that holds the turn."""
    path = shared.setup_record(tree.site.repo.common).with_name(INSTALLING)
    with ExitStack() as turn:
        while _INSTALLER.search(command):
            with suppress(BlockingIOError):
                turn.enter_context(locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB))
                break
            if tree.cancelled.wait(0.05):
                raise Cancelled
        yield


def _is_free(path: Path) -> bool:
    try:
        with locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return True
    except BlockingIOError:
        return False


def _read(record: Path) -> _Before:
    return msgspec.json.decode(record.read_bytes(), type=_Before)


def _whole_hooks(before: _Before, under_way: Path) -> dict[str, Hook]:
    """Read the shared hooks, once no other set-up is halfway through installing one."""
    deadline = time.monotonic() + _WRITING_SECONDS
    while not _is_free(under_way) and time.monotonic() < deadline:
        stamps, hooks = _change_times(before.path), shared.read_hooks(before.path)
        # git runs no file with a dot in its name, so those need not be executable.
        changed = [hooks.get(name) for name in _changed(before, hooks) if "." not in name]
        if all(map(shared.is_of_lfs, changed)):
            return hooks
        time.sleep(_QUIET_SECONDS)
        if all(map(_is_whole, changed)) and stamps == _change_times(before.path):
            return hooks
    return shared.read_hooks(before.path)


def _change_times(folder: Path) -> dict[str, int]:
    with suppress(OSError):
        return {path.name: path.lstat().st_ctime_ns for path in folder.iterdir()}
    return {}


def _is_whole(hook: Hook | None) -> bool:
    return hook is not None and (hook.is_link or bool(hook.content and hook.mode & 0o100))


def _changed(before: _Before, hooks: dict[str, Hook]) -> list[str]:
    return sorted(name for name in hooks | before.hooks if hooks.get(name) != before.hooks.get(name))


def _undo(tree: Worktree, git: Git, before: _Before, hooks: dict[str, Hook], *, after_crash: bool) -> None:
    """After a crash the record may be old, so only what names a worktree is undone then."""
    kept, folder = _kept(tree), before.path
    is_news, names_worktree = not kept.exists(), _worktree_paths(tree).search
    undone = [
        name
        for name in _changed(before, hooks)
        if (name in before.hooks or not shared.is_of_lfs(hooks[name]))
        and (not after_crash or (name in hooks and names_worktree(hooks[name].content)))
    ]
    if undone:
        (kept / "hooks").mkdir(parents=True, exist_ok=True)
        # An unchanged hook may be the operator's, put back by another set-up over one that is kept already.
        for name in hooks.keys() & _changed(before, hooks):
            shared.write_hook(kept / "hooks" / name, _with_absolute_link(hooks[name], folder))
        for name in undone:
            shared.write_hook(folder / name, before.hooks.get(name))
        undone = [f"{name} hook" for name in undone]

    file = git.cwd / "config"
    if (content := file.read_bytes()) != before.config:
        old = shared.parse_settings(git, before.config)
        for key, values in shared.parse_settings(git, content).items():
            is_harmful = names_worktree(os.fsencode(" ".join(values))) or (
                key == HOOKS_PATH and not after_crash
            )
            if is_harmful and values != old.get(key):
                kept.mkdir(parents=True, exist_ok=True)
                shared.write_setting(git, kept / "config", key, values)
                shared.write_setting(git, file, key, old.get(key, []))
                undone.append(key)
    if undone and is_news:
        tree.notices.append(
            f"Set-up changed git's {listing(undone)}. That now holds in this run's worktrees alone, and your "
            f"checkout has what it had. The changed files are in {kept}."
        )


def _give_copy(tree: Worktree, git: Git, before: _Before) -> None:
    """Give the worktree what set-up installed, with its own path in place of any other worktree's."""
    kept = _kept(tree)
    if not kept.exists():
        return
    own, paths = git_dir(tree.path), _worktree_paths(tree)

    def moved(content: bytes) -> bytes:
        return paths.sub(lambda _: bytes(tree.path), content)

    settings: shared.Settings = {}
    if (kept / "hooks").exists():
        shutil.rmtree(own / "dagmux-hooks", ignore_errors=True)
        operators = {name: _with_absolute_link(hook, before.path) for name, hook in before.hooks.items()}
        for name, hook in (operators | shared.read_hooks(kept / "hooks")).items():
            shared.write_hook(own / "dagmux-hooks" / name, Hook(moved(hook.content), hook.mode, hook.is_link))
        if hooks_folder(tree.git).is_absolute():
            settings[HOOKS_PATH] = [str(own / "dagmux-hooks")]
    if (kept / "config").exists():
        settings |= shared.parse_settings(git, moved((kept / "config").read_bytes()))
    for key, values in settings.items():
        shared.write_setting(git, own / worktrees.OWN_SETTINGS, key, values)


def _kept(tree: Worktree) -> Path:
    return tree.paths.folder / "installed-by-setup"


def _worktree_paths(tree: Worktree) -> re.Pattern[bytes]:
    runs = re.escape(bytes(tree.paths.folder.parent))
    return re.compile(runs + rb"/[\w-]+/(?:gates\b|\w+/[\w.-]+)")


def _with_absolute_link(hook: Hook, folder: Path) -> Hook:
    if not hook.is_link:
        return hook
    return Hook(os.path.normpath(os.path.join(bytes(folder), hook.content)), 0, is_link=True)
