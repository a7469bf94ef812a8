"""One GSD `PLAN.md` as a task."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dagmux.errors import Invalid
from dagmux.files import read_text
from dagmux.plan.model import Finding, Origin, Task
from dagmux.plan.readers import paths
from dagmux.plan.readers.common import inside, note, prompt
from dagmux.plan.readers.frontmatter import frontmatter, texts
from dagmux.plan.readers.gsd_layout import PlanFile, summary_paths
from dagmux.text import listing, one_line

_CHECKPOINT = re.compile(r"""<task\s[^<>]{0,200}?type\s*=\s*["']?checkpoint""")
_TITLES = (re.compile(r"<objective>\s*+([^<\s].*)"), re.compile(r"^#\s++(.+)", re.MULTILINE))
_NOTHING = ("none", "nothing", "null", "~", "n/a", "-", "[]")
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
    files = paths.declared(texts(keys.get("files_modified")), root)
    off_limits = [path for path in protected if path not in files]
    checks, unchecked = _artifacts(keys.get("must_haves"), root, off_limits)
    checkpoint = _word(keys, "autonomous", "true") != "true" or bool(_CHECKPOINT.search(text))
    wave = re.match(r"\d{1,6}\b", _word(keys, "wave"))
    task = Task(
        id=id,
        title=_title(text, keys),
        prompt=prompt(_rules(file, root, off_limits, checkpoint), text),
        files=files,
        must_contain=checks,
        checkpoint=checkpoint,
        wave=int(wave[0]) if wave else None,
        done=file.done,
        origin=Origin("gsd", str(file.path), file.id),
    )
    findings = _summary_notes(file, id)
    if not file.done:
        findings += _plan_notes(task, found, unchecked)
    return Parsed(file, task, _references(keys), _word(keys, "gap_closure") == "true", findings)


def _word(keys: dict[str, Any], name: str, default: str = "") -> str:
    return next(iter(texts(keys.get(name))), default).lower()


def _references(keys: dict[str, Any]) -> list[str]:
    references: list[str] = []
    for entry in texts(keys.get("depends_on")):
        parts = re.split(r",|\s+and\s+|\s+(?=\d+[-.]\d)", " ".join(entry.split()))
        # Only a list of ids is split: free text stays as its author wrote it.
        is_list = all(re.fullmatch(r"\s*\S*\d\S*\s*|", part) for part in parts)
        references += [part.strip() for part in parts if part.strip()] if is_list else [entry]
    return [text for text in dict.fromkeys(references) if text.lower().split(" (")[0] not in _NOTHING]


def _title(text: str, keys: dict[str, Any]) -> str:
    lines = [*texts(keys.get("title")), *(match[1] for pattern in _TITLES if (match := pattern.search(text)))]
    return one_line(lines[0].partition(". ")[0].rstrip("."), 80) if lines else ""


def _artifacts(
    must_haves: Any, root: Path | None, off_limits: Sequence[str]
) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    """What the finished work must hold, and the artifacts that cannot be checked in a worktree."""
    artifacts = must_haves.get("artifacts") if isinstance(must_haves, dict) else None
    checks: dict[str, tuple[str, ...]] = {}
    unchecked = []
    # By identity, since YAML aliases can repeat one large entry many times.
    for entry in {id(one): one for one in artifacts}.values() if isinstance(artifacts, list) else ():
        fields = entry if isinstance(entry, dict) else {"path": entry}
        for path in paths.declared(texts(fields.get("path")), root):
            if fields is not entry and (" " in path or not re.search(r"[./]", path)):
                continue
            if paths.is_outside(path) or re.search(r"[*<{]|, |/$", path) or path in off_limits:
                unchecked.append(path)
            else:
                wanted = (part for text in texts(fields.get("contains")) for part in _literals(text))
                checks[path] = tuple(dict.fromkeys((*checks.get(path, ()), *wanted)))
    return checks, unchecked


def _literals(contains: str) -> list[str]:
    """The texts that a file must hold, whether `contains` is meant as a quotation, a list or a pattern."""
    if re.search(r"\w\|\w", contains):
        return []
    return [part.strip() for part in re.split(r", |\.\*", contains) if part.strip()]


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
