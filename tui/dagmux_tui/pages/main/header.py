"""The rows at the top of the main screen: the run, its slots and locks, and whatever is wrong."""

from collections.abc import Sequence

from dagmux.base.columns import counted
from dagmux.base.text import duration, listing, one_line
from dagmux.client.handle import LockView
from dagmux.plan.model import UNDER_WAY
from dagmux.run.query import sessions
from dagmux.run.query.counts import counts
from dagmux.run.query.hosts import HostView
from dagmux.run.query.scheduling import spent
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Run, Worker
from dagmux.setup import drift
from dagmux_tui.live.follower import RunView
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.clipping import clip_name
from dagmux_tui.text.marks import LOCK, RUNS, proposed_by, state_note, task_mark, task_note
from dagmux_tui.text.spans import Line, Para, fitted, joined, line, width
from dagmux_tui.text.wording import merged, needs_you, spending
from dagmux_tui.widgets.text_views import Row

_GAP = (" ", "text")
_COLLISIONS_SHOWN = 2


def headline(view: RunView, needs: int, hint: str, under_way: list[str], cells: int) -> Row:
    """The run in one row. Where that is too long, its last facts give way."""
    run = view.status.run
    stuck = counts(run).stuck
    state: tuple[str, str] = (run.state, f"bold {RUNS[run.state][1]}")
    if run.is_session:
        state = (task_note(view.status, run.name), f"bold {task_mark(view.status, run.name).meaning}")
    chore = under_way[0] if under_way else view.status.chore()
    facts = [
        line((one_line(run.name, 32), "bold text")),
        line((f"{chore}…", "bold running") if chore else state),
        merged(run),
        line((f"{view.status.behind} behind" if view.status.lag() else "", "waiting")),
        line((_time(view), "muted")),
        *spending(spent(run)),
        line((f"{stuck} stuck" if stuck else "", "failed")),
    ]
    right = _call(needs, hint)
    return Row(fitted(facts, cells - width(right) - 1, least=3), right)


def totals(runs: Sequence[LiveRun], needs: int, hint: str, next_hint: str) -> Row:
    """All repositories in one row."""
    repositories = len({live.client.repo.common for live in runs})
    agents = sum(progress.state in UNDER_WAY for live in runs for progress in live.run.progress.values())
    where = "1 repository" if repositories == 1 else f"{repositories} repositories"
    facts = [
        line(("All repositories", "bold accent")),
        line((f"{counted(agents, 'agent')} in {where}", "muted")),
    ]
    turns = sum(
        live.run.is_session and not live.run.decisions and sessions.turn(live.run) == "your turn"
        for live in runs
    )
    waiting = line((f"your turn: {turns}{next_hint}  " if turns else "", "bold attention"))
    return Row(joined(facts), waiting + _call(needs, hint))


def _call(needs: int, hint: str) -> Line:
    return line((f" {needs_you(needs)}{hint} " if needs else "", "bold background on attention"))


def occupancy(status: Status, slots: int, cells: int) -> list[Row]:
    """Who holds each slot and each lock, and how each host stands."""
    hosts = fitted([_host(host) for host in status.hosts], cells, least=1) if status.hosts else ()
    return [*_slots_and_locks(status, slots, cells), *([Row(hosts)] if hosts else [])]


def session_row(status: Status, cells: int) -> Row:
    """A session's branch and the locks. It stands where a plan's slots do, so that the panels stay put."""
    run = status.run
    branch = line(("branch ", "muted"), one_line(run.progress[run.name].branch or "", 60))
    hosts = [_host(host) for host in status.hosts]
    locks = joined((_lock(lock) for lock in status.locks), ("   ", "text"))
    return Row(fitted([branch, *hosts], cells - width(locks) - 2, least=1), locks)


def _host(host: HostView) -> Line:
    used = f" {host.used}/{host.slots}" if host.slots else f" {host.used}"
    if host.state != "ready":
        return line((host.name, "text"), (f"{used} ", "muted"), (host.state, "waiting"))
    return line((host.name, "text"), (used if host.load is None else f"{used} load {host.load:.0%}", "muted"))


