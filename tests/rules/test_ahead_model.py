"""Random graphs and random operators on the pure step, with commits modelled as sets of lines.

Each line names the task that wrote it. A job's outcome may come late, so that events overtake it.
"""

import random

import pytest

from dagmux.plan.model import FINISHED_STATES
from dagmux.run import events, jobs, requests
from dagmux.run.evidence import Change, CheckResult
from dagmux.run.query.availability import why_unavailable
from tests.support.story import Story


class Model(Story):
    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        self.commits, self.worktrees, self.approved = {}, {}, {}
        self.is_calm = False
        ids = [f"t{n}" for n in range(draw.randint(2, 8))]
        tables = [
            {
                "id": id,
                "deps": draw.sample(ids[:at], min(at, draw.choice([0, 1, 1, 1, 2]))),
                "files": [draw.choice([id, "shared", "other"])],
                "run" if draw.random() < 0.25 else "prompt": "p",
                "checkpoint": draw.random() < 0.1,
                "ahead": draw.random() > 0.1,
            }
            for at, id in enumerate(ids)
        ]
        gates = {"test": "t"} if draw.random() < 0.5 else {}
        super().__init__(*tables, slots=draw.randint(1, 3), ahead=draw.choice([1, 2, 8]), gates=gates)

    def commit(self, lines):
        id = f"{next(self._numbers):040}"
        self.commits[id] = frozenset(lines)
        return id

    def change(self, base, commit):
        return self.commits[commit] - self.commits[base]

    def own(self, task):
        progress = self.run.progress[task]
        return self.change(progress.base, progress.commit)

    def chance(self, share):
        return not self.is_calm and self.random.random() < share

    def _end_jobs(self):
        while (job := self._next_job()) and not self.chance(0.2):
            worker = self.run.workers.get(job.lane)
            self._step(events.Ended(job.id, outcome := self._perform(job.work, worker)))
            if isinstance(outcome, jobs.Launched):
                self._take_messages(worker.id)

    def _step(self, event):
        super()._step(event)
        run = self.run
        assert len(run.slot_holders()) <= run.head.slots
        for id, progress in run.progress.items():
            if progress.state == "review":
                assert {line[0] for line in self.own(id)} <= {id}, "a review shows another task's lines"
            assert not (progress.started_ahead and not run.tasks[id].ahead)
            assert not any(run.tasks[lower].checkpoint for lower in progress.built_on)

    def _perform(self, work, worker):
        run, tip = self.run, self.run.head.tip
        progress = worker and run.progress[worker.task]
        match work:
            case jobs.Open():
                return jobs.AtCommit(commit=self.commit(()))
            case jobs.Prepare():
                base = progress.base or tip
                self.worktrees.setdefault(worker.id, self.commits[base])
                return jobs.Prepared(base=base)
            case jobs.Check():
                commit = self.commit(self.worktrees[worker.id])
                own, approval = self.change(progress.base, commit), progress.approval
                return jobs.Checked(
                    checks=(CheckResult("test", not self.chance(0.1)),),
                    base=progress.base,
                    commit=commit,
                    changes=(Change(worker.task, "M", len(own), 0),),
                    is_as_approved=bool(approval) and own == self.change(approval.base, approval.commit),
                )
            case jobs.CatchUp() | jobs.Restack() if progress.worker == worker.id:
                onto = work.onto if isinstance(work, jobs.Restack) else tip
                own = self.worktrees[worker.id] - self.commits[progress.base]
                self.worktrees[worker.id] = self.commits[onto] | own
                merge = jobs.CaughtUp(base=onto, conflicted=("f",) if self.chance(0.15) else ())
                return jobs.Restacked(merge=merge) if isinstance(work, jobs.Restack) else merge
            case jobs.BuildStack(_, stack):
                bases = {id: run.progress[id].base for id in stack.tasks}
                if self.chance(0.1) or None in bases.values():
                    return jobs.Failed("conflict")
                changes = (self.change(bases[id], commit) for id, commit in stack.tasks.items())
                return jobs.StackBuilt(commit=self.commit(self.commits[stack.tip].union(*changes)))
            case jobs.Premerge(task) if self.chance(0.1):
                return jobs.Premerged("", jobs.MergeResult(task, "red"))
            case jobs.Merge(commits):
                return self._merge(commits)
            case jobs.Revert(task):
                lines = (line for line in self.commits[tip] if line[0] != task)
                return jobs.Built(old=tip, new=self.commit(lines))
        return self._good_outcome(work, worker and worker.task)

    def _merge(self, commits):
        run, top, results = self.run, self.run.head.tip, {}
        for id in commits:
            lower = [one for one in run.progress[id].built_on if run.progress[one].state != "merged"]
            if any(results[one].status != "merged" for one in lower):
                results[id] = jobs.MergeResult(id, "waits")
            elif self.chance(0.15):
                results[id] = jobs.MergeResult(
                    id, self.random.choice(["red", "conflict", "outage"]), detail="x"
                )
            else:
                assert self.own(id) == self.approved[id], "a change merges that was not approved"
                for one, commit in run.progress[id].built_on.items():
                    assert commit == run.progress[one].commit, "it was checked on another version"
                top = self.commit(self.commits[top] | self.own(id))
                results[id] = jobs.MergeResult(id, "merged", top)
        return jobs.Built(old=run.head.tip, new=top, results=tuple(results.values()))

    def try_to(self, request):
        if not why_unavailable(self.run, request):
            self.ask(request)

    def act(self):
        """One worker finishes, or the operator does one thing."""
        run, draw = self.run, self.random
        if self.chance(0.12):
            id = draw.choice(list(run.tasks))
            upsets = requests.Skip(id), requests.Skip(id, cascade=True), requests.Retry(id, fresh=True)
            others = (
                requests.Retry(id),
                requests.Stop(id),
                requests.Revert(id),
                requests.Ahead(draw.randint(0, 3)),
            )
            return self.try_to(draw.choice([*upsets, *others]))
        busy = {job.lane for job in run.jobs.values()}
        working = [w for w in run.workers.values() if w.alive and w.id not in busy]
        if working and (not run.decisions or draw.random() < 0.7):
            worker = draw.choice(working)
            self.worktrees[worker.id] |= {(worker.task, next(self._numbers))}
            return self.exit(worker.task)
        if decisions := [one for one in run.decisions.values() if one.task]:
            decision = draw.choice(decisions)
            if decision.kind == "failure":
                return self.try_to(requests.Retry(decision.id))
            if self.chance(0.3):
                return self.try_to(requests.Reject(decision.id, "No."))
            if decision.kind == "review":
                self.approved[decision.id] = self.own(decision.id)
            return self.try_to(requests.Approve(decision.id))
        return self.wait(20)


@pytest.mark.parametrize("seeds", [range(start, start + 25) for start in range(0, 100, 25)])
def test_every_run_ends_and_holds_exactly_the_approved_changes(seeds):
    for seed in seeds:
        play(seed)


def play(seed):
    model = Model(seed)
    for turn in range(400):
        if model.run.state == "complete":
            break
        model.is_calm = turn > 60
        model.act()
    run = model.run
    assert all(p.state in FINISHED_STATES for p in run.progress.values()), (seed, model.status())
    merged = [model.approved[id] for id, p in run.progress.items() if p.state == "merged"]
    assert model.commits[run.head.tip] == frozenset().union(*merged), seed
