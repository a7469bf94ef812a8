"""A run in words and as the JSON of `dagmux status`."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from dagmux.agents.activity import InBackground, Retrying
from dagmux.base.text import one_line
from dagmux.locks.survey import LockView
from dagmux.plan.model import FINISHED_STATES
from dagmux.run import causes, places
from dagmux.run.jobs import HoldLocks, Merge, Prepare, Retire, Sync, Tidy
from dagmux.run.query import (
    ahead,
    commit_messages,
    gating,
    hosts,
    judges,
    placement,
    pull_requests,
    quotas,
    sessions,
)
from dagmux.run.query.scheduling import board, scheduler, spent
from dagmux.run.state import Decision, Run, Worker
from dagmux.schedule import waits

ACTIVITIES = {
    "starting": "starting",
    "working": "working",
    "permission": "asking permission",
    "dialog": "at a dialog",
    "idle": "idle without a report",
    "silent": "silent",
    "limited": "rate-limited",
    "dead": "not running",
    "unknown": "state unknown",
}


class Status:
    """One moment of a run. Reasons are worked out on demand, so a screen pays only for what it shows."""

    def __init__(
        self,
        run: Run,
        locks: Sequence[LockView] = (),
        now: float | None = None,
        loads: Mapping[str, tuple[float, int]] = {},
        behind: int = 0,
        has_drifted: bool = False,
    ) -> None:
        self.run = run
        self.behind = behind
        """How many commits of the base the run lacks."""
        self.has_drifted = has_drifted
        """Whether dagmux.toml has other gates or set-up than the run."""
        self.hosts = hosts.host_views(run, loads)
        self.now = time.time() if now is None else now
        self._board = board(run, self.now)
        self.locks = [self._with_pending(lock) for lock in locks]

    def lock_wait(self, task: str) -> LockView | None:
        """The lock that the task is queued for."""
        return next((lock for lock in self.locks if task in lock.waiting), None)

    def activity(self, task: str) -> str:
        """What the task's program is doing, in a few words; empty where it has none."""
        worker = self.run.worker_of(task)
        if self.run.is_session and (turn := sessions.turn(self.run)) != "working":
            return turn
        if worker is None or worker.retired or worker.task != task:
            return ""
        if absence := placement.absence(self.run, worker):
            return hosts.state_of(absence.why)
        if self.lock_wait(task):
            return "waiting for a lock"
        reported = self.run.progress[task].state != "running" or self.run.progress[task].questions
        if reported and worker.activity == "idle":
            return "idle"
        if isinstance(worker.substate, InBackground):
            return "waiting for background work"
        return ACTIVITIES[worker.activity]

    def reason(self, task: str) -> str:
        """Why the task waits, or why it failed; empty while it simply works."""
        return waits.describe(self.wait(task)) or self.run.progress[task].reason

    def wait(self, task: str) -> waits.Wait | None:
        """What the task waits for, if anything."""
        run, state = self.run, self.run.progress[task].state
        if state == "pending":
            why = scheduler(run).why(task, self._board)
            if isinstance(why, waits.Dependencies) and (problem := ahead.why_not_early(run, task)):
                return waits.Stacking(why.tasks, problem)
            if not isinstance(why, waits.AgentCap):
                return why
            if why.agent in run.head.limits:
                return waits.AgentRateLimit(why.agent, run.head.limits[why.agent] - self.now)
            return self._cap_of(why.agent)
        if wait := self._wait_for_place(task):
            return wait
        if lock := self.lock_wait(task):
            return waits.Lock(lock.name, lock.holder)
        held = next((lock for lock in self.locks if lock.holder == task and lock.command), None)
        if held and state == "checking":
            return waits.OwnCommand(held.command)
        decision = run.decisions.get(task)
        if decision and decision.kind != "failure":
            return waits.Operator(decision.summary)
        for other in run.decisions.values():
            if isinstance(other.why, causes.Permission) and task in other.why.others:
                return waits.Operator(f"asks the same permission as {other.id}")
        if run.progress[task].waits_out_outage:
            return waits.Outage(gating.held_by_outage(run)[0])
        if state == "approved" and (wait := ahead.wait_of(run, task)):
            return wait
        if state == "review" and run.progress[task].orphaned_by:
            return waits.Beneath(tuple(ahead.beneath(run, task)))
        if state == "approved":
            batches = (job.work for job in run.jobs.values() if isinstance(job.work, Merge))
            syncs = (job.work for job in run.jobs.values() if isinstance(job.work, Sync))
            is_batched = any(task in batch.commits for batch in batches)
            return waits.MergeQueue(merging=is_batched or any(task == sync.resolver for sync in syncs))
        if state == "checking" and (checker := run.checker_of(task)):
            if not checker.launch:
                return waits.CheckerStart(self._cap_of(checker.agent or ""))
            return waits.Checker(self._wait_of(checker))
        if state == "running" and (worker := run.worker_of(task)):
            return self._wait_of(worker)
        return None

    def lag(self) -> str:
        """How far the run is behind its base, in words, for as long as that matters."""
        is_over = self.run.state == "landed" and not self.run.head.pull_requests
        return f"{self.behind} behind {self.run.setup.base}" if self.behind and not is_over else ""

    def chore(self) -> str:
        """What the run is doing that no task's row shows; empty if there is nothing."""
        run = self.run
        if any(isinstance(job.work, Sync) for job in run.jobs.values()):
            return "syncing"
        is_done = all(progress.state in FINISHED_STATES for progress in run.progress.values())
        is_tidying = any(isinstance(job.work, Retire | Tidy) for job in run.jobs.values())
        return "tidying up" if run.state == "running" and is_done and is_tidying else ""

    def undelivered(self, task: str) -> int:
        """How many of the task's messages its worker has not confirmed."""
        return sum(message.task == task for message in self.run.messages.values())

    def as_json(self, engine_pid: int | None, engine_trouble: str = "") -> dict[str, Any]:
        run, usage = self.run, spent(self.run)
        return {
            "run": run.name,
            "state": run.state,
            "reason": run.head.reason,
            "repo": run.setup.root,
            "base": run.setup.base,
            "behind": self.behind,
            "integration_branch": None if run.is_session else run.integration,
            "engine_pid": engine_pid,
            "engine": "stalled" if engine_trouble else "running" if engine_pid else "down",
            "tmux": {"socket": run.socket, "session": run.session},
            "slots": {"total": run.head.slots, "used": len(run.slot_holders())},
            "ahead": run.ahead,
            "tokens": usage.tokens,
            "cost": usage.cost,
            "hosts": [host._asdict() for host in self.hosts],
            "tasks": [self._task(id) for id in run.tasks],
            "decisions": [_decision(decision) for decision in run.queue()],
            "pull_requests": [pull_requests.as_json(run, url) for url in run.head.pull_requests],
            "locks": [{"name": k.name, "holder": k.holder, "waiting": list(k.waiting)} for k in self.locks],
            "collisions": [{"tasks": list(c.tasks), "paths": list(c.paths)} for c in run.head.collisions],
        }

    def _with_pending(self, lock: LockView) -> LockView:
        """Tasks whose own `locks` keep them from starting stand in the queue too."""
        tasks = self.run.tasks.values()
        wanting = (task.id for task in tasks if lock.name in task.locks and task.id not in lock.waiting)
        whys = ((id, scheduler(self.run).why(id, self._board)) for id in wanting)
        held_up = (id for id, why in whys if isinstance(why, waits.Lock) and why.name == lock.name)
        return lock._replace(waiting=(*lock.waiting, *held_up))

    def _wait_for_place(self, task: str) -> waits.Wait | None:
        run = self.run
        if (
            not run.head.absent
            or task in run.decisions
            or run.progress[task].state not in placement.NEEDS_ITS_PLACE
        ):
            return None
        worker = run.checker_of(task) or run.current_worker(task)
        if not (worker and (absence := placement.absence(run, worker))):
            return None
        kind = waits.ClusterQueue if isinstance(absence.why, places.Queued) else waits.HostAnswer
        return kind(worker.host, absence.why.reason)

    def _wait_of(self, worker: Worker) -> waits.Wait | None:
        if isinstance(worker.substate, Retrying):
            return waits.AgentRetry()
        if worker.activity == "limited" and worker.resumes_at:
            cap = self.run.config.agent_config(worker.agent or "").limit_tries
            return waits.RateLimitReset(worker.resumes_at - self.now, worker.limit_tries + 1, cap)
        for job in self.run.jobs.values():
            if isinstance(job.work, Prepare) and job.worker == worker.id:
                return waits.WorktreeSetUp()
            if isinstance(job.work, HoldLocks) and job.work.names and job.worker == worker.id:
                return waits.Lock(", ".join(job.work.names))
        if any(m.worker == worker.id and m.late for m in self.run.messages.values()):
            return waits.Delivery()
        return None

    def _cap_of(self, agent: str) -> waits.AgentCap | waits.DailyStarts:
        if moment := quotas.next_start(self.run, agent, self.now):
            return waits.DailyStarts(agent, moment - self.now)
        return waits.AgentCap(agent)

    def _task(self, id: str) -> dict[str, Any]:
        task, progress, worker = self.run.tasks[id], self.run.progress[id], self.run.worker_of(id)
        url = pull_requests.of_task(self.run, id)
        return {
            "id": id,
            "kind": "session" if self.run.is_session else "task",
            "title": task.title or one_line(task.prompt or task.run, 60),
            "state": progress.state,
            "deps": list(task.needs),
            "built_on": ahead.beneath(self.run, id),
            "files": list(task.files),
            "split_of": task.split_of,
            "attempt": progress.attempt,
            "branch": progress.branch,
            "worktree": worker and worker.worktree,
            "pane": worker and worker.pane,
            "reason": self.reason(id),
            "group": task.group or None,
            "host": worker.host if worker else task.host or (None if self.run.setup.hosts else places.LOCAL),
            "agent": worker and worker.agent,
            "activity": self.activity(id) or None,
            "conversation": worker and worker.conversation,
            "undelivered": self.undelivered(id),
            "round": progress.round,
            "summary": progress.summary,
            "update": progress.update,
            "commit_message": commit_messages.of_task(self.run, id) if judges.merges(task) else None,
            "flags": list(progress.flags),
            "gates": gating.standing(self.run, id),
            "pull_request": pull_requests.as_json(self.run, url) if url else None,
            "rung": progress.rung or None,
            "tokens": progress.spent.tokens,
            "cost": progress.spent.cost,
        }


def _decision(decision: Decision) -> dict[str, Any]:
    keys = ("id", "kind", "task", "rev", "summary", "detail", "cause")
    shown = {key: getattr(decision, key) for key in keys}
    if isinstance(decision.why, causes.Permission):
        shown["others"] = list(decision.why.others)
    if decision.kind == "split":
        shown["mode"] = decision.mode
        shown["overlap"] = list(dict.fromkeys(overlap.path for overlap in decision.overlap))
        shown["owners"] = [{"path": overlap.path, "task": overlap.task} for overlap in decision.overlap]
    return shown
