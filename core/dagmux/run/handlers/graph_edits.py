"""Changing a run's graph: its first plan, an edited plan, a task added or edited by hand."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.errors import Invalid, Refused
from dagmux.plan.defaults import AMENDED_KEYS, DEFAULT_KEYS, inherit, without_blanks
from dagmux.plan.graph import ancestors, descendants, link, validate
from dagmux.plan.model import FINISHED_STATES, STUCK, Task
from dagmux.plan.selection import select
from dagmux.run import lanes, log
from dagmux.run.draft import Draft
from dagmux.run.handlers import operator_commands
from dagmux.run.requests import Start
from dagmux.run.rules import for_each, premerge, sessions
from dagmux.run.state import Run

TOO_LATE = "changed too late to count"
DONE_ELSEWHERE = "marked done but unfinished in this run, where `dagmux skip` leaves one out"
_AGAIN = " With `--run NEW_NAME`, all that the file shows as open runs anew."


def start(draft: Draft, request: Start) -> str:
    """Take a plan into a run that is new, or that began from an earlier version of it."""
    run = draft.run
    planned = for_each.replay(run, request.tasks)
    tasks, lines = _updated(run, planned)
    _set_graph(draft, tasks)
    config, kept = operator_commands.config_with_pins(draft, request.setup.config)
    lines += kept
    draft.replace_setup(
        replace(
            request.setup,
            config=config,
            pinned=run.setup.pinned,
            unfolded=run.setup.unfolded,
            planned=tuple(task.id for task in planned),
        )
    )
    draft.set_head(selection=_selection(draft.run, request))
    if request.ahead is not None:
        draft.set_head(ahead=request.ahead)
    premerge.forget_results(draft)
    lowered = operator_commands.set_slots(draft, request.slots or run.head.slots)
    if request.slots and draft.run.head.slots < request.slots:
        lines.append(lowered)
    if request.session:
        lines.append(sessions.begin(draft, request.session))
    elif run.head.started is None and request.yes:
        lines.append(operator_commands.begin(draft))
    elif run.head.started is None:
        lines.append(f"`{run.name}` waits at Gate 1; `dagmux approve start` starts it.")
    elif run.state == "landed" and all(one.state != "pending" for one in draft.run.progress.values()):
        lines.append(f"`{run.name}` has landed, and the plan has no task left to run.{_AGAIN}")
    else:
        lines.append(f"Continuing `{run.name}`.")
    if run.tasks and draft.run.tasks != run.tasks:
        added = tuple(id for id in draft.run.tasks if id not in run.tasks)
        draft.log(log.GraphChanged(added), text="the plan was edited")
    operator_commands.unpause(draft)
    return "\n".join(lines)


def add(draft: Draft, task: Task) -> str:
    run = draft.run
    if task.amends:
        deps = tuple(dict.fromkeys((*task.deps, task.amends)))
        task = replace(inherit(task, run.tasks[task.amends], AMENDED_KEYS), deps=deps)
    else:
        task = inherit(task, run.setup.defaults, DEFAULT_KEYS)
    task = replace(task, verify=without_blanks(task.verify), files=without_blanks(task.files))
    tasks = {one.id: one for one in link([*run.tasks.values(), task])}
    waiting = _dependents_that_wait(run, tasks, task)
    for id in waiting:
        tasks[id] = replace(tasks[id], implied=(*tasks[id].implied, task.id))
    _set_graph(draft, tasks.values())
    if (selection := draft.run.head.selection) is not None:
        draft.set_head(selection=(*selection, task.id))
    draft.log(log.GraphChanged((task.id,)), task.id, "added by the operator")
    if draft.run.head.tip is None:
        operator_commands.unpause(draft)
    if waiting:
        return f"Added `{task.id}`. These now wait for it too: {listing(waiting, 30)}."
    return f"Added `{task.id}`."


def edit(draft: Draft, task: Task) -> str:
    _set_graph(draft, (draft.run.tasks | {task.id: task}).values())
    draft.log(log.GraphChanged(), task.id, "edited by the operator")
    return f"Changed `{task.id}`."


def _dependents_that_wait(run: Run, tasks: dict[str, Task], follow_up: Task) -> list[str]:
    """The pending dependents of an amended task that need an edge of their own to wait for its follow-up."""
    if follow_up.amends is None:
        return []
    below = descendants(tasks, follow_up.amends) - ancestors(tasks, follow_up.id) - {follow_up.id}
    # Follow-ups go in the order given.
    # A task that takes over a worker holds a slot meanwhile, which the follow-up may need.
    pending = {
        id
        for id in below
        if run.progress[id].state == "pending" and not (tasks[id].amends or tasks[id].follows)
    }
    return [id for id, task in tasks.items() if id in pending and pending.isdisjoint(task.needs)]


def _set_graph(draft: Draft, tasks: Iterable[Task]) -> None:
    linked = link(list(tasks))
    errors = [finding.message for finding in validate(linked) if finding.level == "error"]
    errors += [
        f"`{t.id}` has neither a prompt nor a command." for t in linked if not (t.prompt or t.run or t.title)
    ]
    if errors:
        raise Invalid("\n".join(errors[:10]))
    draft.set_graph(linked)
    is_over = draft.run.state == "landed" and not any(job.request for job in draft.jobs_in(lanes.INTEGRATION))
    if is_over and any(progress.state == "pending" for progress in draft.run.progress.values()):
        draft.set_head(tip=None)  # New work starts from the base as it is now.


def _updated(run: Run, planned: Sequence[Task]) -> tuple[list[Task], list[str]]:
    """The graph with the plan's edits applied to the tasks that are not under way, and those in words."""
    tasks, new = dict(run.tasks), {task.id: task for task in planned}
    report: dict[str, list[str]] = {
        what: [] for what in ("added", "changed", "removed", TOO_LATE, DONE_ELSEWHERE)
    }
    for id, task in new.items():
        old = tasks.get(id)
        task = _as_run(run, task, old)
        if old is None:
            tasks[id] = task
            report["added"].append(id)
        elif task.done and not old.done:
            # A tick alters the task's text, and a finished task is read without its documents.
            if run.progress[id].state not in FINISHED_STATES:
                report[DONE_ELSEWHERE].append(id)
        elif changes := _changes(old, task):
            open_to_change = run.progress[id].state in {"pending", *STUCK}
            tasks[id] = task if open_to_change else old
            report["changed" if open_to_change else TOO_LATE].append(f"{id} ({changes})")
    begun = {worker.task for worker in run.workers.values()} | {p.parent for p in run.proposals.values()}
    begun |= {id for progress in run.progress.values() for id in progress.built_on}
    for id in run.setup.planned:
        if id in tasks and id not in new and run.progress[id].state == "pending":
            if id in begun:
                report[TOO_LATE].append(f"{id} (removed; `skip` it)")
            else:
                del tasks[id]
                report["removed"].append(id)
    lines = [f"In the plan, {what}: {listing(ids, 30)}" for what, ids in report.items() if ids and run.tasks]
    return list(tasks.values()), lines


