"""A worker's window. Where possible it is opened while the worktree is still being checked out.

Its wrapper then stands by for the first launch's orders, for as long as the file `pane.STANDBY` is there.
"""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from dagmux.base import atomic
from dagmux.base.text import one_line
from dagmux.errors import DagmuxError
from dagmux.host.local.worktree import Site, WorkerTree
from dagmux.tmux.server import TmuxError
from dagmux.worker import entry, pane

_opening_session = threading.Lock()
_opened: set[tuple[str, str]] = set()
"""The sockets and names of the sessions that have been seen, and so are probably there."""
_openers = ThreadPoolExecutor(4)
_ahead: dict[Path, tuple[float, Future[str]]] = {}


def start(tree: WorkerTree, launch: int, known: str | None) -> str:
    """Start the wrapper in the pane `known`, or in a new window, and return the pane's id."""
    id = known or _open(tree)
    wrapper = [*entry.command("pane"), str(tree.private), str(launch)]
    tree.site.tmux.start(id, tree.spec.id, wrapper, tree.start_folder, tree.paths.log(tree.spec.id))
    return id


def open_ahead(tree: WorkerTree) -> None:
    """Call this just before the worktree's folder is made, since an opener waits for that folder.

    A worktree that needs set-up would not be ready in time, and gets its window later.
    """
    config, standby = tree.config.worktree, tree.private / pane.STANDBY
    is_quick = not (config.setup or config.copy or tree.spec.subfolder)
    is_first_try = not (tree.path.exists() or standby.exists() or (tree.private / "alive").exists())
    if tree.spec.launches_next and is_quick and is_first_try:
        standby.touch()
        _ahead[tree.private] = (time.monotonic(), _openers.submit(_start_ahead, tree))


def standing_by(tree: WorkerTree) -> str | None:
    """The pane whose wrapper stands by for the first launch's orders, if there is one."""
    if ahead := _ahead.get(tree.private):
        with suppress(DagmuxError):
            id = ahead[1].result()
            if time.monotonic() - ahead[0] < pane.STANDBY_SECONDS / 2:
                del _ahead[tree.private]
                return id
    return None


def dismiss(tree: WorkerTree) -> bool:
    """Make sure that no wrapper stands by, and say whether one may have left a window."""
    if ahead := _ahead.pop(tree.private, None):
        ahead[1].exception()
    standby, alive = tree.private / pane.STANDBY, str(tree.private / "alive")
    if not standby.exists():
        return False
    standby.unlink(missing_ok=True)
    atomic.poll(lambda: None if atomic.is_held(alive) else {}, 1)
    return True


def _start_ahead(tree: WorkerTree) -> str:
    id = _open(tree)
    # tmux gives the pane another folder where this one does not exist yet.
    if atomic.poll(lambda: {} if (tree.path / ".git").exists() else None, 1) is None:
        tree.site.tmux.server.cmd("kill-pane", "-t", id)
        raise DagmuxError("The worktree is not there yet.")
    return start(tree, pane.FIRST_AHEAD, id)


def _open(tree: WorkerTree) -> str:
    site, tmux = tree.site, tree.site.tmux
    with _opening_session:
        if (site.socket, site.session) not in _opened:
            _find_or_open_session(site)
    with suppress(TmuxError):  # The session may have gone since, or the operator may have renamed it.
        return tmux.open_window_by_name(tree.spec.id)
    with _opening_session:
        session = _find_or_open_session(site)
    return tmux.open_window(session, tree.spec.id)


def _find_or_open_session(site: Site) -> str:
    found = site.tmux.find()
    greeting = f"The workers of the run {one_line(site.run)} are the other windows of this session."
    session = found.session or site.tmux.open(found, greeting, site.checkout)
    _opened.add((site.socket, site.session))
    return session
