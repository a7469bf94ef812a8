"""One moment of the graph: what each node is called, how it stands, and how it relates to the selection."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise

from rich.cells import cell_len

from dagmux.base.text import listing
from dagmux.plan.model import FINISHED_STATES, STUCK, UNDER_WAY, Task
from dagmux.run.query.scheduling import scheduler
from dagmux.run.query.status import Status
from dagmux_tui.graph.folds import FINISHED, Folded
from dagmux_tui.text.marks import DECISIONS, STATES, Mark, task_mark, task_note, task_reason

SHORTEST_TITLE = 11
WAITS_FOR_YOU, AT_WORK, PENDING, DONE = range(4)
"""How much a task wants looking at, most first."""
QUIET = ("muted", "merged")
"""The meanings of marks that ask for no notice: nothing is happening there."""


class Scene:
    """Without a `status` nothing has run yet. `highlight` is a task that is only proposed."""

    def __init__(
        self, tasks: Mapping[str, Task], folded: Folded, status: Status | None, highlight: str | None = None
    ) -> None:
        self.tasks = tasks
        self.folded = folded
        self.status = status
        self.highlight = highlight
        self.selected = ""
        """The node under the cursor."""
        self.has_cursor = True
        """Whether the cursor is in the graph, and not in a list beside it."""
        self.ancestors: set[str] = set()
        self.descendants: set[str] = set()
        self._leads: dict[str, str] = {}
        self._reasons: dict[str, str] = {}

    def advance(self, status: Status) -> bool:
        """Take a later moment in which only clocks and locks have moved. Says whether this is one."""
        if not (self.status and self.status.run is status.run):
            return False
        self.status, self._reasons = status, {}
        return True

    def select(self, task: str | None) -> None:
        shape, self.selected = self.folded.shape, self.folded.node_of.get(task or "", "")
        self.ancestors = shape.ancestors(self.selected) if self.selected else set()
        self.descendants = shape.descendants(self.selected) if self.selected else set()

    def is_lit(self, node: str) -> bool:
        related = node == self.selected or node in self.ancestors or node in self.descendants
        return self.has_cursor and related

    def is_under_cursor(self, node: str) -> bool:
        return self.has_cursor and node == self.selected

    @cached_property
    def critical(self) -> dict[str, None]:
        """The nodes on the critical path, in order."""
        path = scheduler(self.status.run).critical_path if self.status else ()
        return dict.fromkeys(self.folded.node_of[id] for id in path if self.folded.shape.edges)

    @property
    def critical_edges(self) -> tuple[tuple[str, str], ...]:
        return tuple(pairwise(self.critical))

    def lead(self, node: str) -> str:
        """The task that stands for a node: of a fold, the one that most wants looking at."""
        if node not in self.folded.members:
            return node
        if node not in self._leads:
            members = self.folded.members[node]
            lead = min(members, key=self.urgency)
            # Of a finished pattern it is the outcome, which comes last, and not an attempt that lost.
            self._leads[node] = members[-1] if self.urgency(lead) == DONE else lead
        return self._leads[node]

    def urgency(self, task: str) -> int:
        if self.status is None:
            return PENDING
        run, state = self.status.run, self.status.run.progress[task].state
        if task in run.decisions or state in STUCK:
            return WAITS_FOR_YOU
        return AT_WORK if state in UNDER_WAY else PENDING if state == "pending" else DONE

    @cached_property
    def in_time_order(self) -> list[str]:
        """The nodes that are finished, those under way, those that could start, and then the rest."""
        shape = self.folded.shape
        urgency = {node: self.urgency(self.lead(node)) for node in shape.order}

        def rank(node: str) -> int:
            if urgency[node] == PENDING:
                return 2 if all(urgency[parent] == DONE for parent in shape.parents[node]) else 3
            return 0 if urgency[node] == DONE else 1

        return sorted(shape.order, key=rank) if self.status else shape.order

    def mark(self, node: str) -> Mark:
        if node == FINISHED:
            return STATES["merged"]
        if node == self.highlight:
            return DECISIONS["split"]
        return task_mark(self.status, self.lead(node)) if self.status else STATES["pending"]

    def name(self, node: str) -> str:
        if node == FINISHED:
            return "finished"
        return self.tasks[self.lead(node)].group if node in self.folded.members else node

    def tally(self, node: str) -> str:
        """How many tasks a fold holds, and how many of those are finished; empty for a task."""
        ids = self.folded.members.get(node)
        if not ids:
            return ""
        if node == FINISHED or not self.status:
            return f" [{len(ids)}]"
        progress = self.status.run.progress
        return f" [{sum(progress[id].state in FINISHED_STATES for id in ids)}/{len(ids)}]"

    def title(self, node: str) -> str:
        if ids := self.folded.members.get(node):
            return listing([id.removeprefix(f"{self.name(node)}:") for id in ids[:12]], 12)
        task = self.tasks[node]
        return task.title or (task.prompt or task.run)[:200]

    def heading(self, node: str) -> str:
        """A task's title, where it has one that no other task has; that can stand in place of its id."""
        title = "" if node in self.folded.members else self.tasks[node].title
        return title if self._titles[title] == 1 else ""

    @cached_property
    def _titles(self) -> Counter[str]:
        return Counter(task.title for task in self.tasks.values())

    def note(self, node: str, cells: int = 200) -> str:
        """A word or two on how a node stands, for a card with room for `cells`."""
        if node == self.highlight:
            return "proposed"
        if node in self.folded.members:
            return self._counts(node)
        if self.status and self.status.run.progress[node].state != "pending":
            note = task_note(self.status, node)
            return note if len(note) <= cells else note.removeprefix("working ")
        return (cells >= SHORTEST_TITLE and self.title(node)) or "pending"

    def reason(self, node: str) -> str:
        """What a node waits for or, if it does not, how it stands."""
        if node in self.folded.members:
            return self._counts(node)
        if self.status is None or node == self.highlight:
            needs = self.tasks[node].needs
            return f"after {listing(needs)}" if needs else ""
        if node not in self._reasons:
            self._reasons[node] = task_reason(self.status, node) or self.note(node)
        return self._reasons[node]

    def brief(self, node: str, cells: int) -> str:
        """`reason`, where there is room for only a word or two."""
        if self.urgency(self.lead(node)) != PENDING or node == self.highlight:
            forms = [self.note(node, cells)]
        else:
            forms = [reason := self.reason(node), re.sub("^(waits for|after)", "←", reason)]
        # A few first letters would say nothing.
        fallback = forms[-1] if cells >= SHORTEST_TITLE else ""
        return next((form for form in forms if cell_len(form) <= cells), fallback)

    def matches(self, task: str, words: list[str]) -> bool:
        """Whether each of some lower-case words is in the task's id, title, group or state.

        The state goes by its name and by the word on the screen, such as `running` and `working`.
        """
        state = self.status.run.progress[task].state if self.status else ""
        note = task_note(self.status, task).partition(" ")[0] if self.status and state in UNDER_WAY else ""
        text = f"{task} {self.tasks[task].title} {self.tasks[task].group} {state} {note}".casefold()
        return all(word in text for word in words)

    def _counts(self, node: str) -> str:
        ids = self.folded.members[node]
        if self.status is None:
            return f"{len(ids)} tasks"
        progress = self.status.run.progress
        one_of = {progress[id].state: id for id in ids}
        counts = Counter(progress[id].state for id in ids)
        states = sorted(counts, key=lambda state: self.urgency(one_of[state]))
        return ", ".join(f"{counts[state]} {state.replace('_', ' ')}" for state in states)
