"""The next state of a run while one step works it out.

A draft copies what it changes, so the run that it began from stays whole: a step that raises has
changed nothing. It also keeps the list of what changed, which is all that has to be stored.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from dagmux.base.text import gist, one_line
from dagmux.plan.model import LOCKING, Task, TaskState
from dagmux.run import jobs, lifecycle
from dagmux.run.requests import Reply
from dagmux.run.state import Entry, Progress, Run, Setup, Worker


class Draft:
    def __init__(self, run: Run, now: float, others: Sequence[Run] = ()) -> None:
        self.run = run
        self.now = now
        self.others = others
        """The repository's other runs."""
        self.changed: dict[tuple[str, str], None] = {}
        self.entries: list[Entry] = []
        self.replies: dict[str, Reply] = {}
        self.touched: dict[str, None] = {}
        """The tasks whose decision may have changed."""
        self.stirred = False
        """Whether something happened that may let a task start."""
        self._copied: set[str] = set()

    def put(self, table: str, key: str, value: object) -> None:
        """Set one row of one of the run's tables; None deletes it."""
        if table not in self._copied:
            self._copied.add(table)
            self.run = replace(self.run, **{table: dict(getattr(self.run, table))})
        rows = getattr(self.run, table)
        if value is None:
            rows.pop(key, None)
        else:
            rows[key] = value
        self.changed[table, key] = None

    def set_setup(self, **changes: Any) -> None:
        self.replace_setup(replace(self.run.setup, **changes))

    def replace_setup(self, setup: Setup) -> None:
        self.run = replace(self.run, setup=setup)
        self.changed["setup", ""] = None
        self.stirred = True

    def set_head(self, **changes: Any) -> None:
        head = replace(self.run.head, **changes)
        if head != self.run.head:
            self.run = replace(self.run, head=head)
            self.changed["head", ""] = None
            self.stirred |= not changes.keys() <= {"serial", "untidy", "state", "reason", "collisions"}

    def set_graph(self, tasks: Iterable[Task]) -> None:
        """Replace the graph. Tasks that are new to it are pending, and tasks that left it are forgotten."""
        old, new = self.run.tasks, {task.id: task for task in tasks}
        for id in old.keys() - new.keys():
            self.put("progress", id, None)
            self.put("decisions", id, None)
            self.touched.pop(id, None)
            self.changed["tasks", id] = None
        for id, task in new.items():
            if id not in old:
                state: TaskState = "merged" if task.done else "skipped" if task.skip else "pending"
                self.put("progress", id, Progress(state, self.now, task.skip))
            if task != old.get(id):
                self.changed["tasks", id] = None
        self.run = replace(self.run, tasks=new)
        self.stirred = True

    def set_progress(self, task: str, **changes: Any) -> Progress:
        progress = replace(self.run.progress[task], **changes)
        self.put("progress", task, progress)
        self.touched[task] = None
        return progress

    def set_worker(self, worker: str, **changes: Any) -> Worker:
        changed = replace(self.run.workers[worker], **changes)
        self.put("workers", worker, changed)
        self.touched[changed.task] = None
        return changed

    def move(self, task: str, move: lifecycle.Move, reason: str = "", **changes: Any) -> Progress:
        """Take a task to its next state. A check of the state that it leaves is called off."""
        before = self.run.progress[task]
        state = lifecycle.after(task, before.state, move)
        worker = self.run.workers.get(before.worker or "")
        if worker and worker.task == task:  # It may have gone on to a piece.
            self.cancel(worker.id, jobs.Check, jobs.CatchUp)
        worked = before.worked + (self.now - before.since) * (before.state in LOCKING)
        progress = self.set_progress(
            task, state=state, worked=worked, since=self.now, reason=reason, **changes
        )
        text = f"{state}: {one_line(gist(reason))}" if reason else state
        self.log("task", text, task, **{"state": state, "from": before.state, "attempt": progress.attempt})
        self.stirred = True
        return progress

    def serial(self) -> int:
        self.set_head(serial=self.run.head.serial + 1)
        return self.run.head.serial

    def ask(self, lane: str, work: jobs.AnyWork, request: str = "", after: tuple[str, ...] = ()) -> str:
        """Add a job to a lane."""
        id = f"{self.serial():09}"
        self.put("jobs", id, jobs.Job(id, lane, work, request, after))
        return id

    def go_on_as(self, job: jobs.Job, work: jobs.AnyWork) -> None:
        """Give a job that has ended its next stage, in its old place at the head of its lane."""
        self.put("jobs", job.id, replace(job, work=work))
        self.run = replace(self.run, jobs=dict(sorted(self.run.jobs.items())))

    def jobs_in(self, lane: str | None, *kinds: type[jobs.Work]) -> list[jobs.Job]:
        wanted = kinds or jobs.Work
        return [job for job in self.run.jobs.values() if job.lane == lane and isinstance(job.work, wanted)]

    def cancel(self, lane: str | None, *kinds: type[jobs.Work]) -> None:
        """Call off a lane's jobs of these kinds. The outcome of one that has begun is ignored."""
        for job in self.jobs_in(lane, *kinds):
            self.put("jobs", job.id, None)

    def log(self, kind: str, text: str, task: str | None = None, /, **data: Any) -> None:
        self.entries.append(Entry(self.now, kind, text, task, data))
