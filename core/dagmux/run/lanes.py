"""The lanes in which jobs run. The jobs of one lane run in order, and different lanes run side by side."""

from msgspec import Struct


class _Lane(Struct, frozen=True, tag=True):
    pass


class WorkerLane(_Lane, frozen=True):
    """The lane of all that touches one worker's worktree or program."""

    worker: str


class IntegrationLane(_Lane, frozen=True):
    """The lane of all that reads or moves the integration branch."""


class MemoryLane(_Lane, frozen=True):
    """The lane of the updates to the repository's memory."""


class SparesLane(_Lane, frozen=True):
    """The lane that makes worktrees before a task needs them."""


class TrialsLane(_Lane, frozen=True):
    """The lane that makes and removes the worktrees of `dagmux try`."""


class StacksLane(_Lane, frozen=True):
    """The lane that works out the bases of the tasks that work ahead."""


class ListLane(_Lane, frozen=True):
    """The lane that reads the list of one `for_each` template."""

    task: str


Lane = WorkerLane | IntegrationLane | MemoryLane | SparesLane | TrialsLane | StacksLane | ListLane

INTEGRATION, MEMORY, SPARES = IntegrationLane(), MemoryLane(), SparesLane()
TRIALS, STACKS = TrialsLane(), StacksLane()


def name(lane: Lane) -> str:
    """The lane as `Job.lane` stores it. A worker's id never holds a bracket."""
    match lane:
        case WorkerLane(worker):
            return worker
        case IntegrationLane():
            return "(queue)"
        case MemoryLane():
            return "(memory)"
        case SparesLane():
            return "(spares)"
        case TrialsLane():
            return "(trials)"
        case StacksLane():
            return "(stacks)"
        case ListLane(task):
            return f"({task})"


SHARED: dict[str, Lane] = {name(lane): lane for lane in (INTEGRATION, MEMORY, SPARES, TRIALS, STACKS)}
"""The lanes that belong to the whole run, by name."""
