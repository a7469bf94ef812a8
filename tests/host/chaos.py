"""A seeded chaos run on two ssh hosts: cut links, crash hosts and kill the engine, then audit the work.

    python -m tests.host.chaos --faults 200 --seed 1

The seed fixes which faults come and after what pauses; what they interrupt depends on the machine.
"""

import argparse
import os
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.support.rig import Rig, until
from tests.support.ssh_host import SshHost

KINDS = ["cut", "cut", "crash", "engine", "engine"]
FAULTS_A_ROUND = 25
TASKS = {"a": [], "b": [], "c": [], "d": ["a"], "e": ["b", "c"], "f": ["d", "e"]}
# Each file has a name of its own, and is noted outside dagmux once it has been written.
WORK = """
mkdir -p "$DAGMUX_TASK"
for step in 1 2 3; do
    file="$DAGMUX_TASK/$(od -An -N6 -tx1 /dev/urandom | tr -d ' ')"
    echo "$file" > "$file" && echo "$file" >> "$OUT/ledger"
    sleep 0.7
done
"""


def play(rig, hosts, seed, most):
    """Play one plan with at most this many faults, and return their count by kind."""
    draw, faults = random.Random(seed), Counter()
    for host in hosts:
        host.define(slots=2, lost_minutes=0.04, on_lost="move")
        (host.out / "ledger").touch()
    rig.configure(worktree={"snapshot_seconds": 1}, gates={"tests": "true"}, max_restarts=100)
    tasks = [{"id": id, "run": WORK, "deps": deps, "files": [id]} for id, deps in TASKS.items()]
    rig.start(*tasks, review="auto", flags=[word for host in hosts for word in ("--host", host.name)])
    heal_at = {}
    deadline, next_fault = time.monotonic() + 600, time.monotonic() + draw.uniform(0.5, 3)
    while (status := rig.peek())["state"] != "complete":
        now = time.monotonic()
        assert now < deadline, f"the run does not end: {status}{rig.faults()}"
        for host in [host for host, at in heal_at.items() if at <= now]:
            host.heal()
            del heal_at[host]
        operate(rig, status)
        if now >= next_fault and faults.total() < most:
            next_fault, kind, host = now + draw.uniform(0.3, 4), draw.choice(KINDS), draw.choice(hosts)
            if kind == "engine" and status["engine_pid"]:
                with suppress(ProcessLookupError):
                    os.kill(status["engine_pid"], signal.SIGKILL)
                    faults[kind] += 1
            elif kind != "engine" and host not in heal_at:
                getattr(host, kind)()
                heal_at[host] = now + draw.choice([0, 1, 5])
                faults[kind] += 1
        time.sleep(0.1)
    for host in hosts:
        host.heal()
    rig.dagmux("land", "--yes")
    rig.dagmux("clean", "--force")
    audit(rig, hosts)
    return faults


def operate(rig, status):
    if status["engine_pid"] is None:
        rig.dagmux("resume", code=None)
    for decision in status["decisions"]:
        if decision["kind"] == "failure":
            # A host's crash may end a command before its wrapper, which then reports that.
            assert "signal" in decision["detail"], decision
            rig.dagmux("retry", decision["id"], code=None)


def audit(rig, hosts):
    until(
        lambda: not any(host.files() or host.processes() for host in hosts),
        lambda: f"{[(host.files(), host.processes()) for host in hosts]}{rig.faults()}",
    )
    assert sorted(rig.git("log", "--format=%s", "main").splitlines()[:-1]) == sorted(TASKS)
    kept = set(rig.git("log", "--all", "--format=", "--name-only").split())
    written = {file for host in hosts for file in (host.out / "ledger").read_text().split()}
    assert written <= kept, f"lost: {written - kept}"
    rig.git("fsck", "--strict", "--no-dangling")
    assert "Traceback" not in rig.faults(), rig.faults()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options, faults, number = parser.parse_args(), Counter(), 0
    while faults.total() < options.faults:
        number += 1
        folder = Path(tempfile.mkdtemp(prefix="chaos-"))
        rig = Rig(folder / "rig")
        hosts = [SshHost(rig, name) for name in ("one", "two")]
        try:
            most = min(FAULTS_A_ROUND, options.faults - faults.total())
            faults += play(rig, hosts, f"{options.seed}/{number}", most)
        except BaseException:
            print(f"Round {number} failed. Its files are in {folder}.")
            raise
        finally:
            for machine in (rig, *hosts):
                machine.close()
        shutil.rmtree(folder)
        print(f"round {number}: {faults.total()} faults so far, nothing lost: {dict(faults)}", flush=True)


if __name__ == "__main__":
    main()