def _slots_and_locks(status: Status, slots: int, cells: int) -> list[Row]:
    """These rows have as much detail as there is room for."""
    holders = status.run.slot_holders()
    free = max(0, slots - len(holders))
    locks = joined((_lock(lock) for lock in status.locks), ("   ", "text"))
    label = line(("slots ", "muted"), (f"{len(holders)}/{slots} ", "text"))
    spare = [line((" free ", "muted on surface"))] * min(free, cells)
    marks = [line(task_mark(status, worker.task)) for worker in holders]
    forms = [
        joined([label, *(_chip(status, worker, True) for worker in holders), *spare], _GAP),
        joined([label, *(_chip(status, worker, True) for worker in holders)], _GAP),
        joined([label, *(_chip(status, worker, False) for worker in holders)], _GAP),
        joined([label, *marks, *[line(("·", "faint"))] * len(spare)], _GAP),
    ]
    for form in forms[:3]:
        if width(form) + width(locks) + 2 <= cells:
            return [Row(form, locks)]
    slots_row = Row(next((form for form in forms if width(form) <= cells), forms[-1]))
    return [slots_row, Row(locks)] if locks else [slots_row]


def alarms(view: RunView, quit_key: str) -> list[Para]:
    """Why the run stands still, what it has proposed, and which tasks are about to collide."""
    run, found = view.status.run, []
    if view.problem:
        found.append(_alarm("✗", view.problem, "failed"))
    if run.state == "deadlocked":
        found.append(_alarm("✗", f"Deadlock: {run.head.reason}", "bold failed"))
    elif run.state == "paused":
        found.append(_alarm(RUNS["paused"][0], f"Paused ({run.head.reason}): nothing new starts.", "waiting"))
    elif run.head.reason:
        found.append(_alarm(RUNS["paused"][0], f"The run {run.head.reason}.", "waiting"))
    elif run.state in FINISHED and (outcome := _outcome(run, quit_key)):
        found.append(_alarm(RUNS[run.state][0], outcome, RUNS[run.state][1]))
    if view.status.has_drifted:
        found.append(_alarm("!", drift.notice(run), "attention"))
    collisions = run.head.collisions
    for collision in collisions[:_COLLISIONS_SHOWN]:
        first, second = collision.tasks
        found.append(
            _alarm("!", f"{first} and {second} will conflict in {listing(collision.paths, 3)}", "attention")
        )
    if len(collisions) > _COLLISIONS_SHOWN:
        found.append(_alarm(" ", f"and {len(collisions) - _COLLISIONS_SHOWN} more pairs", "attention"))
    return found


def _time(view: RunView) -> str:
    head = view.status.run.head
    if head.session:
        return ""
    if head.state in FINISHED:
        return f"took {duration(head.ended - head.started)}" if head.ended and head.started else ""
    if not view.minutes_left or head.state == "deadlocked":
        return ""
    return f"about {duration(max(1, round(view.minutes_left)) * 60)} left"


def _outcome(run: Run, quit_key: str) -> str:
    if run.state == "landed" and not run.head.pull_requests:
        return f"Landed on {run.setup.base}. {quit_key} quits."
    return (
        f"Aborted. What was merged is on {run.integration}."
        if run.state == "aborted" and run.head.tip
        else ""
    )


def _chip(status: Status, worker: Worker, detailed: bool) -> Line:
    progress, (glyph, meaning) = status.run.progress[worker.task], task_mark(status, worker.task)
    detail = state_note(status, worker.task)
    if worker.reserved:
        detail = "reserved"
    elif lock := status.lock_wait(worker.task):
        detail = one_line(lock.name, 12)
    elif progress.state == "running" and worker.place in status.run.head.absent:
        detail = status.activity(worker.task)
    elif progress.state == "running" and progress.questions:
        detail = "question"
    elif progress.state == "running" and proposed_by(status, worker.task):
        detail = "split"
    elif progress.state == "running":
        working = worker.activity == "working"
        detail = duration(status.now - progress.since) if working else worker.activity
    return line(
        (f" {glyph} ", f"{meaning} on surface"),
        (f"{clip_name(worker.task, 18)} ", "text on surface"),
        (f"{detail} " if detailed else "", "muted on surface"),
    )


def _lock(lock: LockView) -> Line:
    queue = f", then {listing(lock.waiting, 3)}" if lock.waiting else ""
    return line((f"{LOCK[0]} {lock.name}: ", LOCK[1]), lock.holder or "free", (queue, "muted"))


def _alarm(glyph: str, text: str, style: str) -> Para:
    return Para(line((one_line(text, 600), style)), line((f"{glyph} ", style)))
