"""A seeded chaos run: kill things at random moments, then compare the workers' ledger with git.

    python -m tests.faults.chaos --faults 1000 --seed 1

The seed fixes which faults come and after what pauses; what they interrupt depends on the machine.
"""

import argparse
import json
import random
import shutil
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.rig import Rig, until

WORKER = str(Path(__file__).with_name("chaos_worker.sh"))
KINDS = ["engine"] * 4 + ["program", "program", "wrapper", "pane", "tmux", "tui", "reboot", "reboot"]
FAULTS_A_ROUND = 60

CONFIG = {
    "agent": "stays",
    "agents": {
        "stays": {"command": ["sh", WORKER, "stays"], "interactive": True},
        "exits": {"command": ["sh", WORKER, "exits"]},
    },
    "gates": {"clean": 'test ! -e poison/bad && git rev-parse "HEAD^{tree}" >> "$OUT/gated"'},
    "worktree": {"snapshot_seconds": 1},
}
TASKS = [
    {"id": "first", "agent": "exits", "review": "auto"},
    {"id": "split-parallel"},
    {"id": "split-sequential"},
    {"id": "poison", "agent": "exits", "review": "auto"},
    {"id": "asker", "deps": ["first"], "verify": ["sleep 0.2"]},
    {"id": "last", "deps": ["split-parallel", "split-sequential", "asker"], "agent": "exits"},
]


