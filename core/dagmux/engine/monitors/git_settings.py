"""Telling the operator when git's settings, remotes or hooks change while workers are at work.

A worktree shares them with the operator's checkout, so an agent's `git config user.email` would sign the
operator's own next commit. Nothing records who made a change, so it is only reported. The exception
is a hook that names one of dagmux's worktrees, which would break the operator's commits once that is gone.
"""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dagmux.base.text import listing, one_line
from dagmux.git import settings, shared
from dagmux.git.command import Git
from dagmux.repo import Repo
from dagmux.run.state import Run

ROUTINE = re.compile(
    r"branch\.(?!.*\.pushremote$)|(lfs|gui|maintenance)\.|submodule\..*\.(url|active)$|remote\..*\.gh-resolved$"
)
"""git and its tools write these keys in the course of ordinary work."""
SHOWN = re.compile(r"(user|author|committer|core|commit|pull|push)\.(?!sshcommand|askpass)")
"""The values of these keys are shown. Another's may hold a secret, as a remote's URL can."""
RULES = {"info/exclude": "which files git ignores", "info/attributes": "how git converts and merges files"}
"""These files of the repository's are shared too, and each has a say in what lands."""


class _Look(NamedTuple):
    files: dict[Path, bytes]
    hooks: dict[str, shared.Hook]


class SettingsWatch:
    """A watch compares one run's repository with how it was at the last look."""

    def __init__(self, repo: Repo, env: Mapping[str, str]) -> None:
        self._repo = repo
        self._git = Git(repo.common, env)
        self._files = settings.files(repo.common, env)
        self._lock = threading.Lock()
        self._last, self._was_in_setup = self._read(), False

    def look(self, run: Run) -> list[str]:
        """Return a warning for each change since the last look."""
        with self._lock:
            record = shared.setup_record(self._repo.common)
            in_setup, now = record.exists(), self._read()
            # Set-up's own changes to the hooks are undone when it ends.
            in_setup = in_setup or record.exists()
            if in_setup:
                now = now._replace(hooks=self._last.hooks)
            put_back = [*self._put_hooks_back(now.hooks)]
            changes = [*self._changes(self._last, now, in_setup=in_setup or self._was_in_setup)]
            self._last, self._was_in_setup = now, in_setup
        tasks = [f"`{worker.task}`" for worker in run.workers.values()]
        if not tasks:
            return put_back
        during = f"This happened while {listing(list(dict.fromkeys(tasks)), 3)} had a worktree"
        return [*put_back, *(f"{one} {during}, and it holds for your own checkout too." for one in changes)]

    def _put_hooks_back(self, hooks: dict[str, shared.Hook]) -> Iterator[str]:
        """Undo each new hook that names a worktree, on disk and in `hooks`."""
        for name, hook in list(hooks.items()):
            if hook != (before := self._last.hooks.get(name)) and bytes(self._repo.home) in hook.content:
                shared.write_hook(self._repo.common / "hooks" / name, before)
                del hooks[name]
                hooks |= {name: before} if before else {}
                yield (
                    f"A worker, a check or a gate installed a {one_line(name, 60)} hook that names its "
                    "worktree, so your hooks were put back. Install hooks in `[worktree] setup`."
                )

    def _read(self) -> _Look:
        files = dict.fromkeys([*self._files, *(self._repo.common / name for name in RULES)], b"")
        for path in files:
            with suppress(OSError):
                files[path] = path.read_bytes()
        return _Look(files, shared.read_hooks(self._repo.common / "hooks"))

    def _changes(self, old: _Look, new: _Look, *, in_setup: bool) -> Iterator[str]:
        for name in sorted(old.hooks.keys() | new.hooks.keys()):
            before, after = old.hooks.get(name), new.hooks.get(name)
            if before != after and not name.startswith(".") and not shared.is_of_lfs(after):
                verb = "added" if before is None else "removed" if after is None else "changed"
                yield f"The git hook {one_line(name, 60)} was {verb} in {self._repo.common / 'hooks'}."
        for name, subject in RULES.items():
            if old.files[path := self._repo.common / name] != new.files[path]:
                yield f"{path} has changed, which says {subject}."
        for path in self._files:
            if old.files[path] != new.files[path]:
                then, now = (shared.parse_settings(self._git, look.files[path]) for look in (old, new))
                keys = [key for key in sorted(then.keys() | now.keys()) if then.get(key) != now.get(key)]
                keys = [key for key in keys if not ROUTINE.match(key)]
                if in_setup:
                    keys = [
                        key
                        for key in keys
                        if not self._is_undone(key, [*then.get(key, ()), *now.get(key, ())])
                    ]
                told = [_describe(key, then.get(key), now.get(key)) for key in keys]
                if told:
                    yield f"git's settings changed in {path}: {listing(told, 5)}."

    def _is_undone(self, key: str, values: list[str]) -> bool:
        return key == shared.HOOKS_PATH or any(str(self._repo.home) in value for value in values)


def _describe(key: str, before: list[str] | None, after: list[str] | None) -> str:
    name = one_line(re.sub(r"://[^/]*@", "://", key), 60)
    if not SHOWN.match(key):
        return f"{name} was {'added' if before is None else 'removed' if after is None else 'changed'}"
    was, now = (f"`{one_line(values[-1], 60)}`" if values else "unset" for values in (before, after))
    return f"{name} is {now} and was {was}"
