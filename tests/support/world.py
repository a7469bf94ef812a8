"""The step function against a made-up world: requests, reports, outcomes and failures in any order."""

import itertools

import msgspec
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from dagmux.config.model import AgentConfig, Config, WorktreeConfig
from dagmux.plan.model import FINISHED_STATES, HOLDS_TERRITORY, LETS_DEPENDENTS_START, STUCK, UNDER_WAY, Task
from dagmux.plan.territory import overlap
from dagmux.run import events, jobs, reports, requests
from dagmux.run.evidence import Change, CheckResult
from dagmux.run.query.quotas import lacks_slot
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Run, Setup
from dagmux.run.step import new_run, step

AGENTS = {
    "once": AgentConfig(("x",), limit_tries=1),
    "stays": AgentConfig(("x",), interactive=True, max_slots=2),
}
files = st.lists(st.sampled_from(["a", "b", "c", "d/**"]), max_size=2, unique=True).map(tuple)
index = st.integers(0, 20)
rarely = st.sampled_from([False] * 5 + [True])


@st.composite
def graphs(draw):
    tasks = []
    for number in range(draw(st.integers(1, 5))):
        deps = (
            draw(st.lists(st.sampled_from([t.id for t in tasks]), max_size=2, unique=True)) if tasks else []
        )
        agent = draw(st.sampled_from(["once", "stays", "stays", None]))
        tasks.append(
            Task(
                f"t{number}",
                prompt="p",
                run="" if agent else "true",
                agent=agent,
                deps=tuple(deps),
                files=draw(files),
                review=draw(st.sampled_from(["human", "auto", "agent"])),
                plan_first=bool(agent) and draw(rarely),
                locks=("db",) * draw(rarely),
                until="x" * draw(rarely),
                max_rounds=2,
                timeout=1,
            )
        )
    return tuple(tasks)


def pick(items, number):
    items = list(items)
    return items[number % len(items)] if items else None


