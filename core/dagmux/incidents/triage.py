"""The whole way from reports to the three files that `dagmux incidents` writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line
from dagmux.formats.shared.notes import note
from dagmux.formats.shared.prompts import prompt, section
from dagmux.formats.shared.tasks import within_limit
from dagmux.git.command import Git
from dagmux.incidents.files import Files
from dagmux.incidents.history import History
from dagmux.incidents.islands import islands
from dagmux.incidents.model import Incident, Island
from dagmux.incidents.reports import read_reports
from dagmux.incidents.verify_commands import commands
from dagmux.plan.model import Finding, Plan, Task

MAX_LINES = 150
MAX_LISTED = 50


class Triage(NamedTuple):
    islands: list[Island]
    plan: Plan
    """The plan has one task for each island, in the same order."""


def triage(reports: Sequence[Path], root: Path, name: str, template: str | None = None) -> Triage:
    """Return the failures in `reports` as a plan for the repository at `root`."""
    git = Git(root)
    files = Files(root, git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    found = islands(read_reports(reports, files), files, History.read(git))
    within_limit(len(found), reports[0])
    tasks, unproven = [], []
    for island in found:
        verify, uncovered = commands(island, files, template)
        tasks.append(_task(island, verify))
        unproven += [island.id] if uncovered else []
    plan = Plan(
        name=name,
        source="",
        format="incidents",
        tasks=tuple(tasks),
        goal="Mend the reported failures at their causes.",
        findings=_findings(found, unproven),
    )
    return Triage(found, plan)


def incidents_json(result: Triage) -> bytes:
    """Return every incident with its island, in a form that `dagmux incidents` reads back."""
    incidents = [incident for island in result.islands for incident in island.incidents]
    return msgspec.json.format(msgspec.json.encode(incidents)) + b"\n"


def wave_plan(result: Triage) -> str:
    """Return the plan as a page for people."""
    total = sum(island.count for island in result.islands)
    pairs = list(zip(result.islands, result.plan.tasks, strict=True))
    rows = [f"| {island.id} | {island.count} | {_cell(island.files)} |" for island, _ in pairs]
    parts = [
        f"# Wave plan: {result.plan.name}",
        f"{counted(total, 'failure')} in {counted(len(pairs), 'island')}. No file is in two islands, so all "
        f"of them run in one wave. Each aims at under {MAX_LINES} changed lines.",
        "\n".join(["| Island | Failures | Files |", "| --- | ---: | --- |", *rows]),
    ]
    for island, task in pairs:
        proof = "\n".join(f"    {line}" for command in task.verify for line in command.splitlines())
        proven = f"Proven by:\n\n{proof}" if proof else "No command is known to prove it."
        parts += [section(island.id, _lines(island)), proven]
    return prompt(*parts) + "\n"


def _task(island: Island, verify: tuple[str, ...]) -> Task:
    where = list(dict.fromkeys(incident.file for incident in island.incidents if incident.file))
    title = f"Mend {counted(island.count, 'failure')}"
    return Task(
        id=island.id,
        title=one_line(f"{title} in {listing(where, 2)}" if where else title, 80),
        prompt=prompt(
            "Find the cause of each failure below and mend it. Do not delete, skip or weaken a test; "
            "change one only where the test itself is wrong, and say so.",
            f"Aim at under {MAX_LINES} changed lines. Where the work needs more, "
            "hand a part of it on with `dagmux worker split`.",
            section("Failures", _lines(island)),
        ),
        files=island.files,
        verify=verify,
        max_lines=MAX_LINES,
    )


def _lines(island: Island) -> list[str]:
    rest = len(island.incidents) - MAX_LISTED
    more = [f"and {rest} more, listed in `incidents.json`"] if rest > 0 else []
    return [*map(_line, island.incidents[:MAX_LISTED]), *more]


def _line(incident: Incident) -> str:
    names = " ".join(f"`{name}`" for name in (incident.test_file or incident.file, incident.symbol) if name)
    times = f" ({incident.count} times)" if incident.count > 1 else ""
    blamed = f"; look at `{incident.file}`" if incident.test_file not in ("", incident.file) else ""
    what = incident.message or incident.kind or "fails"
    return one_line(f"{names or incident.source}{times}: {what}{blamed}", 800)


def _cell(paths: Sequence[str]) -> str:
    return one_line(listing([f"`{path}`" for path in paths], 8), 2000).replace("|", "\\|") or "unknown"


def _findings(found: Sequence[Island], unproven: Sequence[str]) -> tuple[Finding, ...]:
    unplaced = [island.id for island in found if not island.files]
    no_file = "The failures of {} name no file of this repository. Add its `files` to the plan."
    no_proof = "No command is known for failures in {}. Pass --command, or add `verify` to the plan."
    return (*note("unplaced", unplaced, no_file, warn=True), *note("unproven", unproven, no_proof, warn=True))
