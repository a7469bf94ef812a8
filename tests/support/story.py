"""A run on the pure `step`, with no engine, git or tmux, so that a test of the rules reads as a story.

    story = Story({"id": "a", "prompt": "p"}, review="auto")
    story.script(jobs.Check, check_fails("pytest", "1 failed"))
    story.finish("a")
    assert story.task("a")["attempt"] == 2

After each event every job ends at once and well, unless the test has scripted its outcome or holds it.
"""

import itertools
import tempfile
from collections import defaultdict, deque
from pathlib import Path

import msgspec
import tomli_w

from dagmux.config.model import Config
from dagmux.plan.load import load_plan
from dagmux.run import events, jobs, reports, requests
from dagmux.run.evidence import CheckResult
from dagmux.run.query.status import Status
from dagmux.run.state import Setup
from dagmux.run.step import new_run, step

AGENTS = {"exits": {"command": ["true"]}, "stays": {"command": ["cat"], "interactive": True}}
"""The default agent is `exits`, whose program ends after each turn. `stays` waits for messages."""
MAX_JOBS = 2000
"""How many jobs one event may lead to before the story counts as an endless loop."""


def check_fails(name, output=""):
    """The outcome of a `Check` in which one check fails."""
    return jobs.Checked(checks=(CheckResult(name, False, output),))


def picks(*winners):
    """The outcome of a judge's `Check`."""
    return jobs.Checked(checks=(CheckResult("result", True, "A verdict."),), winners=winners)


def not_merged(status, detail="", paths=()):
    """The outcome of a `Merge` in which each task is a `conflict`, `red`, `outage` or `parked`."""

    def outcome(run, work):
        results = tuple(jobs.MergeResult(id, status, detail=detail, paths=paths) for id in work.commits)
        return jobs.Built(old=run.head.tip, new=run.head.tip, results=results)

    return outcome


