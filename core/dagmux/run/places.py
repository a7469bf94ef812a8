"""Where workers run. A place is a whole host, or the one job or pod that a cluster grants a worker."""

from msgspec import Struct

LOCAL = "local"
"""The name of the host, and of the place, on which the engine itself runs."""
GATES = ".gates"
"""This stands for the gates where a place is named after its worker. No worker's id begins with a dot."""


class _Standing(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    reason: str = ""


class Queued(_Standing, frozen=True):
    """A cluster has not granted the place yet."""


class Unreachable(_Standing, frozen=True):
    """The place does not answer. Its workers may well be running."""


class Ended(_Standing, frozen=True):
    """The cluster has ended the job or pod, and so its worker."""


class Absence(Struct, frozen=True, omit_defaults=True):
    """A place that is needed and cannot be used now."""

    why: Queued | Unreachable
    since: float
    """When this began, when the engine last woke, or when the operator last chose to wait."""
    overdue: bool = False
    """It has lasted for the host's `lost_minutes`."""


def of_cluster(host: str, worker: str) -> str:
    return f"{host}/{worker}"


def host_of(place: str) -> str:
    return place.partition("/")[0]


def is_granted(place: str) -> bool:
    """Whether the place is a cluster's job or pod, which is given back when its worker ends."""
    return "/" in place
