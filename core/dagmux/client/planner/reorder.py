"""Having the planner find what in a plan can run at once.

The planner hands in only each task's `deps` and `files`. The rest is copied from the plan, so no prompt is
reworded and merged tasks are still marked done in their source.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.client.planner.run import PLANNER, draft_of, forget_draft, instructions, save
from dagmux.client.plans import continued_run
from dagmux.errors import Invalid, Refused
from dagmux.formats.load import load_plan
from dagmux.formats.native.writer import dump_plan
from dagmux.formats.shared.order import Order
from dagmux.formats.shared.prompts import prompt, section
from dagmux.plan.graph import ancestors, link, validate, waves
from dagmux.plan.model import Plan, Task
from dagmux.run.requests import Abort
from dagmux.run.state import FINISHED

MOST_PER_TASK = 4000
MOST_IN_ALL = 200_000
"""The characters of one task's prompt, and of all together, that the planner's own prompt quotes."""


def ordering_task(client: Client, plan: Plan, wishes: str = "") -> Task:
    """The planner's task of reordering `plan`. `wishes` is what the operator adds."""
    _waiting_run(client, plan)
    todo = _open_tasks(plan)
    if len(todo) < 2:
        raise Refused(f"{plan.source} has fewer than two open tasks.", "Run it as it is.")
    room = min(MOST_PER_TASK, MOST_IN_ALL // len(todo))
    text = prompt(
        instructions("reorder"),
        section("The operator's wishes", wishes),
        section("The tasks", f"Long ones are cut short here. The whole plan is at {plan.source}."),
        *(_described(task, todo, room) for task in todo.values()),
    )
    return replace(PLANNER, title="Find what can run at once", prompt=text)


def write_reordered(planner: RunHandle, plan: Plan, output: Path) -> None:
    """Writes `plan` to `output`, in the order that the planner's run has ended with."""
    try:
        if remains := draft_of(planner).remains:
            raise Invalid(f"The planner found no sound order:\n{remains}", "The plan is unchanged.")
        proposal = load_plan(str(planner.result_path(PLANNER)), planner.repo.root, format="toml")
        tasks = _reordered(plan, {task.id: task for task in proposal.tasks})
    except Invalid:
        forget_draft(planner)
        raise
    previous = {task.id: task.needs for task in _open_tasks(plan).values()}
    save(dump_plan(replace(plan, tasks=tasks), output.parent, previous).encode(errors="replace"), output)
    forget_draft(planner)


def withdraw(client: Client, plan: Plan) -> None:
    """Aborts the run of `plan` that waits at Gate 1, if any, since the reordered plan takes its place."""
    if name := _waiting_run(client, plan):
        client.run(name).request(Abort())


def _waiting_run(client: Client, plan: Plan) -> str | None:
    """The plan's run at Gate 1. One that is under way is refused, or its work would be done twice."""
    setup = continued_run(client, plan.source)
    head = client.heads()[setup.name] if setup else None
    if not setup or not head or head.state in FINISHED:
        return None
    if head.started is not None:
        hint = "Edit its tasks in the cockpit, or abort it first."
        raise Refused(f"The run `{setup.name}` of this plan has started.", hint)
    return setup.name


def _open_tasks(plan: Plan) -> dict[str, Task]:
    return {task.id: task for task in plan.tasks if not (task.done or task.skip)}


def _described(task: Task, todo: Mapping[str, Task], room: int) -> str:
    stated = [id for id in task.deps if id in todo]
    return prompt(
        f'<task id="{task.id}">',
        task.title,
        "This is a checkpoint." if task.checkpoint else "",
        f"Its author makes it wait for: {', '.join(stated)}" if stated else "",
        f"Its files: {', '.join(task.files)}" if task.files else "",
        (task.prompt or task.run)[:room],
        "</task>",
    )


def _reordered(plan: Plan, proposed: Mapping[str, Task]) -> tuple[Task, ...]:
    todo = _open_tasks(plan)
    retry = "The plan is unchanged. Ask again for another try."
    if odd := sorted(todo.keys() ^ proposed.keys()):
        raise Invalid(f"The planner added or dropped {listing(odd)}.", retry)
    tasks = []
    for task in plan.tasks:
        if task.id in todo:
            # A TOML plan has no implied order, so there the stated dependencies are all that can go.
            kept = (id for id in task.deps if plan.format != "toml" or id not in todo)
            deps = tuple(dict.fromkeys((*kept, *proposed[task.id].deps)))
            files = tuple(dict.fromkeys((*task.files, *proposed[task.id].files)))
            task = replace(task, deps=deps, files=files)
        tasks.append(replace(task, implied=(), follows=None))
    if errors := [finding.message for finding in validate(link(tasks)) if finding.level == "error"]:
        raise Invalid(f"The planner's order does not fit the plan: {errors[0]}", retry)
    return _in_turn(tasks, plan)


def _in_turn(tasks: Sequence[Task], plan: Plan) -> tuple[Task, ...]:
    """`tasks`, where those that name one file keep the order of `plan`: the first may create that file."""
    by_id, depth = {task.id: task for task in tasks}, waves(plan.tasks)
    order = Order(plan.source)
    order.in_turn(sorted(tasks, key=lambda task: depth[task.id]))
    return tuple(
        replace(task, implied=tuple(id for id in task.implied if id not in ancestors(by_id, task.id)))
        if task.implied
        else task
        for task in order.applied(tasks)
    )