class Round:
    """One plan, from its start to its landing and clean-up, under fire."""

    def __init__(self, rig, seed):
        self.rig, self.random, self.seed = rig, random.Random(seed), seed
        self.faults = Counter()
        self.told = []
        self.over = threading.Event()
        self.trouble = None

    def play(self, most):
        rig = self.rig
        rig.configure(**CONFIG)
        (rig.out / "ledger").touch()
        rig.start(*({"prompt": "p", "files": [task["id"]], **task} for task in TASKS), slots=3)
        operator = threading.Thread(target=self.operate, daemon=True)
        operator.start()
        try:
            while self.faults.total() < most and self.lull():
                self.strike(self.random.choice(KINDS))
            until(self.over.is_set, lambda: f"the run to end: {rig.status()}{rig.faults()}", 300)
        finally:
            self.over.set()
            operator.join()
        if self.trouble:
            raise self.trouble
        self.audit()

    def lull(self):
        """Let a few steps be stored, so that faults spread over the whole run and fall amid its jobs."""
        (signal,) = self.rig.home.glob(".local/state/dagmux/*/signals/changed")
        steps, seen = self.random.randint(1, 5), set()
        while len(seen) <= steps and not self.over.wait(0.003):
            seen.add(signal.stat().st_mtime_ns)
            assert time.time_ns() - max(seen) < 120e9, (
                f"the run hangs: {self.rig.status()}{self.rig.faults()}"
            )
        return not self.over.wait(self.random.uniform(0, 0.06))

    def operate(self):
        """Decide whatever comes, as a patient operator would. These commands are killed too."""
        rig, choose = self.rig, random.Random(self.seed).random
        try:
            deadline = time.monotonic() + 400
            while not self.over.is_set():
                assert time.monotonic() < deadline, f"the round does not end: {rig.status()}"
                if (shown := rig.dagmux("status", "--json", code=None)).returncode:
                    continue
                status = json.loads(shown.stdout)
                if status["state"] == "landed" and rig.dagmux("clean", code=None).returncode == 0:
                    return
                if status["engine_pid"] is None:
                    rig.dagmux("resume", code=None)
                for decision in status["decisions"]:
                    self.decide(decision, choose() < 0.25)
                if choose() < 0.1:
                    rig.dagmux("clean", code=None)
                at_work = [
                    t["id"] for t in status["tasks"] if t["state"] == "running" and t["agent"] == "stays"
                ]
                if at_work and choose() < 0.2:
                    self.tell("send", at_work[0])
        except BaseException as error:
            self.trouble = error
        finally:
            self.over.set()

    def decide(self, decision, harsh):
        id, kind = decision["id"], decision["kind"]
        if kind == "failure":
            self.rig.dagmux("retry", id, code=None)
        elif kind == "question":
            self.tell("answer", id)
        elif kind == "review" and harsh:
            self.tell("reject", id, "-m")
        else:
            self.rig.dagmux("approve", id, code=None)

    def tell(self, *command):
        words = f"word-{time.monotonic_ns()}"
        if self.rig.dagmux(*command, words, code=None).returncode == 0:
            self.told.append((command[0], words))

    def strike(self, kind):
        """Kill one kind of thing, if there is one now. The ledger is told which workers that hit."""
        found = {"engine": [], "tmux": [], "tui": [], "wrapper": [], "program": []}
        for process in self.rig.processes():
            with suppress(psutil.Error):
                words = " ".join(process.cmdline())
                marks = {
                    "engine": "dagmux.engine",
                    "wrapper": "entry.py pane",
                    "program": WORKER,
                    "tui": "--run plan",
                }
                name = "tmux" if process.name().startswith("tmux: server") else None
                name = name or next((name for name, mark in marks.items() if mark in words), None)
                if name and not (name == "wrapper" and process.name().startswith("tmux")):
                    found[name].append(process)
        victims = found.get({"pane": "wrapper"}.get(kind, kind), [None])
        if not victims:
            if kind == "tui":
                self.rig.tmux("new-session", "-d", "-c", self.rig.repo, "dagmux", "--run", "plan")
            return
        victim, worker = self.random.choice(victims), "*"
        with suppress(psutil.Error, KeyError):
            if kind == "program":
                worker = Path(victim.environ()["DAGMUX_MAILBOX"]).name
            elif kind in ("wrapper", "pane"):
                worker = Path(victim.cmdline()[-2]).name
            if kind == "reboot":
                self.rig.kill_all()
            else:
                for process in [victim, *victim.children(recursive=True) * (kind == "pane")]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            self.faults[kind] += 1
            if kind not in ("engine", "tui"):
                with (self.rig.out / "ledger").open("a") as ledger:
                    ledger.write(f"hit {worker}\n")

    def audit(self):
        rig = self.rig
        ledger = [line.split() for line in (rig.out / "ledger").read_text().splitlines()]
        landed = set(rig.git("ls-tree", "-r", "--name-only", "main").splitlines())
        for file in {words[1] for words in ledger if words[0] == "wrote"} - landed:
            assert rig.git("log", "--all", "--format=%H", "--", file), f"{file} is lost"

        # Each task lands as one commit, which touches its own folder alone.
        commits = rig.git("log", "--format=%H", f"{self.first}..main").split()
        changed = [rig.git("diff-tree", "--no-commit-id", "--name-only", commit) for commit in commits]
        merges = Counter(changed)
        assert merges == Counter([*(task["id"] for task in TASKS), "piece-parallel", "piece-sequential"])
        self.audit_starts(ledger)

        events = [json.loads(line) for line in rig.dagmux("events", "--json").stdout.splitlines()]
        read = (rig.out / "read").read_text()
        for command, words in self.told:
            assert words in read or (command == "send" and _accounted_for(words, events)), f"{words} is lost"

        gated = {*(rig.out / "gated").read_text().split(), rig.git("rev-parse", f"{self.first}^{{tree}}")}
        for commit in (rig.out / "moves").read_text().split():
            assert rig.git("rev-parse", f"{commit}^{{tree}}") in gated, f"{commit} was never gated"
        rig.git("fsck", "--strict", "--no-dangling")
        assert rig.git("status", "--porcelain") == ""
        assert "Traceback" not in rig.faults(), rig.faults()

    def audit_starts(self, ledger):
        """An attempt starts again only after a fault hit its worker, and never once it has reported."""
        starts, hits, finished = Counter(), Counter(), set()
        for verb, *words in ledger:
            assert verb != "twice", f"{words} was started while it still ran"
            if verb == "hit":
                hits[words[0]] += 1
            elif verb == "finished":
                finished.add(tuple(words))
            elif verb == "start":
                assert tuple(words[1:]) not in finished, f"{words} was started again after it had finished"
                starts[tuple(words)] += 1
        for (worker, task, _), count in starts.items():
            answers = len(self.told) * (task == "asker")  # An answer wakes a worker that has ended.
            assert count <= 1 + hits[worker] + hits["*"] + answers, f"{task} was started {count} times"

    def watch_integration(self):
        """Have git itself note every commit that the integration branch is about to hold."""
        self.first = self.rig.git("rev-parse", "main")
        hook = self.rig.repo / ".git/hooks/reference-transaction"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(
            "#!/bin/sh\nwhile read old new ref; do case $1:$ref:$new in\n"
            f'prepared:*/integration:*[!0]*) echo $new >> "{self.rig.out}/moves";;\nesac; done\n'
        )
        hook.chmod(0o755)


def _accounted_for(words, events):
    """A message to a worker that had finished is confirmed as taken, or reported as unread."""
    sent = {
        event["data"].get("id") for event in events if event["kind"] == "message" and words in event["text"]
    }
    return any(
        (event["kind"] == "warning" and words in event["text"])
        or (event["kind"] == "delivered" and event["data"]["id"] in sent)
        for event in events
    )


def play(rig, seed, most):
    """Play one round with at most this many faults, and return their count by kind."""
    one = Round(rig, seed)
    one.watch_integration()
    one.play(most)
    return one.faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options, faults, seed = parser.parse_args(), Counter(), 0
    while faults.total() < options.faults:
        seed += 1
        rig = Rig(tempfile.mkdtemp(prefix="chaos-"))
        try:
            faults += play(
                rig, f"{options.seed}/{seed}", min(FAULTS_A_ROUND, options.faults - faults.total())
            )
        except BaseException:
            print(f"Round {seed} failed. Its files are in {rig.folder}.")
            raise
        finally:
            rig.close()
        shutil.rmtree(rig.folder)
        print(f"round {seed}: {faults.total()} faults so far, nothing lost: {dict(faults)}", flush=True)


if __name__ == "__main__":
    main()
