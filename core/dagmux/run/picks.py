"""Tasks that hand in a file, judges that pick among them, and lists that become tasks."""

import zlib

from msgspec.structs import replace

from dagmux.errors import Invalid, Refused
from dagmux.plan.for_each import expand
from dagmux.plan.graph import validate
from dagmux.plan.model import Task
from dagmux.run.draft import Draft
from dagmux.run.state import Run
from dagmux.text import listing


def merges(task: Task) -> bool:
    """Whether the task puts anything into the integration branch."""
    return task.pick.merge if task.pick else not (task.result or task.candidate)


def contenders(run: Run, judge: str) -> list[str]:
    """The tasks that a judge chooses from, in an order that says nothing of their authors."""
    pick, found = run.tasks[judge].pick, []
    for id in pick.among if pick else ():
        if run.tasks[id].pick:
            found += run.progress[id].winners
        elif run.progress[id].commit or run.progress[id].state == "merged":
            found.append(id)
    return sorted(found, key=lambda id: zlib.crc32(f"{id}\0{judge}\0{run.head.created}".encode()))


def overrule(draft: Draft, judge: str, winners: tuple[str, ...]) -> None:
    pick, among = draft.run.tasks[judge].pick, contenders(draft.run, judge)
    if pick is None:
        raise Refused(f"`{judge}` is not a judge, so it has no winner to name.")
    if not set(winners) <= set(among) or len(winners) > pick.keep:
        raise Invalid(f"`{judge}` keeps at most {pick.keep} of: {listing(among, 20)}.")
    draft.set_progress(judge, winners=winners)
    draft.log("notice", f"the operator picked {listing(winners)}", judge)
    adopt_winner(draft, judge)


def adopt_winner(draft: Draft, judge: str) -> None:
    """A judge that merges takes the winner's commit for its own."""
    pick, winners = draft.run.tasks[judge].pick, draft.run.progress[judge].winners
    if pick and pick.merge and winners:
        won = draft.run.progress[winners[0]]
        draft.set_progress(judge, base=won.base, commit=won.commit, changes=won.changes)


def drop_losers(draft: Draft, judge: str) -> None:
    run = draft.run
    for id in contenders(run, judge):
        if id not in run.progress[judge].winners and run.progress[id].state == "merged":
            draft.move(id, "take out", f"not picked by {judge}")


def unfold(draft: Draft, id: str, items: tuple[str, ...]) -> None:
    """Replace a template by its tasks. What waited for it, or picked from it, now does so for all of them."""
    template = draft.run.tasks[id]
    made = expand(replace(template, lines=None), items)
    ids = tuple(task.id for task in made) or template.needs

    def rename(names: tuple[str, ...], new: tuple[str, ...] = ids) -> tuple[str, ...]:
        return tuple(dict.fromkeys(one for name in names for one in (new if name == id else (name,))))

    tasks = []
    for task in draft.run.tasks.values():
        pick = task.pick and replace(task.pick, among=rename(task.pick.among, ids if made else ()))
        renamed = replace(task, deps=rename(task.deps), implied=rename(task.implied), pick=pick)
        tasks += made if task.id == id else [renamed]
    if errors := [finding.message for finding in validate(tasks) if finding.level == "error"]:
        draft.move(id, "fail", errors[0])
        return
    draft.set_graph(tasks)
    draft.set_setup(unfolded=draft.run.setup.unfolded | {id: ids})
    if (selection := draft.run.head.selection) is not None:
        draft.set_head(selection=rename(selection))
    draft.log(
        "graph",
        f"{id} became {len(made)} tasks: {listing(ids if made else ())}",
        None,
        added=ids if made else (),
    )
