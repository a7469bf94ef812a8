"""Reaching the place of a worker that runs on another machine."""

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dagmux.client.behind import commits_behind
from dagmux.client.sessions import as_it_stands
from dagmux.host import load
from dagmux.locks.survey import LockView
from dagmux.repo import Repo
from dagmux.run import places
from dagmux.run.query import placement
from dagmux.run.query.hosts import uses_hosts
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Run, Worker
from dagmux.setup.drift import has_drifted

if TYPE_CHECKING:
    from dagmux.host.remote.viewer import Viewer

_viewers: dict[tuple[Repo, str, str], "Viewer"] = {}
_making = threading.Lock()


def viewer_of(repo: Repo, run: Run, worker: Worker) -> "Viewer | None":
    """None for a local worker, and for one that is gone and whose log has been fetched."""
    if worker.place == places.LOCAL or worker.removed:
        return None
    from dagmux.host.remote.viewer import Viewer

    with _making:
        key = (repo, run.name, worker.place)
        if key not in _viewers:
            _viewers[key] = Viewer(repo, run.setup, worker.place)
        return _viewers[key]


def status_of(repo: Repo, run: Run, local_locks: Sequence[LockView], now: float | None = None) -> Status:
    """The run with the locks and the load of this machine, and the last word of each other that answers."""
    locks, loads = [*local_locks], {}
    if run.is_session:
        run = as_it_stands(repo, run)
    for place in placement.places_in_use(run) if uses_hosts(run) else ():
        if place == places.LOCAL:
            loads[place] = (round(os.getloadavg()[0], 1), os.cpu_count() or 0)
        elif run.state in FINISHED:
            continue  # Nothing asks the host any more, so its last word may be days old.
        elif place not in run.head.absent and (last := load.last(repo.run(run.name), place)):
            locks += [lock for lock in last.locks if lock.name not in run.config.locks_on_all_hosts]
            loads[place] = (last.average, last.cores)
    return Status(
        run, locks, now, loads=loads, behind=commits_behind(repo, run), has_drifted=has_drifted(run)
    )
