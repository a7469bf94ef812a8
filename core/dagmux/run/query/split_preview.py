"""The graph that a split proposal would make, and whether that graph is valid."""

from msgspec import Struct
from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.errors import Refused
from dagmux.plan.graph import ancestors, descendants, validate
from dagmux.plan.model import FINISHED_STATES, Task
from dagmux.plan.territory import covers, overlap
from dagmux.run.state import Overlap, Proposal, Run, SplitMode

MAX_PIECES = 20
"""How many pieces one task may split off."""


class Outcome(Struct, frozen=True):
    tasks: dict[str, Task]
    mode: SplitMode
    overlap: tuple[Overlap, ...]


def preview(run: Run, piece: str) -> dict[str, Task]:
    """The graph as it would be with the open proposal for `piece` accepted."""
    return outcome(run, run.proposals[piece]).tasks


def outcome(run: Run, proposal: Proposal) -> Outcome:
    """One test decides the mode: does the piece overlap its parent, or a task that could run beside it?"""
    piece, parent = proposal.piece, run.tasks[proposal.parent]
    if proposal.handover:
        given = [own for own in parent.files if covers(piece.files, own)]
        untouched = [own for own in given if not any(covers([own], path) for path in proposal.changed)]
        parent = replace(
            parent,
            files=tuple(own for own in parent.files if own not in untouched),
            outputs=tuple(name for name in parent.outputs if name not in piece.outputs),
            must_contain={
                path: text for path, text in parent.must_contain.items() if not covers(untouched, path)
            },
        )
        moved = {p: t for p, t in run.tasks[parent.id].must_contain.items() if p not in parent.must_contain}
        piece = replace(piece, must_contain=piece.must_contain | moved)

    tasks = run.tasks | {parent.id: parent}
    ordered = ancestors(tasks, parent.id) | descendants(tasks, parent.id) | {parent.id}
    beside = [
        t for t in tasks.values() if t.id not in ordered and run.progress[t.id].state not in FINISHED_STATES
    ]
    territories = {parent.id: parent.files + proposal.changed} | {task.id: task.files for task in beside}
    shared = run.config.merge.shared
    overlaps = tuple(
        Overlap(path, owner)
        for owner, files in territories.items()
        for path in dict.fromkeys(overlap(piece.files, files, shared, run.config.ignore_case))
    )
    if overlaps:
        piece = replace(piece, deps=(parent.id,), follows=parent.id)
    else:
        piece = replace(piece, deps=parent.needs)
    for id, task in tasks.items():
        if parent.id in task.needs and task.split_of != parent.id and _still_waits(run, id, parent.id):
            tasks[id] = replace(task, implied=(*task.implied, piece.id))
    return Outcome(tasks | {piece.id: piece}, "sequential" if overlaps else "parallel", overlaps)


def _still_waits(run: Run, task: str, parent: str) -> bool:
    """Whether the task has yet to start, or has only started ahead of its parent's merge."""
    progress = run.progress[task]
    if parent in progress.built_on and run.progress[parent].state != "merged":
        return progress.state not in FINISHED_STATES
    return progress.state == "pending"


def if_rejected(run: Run, proposal: Proposal) -> str:
    """A warning where a no would leave the piece's work to nobody."""
    parent, state = proposal.parent, run.progress[proposal.parent].state
    if state in ("checking", "review"):
        return f"`{parent}` has reported done without this work: reject its review to have it done there."
    if state in FINISHED_STATES or state == "approved":
        return f"`{parent}` has finished, so without the piece nobody does this work; `dagmux add` can."
    return ""


def outside_repository(files: tuple[str, ...]) -> list[str]:
    return [path for path in files if path.startswith(("/", "~")) or ".." in path.split("/")]


def validated(run: Run, proposal: Proposal) -> Outcome:
    parent, piece = run.tasks[proposal.parent], proposal.piece
    siblings = [t.split_of for t in run.tasks.values()] + [
        p.parent for p in run.proposals.values() if p != proposal
    ]
    if parent.split_of:
        raise Refused(f"`{parent.id}` is itself a piece, and a split cannot be split again.")
    if parent.result or parent.candidate:
        raise Refused(f"`{parent.id}` hands in one result, so it cannot be split.")
    if outside := outside_repository(piece.files):
        raise Refused(f"{listing(outside)} is not a path in the repository. Give paths from its root.")
    if piece.id in run.tasks:
        raise Refused(f"Duplicate id: there is already a task `{piece.id}`.")
    if siblings.count(parent.id) > MAX_PIECES:
        raise Refused(f"`{parent.id}` has {MAX_PIECES} pieces, which is the most that one task may have.")
    if not (piece.agent or run.config.agent):
        raise Refused("No agent is configured to take the piece.")
    result = outcome(run, proposal)
    if errors := [
        finding.message for finding in validate([*result.tasks.values()]) if finding.level == "error"
    ]:
        raise Refused(errors[0])
    return result
