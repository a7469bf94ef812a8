"""The commits on the integration branch that dagmux did not publish. Each needs a yes of its own."""

from collections.abc import Sequence

from dagmux.base.columns import counted
from dagmux.errors import Refused
from dagmux.run.evidence import ForeignCommit

MOST_NAMED = 20


def describe(foreign: Sequence[ForeignCommit]) -> str:
    if not foreign:
        return ""
    lines = [f"  {one.commit[:12]} {one.description}" for one in foreign[:MOST_NAMED]]
    if len(foreign) > MOST_NAMED:
        lines.append(f"  and {len(foreign) - MOST_NAMED} more")
    what = counted(len(foreign), "commit")
    return "\n".join([f"The integration branch holds {what} that dagmux did not publish or review:", *lines])


def require_accepted(foreign: Sequence[ForeignCommit], accepted: Sequence[str]) -> None:
    """Refuse to land while one of these commits lacks the operator's yes."""
    if waiting := [one for one in foreign if not any(map(one.is_named_by, accepted))]:
        first = waiting[0].commit
        raise Refused(
            describe(waiting),
            f"Agree to each with `dagmux land --accept-commit {first}`, "
            f"or take it out with `dagmux sync --drop-commit {first[:12]}`.",
        )
