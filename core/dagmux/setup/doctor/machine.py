"""The checks of what a busy machine runs out of, and of the tmux server. None of them starts a server."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from dagmux.base.folders import existing
from dagmux.base.text import size_text
from dagmux.config.model import Config
from dagmux.errors import DagmuxError
from dagmux.repo import Repo
from dagmux.setup.doctor.checks import Check
from dagmux.tmux.server import Server, socket_path


def check_all(repo: Repo | None, config: Config, env: Mapping[str, str]) -> list[Check]:
    checks = [*_file_watching(), *_tmux(config, env)]
    return [*_disks(repo, config), *_worktrees(repo, config), *checks] if repo else checks


def _disks(repo: Repo, config: Config) -> Iterator[Check]:
    """One check for each file system: the worktrees' and the repository's."""
    for folder in {existing(one).stat().st_dev: one for one in (repo.common, repo.home)}.values():
        free = shutil.disk_usage(existing(folder)).free
        message = f"{size_text(free)} free for {folder}"
        if free < config.min_free_mb * 10**6:
            hint = "Make room, as with `dagmux clean --all`, or lower `min_free_mb`."
            yield Check("disk", "free space", "warning", f"only {message}, so no task starts", hint)
        else:
            yield Check("disk", "free space", "ok", message)


def _worktrees(repo: Repo, config: Config) -> Iterator[Check]:
    worktree = config.worktree
    if worktree.setup and not worktree.setup_inputs:
        message = "each task waits for its set-up, which could run ahead of it"
        hint = "Name your manifests and lock files in `setup_inputs` under `[worktree]`."
        yield Check("worktrees", "setup_inputs", "ok", message, hint)
    copies_folder = any((repo.root / path).is_dir() for path in worktree.copy)
    if copies_folder and repo.root.stat().st_dev != existing(repo.home).stat().st_dev:
        message = f"{repo.home} is on another file system than the checkout, so `copy` can share no blocks"
        hint = "Before a repository's first run, set XDG_STATE_HOME to a folder on the checkout's disk."
        yield Check("worktrees", "copy", "warning", message, hint)
    if remains := [
        path for depth in ("runs/*", "runs/*/trees") for path in repo.home.glob(f"{depth}/.*.removed")
    ]:
        message = f"{remains[0]} is left of a removed worktree"
        yield Check(
            "worktrees", "remains", "warning", message, "`dagmux clean --all` removes it, or says why not."
        )


def _file_watching() -> Iterator[Check]:
    from dagmux.base.folder_watch import why_polling

    with tempfile.TemporaryDirectory(prefix="dagmux-") as folder:
        cause = why_polling(Path(folder))
    if cause:
        hint = "Close some editors or file watchers."
        if sys.platform == "linux":
            hint += " Or raise fs.inotify.max_user_instances and fs.inotify.max_user_watches with sysctl."
        yield Check("machine", "inotify", "warning", f"{cause}, so dagmux polls and reacts more slowly", hint)


def _tmux(config: Config, env: Mapping[str, str]) -> Iterator[Check]:
    server = Server(socket_path(config.tmux.socket, env))
    try:
        sessions = server.cmd(
            "list-sessions", "-F", "#{exit-unattached}\t#{@dagmux_session}\t#{session_name}"
        )
    except DagmuxError:
        return
    rows = [row for line in sessions if len(row := line.split("\t")) == 3]
    if any(exits == "1" for exits, _, _ in rows):
        message = "exit-unattached is on, so a live run holds a client to keep the server up"
        hint = "If you turned it on during a run, do not detach until that run is over."
        yield Check("tmux", "exit-unattached", "ok", message, hint)
    marks = {mark for _, mark, _ in rows}
    for name in (name for _, mark, name in rows if not mark and name in marks):
        message = (
            f"the session {name} only has the name of a run's, as after a restore; its workers are elsewhere"
        )
        hint = f"Use `dagmux attach TASK`, and `tmux kill-session -t ={name}` if you do not need it."
        yield Check("tmux", "restored session", "warning", message, hint)