class World(RuleBasedStateMachine):
    @initialize(
        tasks=graphs(),
        slots=st.integers(1, 3),
        splits=st.sampled_from(["ask", "accept"]),
        checker=st.sampled_from([None, "stays"]),
        setup=st.sampled_from([(), ("make",), ("npm ci",)]),
    )
    def start(self, tasks, slots, splits, checker=None, setup=()):
        config = Config(
            agent="stays",
            checker=checker,
            agents=AGENTS,
            splits=splits,
            max_rework=1,
            max_conflicts=1,
            worktree=WorktreeConfig(setup=setup, setup_inputs=("lock",)),
        )
        setup = Setup("r", "plan", "/", "main", "socket", "session", config=config)
        self.now, self.ids, self.merged = 1.0, itertools.count(), []
        self.unanswered = set()  # the operator's requests
        self.awaited = {}  # a worker's request -> that worker
        self.run = new_run(setup, self.now)
        self.ask(requests.Start(setup, tasks, slots, yes=True))
        self.drain()

    def apply(self, event):
        self.now += 0.01
        before, frozen = self.run, msgspec.json.encode(self.run)
        draft = step(before, event, self.now)
        assert msgspec.json.encode(before) == frozen, "the step changed its input"
        self.run = run = draft.run
        self.unanswered -= draft.replies.keys()
        reply = draft.replies.get(getattr(event, "id", None))
        if reply and reply.code and not event.facts.moved:
            assert run is before, "a refusal changed the run"
        for table in Run.__struct_fields__[2:]:
            old, new = getattr(before, table), getattr(run, table)
            assert {(table, key) for key in old.keys() | new.keys() if old.get(key) != new.get(key)} <= {
                *draft.changed
            }
        for message in run.messages.values():
            self.awaited.pop(message.reply_to, None)
        for entry in draft.entries:
            if entry.kind == "task" and entry.data["from"] == "pending" and entry.data["state"] == "running":
                assert all(
                    run.progress[id].state in LETS_DEPENDENTS_START for id in run.tasks[entry.task].needs
                )
                assert len(run.slot_holders()) <= max(run.head.slots, len(before.slot_holders()))
        return reply

    def ask(self, request, **facts):
        self.unanswered.add(id := f"r{next(self.ids)}")
        self.apply(events.Asked(id, request, events.Facts(**facts)))

    def heads(self):
        firsts = {job.lane: job for job in reversed(self.run.jobs.values())}
        return [job for job in firsts.values() if not any(id in self.run.jobs for id in job.after)]

    def outcome(self, work, luck):
        """How a job ends; with `luck` 0 it goes well."""
        commit, tip = f"c{next(self.ids)}", self.run.head.tip
        match work:
            case _ if luck == 1:
                return jobs.Failed("it broke")
            case jobs.Prepare():
                return jobs.Prepared(base=commit, is_large=luck == 2)
            case jobs.Open():
                return jobs.AtCommit(commit=commit)
            case jobs.Launch():
                return jobs.Launched(pane="%1")
            case jobs.Check():
                name = "until" if luck == 2 else "verify"
                return jobs.Checked(
                    checks=(CheckResult(name, not luck, cannot_run=luck == 4),),
                    base=tip,
                    commit=commit,
                    tree=commit,
                    changes=(Change("file", "M"),),
                )
            case jobs.CatchUp():
                return jobs.CaughtUp(base=tip)
            case jobs.Merge(commits):
                status = ["merged", "", "conflict", "red", "outage"][luck]
                results = tuple(jobs.MergeResult(id, status, commit, detail="why") for id in commits)
                return jobs.Built(old=tip, new=tip if luck else commit, results=results)
            case jobs.Premerge(task):
                status = ["merged", "", "conflict", "red", "outage"][luck]
                return jobs.Premerged("", jobs.MergeResult(task, status, detail="why"))
            case jobs.RunWithoutTask(command=command):
                return jobs.RanWithoutTask("", CheckResult(command, False, cannot_run=bool(luck)))
            case jobs.Sync() | jobs.Revert():
                return jobs.Built(old=tip, new=commit)
            case jobs.Land(synced=False) if luck:
                return jobs.Built(old=tip, new=commit)
            case jobs.Land():
                return jobs.Landed(commit=tip, tip=tip)
            case jobs.Clean():
                return jobs.Cleaned(workers=tuple(w.id for w in self.run.workers.values() if w.retired))
        return jobs.Outcome()

    @precondition(lambda self: self.run.jobs)
    @rule(number=index, luck=st.sampled_from([0, 0, 0, 1, 2, 3, 4]))
    def end_job(self, number, luck):
        job = pick(self.heads(), number)
        self.apply(events.Ended(job.id, self.outcome(job.work, luck)))

    @rule()
    def drain(self):
        for _ in range(500):
            if not self.run.jobs:
                return
            self.end_job(0, 0)
            self.all_holds()
        raise AssertionError("the jobs never end")

    def speakers(self):
        starting = {job.lane for job in self.run.jobs.values() if isinstance(job.work, jobs.Launch)}
        return [worker for worker in self.run.workers.values() if worker.alive and worker.id not in starting]

    def say(self, worker, report):
        id = f"w{next(self.ids)}"
        if isinstance(report, reports.Ask | reports.Plan | reports.Split):
            self.awaited[id] = worker.id
        if self.apply(events.Reported(id, worker.id, report)).code:
            self.awaited.pop(id, None)

    @precondition(lambda self: self.speakers())
    @rule(number=index, settle=st.booleans())
    def finish(self, number, settle):
        worker = pick(self.speakers(), number)
        done = reports.Done() if worker.interactive else reports.Exited(worker.launch, 0)
        self.say(worker, reports.Verdict(True) if worker.checker else done)
        if settle:
            self.drain()

    @precondition(lambda self: self.speakers())
    @rule(number=index, piece=st.sampled_from(["p", "q", "t0"]), files=files, handover=st.booleans())
    def split(self, number, piece, files, handover):
        self.say(pick(self.speakers(), number), reports.Split(piece, "p", files, handover=handover))

    @precondition(lambda self: self.speakers())
    @rule(number=index, which=index)
    def report(self, number, which):
        worker = pick(self.speakers(), number)
        choices = [
            *(
                reports.Ask("?"),
                reports.Plan("plan"),
                reports.Blocked("stuck"),
                reports.Verdict(False),
                reports.Done(),
            ),
            *(reports.Exited(worker.launch, code) for code in (0, 1, -9, None)),
            *(reports.Observed(activity=a) for a in ("idle", "working", "limited", "dialog", "silent")),
            reports.Observed(activity="permission", relay=True),
            reports.Observed(activity="idle", final="## CHECKPOINT REACHED"),
        ]
        self.say(worker, pick(choices, which))

    @precondition(lambda self: self.run.messages and self.speakers())
    @rule()
    def read(self):
        for message in list(self.run.messages.values()):
            if message.worker in [worker.id for worker in self.speakers()]:
                self.apply(events.Reported("", message.worker, reports.Received(message.id)))

    @precondition(lambda self: self.run.decisions)
    @rule(
        number=index,
        moved=rarely,
        kind=st.sampled_from([requests.Approve] * 3 + [requests.Reject, requests.Answer]),
    )
    def decide(self, number, moved, kind):
        self.ask(kind(pick(self.run.decisions, number), "words"), moved=moved)

    @rule(number=index, which=index)
    def steer(self, number, which):
        task = pick(self.run.tasks, number)
        choices = [
            *(
                requests.Retry(task),
                requests.Retry(task, fresh=True),
                requests.Skip(task),
                requests.Skip(task, True),
            ),
            *(
                requests.Stop(task),
                requests.Send(task, "hi"),
                requests.Revert(task),
                requests.Slots(number % 3 + 1),
            ),
            *(
                requests.Pause(),
                requests.Resume(),
                requests.Land(),
                requests.Sync(),
                requests.Clean(number % 2 == 0),
            ),
            requests.Add(Task(f"n{number % 2}", prompt="p", deps=(task,))),
            requests.Add(Task(f"fix{number % 2}", prompt="p", amends=task)),
            requests.EditChecks(task, verify=(f"check {number}",)),
            requests.Drop(task, ("file",)),
            *(requests.Try("try-1", task), requests.EndTry("try-1")),
            requests.Abort() if number == 7 else requests.Resume(),
        ]
        self.ask(pick(choices, which))

    @rule(seconds=st.sampled_from([1, 100, 1000]))
    def wait(self, seconds):
        self.now += seconds
        self.apply(events.Tick())

    @invariant()
    def all_holds(self):
        self.every_request_is_answered()
        self.every_live_task_has_a_next_action()
        self.territories_are_apart()
        self.the_state_is_truthful()
        self.early_worktrees_are_bounded()

    def every_request_is_answered(self):
        run = self.run
        assert self.unanswered <= {job.request for job in run.jobs.values()}
        for request, id in list(self.awaited.items()):
            worker = run.workers.get(id)
            if worker is None or worker.retired:
                del self.awaited[request]
                continue
            progress = run.progress[worker.task]
            if piece := next((id for id, p in run.proposals.items() if p.request == request), None):
                assert piece in run.decisions
            else:
                assert request in (
                    progress.plan_request,
                    *(question.request for question in progress.questions),
                )
                assert worker.task in run.decisions or progress.state == "pending"

    def every_live_task_has_a_next_action(self):
        run, status = self.run, Status(self.run, now=self.now)
        lanes = {job.lane for job in run.jobs.values()}
        investigated = {
            job.work.task for job in run.jobs.values() if isinstance(job.work, jobs.RunWithoutTask)
        }
        for id, progress in run.progress.items():
            own = [w for w in run.workers.values() if w.task == id and not w.retired]
            if progress.state in FINISHED_STATES or id in run.decisions or run.head.aborted:
                continue
            assert progress.state not in (*STUCK, "review", "plan_ready")
            if progress.state == "pending":
                assert status.reason(id) not in ("", "is ready to start")
            elif progress.waits_out_outage:
                assert status.wait(id).decision in run.decisions
            elif progress.state == "approved" or id in investigated:
                assert jobs.QUEUE in lanes
            else:
                acting = [w for w in own if w.checker == (progress.state == "checking")]
                due = any(w.alive or w.resumes_at or (w.checker and lacks_slot(run, w)) for w in acting)
                assert due or lanes & {w.id for w in own}

    def territories_are_apart(self):
        flying = [
            task for id, task in self.run.tasks.items() if self.run.progress[id].state in HOLDS_TERRITORY
        ]
        assert not any(overlap(a.files, b.files) for a, b in itertools.combinations(flying, 2))
        working = {task.id for task in flying if not self.run.progress[task.id].waits_out_outage}
        working = {id for id in working if not self.run.progress[id].gave_up_slot}
        assert not any(p.gave_up_slot and p.state == "running" for p in self.run.progress.values())
        assert working <= {worker.task for worker in self.run.slot_holders()}

    def early_worktrees_are_bounded(self):
        run, early = self.run, self.run.head.early
        assert len(early) <= run.head.slots
        assert all(run.progress[task].state == "pending" for task in early)
        assert {one.worker for one in early.values()}.isdisjoint(run.workers | run.former)
        assert not (early and run.state in FINISHED)

    def the_state_is_truthful(self):
        run = self.run
        states = {progress.state for progress in run.progress.values()}
        if run.state == "deadlocked":
            assert run.head.reason and run.decisions and not states & UNDER_WAY
        elif run.state == "waiting":
            assert run.decisions
        elif run.state == "running":
            assert run.jobs or run.head.limits or any(w.alive or w.resumes_at for w in run.workers.values())
        elif run.state in FINISHED - {"aborted"}:
            assert states <= FINISHED_STATES
        assert not self.run.jobs or self.heads()
        assert [*run.jobs] == sorted(run.jobs), "a job lost its place"
        msgspec.json.decode(msgspec.json.encode(run), type=Run)
