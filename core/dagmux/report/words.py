"""The sentences and tables that the text and the Markdown report have in common."""

from collections.abc import Mapping

from dagmux.base.columns import counted
from dagmux.base.text import duration, listing
from dagmux.report.figures import Report

MOST_FILES = 10
WAITED_FOR = {"slot": "a slot", "lock": "a lock", "operator": "the operator", "limit": "a rate limit"}


def length(seconds: float) -> str:
    """A duration, with tenths where it is short."""
    return f"{seconds:.1f}s" if 0 < seconds < 9.95 else duration(seconds)


def summary(report: Report) -> dict[str, str]:
    """Each headline figure in words, by its label."""
    of_started = f"of {counted(report.started, 'task')} started"
    speedup = (
        f"{report.speedup}x: {length(report.serial)} of work one after another took {length(report.active)}"
    )
    waits = {kind: time for kind, time in report.waiting.items() if time or kind != "limit"}
    lines = {
        "Merged": f"{report.merged} of {counted(report.total, 'task')}",
        "Failure rate": f"{report.failure_rate:.0%} {of_started}",
        "Rework rate": f"{report.rework_rate:.0%} {of_started}"
        + _tally(report.sent_back, " (sent back by {})"),
        "Elapsed": length(report.elapsed),
        "Speed-up": speedup if report.speedup else "nothing has run yet",
        "Waiting": ", ".join(f"{length(time)} for {WAITED_FOR[kind]}" for kind, time in waits.items()),
        "Merges by rung": _tally(report.merges_by_rung, "{}") or "none",
        "Gate runs": f"{report.gate_runs}, of which {report.red_gate_runs} red"
        if report.gate_runs
        else "none",
        "Tokens": f"{report.tokens:,}" if report.tokens else "none reported",
    }
    if ahead := report.ahead:
        repeats = f"{counted(ahead.restacks, 'restack')}, {counted(ahead.reruns, 'rerun')}"
        lines["Time gained"] = f"{length(ahead.gained)}, by {counted(ahead.started, 'task')} started ahead"
        lines["Work redone"] = f"{length(ahead.redone)} ({repeats})"
    if report.flaky_gate_runs:
        lines["Gate runs"] += f" ({report.flaky_gate_runs} flaky)"
    if report.cost is not None:
        lines["Tokens"] += f" (${report.cost:.2f})"
    return lines


def tables(report: Report) -> dict[str, list[tuple[str, ...]]]:
    """The tables that have rows, by title. The first row of each is its header."""
    tasks = [
        (
            task.id,
            task.state,
            str(task.attempts),
            *(length(task.seconds[kind]) for kind in ("working", "checking", "slot", "lock", "operator")),
            f"{task.tokens:,}",
        )
        for task in report.tasks
    ]
    locks = [(lock.name, str(lock.taken), length(lock.waited), length(lock.held)) for lock in report.locks]
    files = [(f.path, str(f.conflicts), listing(f.tasks)) for f in report.contested_files[:MOST_FILES]]
    found: dict[str, list[tuple[str, ...]]] = {
        "Tasks": [("task", "state", "tries", "work", "checks", "slot", "lock", "operator", "tokens"), *tasks],
        "Locks": [("lock", "taken", "waited for", "held"), *locks],
        "Contested files": [("file", "conflicts", "tasks"), *files],
    }
    return {title: rows for title, rows in found.items() if len(rows) > 1}


def _tally(counts: Mapping[str, int], form: str) -> str:
    return form.format(", ".join(f"{name} {count}" for name, count in counts.items())) if counts else ""
