"""What the pages say of tasks, changes and checks."""

import time
from collections.abc import Sequence
from pathlib import Path

from rich.cells import cell_len

from dagmux.base.columns import counted
from dagmux.base.text import duration, one_line
from dagmux.plan.model import STUCK, UNDER_WAY, Task
from dagmux.run.evidence import Change, CheckResult
from dagmux.run.query import sessions
from dagmux.run.query.counts import counts
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Entry, Run, Usage
from dagmux_tui.text.clipping import clip, clip_name
from dagmux_tui.text.marks import cause_name, task_mark, task_reason
from dagmux_tui.text.plain_words import in_plain_words
from dagmux_tui.text.spans import Line, Para, code_spans, joined, line, markdown, paragraphs, section, table

_SHORTEST_TITLE = 12
_LOG_MEANINGS = {
    "warning": "failed",
    "conflict": "failed",
    "sent_back": "attention",
    "collision": "attention",
    "decision": "attention",
    "merge": "merged",
    "activity": "muted",
    "lock": "muted",
    "delivered": "muted",
}


def title(task: Task) -> str:
    return one_line(task.title or task.prompt or task.run)


def full_name(task: Task) -> str:
    return f"{_own_title(task)}  {task.id}".strip()


def label(task: Task, cells: int, style: str = "bold text") -> Line:
    """A task's title and then its id, within `cells`. Where there is room for one only, it is the title."""
    text = _own_title(task)
    id = clip_name(task.id, max(cells // 2, cells - cell_len(text) - 2))
    room = cells - cell_len(id) - 2
    if not text or room < min(_SHORTEST_TITLE, cell_len(text)):
        return line((clip(task.title, cells) or clip_name(task.id, cells), style))
    return line((clip(text, room), style), (f"  {id}", "muted"))


def _own_title(task: Task) -> str:
    """The words that say more than the id. A command is not such words."""
    text = one_line(task.title or task.prompt)
    return "" if text == task.id else text


def place(root: Path, base: str, columns: int) -> Line:
    """A repository and a base branch, to stand before a heading on a terminal of that many columns."""
    most = max(12, columns // 6)
    return line(
        (clip_name(root.name, most), "bold accent"), (f" ({clip_name(base, most)})", "text"), (" › ", "muted")
    )


def decision_name(decision: Decision) -> str:
    """What a decision about a whole run is called."""
    if decision.why:
        return cause_name(decision.why)
    return "ready to start" if decision.kind == "start" else "ready to land"


def needs_you(count: int) -> str:
    return "1 needs you" if count == 1 else f"{count} need you"


def merged(run: Run) -> Line:
    """How far a run has come, in the figures that `dagmux status` gives."""
    if session := run.head.session:
        return line((f"landed {counted(session.landings, 'time')}" if session.landings else "", "muted"))
    figures = counts(run)
    skipped = f", {figures.skipped} skipped" if figures.skipped else ""
    return line(f"{figures.merged}/{figures.total}", (f" merged{skipped}", "muted"))


def spending(usage: Usage) -> list[Line]:
    """The cost and the tokens, as far as they are known."""
    tokens = usage.tokens
    amount = (
        f"{tokens / 1e6:.1f}M" if tokens >= 999_500 else f"{tokens / 1e3:.0f}k" if tokens >= 1000 else tokens
    )
    cost = "" if usage.cost is None else f"${usage.cost:.2f}"
    return [line((fact, "muted")) for fact in (cost, f"{amount} tokens" if tokens else "") if fact]


def size(added: int, removed: int) -> Line:
    parts = [
        line((f"+{added:,}" if added else "", "added")),
        line((f"−{removed:,}" if removed else "", "removed")),
    ]
    return joined(parts, (" ", "text"))


def size_of(changes: Sequence[Change]) -> Line:
    return size(sum(change.added for change in changes), sum(change.removed for change in changes))


def status_facts(status: Status, id: str) -> list[Line]:
    """Where a task stands and what its program does, as facts in order of weight."""
    run, (_, meaning) = status.run, task_mark(status, id)
    task, progress, worker = run.tasks[id], run.progress[id], run.worker_of(id)
    state, since = progress.state.replace("_", " "), progress.since
    if progress.state == "running" and worker:
        state = "has a question" if progress.questions else status.activity(id) or state
        since = since if worker.activity == "working" and not run.is_session else max(since, worker.since)
    if run.is_session and sessions.turn(run) == "closed":
        state = "closed"
    if progress.state in UNDER_WAY and not (status.lock_wait(id) or progress.questions):
        state += f" {duration(status.now - since)}"
    facts = [
        "command" if task.run else (worker and worker.agent) or task.agent or run.config.agent,
        worker and run.setup.hosts and f"on {worker.host}",
        (unread := status.undelivered(id)) and f"{counted(unread, 'message')} on the way",
        progress.attempt > 1 and f"attempt {progress.attempt}",
        task.until and f"round {progress.round} of {task.max_rounds}",
        progress.rung not in ("", "git") and f"resolved by {progress.rung}",
    ]
    return [
        line((state, f"bold {meaning}")),
        *(line((fact, "muted")) for fact in facts if fact),
        *spending(progress.spent),
    ]


def named(status: Status, id: str, cells: int) -> Line:
    glyph, meaning = task_mark(status, id)
    return line((f"{glyph} ", meaning), *label(status.run.tasks[id], cells))


def reason(status: Status, id: str) -> list[Para]:
    """Why a task waits, or why it failed."""
    run = status.run
    tone = (
        "failed"
        if run.progress[id].state in STUCK
        else "attention"
        if task_mark(status, id).meaning == "attention"
        else "text"
    )
    return paragraphs(one_line(task_reason(status, id), 300), tone, line("  "))


def outline(run: Run, task: Task) -> list[Para]:
    """A task as its plan gives it."""
    facts = [
        ("command", task.run),
        ("after", ", ".join(task.needs)),
        ("files", ", ".join(task.files)),
        ("outputs", ", ".join(task.outputs)),
        ("consumes", ", ".join(task.consumes)),
        ("verify", "\n".join(task.verify)),
        ("until", task.until),
        ("locks", ", ".join(task.locks)),
        ("split of", task.split_of or ""),
        ("model", task.model or ""),
        ("host", task.host or ""),
        ("review", "checkpoint" if task.checkpoint else task.review or run.config.review),
        ("estimate", duration(task.minutes * 60) if task.minutes else ""),
    ]
    heading = [*paragraphs(task.title, "bold text"), Para()] if task.title else []
    return [*heading, *table(facts), Para(), *markdown(task.prompt)]


def verdict(check: CheckResult, limit: int = 200) -> Line:
    name = one_line(check.name, limit)
    return line(("✓ ", "merged"), name) if check.passed else line(("✗ ", "failed"), (name, "failed"))


def checks(results: Sequence[CheckResult], *, crop: bool = False) -> list[Para]:
    """Each check with its output, those that failed first."""
    paras = []
    for check in sorted(results, key=lambda check: check.passed):
        paras += [Para(verdict(check)), *paragraphs(in_plain_words(check.output), "muted", line("  "))]
    return section("Checks", [para._replace(crop=crop) for para in paras])


def bullets(items: Sequence[str], glyph: str = "·", style: str = "muted") -> list[Para]:
    return [para for item in items for para in paragraphs(item, lead=line((f"{glyph} ", style)))]


def warnings(items: Sequence[str]) -> list[Para]:
    return [
        Para(code_spans(in_plain_words(one_line(item, 600)), "attention"), line(("! ", "bold attention")))
        for item in items
    ]


def log(entries: Sequence[Entry]) -> list[Para]:
    return [
        Para(
            line((in_plain_words(one_line(entry.text, 1000)), _LOG_MEANINGS.get(entry.kind, "text"))),
            line((time.strftime("%H:%M:%S  ", time.localtime(entry.time)), "muted")),
        )
        for entry in entries
    ]
