"""A `for_each` over an earlier task's lines, which becomes tasks only while the run is under way."""

from collections.abc import Sequence

from msgspec.structs import replace

from dagmux.base.text import listing, one_line
from dagmux.plan.for_each import expand, fan_in
from dagmux.plan.graph import MAX_TASKS, link, validate
from dagmux.plan.model import Task
from dagmux.run import log
from dagmux.run.draft import Draft
from dagmux.run.state import Run


def expand_template(draft: Draft, id: str, items: tuple[str, ...]) -> None:
    """Replace a template by one task for each item, unless they are more than its cap."""
    run, template = draft.run, draft.run.tasks[id]
    if template.lines is None:
        return  # The plan was edited while its list was being read.
    cap = min(template.lines.max_items, MAX_TASKS + 1 - len(run.tasks))
    if len(items) > cap:
        over = listing([one_line(item, 100) for item in items[cap : cap + 20]], 20)
        if len(items) > cap + 20:
            over += ", …"
        reason = (
            f"Its list has {len(items):,} items and its cap is {cap:,}, so none has started. Past the cap: "
            f"{over}\n"
            "Raise `max_items` in the plan, `run` it again and retry this; or skip it."
        )
        draft.move(id, "block", reason)
        return
    tasks = _with_items([*run.tasks.values()], template, items)
    if errors := [finding.message for finding in validate(tasks) if finding.level == "error"]:
        draft.move(id, "fail", errors[0])
        return
    made = tuple(task.id for task in tasks if task.id not in run.tasks)

    def renamed(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new for old in ids for new in (made if old == id else (old,)))

    draft.set_graph(tasks)
    draft.set_setup(unfolded=run.setup.unfolded | {id: items}, planned=renamed(run.setup.planned))
    if run.head.selection is not None:
        draft.set_head(selection=renamed(run.head.selection))
    text = f"{id} became {listing(made)}" if made else f"{id} has no task, since its list is empty"
    draft.log(log.GraphChanged(made), text=text)


def replay(run: Run, planned: Sequence[Task]) -> tuple[Task, ...]:
    """A plan's tasks with the lists that the run has read so far, so that the two can be compared."""
    tasks = tuple(planned)
    for id, items in run.setup.unfolded.items():
        if template := next((task for task in tasks if task.id == id and task.lines), None):
            tasks = _with_items(tasks, template, items)
    return tasks


def _with_items(tasks: Sequence[Task], template: Task, items: Sequence[str]) -> tuple[Task, ...]:
    made = expand(template, items)
    spliced = [new for task in tasks for new in (made if task.id == template.id else [task])]
    if not made:
        # A task that waited for an empty list still comes after all that the list waited for.
        spliced = [
            replace(task, implied=(*task.implied, *template.needs)) if template.id in task.needs else task
            for task in spliced
        ]
    return link(fan_in(spliced, {template.id: [task.id for task in made]}))
