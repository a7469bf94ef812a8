"""Results that pass between tasks as files: handing them in, and handing them over."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.base import atomic
from dagmux.base.text import slug
from dagmux.engine import verdicts
from dagmux.engine.context import Context
from dagmux.engine.verdicts import Verdict
from dagmux.errors import DagmuxError, Invalid
from dagmux.git.trees import diff_text
from dagmux.run import jobs
from dagmux.run.evidence import CheckResult
from dagmux.run.query import judges

CANDIDATE_DIFF = "change.diff"
MAX_RESULT_MB = 100


def hand_over(context: Context) -> dict[str, list[str]]:
    """Copy the results that the task builds on into its mailbox. Returns their paths, by task."""
    run, task, inputs = context.run, context.task, context.mailbox / "inputs"
    if context.worker.checker:
        ids = [task.id]
    else:
        hidden = set(task.needs if task.isolated else judges.below(run, task.id))
        needs = [id for id in task.needs if id not in hidden and run.progress[id].state == "merged"]
        ids = [id for need in needs for id in (need, *run.progress[need].winners) if id not in hidden]
    inputs.mkdir(exist_ok=True)
    handed = {}
    for id in dict.fromkeys(ids):
        if context.paths.results(id).is_dir():
            folder = shutil.copytree(context.paths.results(id), inputs / slug(id), dirs_exist_ok=True)
            handed[id] = sorted(map(str, Path(folder).iterdir()))
    if task.pick and not context.worker.checker:
        handed[task.id] = _hand_over_blind(context, inputs)
    return handed


def hand_in(context: Context) -> tuple[CheckResult, tuple[str, ...]]:
    """Store the file that the worker wrote. A judge's also gives its winners."""
    try:
        if context.task.pick is None:
            _store(context, {context.result.name: _written(context)})
            return CheckResult(judges.RESULT_CHECK, True), ()
        verdict = _verdict(context)
    except Invalid as fault:
        return CheckResult(judges.RESULT_CHECK, False, f"{fault.message} {fault.hint}"), ()
    bracket = _bracket(context, verdict).encode(errors="replace")
    _store(context, {verdicts.BRACKET: bracket, context.result.name: verdicts.encode(verdict)})
    return CheckResult(judges.RESULT_CHECK, True, verdicts.in_words(verdict)), verdict.winners


def keep_candidate(context: Context, base: str, commit: str) -> None:
    context.git.out("update-ref", _ref(context, context.lane), commit)
    _store(context, {CANDIDATE_DIFF: diff_text(context.git, base, commit).encode()})


def read_lines(context: Context, work: jobs.ReadLines) -> jobs.LinesRead:
    """The items of a template: the distinct lines of what an earlier task wrote, or a judge's winners did."""
    run, lines = context.run, context.run.tasks[work.task].lines
    assert lines
    contents: list[bytes | None] = [None]
    if lines.file:
        contents = [context.git.read(run.head.tip or "", lines.file)]
    elif run.progress[lines.task].state == "merged":
        authors = run.progress[lines.task].winners if run.tasks[lines.task].pick else (lines.task,)
        contents = [path.read_bytes() if (path := _stored(context, id)).is_file() else None for id in authors]
    name = lines.file or "result"
    items: dict[str, None] = {}
    for content in contents:
        if content is None:
            raise Invalid(f"`{lines.task}` left no {name} to take the items from.", "Retry it, or skip this.")
        try:
            items |= dict.fromkeys(filter(None, map(str.strip, content.decode("utf-8-sig").splitlines())))
        except UnicodeError:
            hint = "Skip this, and add its tasks with `dagmux add`."
            raise Invalid(f"The {name} of `{lines.task}` is not UTF-8 text.", hint) from None
    return jobs.LinesRead(items=tuple(items))


