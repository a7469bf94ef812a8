"""The main page's list of sessions and runs, with the agents of each, grouped by repository."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.cells import cell_len

from dagmux.base.text import one_line
from dagmux.client.repositories import Unreadable, short_path
from dagmux.plan.model import STUCK, UNDER_WAY
from dagmux.run.query import pull_requests
from dagmux.run.state import Run
from dagmux_tui.live.follower import RunView
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import wording
from dagmux_tui.text.clipping import clip_name
from dagmux_tui.text.marks import DECISIONS, RUNS, task_mark, task_note
from dagmux_tui.text.spans import line
from dagmux_tui.widgets.text_views import Row, RowList

_LONGEST_LABEL = 56
_QUEUE_WIDTH = 62
"""The queue beneath this list needs this much where it names the repositories."""
_BESIDE_LABEL = 22
"""The cells of a row for its indent, its mark and the words on how it stands."""


class Agent(NamedTuple):
    """What a row stands for: a task, or with `task` None a whole run."""

    live: LiveRun
    task: str | None

    @property
    def key(self) -> str:
        return f"{self.live.key} {self.task or ''}"

    @property
    def needs_a_person(self) -> bool:
        """Whether it has a decision, or waits for the operator without one, as an idle session does."""
        run, task = self.live.run, self.task
        stands_for_run = task is None or is_one_row(run)
        if any(one.task == task or (one.task is None and stands_for_run) for one in run.decisions.values()):
            return True
        return task is not None and task_mark(self.live.view.status, task).meaning == "attention"


class _Listed(NamedTuple):
    """One run's part of the list, which holds for as long as its view and the list's width do."""

    view: RunView
    cells: int
    rows: dict[Agent, Row]
    waiting: set[Agent]


class AgentList(RowList):
    def __init__(self) -> None:
        super().__init__(id="agents", classes="panel")
        self.agents: dict[str, Agent] = {}
        """What each row with a key stands for, in the order of the rows."""
        self.waiting: set[Agent] = set()
        """Those of them that need a person."""
        self.wanted_width = 0
        self._basis: object = None
        self._listed: dict[LiveRun, _Listed] = {}
        self._shown: tuple[Sequence[LiveRun], Sequence[Unreadable] | None, str] = ((), None, "")

    def on_resize(self) -> None:
        self.show_runs(*self._shown)

    @property
    def selected(self) -> Agent | None:
        return self.agents.get(self.cursor or "")

    @property
    def neighbours(self) -> list[Agent]:
        """What the rows above and below the cursor stand for."""
        if (selected := self.selected) is None:
            return []
        agents = list(self.agents.values())
        at = agents.index(selected)
        return agents[max(0, at - 1) : at] + agents[at + 1 : at + 2]

    def show_runs(
        self, runs: Sequence[LiveRun], unreadable: Sequence[Unreadable] | None, sought: str
    ) -> None:
        """Given `unreadable`, the list is of all repositories, and each has a heading."""
        self._shown = (runs, unreadable, sought)
        basis = (self._shown, [live.view for live in runs], self.size.width)
        if basis == self._basis:
            return
        self._basis = basis
        words = sought.casefold().split()
        listed = self._listed = {live: _list(live, self.size.width, self._listed.get(live)) for live in runs}
        self.waiting = {agent for one in listed.values() for agent in one.waiting}
        needs = Counter(agent.live for agent in self.waiting)
        by_repository: dict[Path, list[LiveRun]] = {}
        for live in sorted(runs, key=lambda live: (not needs[live], live.client.repo.root.name.casefold())):
            by_repository.setdefault(live.client.repo.root, []).append(live)
        before, self.agents, rows = list(self.agents), {}, []
        for root, lives in by_repository.items():
            lives.sort(key=_place_in_repository)
            agents = [
                agent
                for live in lives
                for agent in sorted(
                    listed[live].rows, key=lambda one: (one.task is not None, one not in self.waiting)
                )
                if not words or _matches(agent, words)
            ]
            if agents and unreadable is not None:
                has_twin = sum(other.name == root.name for other in by_repository) > 1
                rows.append(_repository_row(root, lives, sum(needs[live] for live in lives), has_twin))
            self.agents |= {agent.key: agent for agent in agents}
            rows += [listed[agent.live].rows[agent] for agent in agents]
        for root, problem, _ in unreadable or ():
            name = line((f" {clip_name(root.name, 30)}", "bold muted"), (f"  {short_path(root)}", "muted"))
            rows.append(Row(name, line((f"{problem} ", "failed"))))
        labels = (
            cell_len(wording.full_name(a.live.run.tasks[a.task])) for a in self.agents.values() if a.task
        )
        self.wanted_width = min(max(labels, default=0), _LONGEST_LABEL) + _BESIDE_LABEL
        if unreadable is not None:
            self.wanted_width = max(self.wanted_width, _QUEUE_WIDTH)
        self.show(rows, cursor=False)
        if self.cursor in before and self.cursor not in self.agents:  # The cursor stays near its place.
            keys = list(self.agents)
            self.select(keys[min(before.index(self.cursor), len(keys) - 1)] if keys else None)
        if list(self.agents) != before:
            self.keep_cursor_in_view()


def is_one_row(run: Run) -> bool:
    """Whether a run is listed as its only task, as a session is."""
    return len(run.tasks) == 1


def _place_in_repository(live: LiveRun) -> float:
    """Sessions take turns and land all day, so only one that is held up moves, and rows seldom jump."""
    run = live.run
    is_held_up = any(decision.kind != "review" for decision in run.decisions.values())
    return run.head.created if run.is_session and not is_held_up else 0


def at_work(run: Run) -> list[str]:
    return [id for id, progress in run.progress.items() if progress.state in UNDER_WAY | STUCK]


def _list(live: LiveRun, cells: int, before: _Listed | None) -> _Listed:
    if before and before.view is live.view and before.cells == cells:
        return before
    rows = {agent: _row(agent, cells) for agent in _agents(live)}
    return _Listed(live.view, cells, rows, {agent for agent in rows if agent.needs_a_person})


def _agents(live: LiveRun) -> list[Agent]:
    if is_one_row(live.run):
        return [Agent(live, next(iter(live.run.tasks)))]
    return [Agent(live, task) for task in (None, *at_work(live.run))]


def _matches(agent: Agent, words: Sequence[str]) -> bool:
    live, facts = agent.live, [agent.live.client.repo.root.name, agent.live.run.name]
    if agent.task:
        facts += [wording.full_name(live.run.tasks[agent.task]), task_note(live.view.status, agent.task)]
    return all(word in " ".join(facts).casefold() for word in words)


def _repository_row(root: Path, lives: Sequence[LiveRun], needs: int, has_twin: bool) -> Row:
    """The heading of a repository. One whose name another has too says where it lies."""
    bases = ", ".join(dict.fromkeys(live.run.setup.base for live in lives))
    right = line((f"{wording.needs_you(needs)} " if needs else "", "bold attention"))
    if any(live.view.is_stopped for live in lives):
        right = line(("stopped ", "bold failed"))
    name = line((f" {clip_name(root.name, 30)}", "bold accent"), (f" ({one_line(bases, 30)})", "muted"))
    return Row(name + line((f"  {short_path(root.parent)}" if has_twin else "", "muted")), right)


def _row(agent: Agent, cells: int) -> Row:
    run, status, task = agent.live.run, agent.live.view.status, agent.task
    glyph, meaning = RUNS[run.state] if task is None else task_mark(status, task)
    note = run.state if task is None else task_note(status, task)
    of_the_run = next((decision for decision in run.queue() if decision.task is None), None)
    if of_the_run and (task is None or is_one_row(run)):
        (glyph, meaning), note = DECISIONS[of_the_run.kind], wording.decision_name(of_the_run)
    url = pull_requests.of_task(run, task) if task and run.is_session else None
    if url and (seen := pull_requests.record(run, url).seen):
        note += f" · PR {pull_requests.in_a_word(seen)}"
    indent = "    " if task and not is_one_row(run) else "  "
    room = cells - len(indent) - cell_len(note) - 5
    if task is None:
        label = line((clip_name(run.name, max(8, room - 14)), "bold text"), "  ", *wording.merged(run))
    else:
        label = wording.label(run.tasks[task], room, "text")
    return Row(line(indent, (f"{glyph} ", meaning), *label), line((f"{note} ", meaning)), agent.key)
