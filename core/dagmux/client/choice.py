"""Which run a command means when it names none."""

from collections.abc import Callable, Mapping
from typing import Literal

from dagmux.base.text import listing, nearest
from dagmux.client.reader import no_run_yet
from dagmux.errors import Invalid, Refused
from dagmux.run.state import FINISHED, Head

Purpose = Literal["read", "watch", "steer", "finish"]
"""What a command does with its run.

- `read` changes nothing, and means the newest run.
- `watch` changes nothing either, but needs a worker's window, and means the newest live run.
- `steer` acts on work under way, such as `abort`, `pause` and `approve`, and means the live run.
- `finish` acts on merged work, such as `land` and `clean`, and means the newest run, which has usually
  just completed.
"""


def live_runs(heads: Mapping[str, Head]) -> list[str]:
    return [name for name, head in heads.items() if head.state not in FINISHED]


def choose_run(
    heads: Mapping[str, Head],
    name: str | None,
    purpose: Purpose,
    has_subject: Callable[[str], bool] | None = None,
    here: str | None = None,
) -> str:
    """The named run, or else the one that `purpose` means. `heads` lists the runs oldest first.

    `has_subject` says whether a run has the task or decision that the command names. Where the newest run
    and the newest live one differ, and just one of them has it, that one is meant.
    A session is meant only by its own name, or where no plan's run is live. Among several, it is `here`:
    the one in whose worktree the command was typed.
    """
    if name is not None and name not in heads:
        known = f"Runs: {listing([*heads], 20)}" if heads else no_run_yet().hint
        raise Invalid(f"There is no run `{name}`.", nearest(name, heads) or known)
    if name is not None:
        return name
    if not heads:
        raise no_run_yet()
    live = live_runs(heads)
    if has_subject and len(live) > 1 and len(holders := [*filter(has_subject, live)]) == 1:
        return holders[0]
    plans = {name: head for name, head in heads.items() if not head.session}
    if len(plans) < len(heads) and (session := _choose_session(heads, plans, purpose, has_subject, here)):
        return session
    return _choose_among(plans or heads, purpose, has_subject)


def no_such_session(name: str, heads: Mapping[str, Head]) -> Invalid:
    known = [one for one, head in heads.items() if head.session]
    hint = nearest(name, known) or f"Sessions: {listing(known[::-1], 20)}"
    return Invalid(f"There is no session `{name}`.", hint)


def _choose_session(
    heads: Mapping[str, Head],
    plans: Mapping[str, Head],
    purpose: Purpose,
    has_subject: Callable[[str], bool] | None,
    here: str | None,
) -> str | None:
    """The session that is meant, or None where a plan's run comes first."""
    # A plan that is complete still waits for `land`, which must never go to a session instead.
    waiting = [name for name in [*plans][-1:] if plans[name].state == "complete"]
    active, sessions = [*live_runs(plans), *waiting], [name for name in heads if name not in plans]
    if has_subject and not any(map(has_subject, active)) and (named := [*filter(has_subject, sessions)]):
        return named[0]
    live = [name for name in live_runs(heads) if name not in plans]
    if not live or live_runs(plans) or (waiting and (has_subject or purpose in ("read", "finish"))):
        return None
    if has_subject:
        # No session has the subject. Either the newest plan has it, or the caller says that it is unknown.
        return None if any(map(has_subject, [*plans][-1:])) else live[-1]
    if here in live:
        return here
    if len(live) > 1 and purpose in ("steer", "finish"):
        raise Refused(f"Several sessions are open: {listing(live, 20)}.", "Name one with `--run NAME`.")
    return live[-1]


def _choose_among(
    heads: Mapping[str, Head], purpose: Purpose, has_subject: Callable[[str], bool] | None
) -> str:
    newest, live = [*heads][-1], live_runs(heads)
    if len(live) > 1 and purpose in ("steer", "finish"):
        raise Refused(f"Several runs are live: {listing(live, 20)}.", "Name one with `--run NAME`.")
    if not live or newest in live:
        return newest
    preferred, other = (live[-1], newest) if purpose in ("watch", "steer") else (newest, live[-1])
    if has_subject and not has_subject(preferred) and has_subject(other):
        return other
    return preferred