def _hand_over_blind(context: Context, inputs: Path) -> list[str]:
    """Give a judge its contenders' results, named by label. Neither name nor time tells the author."""
    labels = _labels(judges.contenders(context.run, context.task.id))
    # A contender may be retried while the judge is at work, so the verdict is read by this record.
    atomic.write(str(context.private / "labels.json"), json.dumps(labels).encode())
    folder = inputs / "entries"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    paths = []
    for label, id in labels.items():
        source = _stored(context, id)
        paths.append(folder / f"{label}{source.suffix}")
        paths[-1].write_bytes(_unsigned(source.read_bytes() if source.is_file() else b"", id, label))
    return list(map(str, paths))


def _unsigned(content: bytes, id: str, label: str) -> bytes:
    """An entry with its label in place of its id, also as that stands in its branch and its paths."""
    if ":" not in id:
        return content  # A plain id such as `fast` is a word that the work may well need.
    return content.replace(id.encode(), label.encode()).replace(slug(id).encode(), label.encode())


def _labels(ids: Sequence[str]) -> dict[str, str]:
    return {f"{chr(ord('A') + index % 26)}{index // 26 or ''}": id for index, id in enumerate(ids)}


def _written(context: Context) -> bytes:
    source, task = context.result, context.task
    if not source.is_file():
        raise Invalid("Your result is missing.", f"Write it to {source} ($DAGMUX_RESULT).")
    size = source.stat().st_size
    is_list = any(other.lines and other.lines.task == task.id for other in context.run.tasks.values())
    if not (size or is_list or task.allow_empty or task.run):
        raise Invalid("Your result is empty.", f"Write it to {source} ($DAGMUX_RESULT).")
    if size > MAX_RESULT_MB * 10**6:
        raise Invalid(f"Your result is larger than {MAX_RESULT_MB} MB.", f"Shorten {source}.")
    return source.read_bytes()


def _verdict(context: Context) -> Verdict:
    run, task, record = context.run, context.task, context.private / "labels.json"
    assert task.pick
    present = _labels(sorted(judges.contenders(run, task.id)))
    if winners := context.progress.overruled:
        before = _earlier(context, task.id) or Verdict((), "", "operator", present)
        reason = verdicts.in_words(before) if before.by == "judge" else before.reason
        return replace(before, winners=winners, reason=reason, by="operator")
    if not judges.is_settled(run, task.id):
        labels = json.loads(record.read_bytes()) if record.exists() else present
        return verdicts.read(_written(context), task.pick, labels)
    if task.pick.merge and not present:
        hint = "Retry an attempt and then approve this with `--winner`, or skip this."
        raise DagmuxError("No attempt is left, so there is nothing to merge.", hint)
    return Verdict(tuple(present.values()), "", "walkover", present)


def _earlier(context: Context, judge: str) -> Verdict | None:
    path = _stored(context, judge)
    return verdicts.decode(path.read_bytes()) if path.is_file() else None


def _bracket(context: Context, last: Verdict) -> str:
    run, below = context.run, set(judges.below(context.run, context.task.id))
    judge_ids = (id for id, task in run.tasks.items() if id in below and task.pick)
    earlier = {id: verdict for id in judge_ids if (verdict := _earlier(context, id))}

    def about(id: str) -> str:
        worker = run.worker_of(id)
        kept = _ref(context, worker.id) if worker and run.tasks[id].candidate else _stored(context, id)
        return f"{id}{f' by {worker.agent}' if worker and worker.agent else ''}, kept as `{kept}`"

    return verdicts.bracket(earlier | {context.task.id: last}, about)


def _ref(context: Context, worker: str) -> str:
    return f"refs/dagmux/candidates/{slug(context.run.name)}/{worker}"


def _stored(context: Context, id: str) -> Path:
    """Where the file that a task handed in is kept."""
    return context.paths.results(id) / Path(context.run.tasks[id].result or CANDIDATE_DIFF).name


def _store(context: Context, files: Mapping[str, bytes]) -> None:
    folder = context.paths.results(context.task.id)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        atomic.write(str(folder / name), content)
