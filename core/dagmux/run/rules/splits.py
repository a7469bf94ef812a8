"""Split proposals: opening one, and accepting or rejecting it."""

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.errors import DagmuxError, Refused
from dagmux.plan.defaults import DEFAULT_KEYS, inherit
from dagmux.plan.graph import descendants
from dagmux.plan.model import Task
from dagmux.run import log, reports
from dagmux.run.draft import Draft
from dagmux.run.query import ahead
from dagmux.run.query.split_preview import if_rejected, validated
from dagmux.run.query.split_preview import outcome as outcome
from dagmux.run.query.split_preview import preview as preview
from dagmux.run.rules import merge_queue, workers
from dagmux.run.stacks import NOT_YET_BENEATH
from dagmux.run.state import Proposal, Worker


def propose(
    draft: Draft, worker: Worker, request: str, split: reports.Split, changed: tuple[str, ...]
) -> str:
    """Open a decision on the piece. One that is invalid gets its no without troubling the operator."""
    parent = draft.run.tasks[worker.task]
    piece = Task(split.id, prompt=split.prompt, files=split.files, outputs=split.outputs, split_of=parent.id)
    piece = replace(
        inherit(piece, draft.run.setup.defaults, DEFAULT_KEYS),
        review=parent.review,
        checkpoint=parent.checkpoint,
        locks=parent.locks,
        agent=parent.agent,
        model=parent.model,
        host=parent.host,
        timeout=parent.timeout,
        max_rework=parent.max_rework,
        wave=parent.wave,
        ahead=parent.ahead,
    )
    proposal = Proposal(piece, parent.id, worker.id, request, split.handover, changed)
    try:
        if piece.id in draft.run.proposals:
            raise Refused(f"A piece `{piece.id}` has already been proposed.")
        validated(draft.run, proposal)
    except DagmuxError as error:
        _reply(draft, proposal, f"The split `{piece.id}` is refused. {error.message}", ok=False)
        return f"Refused: {error.message}"
    draft.put("proposals", piece.id, proposal)
    draft.needs_dispatch = True
    if draft.run.config.splits == "accept":
        return accept(draft, piece.id, changed)
    return "Proposed. The ruling will reach you as a message."


def accept(draft: Draft, id: str, changed: tuple[str, ...] | None, text: str = "") -> str:
    """Raises Refused, with nothing changed, where the proposal is no longer valid."""
    proposal = draft.run.proposals[id]
    result = validated(draft.run, replace(proposal, changed=proposal.changed if changed is None else changed))
    draft.put("proposals", id, None)
    shown = draft.run.decisions.get(id)
    draft.put("decisions", id, None)
    draft.set_graph(result.tasks.values())
    draft.set_progress(id, rev=shown.rev if shown else 0)
    _put_beneath_stack(draft, id, proposal.parent)
    draft.log(log.GraphChanged((id,), result.mode), id, proposal.parent)
    what_next = {
        "parallel": f"Another worker does it: leave {listing(proposal.piece.files, 20)} alone.",
        "sequential": "It will be your next task, once this one has merged: do not start on it yet.",
    }
    _reply(draft, proposal, f"The split `{id}` is accepted, {result.mode}. {what_next[result.mode]} {text}")
    return f"Accepted `{id}`, {result.mode}."


def _put_beneath_stack(draft: Draft, piece: str, parent: str) -> None:
    """A task that is built on the parent needs the piece too, so it waits and is then restacked on both."""
    dependents = descendants(draft.run.tasks, piece)
    for id in ahead.above(draft.run, parent):
        progress = draft.run.progress[id]
        if id in dependents and parent not in progress.orphaned_by:
            merge_queue.withdraw(draft, id)
            draft.set_progress(id, built_on=progress.built_on | {piece: NOT_YET_BENEATH})


def reject(draft: Draft, id: str, text: str) -> str:
    proposal = draft.run.proposals[id]
    draft.put("proposals", id, None)
    draft.needs_dispatch = True
    orphaned = if_rejected(draft.run, proposal)
    consequence = "." if orphaned else ", so that work stays in your task."
    if draft.run.config.scope == "strict" and draft.run.tasks[proposal.parent].files:
        consequence = ". Do what you can of that work inside your own territory."
    _reply(draft, proposal, f"The split `{id}` is rejected{consequence} {text}", ok=False)
    return f"Rejected `{id}`. {orphaned}".strip()


def refuse_taken_ids(draft: Draft) -> None:
    """Refuse each open proposal whose id has since gone to a task, as two decisions cannot share an id."""
    for id in [id for id in draft.run.proposals if id in draft.run.tasks]:
        proposal = draft.run.proposals[id]
        draft.put("proposals", id, None)
        text = f"The split `{id}` is refused. Duplicate id: there is now a task `{id}`. Give it another id."
        _reply(draft, proposal, text, ok=False)


def _reply(draft: Draft, proposal: Proposal, text: str, ok: bool = True) -> None:
    """The reply goes to the worker that asked, or to the one that has taken over its task."""
    worker = draft.run.workers.get(proposal.worker)
    if worker is None or worker.retired:
        worker = draft.run.current_worker(proposal.parent)
    if worker:
        workers.send_message(draft, worker.id, "split", text.strip(), proposal.request, ok)
    else:
        draft.log(log.Notice(), proposal.parent, text.strip())
