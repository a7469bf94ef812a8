"""From what the operator names to the tasks that its format's reader finds there."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.errors import Invalid
from dagmux.formats.discovery import only_plan_in
from dagmux.formats.recognition import Match, matches, not_a_plan
from dagmux.formats.registry import Format, named
from dagmux.formats.shared.source import Fit, Source
from dagmux.plan.chain import chained
from dagmux.plan.model import Finding, Plan

_QUERY = "github:"


def read(source: str, root: Path | None, *, chain: bool = False, format: str | None = None) -> Plan:
    """The plan at `source`: a file, a folder, `FILE#TAG` for Task Master, or a `github:` query.

    `root` is the repository, where there is one. With `chain`, one worker takes each linear run of tasks.
    `format` names the reader; without it, the content decides. The graph is not validated here.
    """
    plan = _read(source, root, named(format) if format is not None else None)
    return replace(plan, tasks=chained(plan.tasks)) if chain else plan


def identify(source: str, format: str | None = None) -> tuple[str, str | None]:
    """The resolved path that `read` would read, and the format that its content suggests, if any."""
    if source.startswith(_QUERY):
        return source, "github"
    located, _ = _locate(source, named(format) if format is not None else None)
    found = [] if format else matches(located)
    return str(located.path.resolve()), found[0].format.name if found else None


def _read(written: str, root: Path | None, chosen: Format | None) -> Plan:
    if written.startswith(_QUERY):
        if chosen and chosen.name != "github":
            raise Invalid(f"{written}: a query cannot be read as {chosen.title}", "Leave out --format.")
        from dagmux.formats.github.reader import read_query

        return read_query(written, root)
    source, tag = _locate(written, chosen)
    if chosen:
        _require_syntax(source, chosen)
    found = [Match(chosen, Fit.CERTAIN)] if chosen else matches(source)
    if not found:
        raise not_a_plan(source)
    format = found[0].format
    if tag and format.name != "taskmaster":
        raise Invalid(f"{written}: only a Task Master file has tags", f"Leave out `#{tag}`.")
    reader = format.load()
    plan: Plan = reader.read(source.path, root, tag) if tag else reader.read(source.path, root)
    # Naming the format settles the reader's own doubts too.
    findings = (finding for finding in plan.findings if not (chosen and finding.kind == "other_reading"))
    return replace(plan, findings=(*_doubts(plan, found, source.path, root), *findings))


def _locate(written: str, chosen: Format | None) -> tuple[Source, str]:
    """The plan that `written` names, and the tag after its `#` where that is no part of the name."""
    file, _, tag = written.rpartition("#")
    if not file or os.path.exists(written) or not os.path.exists(file):
        file, tag = os.path.expanduser(written), ""
    source = Source(Path(file))
    if source.syntax != "folder":
        return source, tag
    is_plan = "folder" in chosen.syntaxes and chosen.load().recognise(source) if chosen else matches(source)
    return source if is_plan else Source(only_plan_in(source.path, chosen)), tag


def _require_syntax(source: Source, format: Format) -> None:
    wanted = format.syntaxes.split()
    # A reader of files says best where its syntax is broken, but Markdown has no errors of syntax.
    if source.syntax not in wanted and source.syntax in ("folder", "json", "jsonl"):
        what = "a folder" if source.syntax == "folder" else "JSON"
        raise Invalid(
            f"{source.path}: is {what}, so it cannot be read as {format.title}",
            "Leave out --format, or name another.",
        )


def _doubts(plan: Plan, found: Sequence[Match], path: Path, root: Path | None) -> Iterator[Finding]:
    """A warning where the format was a guess, with the readings that would give other tasks."""
    others = []
    seen = {_shape(plan)}
    for format, _ in found[1:]:
        try:
            other = format.load().read(path, root)
        except Invalid:
            continue
        if other.tasks and _shape(other) not in seen:
            seen.add(_shape(other))
            others.append(f"{format.title} ({counted(len(other.tasks), 'task')}, `--format {format.name}`)")
    format, fit = found[0]
    opening = f"Read as {format.title} ({counted(len(plan.tasks), 'task')})"
    confirm = f"`--format {format.name}` confirms this reading."
    if others:
        message = f"{opening}, but it could also be {' or '.join(others)}. {confirm}"
        yield Finding("warning", "other_reading", (), message)
    elif fit is Fit.POSSIBLE:
        message = f"{opening}, but it may be no plan: check that the tasks are work to do. {confirm}"
        yield Finding("warning", "other_reading", (), message)


def _shape(plan: Plan) -> tuple[int, ...]:
    """How many tasks each task waits for, which tells two readings of one file apart."""
    return tuple(len(task.needs) for task in plan.tasks)
