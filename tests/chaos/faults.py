"""Killing a round's own processes, at random steps and at chosen moments."""

import random
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.chaos.project import WORKER

WEIGHTS = {
    "engine": 5, "program": 5, "wrapper": 3, "pane": 3, "tmux": 2, "command": 2, "cockpit": 1,
    "ssh stream": 2, "host server": 2, "network": 1, "host": 1, "reboot": 2, "everything": 1,
}  # fmt: skip
MOMENTS = {"landing": 0.25, "landed": 0.25, "publishing": 0.1, "gates": 0.05, "setup": 0.05}
"""The chance that a fault is aimed at each moment. `landing` is when the checkout has moved and the base has
not; `landed` is just after that, before dagmux knows."""
AT_A_MOMENT = ["engine", "engine", "reboot", "reboot", "everything"]
OUTAGE_SECONDS = [0, 0, 1, 7]
"""The longest outlasts `lost_minutes`, so that tasks move."""


class Faults:
    def __init__(self, rig, host, seed):
        self.rig, self.host, self.random = rig, host, random.Random(seed)
        self.dealt, self.aimed = Counter(), Counter()
        self._heal_at = None
        self._owed = {"landing", "landed"}
        """Each round has a fault at these moments, however few it has in all."""
        self._aim(may_add=False)

    def deal_at_random(self):
        while not self._deal(*self.random.choices([*WEIGHTS], [*WEIGHTS.values()])):
            pass
        self._aim(may_add=True)

    def tend(self):
        """Deal a fault where a moment has been reached, and end an outage that is over."""
        for moment in MOMENTS:
            if (reached := self.rig.out / f"reached-{moment}").exists():
                if self._deal(self.random.choice(AT_A_MOMENT)):
                    self.aimed[moment] += 1
                    self._owed.discard(moment)
                reached.unlink()
                if moment in self._owed:  # A random fault had just killed the target.
                    (self.rig.out / f"aimed-{moment}").touch()
        if self._heal_at and self._heal_at < time.monotonic():
            self.host.heal()
            self._heal_at = None

    def _aim(self, may_add):
        for moment, chance in MOMENTS.items():
            if moment in self._owed or (may_add and self.random.random() < chance):
                (self.rig.out / f"aimed-{moment}").touch()
            else:
                (self.rig.out / f"aimed-{moment}").unlink(missing_ok=True)

    def _deal(self, kind):
        """Return whether there was something to kill. Nothing else counts as a fault."""
        whole = {"host": [self.host], "reboot": [self.rig], "everything": [self.rig, self.host]}
        if kind in whole:
            has_hit = self._cut_power(whole[kind])
        else:
            has_hit = self._kill_one("ssh stream" if kind == "network" else kind)
        if has_hit and kind in ("network", "host") and not self._heal_at:
            self.host.cut()
            self._heal_at = time.monotonic() + self.random.choice(OUTAGE_SECONDS)
        self.dealt[kind] += has_hit
        return has_hit

    def _cut_power(self, machines):
        running = [machine for machine in machines if machine.processes()]
        for machine in running:
            machine.kill_all()
            _note_hit(machine, "*")
        return bool(running)

    def _kill_one(self, kind):
        wanted = "wrapper" if kind == "pane" else kind
        found = [(m, p) for m in (self.rig, self.host) for p in m.processes() if _role(p) == wanted]
        if not found:
            if kind == "cockpit":
                self.rig.tmux("new-session", "-d", "-c", self.rig.repo, "dagmux", "--run", "near")
            return False
        machine, victim = self.random.choice(found)
        try:
            worker = _worker_hit(kind, victim)
            children = victim.children(recursive=True) if kind == "pane" else []
            victim.kill()
        except (psutil.Error, KeyError, IndexError):  # It has just ended by itself.
            return False
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        if worker:
            _note_hit(machine, worker)
        return True


def _role(process):
    with suppress(psutil.Error):
        name, words = process.name(), process.cmdline()
        line = " ".join(words)
        if name.startswith("tmux"):
            return "tmux" if name.startswith("tmux: server") else None
        if name == "ssh":
            return "ssh stream"
        marks = {
            "engine": "dagmux.engine",
            "wrapper": "entry.py pane",
            "program": WORKER,
            "host server": "/dagmux serve-host",
            "cockpit": "/dagmux --run",
        }
        if process.ppid() == psutil.Process().pid and name == "dagmux":
            return "command"
        return next((role for role, mark in marks.items() if mark in line), None)
    return None


def _worker_hit(kind, victim):
    if kind == "program":
        return Path(victim.environ()["DAGMUX_MAILBOX"]).name
    if kind in ("wrapper", "pane"):
        return Path(victim.cmdline()[-2]).name
    return "*" if kind == "tmux" else None


def _note_hit(machine, worker):
    with (machine.out / "ledger").open("a") as ledger:
        ledger.write(f"hit {worker}\n")
