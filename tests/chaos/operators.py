"""A scripted operator for each run. It reads as the cockpit does, and acts by commands that faults hit."""

import random
import threading
import time
from collections import Counter

from dagmux.client.connection import Client
from dagmux.run.query import sessions
from dagmux.run.state import FINISHED
from tests.chaos import project
from tests.chaos.changes import FILE, changes

REFUSED = 3
CAUSED_BY_A_KILL = ("signal", "max_restarts", "was lost", "max_conflicts")
"""A task may fail for these reasons alone. The base moves so often that conflicts can reach their cap."""


class Over(Exception):
    """The round has failed elsewhere."""


class Desk:
    """What the operators share: the repository, and a record of all that they have said."""

    def __init__(self, rig, host):
        self.rig, self.host = rig, host
        self.over = threading.Event()
        self.reviving, self.committing = threading.Lock(), threading.Lock()
        self.approved = []
        """Each change that has the operator's yes."""
        self.told = []
        """Each command that took words for a worker, with those words."""
        self.counts = Counter()
        self.transcript = []

    def read_by_workers(self):
        return "".join((machine.out / "read").read_text() for machine in (self.rig, self.host))


class Operator:
    def __init__(self, desk, name, seed):
        self.desk, self.rig, self.name = desk, desk.rig, name
        self.random = random.Random(f"{seed}/{name}")
        self.hosts = [word for host in project.HOSTS[name] for word in ("--host", host)]
        self.client = None

    def dagmux(self, *args):
        done = self.rig.dagmux(*args, code=None)
        said = (done.stderr or done.stdout).strip().splitlines()[-6 if done.returncode else -1 :]
        self.desk.transcript.append(f"{time.time():.1f} {' '.join(args)}: {done.returncode} {said}")
        return done

    def command(self, *args):
        return self.dagmux(*args, "--run", self.name)

    def pause(self):
        if self.desk.over.wait(0.05):
            raise Over

    def create(self, *command):
        while self.name not in (client := Client.open(self.rig.repo)).heads():
            self.pause()
            self.dagmux(*command, "--yes", "--detach", *self.hosts)
        self.client = client

    def attend(self, until):
        """Take the run's decisions, and yield the run after each look, until the condition on it holds."""
        while not until(run := self.client.load(self.name)):
            if not self.client.engine_pid() and (run.jobs or run.state not in FINISHED):
                self.revive(run)
            for decision in run.decisions.values():
                self.decide(run, decision)
            yield self.client.load(self.name)
            self.pause()

    def revive(self, run):
        if self.desk.reviving.acquire(blocking=False):
            try:
                is_over = run.state in FINISHED or (run.is_session and run.head.session.closed)
                self.command("clean" if is_over else "resume")
            finally:
                self.desk.reviving.release()

    def decide(self, run, decision):
        id, rev = decision.id, ("--rev", str(decision.rev))
        if decision.kind == "review":
            self.review(run, decision)
        elif decision.kind == "failure":
            assert any(words in decision.detail for words in CAUSED_BY_A_KILL), decision
            self.command("retry", id)
        elif decision.kind == "question":
            self.tell("answer", id, *rev)
        elif decision.kind == "land":
            self.land()
        elif decision.kind == "split":
            self.command("approve", id, *rev)
        else:
            assert decision.cause in ("unreachable", "undelivered"), decision
            if decision.cause == "unreachable":
                self.command("reject", id, "-m", "Wait for it.", *rev)

    def review(self, run, decision, harsh=False):
        """Say no to one file of the change, or yes to all of it."""
        id, rev = decision.id, ("--rev", str(decision.rev))
        shown = changes(self.client.run(self.name).task_diff(run, id, whole=True))
        files = sorted(path for path, line, _ in shown if line == FILE and path[-1].isdigit())
        if files and (harsh or self.random.random() < 0.15):
            if self.tell("reject", id, *rev, "-m", more=f" drop:{self.random.choice(files)}"):
                self.desk.counts["rejections"] += 1
                while shown in self.desk.approved:
                    self.desk.approved.remove(shown)
        else:
            self.note_yes(shown, self.command("approve", id, *rev))

    def note_yes(self, shown, done):
        """The yes of a command that was killed may have counted. One that dagmux refused must not."""
        if done.returncode != REFUSED:
            self.desk.approved.append(shown)

    def tell(self, *command, more=""):
        """Send words that nobody has sent before, and return them if dagmux has confirmed that."""
        words = f"word-{time.monotonic_ns()}"
        if self.command(*command, words + more).returncode:
            return None
        self.desk.told.append((self.name, command[0], words))
        return words

    def commit_on_base(self, path, line):
        """Commit in the checkout, whatever dagmux does there. git's refusals are waited out."""
        with self.desk.committing:
            with (self.rig.repo / path).open("a") as file:
                file.write(f"{line}\n")
            self.desk.approved.append(frozenset({(path, line, 1)}))
            while (done := project.run_unharmed(self.rig, "git", "commit", "-m", line, path)).returncode:
                self.desk.transcript.append(f"{time.time():.1f} git commit: {done.stderr[:200]!r}")
                if not self.client.engine_pid():
                    self.revive(self.client.load(self.name))
                self.desk.over.wait(0.3)
                self.pause()
        self.desk.counts["commits on the base"] += 1

    def move_base(self):
        self.commit_on_base("base.lock", f"version-{time.monotonic_ns()}")


