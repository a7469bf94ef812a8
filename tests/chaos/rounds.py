"""One round: two plans and two sessions in one repository, from their start to their clean-up, under fire."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.chaos import project
from tests.chaos.audit import Audit
from tests.chaos.faults import Faults
from tests.chaos.operators import Desk, PlanOperator, SessionOperator
from tests.support.rig import PATIENCE, until

LONGEST_ROUND = 1200
"""Seconds. A round that lasts longer goes in circles."""


class Round:
    """A fault comes after 1 to `spacing` stored steps, up to `most` times. The aimed ones come on top."""

    def __init__(self, rig, host, seed, most, spacing):
        self.rig, self.host, self.seed, self.most, self.spacing = rig, host, seed, most, spacing
        project.furnish(rig, host)
        self.start = rig.git("rev-parse", "main")
        self.desk, self.faults = Desk(rig, host), Faults(rig, host, seed)

    def play(self):
        """Play and audit the round. Return the counts of its faults, and of what it has exercised."""
        try:
            self._operate()
        finally:
            (self.rig.folder / "transcript").write_text("\n".join(self.desk.transcript) + "\n")
        ledgers = {"local": self.rig, self.host.name: self.host}
        for name, machine in ledgers.items():
            ledgers[name] = [line.split() for line in (machine.out / "ledger").read_text().splitlines()]
        audit = Audit(self.rig, self.start, project.TASKS, ledgers, self.desk.approved)
        audit.check()
        events = {name: self.client.events(name) for name in project.HOSTS}
        self._check_messages(events)
        self._check_integration(audit)
        assert "Traceback" not in self.rig.faults(), self.rig.faults()
        return {
            "faults": +self.faults.dealt,
            "aimed at": +self.faults.aimed,
            "seen": self._seen(audit, events),
        }

    def _operate(self):
        plans = [PlanOperator(self.desk, name, self.seed) for name in project.PLANS]
        sessions = [SessionOperator(self.desk, name, self.seed) for name in project.SESSIONS]
        plans[0].start()
        self.client = plans[0].client
        with ThreadPoolExecutor(len(plans + sessions)) as pool:
            try:
                self._under_fire([pool.submit(operator.play) for operator in plans + sessions])
                self._under_fire([pool.submit(self._clean, plans[0])])
            except BaseException:
                self.desk.over.set()
                self.rig.kill_all()
                raise
        self.host.heal()
        self.rig.dagmux("clean", "--all")
        until(
            lambda: not (self.host.files() or self.host.processes()),
            lambda: f"the host to be left clean: {self.host.files()} {self.host.processes()}",
        )

    def _clean(self, operator):
        while operator.dagmux("clean", "--all").returncode:
            operator.pause()

    def _under_fire(self, operators):
        """Faults follow the stored steps, so that they spread over the whole round and let it go on."""
        draw, began = random.Random(self.seed), time.monotonic()
        stamp, stored_at, steps_left = None, began, self.spacing
        while not all(operator.done() for operator in operators):
            for operator in operators:
                if operator.done():
                    operator.result()
            self.faults.tend()
            now = time.monotonic()
            if stamp != (stamp := self.client.change_stamp()):
                stored_at, steps_left = now, steps_left - 1
            if steps_left <= 0 and self.faults.dealt.total() < self.most:
                time.sleep(draw.uniform(0, 0.06))
                self.faults.deal_at_random()
                stamp, steps_left = self.client.change_stamp(), draw.randint(1, self.spacing)
            assert now < stored_at + PATIENCE and now < began + LONGEST_ROUND, f"no end: {self._standing()}"
            time.sleep(0.01)
        for operator in operators:
            operator.result()

    def _standing(self):
        shown = (project.run_unharmed(self.rig, "dagmux", "status", "--run", name) for name in project.HOSTS)
        return "".join(f"\n{done.stdout}{done.stderr}" for done in shown) + self.rig.faults()

    def _check_messages(self, events):
        """A worker has read each ruling. Of a plain message it is enough that its fate is on record."""
        read = self.desk.read_by_workers()
        for name, command, words in self.desk.told:
            is_ruling = command != "send" and name in project.PLANS
            assert words in read or (not is_ruling and _is_accounted_for(words, events[name])), (
                f"lost: {words}"
            )

    def _check_integration(self, audit):
        """An integration branch holds only what has passed the gates, or has been the base."""
        passed = set((self.rig.out / "gated").read_text().split())
        for commit in set((self.rig.out / "published").read_text().split()) - {self.start, *audit.tips}:
            assert self.rig.git("rev-parse", f"{commit}^{{tree}}") in passed, f"never gated: {commit}"

    def _seen(self, audit, events):
        entries = [entry for run in events.values() for entry in run]
        kinds = Counter(entry.kind for entry in entries)
        owners = Counter(
            owner
            for change in audit.landed.values()
            for owner in {path.split("/")[0] for path, _, count in change if count > 0}
        )
        return self.desk.counts + Counter(
            {
                "tasks landed": sum(owners[task] for task in project.TASKS),
                "session landings": sum(owners[name] for name in project.SESSIONS),
                "tips cloned": len(audit.tips),
                "lines written here": sum(note[0] == "local" for note in audit.notes("wrote")),
                "lines written on the host": sum(note[0] != "local" for note in audit.notes("wrote")),
                "starts ahead": kinds["ahead"],
                "restacks": kinds["restack"],
                "early worktrees used": sum(note[1] in project.TASKS for note in audit.notes("early")),
                "red gates": sum(entry.kind == "gate" and not entry.data["passed"] for entry in entries),
                "conflicts resolved": len(audit.notes("resolved")),
                "tasks added by a sync": len(
                    {task for _, _, task, _ in audit.notes("start") if "-sync" in task}
                ),
                "moves from a lost host": sum("moves, since" in entry.text for entry in entries),
            }
        )


def _is_accounted_for(words, entries):
    """The message is confirmed as taken, or reported as unread."""
    sent = {entry.data["id"] for entry in entries if entry.kind == "message" and words in entry.text}
    return any(
        (entry.kind == "warning" and words in entry.text)
        or (entry.kind == "delivered" and entry.data["id"] in sent)
        for entry in entries
    )
