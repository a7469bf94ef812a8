"""Contention: the locks that tasks queue for, and the files that they fight over."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual.app import ComposeResult

from dagmux.base.text import duration, listing
from dagmux.client.handle import LockView
from dagmux.report.history import Contest, LockTotal, contested_files, lock_totals
from dagmux.run.query.status import Status
from dagmux.run.state import Entry
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.clipping import clip_name, fit
from dagmux_tui.text.marks import LOCK, STATES
from dagmux_tui.text.spans import DOT, Line, Para, line, table
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.text_views import FixedRows, Row, TextView

MOST_FILES = 200
METER = 10


class ContentionPage(RunPage):
    ACTIONS = ActionSet(
        "Contention", (actions.BACK, *actions.SCROLLING, actions.DECIDE.reworded(footer=False))
    )

    def __init__(self, live: LiveRun) -> None:
        super().__init__(live)
        self._locks, self._files = TextView(classes="panel fits"), TextView(classes="panel")
        self._locks.border_title, self._files.border_title = "Locks", "Files most fought over"
        self._entries: list[Entry] = []

    def body(self) -> ComposeResult:
        heading = FixedRows()
        heading.show(
            [Row(line(("Locks and shared files", "bold accent"), DOT, (self.run.name, "bold text")))]
        )
        yield from (heading, self._locks, self._files)

    def show(self, status: Status) -> None:
        known = self._entries
        if not self.is_fetching:
            self.fetch(lambda: known + self.handle.events(known[-1].seq if known else 0), self._take)

    def move(self, direction: Direction) -> None:
        for text_view in (self._locks, self._files):
            text_view.move(direction)

    def _take(self, entries: list[Entry]) -> None:
        self._entries, status = entries, self.status
        self._locks.show(_locks(status, with_open_waits(entries, status)))
        self._files.show(_files(contested_files(status.run, entries)[:MOST_FILES], self.app.size.width))


def with_open_waits(entries: Sequence[Entry], status: Status) -> list[LockTotal]:
    """Each lock's totals, counting the waits and the hold that are still going on."""
    totals = {total.name: total for total in lock_totals(status.run, entries, status.now)}
    queued = {(e.data["name"], e.task): e.time for e in entries if e.data.get("phase") == "waiting"}
    for lock in status.locks:
        _, taken, waited, held = totals.get(lock.name) or LockTotal(lock.name, 0, 0, 0)
        waited += sum(status.now - queued.get((lock.name, task), status.now) for task in lock.waiting)
        held += status.now - lock.since if lock.command and lock.since else 0
        totals[lock.name] = LockTotal(lock.name, taken, waited, held)
    return sorted(totals.values(), key=lambda total: (-total.waited, total.name))


def _locks(status: Status, totals: list[LockTotal]) -> list[Para]:
    if not totals:
        return [Para(line(("No task has taken a lock.", "muted")))]
    names = min(20, max(4, *(cell_len(total.name) for total in totals))) + 2
    paras = [
        Para(line((f"{'lock':{names}}{'taken':>5}{'held':>8}{'waited':>8}{'':{METER + 3}}now", "muted")))
    ]
    for name, taken, waited, held in totals:
        lead = line(
            (fit(name, names - 2) + "  ", "bold text"),
            f"{taken:>5}{duration(held):>8}",
            (f"{duration(waited):>8} ", "waiting" if waited else "muted"),
            (meter(waited, totals[0].waited) + "  ", "waiting"),
        )
        now = _now(next((lock for lock in status.locks if lock.name == name), None), status.now)
        paras += [Para(text, line(" " * (names + METER + 24)) if at else lead) for at, text in enumerate(now)]
    return paras


def _now(lock: LockView | None, now: float) -> list[Line]:
    if lock is None:
        return [line(("free", "muted"))]
    about = [duration(now - lock.since) if lock.since else "", lock.command]
    holder = line(
        (f"{STATES['running'].glyph} ", "running"), lock.holder or "", (f"  {'  '.join(about)}", "muted")
    )
    queue = line((f"{LOCK.glyph} ", LOCK.meaning), ("then ", "muted"), listing(lock.waiting, 20))
    lines = [holder] if lock.holder else []
    if lock.waiting:
        lines.append(queue)
    return lines


def _files(contests: list[Contest], cells: int) -> list[Para]:
    if not contests:
        return [Para(line(("No file has been changed by two tasks.", "muted")))]
    paths = min(cells * 2 // 5, max(4, *(cell_len(contest.path) for contest in contests)))
    paras = [Para(line((f"{'file':{paths}}  conflicts  collisions  tasks", "muted")))]
    for path, tasks, conflicts, collisions in contests:
        lead = line(
            fit(clip_name(path, paths), paths),
            (f"{conflicts:>11}", "failed" if conflicts else "muted"),
            (f"{collisions:>12}  ", "attention" if collisions else "muted"),
        )
        paras.append(Para(line(listing(tasks, 8)), lead))
    key = [
        ("conflict", "a merge that git alone could not make"),
        ("collision", "two running tasks whose changes would conflict"),
    ]
    return [*paras, Para(), *table(key, "muted")]


def meter(part: float, whole: float) -> str:
    """Less than a second is what taking a free lock costs, and is no wait."""
    return ("▇" * max(1, round(METER * part / whole)) if part >= 1 else "").ljust(METER)
