"""Results that pass between tasks as files: handing them in, handing them over, and a judge's verdict."""

import json
import shutil
from pathlib import Path

from dagmux.engine.context import Context
from dagmux.errors import Invalid
from dagmux.git.trees import diff_text
from dagmux.run import jobs
from dagmux.run.evidence import CheckResult
from dagmux.run.picks import contenders
from dagmux.text import listing, slug

CANDIDATE_DIFF = "change.diff"


def labels(context: Context) -> dict[str, str]:
    """The contenders that a judge sees, under labels that hide who they are."""
    among = contenders(context.run, context.task.id)
    return {f"{chr(65 + index % 26)}{index // 26 or ''}": id for index, id in enumerate(among)}


def hand_over(context: Context) -> dict[str, list[str]]:
    """Copy the results that the task builds on into its mailbox. Returns their paths, by task or label."""
    run, task = context.run, context.task
    blind = labels(context)
    hidden = {*blind.values(), *(task.pick.among if task.pick else ())}
    named = [id for need in task.needs if need not in hidden for id in (need, *run.progress[need].winners)]
    sources = {id: id for id in named if run.progress[id].state == "merged"} | blind
    if context.worker.checker:
        sources = {task.id: task.id}
    handed = {}
    for name, id in sources.items():
        if context.paths.results(id).is_dir():
            folder = context.mailbox / "inputs" / (name if name in blind else slug(name))
            shutil.copytree(context.paths.results(id), folder, dirs_exist_ok=True)
            handed[name] = sorted(map(str, folder.iterdir()))
    return handed


def hand_in(context: Context) -> tuple[CheckResult, tuple[str, ...]]:
    """Store the file that the worker wrote, and read a judge's winners from it."""
    source = context.result
    if not source.is_file() or not source.stat().st_size:
        return CheckResult("result", False, f"Write your result to {source}. It is missing or empty."), ()
    _store(context, source.name, source.read_bytes())
    if context.task.pick is None:
        return CheckResult("result", True), ()
    blind, keep = labels(context), context.task.pick.keep
    try:
        winners = tuple(dict.fromkeys(blind[label] for label in json.loads(source.read_bytes())["winners"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        winners = ()
    if not 0 < len(winners) <= keep:
        shape = f'{source} must be JSON like {{"winners": ["A"], "reason": "..."}}'
        return CheckResult("result", False, f"{shape}, naming 1 to {keep} of: {listing([*blind], 60)}."), ()
    return CheckResult("result", True), winners


def keep_candidate(context: Context, base: str, commit: str) -> None:
    ref = f"refs/dagmux/candidates/{slug(context.run.name)}/{context.lane}"
    context.git.out("update-ref", ref, commit)
    _store(context, CANDIDATE_DIFF, diff_text(context.git, base, commit).encode())


def read_lines(context: Context, work: jobs.ReadLines) -> jobs.LinesRead:
    """The items of a template: the distinct lines of a file that an earlier task wrote."""
    run, lines = context.run, context.run.tasks[work.task].lines
    assert lines
    name = lines.file or Path(run.tasks[lines.task].result).name
    result = context.paths.results(lines.task) / name
    content = (
        context.git.read(run.head.tip or "", name) if lines.file else result.is_file() and result.read_bytes()
    )
    if not isinstance(content, bytes):
        raise Invalid(
            f"`{lines.task}` left no file {name} to take the items from.", "Retry it, or skip this."
        )
    text = content.decode("utf-8-sig", errors="replace")
    items = tuple(dict.fromkeys(line.strip() for line in text.splitlines() if line.strip()))
    if len(items) > lines.max_items:
        hint = "Raise `max_items` in the plan, `run` it again and retry."
        raise Invalid(f"{name} has {len(items)} items, and the cap is {lines.max_items}.", hint)
    return jobs.LinesRead(items=items)


def _store(context: Context, name: str, content: bytes) -> None:
    folder = context.paths.results(context.task.id)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
