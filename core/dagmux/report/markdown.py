"""A report as Markdown, with Mermaid diagrams of the graph and of the time."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from dagmux.base.text import one_line
from dagmux.report.figures import Report, TaskFigures
from dagmux.report.words import summary, tables

MOST_DRAWN = 60
"""GitHub refuses to draw a diagram of much more than this."""
_MOST_EDGES = 400
_MENTION = r"(?P<mention>[\w.+-]*(?:@+[\w-]+(?:[./][\w-]+)*)+)"
"""A backslash does not keep `@name` from notifying that person on GitHub. A code span does."""
_SPECIAL = re.compile(_MENTION + r"|[\\`*_\[\]<>|&~$#!]")
_CODE_OR_MENTION = re.compile(r"(?ms:^```.*?^```)|`[^`\n]+`|https?://\S+|(?<![\w.+-])" + _MENTION)
_BAR_STYLES = {"working": "active, ", "checking": "", "merging": "", "slot": "done, "}


def markdown(report: Report) -> str:
    blocks = [f"# {escaped(report.run)}: {report.state}", _table([("", ""), *summary(report).items()])]
    drawn = report.tasks[:MOST_DRAWN]
    blocks += ["## The run", _fenced(_graph(drawn))]
    if any(task.spans for task in drawn):
        blocks.append(_fenced(_gantt(drawn, report.elapsed)))
    if len(drawn) < len(report.tasks):
        blocks.append(f"The diagrams show the first {len(drawn)} of {len(report.tasks):,} tasks.")
    for title, rows in tables(report).items():
        blocks += [f"## {title}", _table(rows)]
    return "\n\n".join(blocks)


def escaped(text: str) -> str:
    """`text` as one line that Markdown shows as it is, and that mentions nobody on GitHub."""
    return _SPECIAL.sub(lambda found: f"`{found[1]}`" if found[1] else f"\\{found[0]}", one_line(text, 500))


def without_mentions(text: str) -> str:
    """Markdown as it is, but for each `@name`, which then notifies nobody."""
    return _CODE_OR_MENTION.sub(lambda found: f"`{found[0]}`" if found["mention"] else found[0], text)


def _table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = ("| " + " | ".join(map(escaped, row)) + " |" for row in rows)
    return "\n".join([header, "|" + "---|" * len(rows[0]), *body])


def _fenced(lines: Iterator[str]) -> str:
    return "\n".join(["```mermaid", *lines, "```"])


def _graph(tasks: Sequence[TaskFigures]) -> Iterator[str]:
    nodes = {task.id: f"t{number}" for number, task in enumerate(tasks)}
    yield "flowchart LR"
    for task in tasks:
        label = re.sub(r"[^\w .,/-]", lambda found: f"#{ord(found[0])};", task.id)
        yield f'  {nodes[task.id]}["{label}<br>{task.state}"]'
    edges = [f"  {nodes[dep]} --> {nodes[task.id]}" for task in tasks for dep in task.deps if dep in nodes]
    yield from edges[:_MOST_EDGES]


def _gantt(tasks: Sequence[TaskFigures], elapsed: float) -> Iterator[str]:
    yield from ("---", "displayMode: compact", "---", "gantt", "  dateFormat YYYY-MM-DD HH:mm:ss.SSS")
    yield from ("  todayMarker off", f"  axisFormat {'%M:%S' if elapsed < 3600 else '%H:%M'}")
    for task in tasks:
        if task.spans:
            # A Gantt chart has no way to quote its punctuation.
            yield "  section " + re.sub(r"[^\w .,/-]", "_", task.id)
        for span in task.spans:
            style = _BAR_STYLES.get(span.kind, "crit, ")
            yield f"  {span.kind} :{style}{_moment(span.start)}, {_moment(span.end)}"


def _moment(seconds: float) -> str:
    """The axis can only be a clock, so the run starts at some midnight."""
    return (datetime(2000, 1, 1) + timedelta(seconds=seconds)).isoformat(" ", "milliseconds")
