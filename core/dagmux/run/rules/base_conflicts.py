"""A conflict with the base: a new task resolves it, and once that is approved the sync goes on.

Work that applies to the new base and then fails the gates counts as such a conflict.
"""

from itertools import count

from msgspec.structs import replace

from dagmux.base.text import listing, one_line
from dagmux.plan.model import Task
from dagmux.run import jobs, lanes, log
from dagmux.run.draft import Draft
from dagmux.run.evidence import RUNG_AGENT
from dagmux.run.query import commit_messages
from dagmux.run.rules import merge_queue, verification
from dagmux.run.state import Run


def start_next(draft: Draft) -> None:
    """An approved resolution never joins a batch: the sync that it belongs to is its merge."""
    approved = [id for id in merge_queue.waiting(draft.run) if draft.run.tasks[id].resolves]
    if approved and not draft.jobs_in(lanes.INTEGRATION):
        draft.add_job(lanes.INTEGRATION, jobs.Sync(resolver=approved[0]))
        draft.set_head(untidy=True)


def unsynced(draft: Draft, resolver: str, outcome: jobs.Unsynced) -> str:
    """Find a worker for what has stopped a sync, and return what the operator should do next."""
    conflict, base = outcome.conflict, draft.run.setup.base
    assert conflict
    merge_queue.log_gates(draft, outcome.gate_runs)
    if resolver:
        task = draft.run.tasks[resolver]
        if task.resolves and task.resolves.commit == conflict.commit:
            draft.set_graph((draft.run.tasks | {resolver: replace(task, resolves=conflict)}).values())
            if outcome.failure:
                again = f"With your resolution, the run fails the gates on {base}. {outcome.failure}"
            else:
                again = f"Your work conflicts with {base} as it is now. Resolve that too."
            verification.send_back(draft, resolver, "gate" if outcome.failure else "conflict", again)
            return ""
        resolved(draft, resolver)
    run = draft.run
    if id := run.open_resolver():
        return f"The task `{id}` ({run.progress[id].state}) resolves it; see `dagmux show {id}`."
    task = _resolver(run, outcome)
    draft.set_graph([*run.tasks.values(), task])
    if run.head.selection is not None:
        draft.set_head(selection=(*run.head.selection, task.id))
    job = (
        f"mends work that fails the gates on {base}"
        if outcome.failure
        else f"resolves a conflict with {base}"
    )
    draft.log(log.GraphChanged((task.id,)), task.id, job)
    if outcome.conflicted:
        draft.log(log.Conflicted(outcome.conflicted), task.id)
    return f"The new task `{task.id}` resolves it. Once that is approved, the sync goes on by itself."


def resolved(draft: Draft, resolver: str) -> None:
    draft.move(resolver, "merge", rung=draft.run.progress[resolver].rung or RUNG_AGENT)


def _resolver(run: Run, outcome: jobs.Unsynced) -> Task:
    conflict, base = outcome.conflict, run.setup.base
    assert conflict
    authors = [run.tasks[id] for id in _authors(run, outcome)]
    stem = f"{authors[0].id[:40]}-sync" if len(authors) == 1 else "sync"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    if outcome.failure:
        title, rivals = f"Mend the work that fails the gates on {base}", f"What is new on {base}"
        job = (
            f"{base} has moved. Finished work merges with it, but the gates then fail, and they pass without "
            "that work. Your worktree holds both. Adapt the work so that both intents hold, change nothing "
            f"else, and report done. dagmux makes the commit.\n\n{outcome.failure}"
        )
    else:
        title = f"Resolve the conflict with {base} in {listing(outcome.conflicted, 2)}"
        rivals = f"What {base} changed there"
        job = (
            f"{base} has moved, and now conflicts with finished work in {listing(outcome.conflicted, 30)}. "
            "The merge has been started in your worktree. Resolve the conflict so that both intents hold, "
            "change nothing else, and report done. dagmux makes the commit."
        )
    parts = [job, *(_intent(run, task) for task in authors[:10])]
    if not authors:
        parts.append(f"### The finished work\n\n{outcome.message}")
    if outcome.rivals:
        parts.append("\n".join([f"### {rivals}", "", *(f"- {one}" for one in outcome.rivals)]))
    return Task(
        next(name for name in names if name not in run.tasks and name not in run.proposals),
        title=one_line(title, 100),
        prompt="\n\n".join(parts),
        verify=tuple(dict.fromkeys(command for task in authors for command in task.verify)),
        locks=tuple(dict.fromkeys(name for task in authors for name in task.locks)),
        review="human" if any(task.review == "human" for task in authors) else None,
        checkpoint=any(task.checkpoint for task in authors),
        agent=next((task.agent for task in authors if task.agent), None),
        host=next((task.host for task in authors if task.host), None),
        allow_empty=True,
        commit_message=outcome.message,
        resolves=conflict,
    )


def _authors(run: Run, outcome: jobs.Unsynced) -> list[str]:
    """The merged tasks whose work is in conflict."""
    merged = {id: p for id, p in run.progress.items() if p.merge and p.state == "merged"}
    if outcome.conflict and not outcome.conflict.is_merge:
        return [id for id, progress in merged.items() if progress.merge == outcome.conflict.commit]
    if outcome.failure:
        return list(merged)
    paths = set(outcome.conflicted)
    return [id for id, progress in merged.items() if any(one.path in paths for one in progress.changes)]


def _intent(run: Run, task: Task) -> str:
    asked = task.prompt or task.run or task.title
    message = commit_messages.of_task(run, task.id)
    return f"### The task `{task.id}` was\n\n{asked}\n\nIts commit message:\n\n{message}"
