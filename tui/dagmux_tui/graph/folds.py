"""Which tasks are shown as one node: a pattern's group, and the part of the plan that is finished."""

from collections.abc import Collection, Mapping

from dagmux.plan.model import Task
from dagmux_tui.graph.shape import Shape, reach

FINISHED = "\0finished"
"""The node of the finished part. No task's id holds a control character, so folds are named with one."""
SMALL = 14
"""A plan of up to this many tasks shows them all, until the operator folds some."""
FEWEST = 3
"""Folding fewer tasks than this unasked would hide more than it tidies."""


class Folded:
    """The graph as it is shown. Its nodes are tasks' ids and folds."""

    def __init__(self, tasks: Mapping[str, Task], members: dict[str, list[str]]) -> None:
        self.members = members
        """The tasks in each fold."""
        self.node_of = {id: id for id in tasks} | {id: fold for fold, ids in members.items() for id in ids}
        self.needs: dict[str, list[str]] = {}
        for id, task in tasks.items():
            node = self.node_of[id]
            others = (self.node_of.get(need, node) for need in task.needs)
            self.needs.setdefault(node, []).extend(other for other in others if other != node)
        self.shape = Shape(self.needs)

    def tasks_of(self, node: str) -> list[str]:
        return self.members.get(node) or [node]


class Folds:
    """One graph's folds: those that are possible, and what the operator has chosen for them."""

    def __init__(self, tasks: Mapping[str, Task], chosen: dict[str, bool]) -> None:
        self.tasks = tasks
        self._chosen = chosen
        self.whole = Folded(tasks, {})
        self._groups = self._foldable_groups()
        self._last = self.whole
        self._basis: object = None

    def apply(self, finished: Collection[str], keep: str | None = None) -> Folded:
        """The graph with its folds closed, but for the group that holds the task `keep`."""
        if self._basis == (basis := (finished, keep, dict(self._chosen))):
            return self._last
        self._basis = basis
        members = {
            fold: ids
            for fold, ids in self._groups.items()
            if self._chosen.get(fold, len(self.tasks) > SMALL and len(ids) >= FEWEST) and keep not in ids
        }
        done = self._finished_part(finished, members)
        shown = len(self.tasks) - sum(len(ids) - 1 for ids in members.values())
        usual = shown > SMALL and FEWEST <= len(done) < len(self.tasks)
        if done and self._chosen.get(FINISHED, usual):
            members = {fold: ids for fold, ids in members.items() if ids[0] not in done}
            members[FINISHED] = list(done)
        if members != self._last.members:
            self._last = Folded(self.tasks, members) if members else self.whole
        return self._last

    def toggle(self, task: str, finished: Collection[str]) -> bool:
        """Open the fold that hides a task, or close the one that would. Says whether there was one."""
        node, group = self._last.node_of[task], group_fold(self.tasks[task].group)
        if node != task:
            self._chosen[node] = False
        elif group in self._groups:
            self._chosen[group] = True
        elif finished:
            self._chosen[FINISHED] = FINISHED not in self._last.members
        else:
            return False
        return True

    def _finished_part(self, finished: Collection[str], closed: dict[str, list[str]]) -> dict[str, None]:
        """The finished tasks that nothing unfinished leads to. A closed group counts as a whole."""
        if not finished:
            return {}
        children = self.whole.shape.children
        apart = reach((id for id in self.tasks if id not in finished), children)
        while split := [ids for ids in closed.values() if 0 < len(apart.intersection(ids)) < len(ids)]:
            apart = reach(apart.union(*split), children)
        return dict.fromkeys(id for id in self.tasks if id not in apart)

    def _foldable_groups(self) -> dict[str, list[str]]:
        """The groups, without those that as one node would come both before and after another."""
        groups: dict[str, list[str]] = {}
        for task in self.tasks.values():
            if task.group:
                groups.setdefault(group_fold(task.group), []).append(task.id)
        groups = {fold: ids for fold, ids in groups.items() if len(ids) > 1}
        while groups:
            folded = Folded(self.tasks, groups)
            place = folded.shape.place
            looped = [
                need for node, needs in folded.needs.items() for need in needs if place[need] > place[node]
            ]
            if not looped:
                break
            before = reach(looped[:1], folded.needs)
            loop = [fold for fold in groups if fold in before and looped[0] in reach([fold], folded.needs)]
            del groups[min(loop or groups, key=lambda fold: len(groups[fold]))]
        return groups


def group_fold(group: str) -> str:
    return f"\0:{group}"
