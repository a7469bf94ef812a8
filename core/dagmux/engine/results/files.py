"""Results that pass between tasks as files: handing them in, and handing them over."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.base import atomic
from dagmux.base.text import slug
from dagmux.engine.job import RunJob, WorkerJob
from dagmux.engine.results import verdicts
from dagmux.engine.results.verdicts import Verdict
from dagmux.errors import DagmuxError, Invalid
from dagmux.git.trees import diff_text
from dagmux.host.model import ENTRIES, INPUTS
from dagmux.run import jobs
from dagmux.run.evidence import CheckResult
from dagmux.run.query import judges

CANDIDATE_DIFF = "change.diff"


def hand_over(job: WorkerJob) -> dict[str, list[str]]:
    """Copy the results that the task builds on into its mailbox. Returns their paths, by task."""
    run, task = job.run, job.task
    if job.worker.checker:
        ids = [task.id]
    else:
        hidden = set(task.needs if task.isolated else judges.below(run, task.id))
        needs = [id for id in task.needs if id not in hidden and run.progress[id].state == "merged"]
        ids = [id for need in needs for id in (need, *run.progress[need].winners) if id not in hidden]
    handed = {}
    for id in dict.fromkeys(ids):
        if job.paths.results(id).is_dir():
            # A judge's entries have a folder of their own, which a task of that name must not take.
            folder = f"{ENTRIES}.task" if task.pick and id == ENTRIES else slug(id)
            stored = sorted(job.paths.results(id).iterdir())
            handed[id] = [_put(job, f"{folder}/{file.name}", file.read_bytes()) for file in stored]
    if task.pick and not job.worker.checker:
        handed[task.id] = _hand_over_blind(job)
    return handed


def hand_in(job: WorkerJob) -> tuple[CheckResult, tuple[str, ...]]:
    """Store the file that the worker wrote. A judge's also gives its winners."""
    try:
        if job.task.pick is None:
            _store(job, {job.spec.result_name: _written(job)})
            return CheckResult(judges.RESULT_CHECK, True), ()
        verdict = _verdict(job)
    except Invalid as fault:
        return CheckResult(judges.RESULT_CHECK, False, f"{fault.message} {fault.hint}"), ()
    bracket = _bracket(job, verdict).encode(errors="replace")
    _store(job, {verdicts.BRACKET: bracket, job.spec.result_name: verdicts.encode(verdict)})
    return CheckResult(judges.RESULT_CHECK, True, verdicts.in_words(verdict)), verdict.winners


def keep_candidate(job: WorkerJob, base: str, commit: str) -> None:
    job.git.out("update-ref", _ref(job, job.worker.id), commit)
    _store(job, {CANDIDATE_DIFF: diff_text(job.git, base, commit).encode()})


def read_lines(job: RunJob, work: jobs.ReadLines) -> jobs.LinesRead:
    """The items of a template: the distinct lines of what an earlier task wrote, or a judge's winners did."""
    run, lines = job.run, job.run.tasks[work.task].lines
    assert lines
    contents: list[bytes | None] = [None]
    if lines.file:
        contents = [job.git.read(run.head.tip or "", lines.file)]
    elif run.progress[lines.task].state == "merged":
        authors = run.progress[lines.task].winners if run.tasks[lines.task].pick else (lines.task,)
        contents = [path.read_bytes() if (path := _stored(job, id)).is_file() else None for id in authors]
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


def _hand_over_blind(job: WorkerJob) -> list[str]:
    """Give a judge its contenders' results, named by label. Neither name nor time tells the author."""
    labels = _labels(judges.contenders(job.run, job.task.id))
    # A contender may be retried while the judge is at work, so the verdict is read by this record.
    _labels_record(job).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write(str(_labels_record(job)), json.dumps(labels).encode())
    paths = []
    for label, id in labels.items():
        source = _stored(job, id)
        content = _unsigned(source.read_bytes() if source.is_file() else b"", id, label)
        paths.append(_put(job, f"{ENTRIES}/{label}{source.suffix}", content))
    return paths


def _put(job: WorkerJob, name: str, content: bytes) -> str:
    """Give the worker an input, and return its path as a brief writes it."""
    job.host.put_input(job.spec, name, content)
    return f"{INPUTS}/{name}"


def _labels_record(job: WorkerJob) -> Path:
    return job.paths.private(job.worker.id) / "labels.json"


def _unsigned(content: bytes, id: str, label: str) -> bytes:
    """An entry with its label in place of its id, also as that stands in its branch and its paths."""
    if ":" not in id:
        return content  # A plain id such as `fast` is a word that the work may well need.
    return content.replace(id.encode(), label.encode()).replace(slug(id).encode(), label.encode())


def _labels(ids: Sequence[str]) -> dict[str, str]:
    return {f"{chr(ord('A') + index % 26)}{index // 26 or ''}": id for index, id in enumerate(ids)}


def _written(job: WorkerJob) -> bytes:
    task = job.task
    is_list = any(other.lines and other.lines.task == task.id for other in job.run.tasks.values())
    return job.host.read_result(job.spec, may_be_empty=bool(is_list or task.allow_empty or task.run))


def _verdict(job: WorkerJob) -> Verdict:
    run, task, record = job.run, job.task, _labels_record(job)
    assert task.pick
    present = _labels(sorted(judges.contenders(run, task.id)))
    if winners := job.progress.overruled:
        before = _earlier(job, task.id) or Verdict((), "", "operator", present)
        reason = verdicts.in_words(before) if before.by == "judge" else before.reason
        return replace(before, winners=winners, reason=reason, by="operator")
    if not judges.is_settled(run, task.id):
        labels = json.loads(record.read_bytes()) if record.exists() else present
        return verdicts.read(_written(job), task.pick, labels)
    if task.pick.merge and not present:
        hint = "Retry an attempt and then approve this with `--winner`, or skip this."
        raise DagmuxError("No attempt is left, so there is nothing to merge.", hint)
    return Verdict(tuple(present.values()), "", "walkover", present)


def _earlier(job: WorkerJob, judge: str) -> Verdict | None:
    path = _stored(job, judge)
    return verdicts.decode(path.read_bytes()) if path.is_file() else None


def _bracket(job: WorkerJob, last: Verdict) -> str:
    run, below = job.run, set(judges.below(job.run, job.task.id))
    judge_ids = (id for id, task in run.tasks.items() if id in below and task.pick)
    earlier = {id: verdict for id in judge_ids if (verdict := _earlier(job, id))}

    def about(id: str) -> str:
        worker = run.worker_of(id)
        kept = _ref(job, worker.id) if worker and run.tasks[id].candidate else _stored(job, id)
        return f"{id}{f' by {worker.agent}' if worker and worker.agent else ''}, kept as `{kept}`"

    return verdicts.bracket(earlier | {job.task.id: last}, about)


def _ref(job: WorkerJob, worker: str) -> str:
    return f"refs/dagmux/candidates/{slug(job.run.name)}/{worker}"


def _stored(job: RunJob, id: str) -> Path:
    """Where the file that a task handed in is kept."""
    return job.paths.results(id) / Path(job.run.tasks[id].result or CANDIDATE_DIFF).name


def _store(job: WorkerJob, files: Mapping[str, bytes]) -> None:
    folder = job.paths.results(job.task.id)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        atomic.write(str(folder / name), content)