class Story:
    """Starts a plan past Gate 1. `tables` are as in a plan's file, and `config` as in dagmux.toml."""

    def __init__(self, *tables, slots=4, wave=None, yes=True, on=(), **config):
        config = {"agent": "exits", **config, "agents": AGENTS | config.get("agents", {})}
        self.now = 1_800_000_000.0
        self.log = []
        """Every entry of the event log."""
        self.ended = []
        """Every job that has ended, as (task, work). The task is None for a job of the whole run."""
        self.replies = {}
        self._numbers = itertools.count(1)
        self._scripted = defaultdict(deque)
        self._held = set()
        self._setup = Setup(
            "plan",
            "plan.toml",
            "/repo",
            "main",
            "socket",
            "session",
            config=msgspec.convert(config, Config),
            hosts=on,
        )
        self.run = new_run(self._setup, self.now)
        self.start(*tables, slots=slots, wave=wave, yes=yes)

    # What the operator does.

    def start(self, *tables, slots=None, wave=None, yes=True):
        """Run the plan, which may have been edited, and return the reply."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "plan.toml")
            path.write_text(tomli_w.dumps({"task": list(tables)}))
            tasks = load_plan(str(path), Path(folder)).tasks
        setup = msgspec.structs.replace(self._setup, planned=tuple(task.id for task in tasks))
        return self.ask(requests.Start(setup, tasks, slots, wave=wave, yes=yes))

    def ask(self, request, code=0, **facts):
        """Send a request, insist on its exit code, and return the reply, or None if a held job owes it."""
        id = f"request-{next(self._numbers)}"
        self.happen(events.Asked(id, request, events.Facts(**facts)))
        return self._reply(id, code)

    def approve(self, id, code=0, **fields):
        return self.ask(requests.Approve(id, **fields), code)

    def reject(self, id, text, code=0):
        return self.ask(requests.Reject(id, text), code)

    # What workers do. With `checker`, the one that speaks is the task's checker.

    def worker(self, task, checker=False):
        worker = self.run.checker_of(task) if checker else self.run.current_worker(task)
        assert worker, f"`{task}` has no such worker: {self.task(task)}"
        return worker

    def report(self, task, report, code=0, checker=False, **facts):
        """Send a worker's report, insist on its exit code, and return the reply."""
        id = f"report-{next(self._numbers)}"
        self.happen(events.Reported(id, self.worker(task, checker).id, report, events.Facts(**facts)))
        return self._reply(id, code)

    def exit(self, task, code=0, output="", checker=False):
        """The worker's program ends, and `output` is what it last printed."""
        exited = reports.Exited(self.worker(task, checker).launch, code)
        self.report(task, exited, checker=checker, output=output)

    def finish(self, *tasks):
        """Each task's worker ends its turn as its kind does: it reports done, or exits with 0."""
        for task in tasks:
            worker = self.worker(task)
            assert worker.alive, f"the program of `{task}` is not running"
            if worker.interactive:
                self.report(task, reports.Done())
            else:
                self.exit(task)

    def read(self, task):
        """The worker takes the messages that wait for it, and they are returned."""
        return self._take_messages(self.worker(task).id)

    # What the rest of the world does.

    def script(self, kind, *outcomes, task=None):
        """Give the next jobs of this kind, or this task's alone, these outcomes.

        An outcome may be a function of the run and the job's work.
        """
        self._scripted[kind, task].extend(outcomes)

    def hold(self, kind):
        """Jobs of this kind do not end until `release`."""
        self._held.add(kind)

    def release(self, kind):
        self._held.remove(kind)
        self._end_jobs()

    def wait(self, seconds):
        self.now += seconds
        self.happen(events.Tick())

    def happen(self, event):
        self._step(event)
        self._end_jobs()

    # What can be seen.

    def status(self):
        """What `dagmux status --json` would print."""
        return Status(self.run, now=self.now).as_json(None)

    def task(self, id):
        return next(task for task in self.status()["tasks"] if task["id"] == id)

    def states(self):
        return {task["id"]: task["state"] for task in self.status()["tasks"]}

    def decisions(self):
        """The kind of each open decision, by id."""
        return {decision["id"]: decision["kind"] for decision in self.status()["decisions"]}

    def decision(self, id, kind):
        assert self.decisions().get(id) == kind, self.status()
        return next(decision for decision in self.status()["decisions"] if decision["id"] == id)

    def events(self, kind):
        return [entry for entry in self.log if entry.kind == kind]

    def jobs(self, kind, task=None):
        """The work of the jobs of this kind that have ended: this task's, or the whole run's."""
        return [work for owner, work in self.ended if owner == task and isinstance(work, kind)]

    def launches(self, task):
        """How often a program was started for the task, its checkers' included."""
        return len(self.jobs(jobs.Launch, task))

    def _step(self, event):
        self.now += 0.001
        draft = step(self.run, event, self.now)
        self.run = draft.run
        self.log += draft.entries
        self.replies |= draft.replies

    def _reply(self, id, code):
        reply = self.replies.get(id)
        if reply is None:
            assert id in [job.request for job in self.run.jobs.values()], "the request got no reply"
            return None
        assert reply.code == code, reply
        return f"{reply.text} {reply.hint}".strip()

    def _take_messages(self, worker):
        messages = [message for message in self.run.messages.values() if message.worker == worker]
        for message in messages:
            self._step(events.Reported("", worker, reports.Received(message.id)))
        return messages

    def _end_jobs(self):
        for _ in range(MAX_JOBS):
            job = self._next_job()
            if job is None:
                return
            worker = self.run.workers.get(job.lane)
            task = worker.task if worker else None
            outcome = self._outcome(job.work, task)
            self.ended.append((task, job.work))
            self._step(events.Ended(job.id, outcome))
            if isinstance(outcome, jobs.Launched):
                self._take_messages(worker.id)  # A new program finds the waiting messages in its brief.
        raise AssertionError(f"the jobs never end: {self.ended[-10:]}")

    def _next_job(self):
        """The oldest job that is first in its lane, waits for no other lane and is not held."""
        firsts = {}
        for job in self.run.jobs.values():
            firsts.setdefault(job.lane, job)
        free = (job for job in firsts.values() if self.run.jobs.keys().isdisjoint(job.after))
        return next((job for job in free if type(job.work) not in self._held), None)

    def _outcome(self, work, task):
        if scripted := self._scripted[type(work), task] or self._scripted[type(work), None]:
            outcome = scripted.popleft()
            return outcome(self.run, work) if callable(outcome) else outcome
        return self._good_outcome(work, task)

    def _good_outcome(self, work, task):
        tip, commit = self.run.head.tip, f"{next(self._numbers):040}"
        match work:
            case jobs.Open():
                return jobs.AtCommit(commit=commit)
            case jobs.Prepare():
                return jobs.Prepared(base=tip)
            case jobs.Launch():
                return jobs.Launched(pane=f"%{self.run.progress[task].worker}")
            case jobs.Check() if self.run.tasks[task].result:
                return picks(*self.run.progress[task].overruled)
            case jobs.Check() if (progress := self.run.progress[task]).started_ahead:
                return jobs.Checked(base=progress.base, commit=commit, tree=commit, is_as_approved=True)
            case jobs.Check():
                return jobs.Checked(base=tip, commit=commit, tree=commit)
            case jobs.CatchUp():
                return jobs.CaughtUp(base=tip)
            case jobs.BuildStack():
                return jobs.StackBuilt(commit=commit)
            case jobs.Restack():
                return jobs.Restacked(merge=jobs.CaughtUp(base=work.onto))
            case jobs.Merge():
                results = tuple(jobs.MergeResult(id, "merged", commit, "git") for id in work.commits)
                return jobs.Built(old=tip, new=commit, results=results)
            case jobs.Premerge():
                return jobs.Premerged("", jobs.MergeResult(work.task, "merged", commit), commit)
            case jobs.Sync() | jobs.Revert():
                return jobs.Built(old=tip, new=commit)
            case jobs.Land():
                return jobs.Landed(commit=tip, tip=tip)
            case jobs.Clean():
                return jobs.Cleaned(workers=tuple(w.id for w in self.run.workers.values() if w.retired))
            case jobs.CheckDisk():
                return jobs.DiskChecked()
            case jobs.ReadLines():
                return jobs.LinesRead()
        return jobs.Outcome()