class PlanOperator(Operator):
    """Reviews each task, and now and then lands, syncs, cleans, writes to a worker or commits on the base."""

    def start(self):
        tasks = ({"prompt": "p", "files": [task["id"]], **task} for task in project.PLANS[self.name])
        self.create("run", self.rig.plan(*tasks, file=f"{self.name}.toml"), "--slots", "3")

    def play(self):
        self.start()
        self.move_base()
        merged = 0
        for run in self.attend(until=lambda run: run.state == "landed"):
            while merged < sum(progress.state == "merged" for progress in run.progress.values()):
                merged += 1
                self.random.choice([self.land, self.land, self.move_base, self.sync, self.clean, self.chat])()

    def review(self, run, decision):
        id = decision.id
        is_first_look = id in project.REWORKED_BENEATH and not run.progress[id].rulings
        # Where the rejection was killed, the task above may have been approved since.
        if is_first_look and run.progress[project.REWORKED_BENEATH[id]].state not in ("review", "approved"):
            return
        if id == "outdated" and not (self.rig.repo / "banned").read_text():
            self.commit_on_base(
                "banned", "outdated/old"
            )  # The task passes the gates, but not on the new base.
        super().review(run, decision, harsh=is_first_look)

    def land(self):
        self.command("land", "--yes")

    def sync(self):
        self.command("sync")

    def clean(self):
        self.command("clean")

    def chat(self):
        run = self.client.load(self.name)
        for worker in run.workers.values():
            if worker.interactive and run.progress[worker.task].state == "running":
                self.tell("send", worker.task)


class SessionOperator(Operator):
    """Lands twice, with a close and a resume in between, and closes the session with work left in it."""

    def play(self):
        self.create("new", "--name", self.name, "--agent", "session")
        for step in (self.talk, self.land, self.talk, self.close, self.resume, self.land, self.talk):
            step()
        self.close()

    def talk(self):
        """Have the agent take a turn. One that is killed during its turn is asked again."""
        words, asked = [], 0
        for run in self.attend(until=lambda _: any(one in self.desk.read_by_workers() for one in words)):
            if sessions.turn(run) == "stopped" and not run.jobs:
                self.command("resume")
            if not run.messages and time.monotonic() > asked + 3:
                words.extend(filter(None, [self.tell("send", self.name)]))
                asked = time.monotonic()

    def land(self):
        before = self.landings()
        for run in self.attend(until=lambda _: self.landings() > before):
            if run.head.session.landing or run.head.absent or self.landings() > before:
                continue
            if self.random.random() < 0.2:
                self.command("land")  # With no terminal to ask on, this shows the diff and says no.
                continue
            done = self.command("land", "--yes")
            self.note_yes(changes(done.stdout), done)
            if done.returncode == REFUSED:
                self.talk()

    def landings(self):
        return self.client.load(self.name).head.session.landings

    def close(self):
        for run in self.attend(until=lambda run: run.state == "closed"):
            if not run.head.session.closed:
                self.dagmux("close", self.name)

    def resume(self):
        for _ in self.attend(until=lambda run: not run.head.session.closed):
            self.command("resume")
        self.desk.counts["sessions resumed after a close"] += 1
