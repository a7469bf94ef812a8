"""A run in words and as the JSON of `dagmux status`."""

import time
from collections.abc import Sequence
from typing import Any

from dagmux.base.text import duration, one_line
from dagmux.locks.survey import LockView
from dagmux.run.jobs import HoldLocks, Merge, Prepare
from dagmux.run.query import quotas
from dagmux.run.query.scheduling import agent_for, board, scheduler, spent
from dagmux.run.state import Decision, Run, Worker
from dagmux.worker.hookmail import RETRYING

ACTIVITIES = {
    "starting": "starting",
    "working": "working",
    "permission": "asking permission",
    "dialog": "at a dialog",
    "idle": "idle without a report",
    "silent": "silent",
    "limited": "rate-limited",
    "dead": "not running",
}


class Status:
    """One moment of a run. Reasons are worked out on demand, so a screen pays only for what it shows."""

    def __init__(self, run: Run, locks: Sequence[LockView] = (), now: float | None = None) -> None:
        self.run = run
        self.now = time.time() if now is None else now
        self._board = board(run, self.now)
        self.locks = [self._with_pending(lock) for lock in locks]

    def lock_wait(self, task: str) -> LockView | None:
        """The lock that the task is queued for."""
        return next((lock for lock in self.locks if task in lock.waiting), None)

    def activity(self, task: str) -> str:
        """What the task's program is doing, in a few words; empty where it has none."""
        worker = self.run.worker_of(task)
        if worker is None or worker.retired or worker.task != task:
            return ""
        if self.lock_wait(task):
            return "waiting for a lock"
        reported = self.run.progress[task].state != "running" or self.run.progress[task].questions
        return "idle" if reported and worker.activity == "idle" else ACTIVITIES[worker.activity]

    def reason(self, task: str) -> str:
        """Why the task waits, or why it failed; empty while it simply works."""
        run, progress = self.run, self.run.progress[task]
        if progress.state == "pending":
            agent = agent_for(run, run.tasks[task])
            why = scheduler(run).why(task, self._board)
            if not why.startswith(f"waits for {agent},"):
                return why
            if agent in run.head.limits:
                return f"waits for {agent}, which is rate-limited for {self._until(run.head.limits[agent])}"
            return f"waits for {self._capped(agent)}"
        if lock := self.lock_wait(task):
            return f"waits for lock {lock.name}" + (f", held by {lock.holder}" if lock.holder else "")
        held = next((lock for lock in self.locks if lock.holder == task and lock.command), None)
        if held and progress.state == "checking":
            return f"waits for its `{one_line(held.command, 60)}` to end"
        decision = run.decisions.get(task)
        if decision and decision.kind != "failure":
            return f"needs you: {decision.summary}"
        if progress.state == "approved":
            merging = any(
                isinstance(job.work, Merge) and task in job.work.commits for job in run.jobs.values()
            )
            return "is being merged and gated" if merging else "is in the merge queue"
        if progress.state == "checking" and (checker := run.checker_of(task)):
            if not checker.launch:
                return f"waits for its checker {self._capped(checker.agent)}"
            return "is with the checker" + (f": {why}" if (why := self._running(checker)) else "")
        if progress.state == "running" and (worker := run.worker_of(task)):
            return self._running(worker) or progress.reason
        return progress.reason

    def undelivered(self, task: str) -> int:
        """How many of the task's messages its worker has not confirmed."""
        return sum(message.task == task for message in self.run.messages.values())

    def as_json(self, engine_pid: int | None) -> dict[str, Any]:
        run, usage = self.run, spent(self.run)
        return {
            "run": run.name,
            "state": run.state,
            "reason": run.head.reason,
            "base": run.setup.base,
            "integration_branch": run.integration,
            "engine_pid": engine_pid,
            "tmux": {"socket": run.socket, "session": run.session},
            "slots": {"total": run.head.slots, "used": len(run.slot_holders())},
            "tokens": usage.tokens,
            "cost": usage.cost,
            "tasks": [self._task(id) for id in run.tasks],
            "decisions": [_decision(decision) for decision in run.queue()],
            "locks": [{"name": k.name, "holder": k.holder, "waiting": list(k.waiting)} for k in self.locks],
            "collisions": [{"tasks": list(c.tasks), "paths": list(c.paths)} for c in run.head.collisions],
        }

    def _with_pending(self, lock: LockView) -> LockView:
        """Tasks whose own `locks` keep them from starting stand in the queue too."""
        tasks, why = self.run.tasks.values(), scheduler(self.run).why
        wanting = (task.id for task in tasks if lock.name in task.locks and task.id not in lock.waiting)
        held_up = (id for id in wanting if why(id, self._board).startswith(f"waits for lock {lock.name},"))
        return lock._replace(waiting=(*lock.waiting, *held_up))

    def _running(self, worker: Worker) -> str:
        if worker.activity == "limited" and worker.detail.startswith(RETRYING):
            return "rate-limited; retrying by itself"
        if worker.activity == "limited" and worker.resumes_at:
            cap = self.run.config.agent_config(worker.agent or "").limit_tries
            tries = f"try {worker.limit_tries + 1} of {cap}"
            return f"rate-limited; resumes in {self._until(worker.resumes_at)} ({tries})"
        for job in self.run.jobs.values():
            if job.lane == worker.id and isinstance(job.work, Prepare):
                return "its worktree is being set up"
            if job.lane == worker.id and isinstance(job.work, HoldLocks) and job.work.names:
                return f"waits for lock {', '.join(job.work.names)}"
        if any(m.worker == worker.id and m.late for m in self.run.messages.values()):
            return "a message to it is undelivered"
        return ""

    def _capped(self, agent: str | None) -> str:
        if moment := quotas.next_start(self.run, agent, self.now):
            return f"{agent}, which has had its starts for the day; the next is in {self._until(moment)}"
        return f"{agent}, which is at its cap"

    def _until(self, moment: float) -> str:
        return duration(moment - self.now)

    def _task(self, id: str) -> dict[str, Any]:
        task, progress, worker = self.run.tasks[id], self.run.progress[id], self.run.worker_of(id)
        return {
            "id": id,
            "title": task.title or one_line(task.prompt or task.run, 60),
            "state": progress.state,
            "deps": list(task.needs),
            "files": list(task.files),
            "split_of": task.split_of,
            "attempt": progress.attempt,
            "branch": progress.branch,
            "worktree": worker and worker.worktree,
            "pane": worker and worker.pane,
            "reason": self.reason(id),
            "group": task.group or None,
            "agent": worker and worker.agent,
            "activity": self.activity(id) or None,
            "conversation": worker and worker.conversation,
            "undelivered": self.undelivered(id),
            "round": progress.round,
            "summary": progress.summary,
            "flags": list(progress.flags),
            "rung": progress.rung or None,
            "tokens": progress.spent.tokens,
            "cost": progress.spent.cost,
        }


def _decision(decision: Decision) -> dict[str, Any]:
    keys = ("id", "kind", "task", "rev", "summary", "detail", "cause")
    shown = {key: getattr(decision, key) for key in keys}
    if decision.kind == "split":
        shown["mode"] = decision.mode
        shown["overlap"] = list(dict.fromkeys(overlap.path for overlap in decision.overlap))
        shown["owners"] = [{"path": overlap.path, "task": overlap.task} for overlap in decision.overlap]
    return shown
