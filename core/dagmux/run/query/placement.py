"""Which of a run's hosts can take a task, and how each worker's place stands."""

import math
from collections import Counter

from dagmux.base.text import listing, slug
from dagmux.config.hosts import HostConfig
from dagmux.errors import Invalid
from dagmux.plan.model import Task
from dagmux.run import places
from dagmux.run.places import LOCAL, Absence
from dagmux.run.state import Run, Setup, Worker

NEEDS_ITS_PLACE = ("running", "plan_ready", "checking")
"""In review and in the merge queue a task needs only its checked commit, which the engine has."""


def settings(run: Run, place: str) -> HostConfig:
    """The settings of the host that a place, or a host's name, belongs to."""
    return run.config.hosts.get(places.host_of(place)) or HostConfig()


def place_on(run: Run, host: str, worker: str) -> str:
    return places.of_cluster(host, worker) if settings(run, host).is_cluster else host


def folder(setup: Setup, place: str) -> str:
    """The place's folder, relative to the user's home there. The jobs of a cluster may share that home."""
    if not places.is_granted(place):
        return setup.host_folder
    return f"{setup.host_folder}-{slug(setup.name)}-{place.partition('/')[2]}"


def gates_place(run: Run) -> str:
    return place_on(run, run.config.gates_host, places.GATES)


def places_in_use(run: Run) -> list[str]:
    """Every place that may hold something of the run's."""
    whole_hosts = (host for host in run.setup.hosts if not settings(run, host).is_cluster)
    of_workers = (worker.place for worker in run.workers.values())
    return list(dict.fromkeys([LOCAL, *whole_hosts, gates_place(run), *of_workers, *run.head.unclosed]))


def absence(run: Run, worker: Worker) -> Absence | None:
    return run.head.absent.get(worker.place)


def room(run: Run) -> dict[str, float]:
    """How many more tasks each chosen host can take. One that is unreachable takes none."""
    used = Counter(worker.host for worker in run.slot_holders())
    return {
        host: 0 if host in run.head.absent else max(0, (settings(run, host).slots or math.inf) - used[host])
        for host in run.setup.hosts or (LOCAL,)
    }


def is_chosen(setup: Setup, host: str | None) -> bool:
    return host is None or host in (setup.hosts or (LOCAL,))


def not_chosen(setup: Setup, task: Task) -> Invalid:
    """The error for a task that is pinned to a host which its run does not use."""
    used = listing(setup.hosts or (LOCAL,), 10)
    hint = f"Pass `--host {task.host}` to `dagmux run`, or remove the task's `host`."
    return Invalid(f"`{task.id}` is pinned to the host `{task.host}`, and the run uses {used}.", hint)


def required_host(run: Run, task: str) -> str | None:
    """The host that has the task's worktree already, or else the one to which the task is pinned."""
    kept = run.current_worker(task)
    return kept.host if kept else run.tasks[task].host


def choose(run: Run, task: str) -> str | None:
    """The host for a task that starts now: of those with room, the one that is least full."""
    if not run.setup.hosts:
        return LOCAL  # `[hosts.local] slots` counts only among chosen hosts.
    free, required = room(run), required_host(run, task)
    if required:
        return required if free.get(required) else None

    def share_in_use(host: str) -> float:
        slots = settings(run, host).slots
        return 1 - free[host] / slots if slots else 0.5

    return min((host for host, left in free.items() if left), key=share_in_use, default=None)


def can_move(run: Run, worker: Worker) -> bool:
    """Whether some host could give the worker's task a new place, now or once a slot is free."""
    pinned = run.tasks[worker.task].host
    return any(host not in run.head.absent for host in ((pinned,) if pinned else run.setup.hosts or (LOCAL,)))


def kept_worker(run: Run, task: str) -> Worker | None:
    """A worker of the task whose job or pod stays, since its work could not be saved."""
    workers = run.workers.values() if run.setup.hosts else ()
    return next((worker for worker in workers if worker.kept and worker.task == task), None)