def _as_run(run: Run, task: Task, old: Task | None) -> Task:
    """A task from the plan with what the run has added since: pieces and follow-ups to wait for."""
    implied = old.implied if old else ()
    pieces = [id for id in implied if run.tasks[id].split_of in task.needs or run.tasks[id].amends]
    handed = (
        {name for piece in run.tasks.values() if piece.split_of == task.id for name in piece.outputs}
        if old and task.outputs
        else set()
    )
    outputs = tuple(name for name in task.outputs if name not in handed)
    return replace(task, implied=tuple(dict.fromkeys((*task.implied, *pieces))), outputs=outputs)


def _changes(old: Task, new: Task) -> str:
    # Landing marks tasks done in their source, and estimates come from memory: neither is an edit.
    keys = (key for key in new.__struct_fields__ if key not in ("done", "minutes"))
    return ", ".join(key for key in keys if getattr(old, key) != getattr(new, key))


def _selection(run: Run, request: Start) -> tuple[str, ...] | None:
    if request.selection is None and request.wave is None:
        return None
    chosen = select([*run.tasks.values()], request.selection, request.wave)
    ids = {task.id for task in chosen}
    for task in chosen:
        open_needs = [id for id in task.needs if run.progress[id].state == "pending" and id not in ids]
        if open_needs and run.progress[task.id].state not in FINISHED_STATES:
            raise Refused(
                f"`{task.id}` depends on {listing(open_needs)}, which is neither finished nor selected.",
                "Select that too, or run it first.",
            )
    return tuple(task.id for task in chosen)
