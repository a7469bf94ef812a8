"""Correcting a task that is not finished: its checks, its territory, or a file in its change."""

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.plan.defaults import without_blanks
from dagmux.plan.model import HOLDS_TERRITORY, STUCK, Task
from dagmux.plan.territory import overlap
from dagmux.run import jobs, lanes, log
from dagmux.run.draft import Draft
from dagmux.run.requests import Drop, EditChecks
from dagmux.run.rules import merge_queue, verification, workers
from dagmux.run.state import Run


def edit_checks(draft: Draft, request: EditChecks) -> str:
    """Work that was checked under the old keys is checked again, so no approval outlives an edit."""
    id, before = request.task, draft.run.tasks[request.task]
    verify = before.verify if request.verify is None else without_blanks(request.verify)
    files = before.files if request.files is None else without_blanks(request.files)
    task = replace(before, verify=verify, files=files)
    if task == before:
        return f"`{id}` already has these checks and files."
    draft.set_graph((draft.run.tasks | {id: task}).values())
    draft.log(log.GraphChanged(), id, "edited by the operator")
    # The rounds that a wrong check has cost are not held against the worker.
    state = draft.set_progress(id, reworks=0).state
    sentences = [f"Changed `{id}`."]
    if state in ("checking", "review", "approved"):
        _check_again(draft, id)
        is_void = state == "approved"
        sentences.append(
            "Its approval is void, and it is checked again." if is_void else "It is checked again."
        )
    elif state in STUCK and draft.run.current_worker(id):
        sentences.append(f"`dagmux approve {id}` checks its work again as it stands.")
    if (worker := draft.run.current_worker(id)) and worker.agent and state in ("running", "plan_ready"):
        workers.send_message(draft, worker.id, "notice", _what_changed(before, task))
        sentences.append("Its worker is told.")
    if state in HOLDS_TERRITORY and files != before.files and (rivals := _rivals(draft.run, task)):
        sentences.append(f"Its files now overlap those of {listing(rivals)}, so their work may conflict.")
    return " ".join(sentences)


def drop(draft: Draft, request_id: str, request: Drop) -> None:
    """The job that drops the files gives the reply, and the checks follow it in the worker's lane."""
    progress = draft.run.progress[request.task]
    paths = tuple(dict.fromkeys(request.paths))
    # The person who was reading it finishes the review. Only where that takes a checkpoint does it become
    # one, since nothing is built on a checkpoint or moved onto it.
    if draft.run.review_of(request.task) != "human":
        draft.set_progress(request.task, checkpoint=True)
    draft.add_job(lanes.WorkerLane(progress.worker or ""), jobs.Drop(paths), request_id)
    _check_again(draft, request.task)


def dropped(draft: Draft, task: str, paths: tuple[str, ...], note: str) -> None:
    """The worker reads of it in its brief, should the task be sent back."""
    told = f"The operator dropped {listing(paths, 30)} from your change. Do not bring that back."
    draft.set_progress(task, feedback=(*draft.run.progress[task].feedback, told))
    draft.log(log.Notice(), task, note)


def _check_again(draft: Draft, task: str) -> None:
    merge_queue.withdraw(draft, task)
    verification.check_again(draft, task)


def _what_changed(before: Task, task: Task) -> str:
    lines = ["The operator has edited your task."]
    if task.verify != before.verify:
        lines.append(f"Its checks are now: {', '.join(f'`{c}`' for c in task.verify) or 'none'}.")
    if task.files != before.files:
        lines.append(f"Its territory is now: {', '.join(task.files) or 'the whole repository'}.")
    return "\n".join(lines)


def _rivals(run: Run, task: Task) -> list[str]:
    return [
        other.id
        for other in run.tasks.values()
        if other.id != task.id and run.progress[other.id].state in HOLDS_TERRITORY
        if any(overlap(task.files, other.files, run.config.merge.shared))
    ]
