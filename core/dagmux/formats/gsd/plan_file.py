"""One GSD `PLAN.md` as a task."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dagmux.base.files import read_text
from dagmux.base.text import listing, one_line
from dagmux.errors import Invalid
from dagmux.formats.gsd.artifacts import artifacts
from dagmux.formats.gsd.layout import PlanFile, summary_paths
from dagmux.formats.gsd.references import written
from dagmux.formats.shared import paths
from dagmux.formats.shared.frontmatter import frontmatter, texts
from dagmux.formats.shared.notes import note
from dagmux.formats.shared.paths import inside
from dagmux.formats.shared.prompts import prompt
from dagmux.plan.model import Finding, Origin, Task

_CHECKPOINT = re.compile(r"""<task\s[^<>]{0,200}?type\s*=\s*["']?checkpoint""")
_TITLES = (
    re.compile(r"<objective>\s*+([^<\s].*?)(?:</objective>|$)", re.MULTILINE),
    re.compile(r"^#\s++(.+)", re.MULTILINE),
)
_CHANGE = re.compile(r"(?i)new|add(?:ed)?|(?:creat|delet|updat|remov)ed?|modif(?:y|ied)|edit(?:ed)?")
_UNFINISHED = re.compile(
    rb"^status:\W*(?:skipped|partial|blocked|failed)|^#+ Self-Check: FAILED", re.MULTILINE
)


class Parsed(NamedTuple):
    """A task whose references are not resolved yet."""

    file: PlanFile
    task: Task
    references: list[str]
    gap_closure: bool
    findings: list[Finding]


def parse(file: PlanFile, id: str, root: Path | None, protected: Sequence[str]) -> Parsed:
    text = read_text(file.path)
    if not text.strip() and not file.done:
        raise Invalid(f"{file.path}: is empty", "Write the plan, or delete the file.")
    found = frontmatter(text, file.path)
    keys = found or {}
    files = paths.declared(_files(keys.get("files_modified"), root), root)
    off_limits = [path for path in protected if path not in files]
    checks = artifacts(keys.get("must_haves"), root, off_limits)
    checkpoint = _word(keys, "autonomous", "true") != "true" or bool(_CHECKPOINT.search(text))
    wave = re.match(r"\d{1,6}\b", _word(keys, "wave"))
    task = Task(
        id=id,
        title=_title(text, keys),
        prompt=prompt(_rules(file, root, off_limits, checkpoint), text),
        files=files,
        must_contain=checks.must_contain,
        min_lines=checks.min_lines,
        verify=checks.commands,
        checkpoint=checkpoint,
        wave=int(wave[0]) if wave else None,
        done=file.done,
        origin=Origin("gsd", str(file.path), file.id),
    )
    findings = _summary_notes(file, id)
    if not file.done:
        findings += _plan_notes(task, found, checks.unchecked)
    return Parsed(file, task, written(keys.get("depends_on")), _word(keys, "gap_closure") == "true", findings)


def _word(keys: dict[str, Any], name: str, default: str = "") -> str:
    return next(iter(texts(keys.get(name))), default).lower()


def _files(value: Any, root: Path | None) -> list[str]:
    """The entries of `files_modified`, also from under `created:` and the like, or from one line."""
    if isinstance(value, str) and not paths.exists(value, root):
        return re.split(r",\s+(?![^(){}]{0,200}[)}])", value)
    groups: dict[int, Any] = {}
    for entry in value if isinstance(value, list) else [value]:
        if id(entry) in groups:  # YAML aliases can repeat one large entry many times.
            continue
        by_change = isinstance(entry, dict) and all(map(_CHANGE.fullmatch, entry))
        groups[id(entry)] = [] if by_change else [entry]
        groups |= {id(group): group for group in entry.values()} if by_change else {}
    return [text for group in groups.values() for text in texts(group)]


def _title(text: str, keys: dict[str, Any]) -> str:
    lines = [*texts(keys.get("title")), *(match[1] for pattern in _TITLES if (match := pattern.search(text)))]
    return one_line(lines[0].partition(". ")[0].rstrip("."), 80) if lines else ""


def _rules(file: PlanFile, root: Path | None, off_limits: Sequence[str], checkpoint: bool) -> str:
    rules = []
    if summary := inside(summary_paths(file.path)[0], root):
        rules.append(
            f"When the work is done, write `{summary}`: what you built, the key files, "
            "and where you departed from the plan."
        )
    shared = " or ".join(f"`{path}`" for path in off_limits) if off_limits else "GSD's shared state"
    rules.append(f"Do not change {shared}, by hand or with GSD's tools: other plans run beside yours.")
    if checkpoint:
        rules.append(
            'At a checkpoint in the middle of the plan, run `dagmux worker ask --wait "..."` with what the '
            "operator has to check, decide or do, and go on with the answer."
        )
        rules.append(
            "Do not ask at a checkpoint that ends the plan. Put what to verify in your summary and run "
            "`dagmux worker done`: the operator's review is that checkpoint."
        )
    rules.append(
        "A planning file that your worktree lacks is not committed yet. "
        f"Read it in or above `{file.path.parent}`, and write nothing there."
    )
    opening = (
        f"Carry out the GSD plan `{file.path.name}`, which follows in full. These rules come before its own:"
    )
    return "\n".join([opening, "", *(f"- {rule}" for rule in rules)])


def _plan_notes(task: Task, keys: dict[str, Any] | None, unchecked: Sequence[str]) -> list[Finding]:
    findings = []
    if keys is None:
        message = "{} has no frontmatter, so its order and its files are unknown. Add `depends_on` to it."
        findings += note("no_frontmatter", [task.id], message, warn=True)
    elif keys.get("user_setup"):
        findings += note("user_setup", [task.id], "{} lists `user_setup`: steps that only you can do.")
    if unchecked:
        shown = listing([f"`{one_line(path, 100)}`" for path in unchecked])
        message = (
            f"{{}} promises {shown}: no single file of its own in the repository, so check that yourself."
        )
        findings += note("unchecked_artifact", [task.id], message)
    return findings


def _summary_notes(file: PlanFile, id: str) -> list[Finding]:
    if not file.summary or not file.summary.is_file():
        return []
    with file.summary.open("rb") as summary:
        doubtful = _UNFINISHED.search(summary.read(1 << 16))
    message = (
        f"{{}} counts as done, yet its summary says otherwise. Delete `{file.summary.name}` to run it again."
    )
    return note("doubtful_summary", [id] if doubtful else [], message)
