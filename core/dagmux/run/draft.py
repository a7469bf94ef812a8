"""The next state of a run while one step works it out.

A draft copies what it changes, so the run that it began from stays whole: a step that raises has
changed nothing. It also keeps the list of what changed, which is all that has to be stored.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, Unpack, overload

from msgspec.structs import replace

from dagmux.plan.model import AWAITS_MERGE, LOCKING, Task, TaskState
from dagmux.run import jobs, lanes, lifecycle, log
from dagmux.run.changes import HeadChanges, ProgressChanges, SetupChanges, WorkerChanges
from dagmux.run.requests import Reply
from dagmux.run.state import Decision, Entry, Message, Progress, Proposal, Run, Setup, Worker

_NO_BEARING_ON_DISPATCH = {"serial", "untidy", "state", "reason", "collisions", "early"}
"""The fields of the head whose change cannot let a task start."""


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
        self.needs_dispatch = False
        """Whether something happened that may let a task start."""
        self._copied: set[str] = set()

    @overload
    def put(self, table: Literal["progress"], key: str, value: Progress | None) -> None: ...
    @overload
    def put(self, table: Literal["workers", "former"], key: str, value: Worker | None) -> None: ...
    @overload
    def put(self, table: Literal["decisions"], key: str, value: Decision | None) -> None: ...
    @overload
    def put(self, table: Literal["proposals"], key: str, value: Proposal | None) -> None: ...
    @overload
    def put(self, table: Literal["messages"], key: str, value: Message | None) -> None: ...
    @overload
    def put(self, table: Literal["jobs"], key: str, value: jobs.Job | None) -> None: ...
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

    def extend(self, later: "Draft") -> None:
        """Take in the step that began from this draft's run, so that the two are stored as one."""
        self.run, self.now = later.run, later.now
        self.changed |= later.changed
        self.entries += later.entries
        self.replies |= later.replies

    def set_setup(self, **changes: Unpack[SetupChanges]) -> None:
        self.replace_setup(replace(self.run.setup, **changes))

    def replace_setup(self, setup: Setup) -> None:
        self.run = replace(self.run, setup=setup)
        self.changed["setup", ""] = None
        self.needs_dispatch = True

    def set_head(self, **changes: Unpack[HeadChanges]) -> None:
        head = replace(self.run.head, **changes)
        if head != self.run.head:
            self.run = replace(self.run, head=head)
            self.changed["head", ""] = None
            if changes.keys() - _NO_BEARING_ON_DISPATCH:
                self.needs_dispatch = True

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
        self.needs_dispatch = True

    def set_progress(self, task: str, **changes: Unpack[ProgressChanges]) -> Progress:
        progress = replace(self.run.progress[task], **changes)
        self.put("progress", task, progress)
        self.touched[task] = None
        return progress

    def set_worker(self, worker: str, **changes: Unpack[WorkerChanges]) -> Worker:
        changed = replace(self.run.workers[worker], **changes)
        self.put("workers", worker, changed)
        self.touched[changed.task] = None
        return changed

    def move(
        self,
        task: str,
        move: lifecycle.Move,
        reason: str = "",
        *,
        lost_to: str | None = None,
        **changes: Unpack[ProgressChanges],
    ) -> Progress:
        """Take a task to its next state. A check of the state that it leaves is called off."""
        before = self.run.progress[task]
        state = lifecycle.after(task, before.state, move)
        worker = self.run.workers.get(before.worker or "")
        if worker and worker.task == task:  # The worker may have gone on to a piece.
            self.cancel(worker.id, jobs.Check, jobs.CatchUp)
        for job in self.jobs_in(lanes.INTEGRATION) if before.state == "checking" else ():
            if isinstance(job.work, jobs.RunWithoutTask) and job.work.task == task:
                self.put("jobs", job.id, None)
        worked = before.worked
        if before.state in LOCKING:
            worked += self.now - before.since
        moved = replace(before, state=state, worked=worked, since=self.now, reason=reason, lost_to=lost_to)
        if state not in AWAITS_MERGE and state != "checking":
            moved = replace(moved, gave_up_slot=False, counts_as_ahead=False, rework=None)
        self.put("progress", task, moved)
        progress = self.set_progress(task, **changes)
        self.log(log.TaskMoved(state, before.state, progress.attempt), task, reason)
        self.needs_dispatch = True
        return progress

    def next_serial(self) -> int:
        self.set_head(serial=self.run.head.serial + 1)
        return self.run.head.serial

    def add_job(
        self, lane: lanes.Lane, work: jobs.AnyWork, request: str = "", after: tuple[str, ...] = ()
    ) -> None:
        id = f"{self.next_serial():09}"
        self.put("jobs", id, jobs.Job(id, lanes.name(lane), work, request, after))

    def continue_job(self, job: jobs.Job, work: jobs.AnyWork) -> None:
        """Give a job that has ended its next stage, in its old place at the head of its lane."""
        self.put("jobs", job.id, replace(job, work=work))
        self.run = replace(self.run, jobs=dict(sorted(self.run.jobs.items())))

    def jobs_in(self, lane: lanes.Lane, *kinds: type[jobs.Work]) -> list[jobs.Job]:
        """The lane's jobs of these kinds, or with no kind all of them."""
        name, wanted = lanes.name(lane), kinds or jobs.Work
        named = (job for job in self.run.jobs.values() if job.lane == name)
        return [job for job in named if job.in_lane == lane and isinstance(job.work, wanted)]

    def cancel(self, worker: str, *kinds: type[jobs.Work]) -> None:
        """Call off a worker's jobs of these kinds. The outcome of one that has begun is ignored."""
        for job in self.jobs_in(lanes.WorkerLane(worker), *kinds):
            self.put("jobs", job.id, None)

    def log(self, event: log.LogEvent, task: str | None = None, text: str = "") -> None:
        """Add an entry to the run's log. The event words it, around the free `text`."""
        kind, data = log.encode(event)
        self.entries.append(Entry(self.now, kind, event.describe(text), task, data))
