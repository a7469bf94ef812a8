"""Random graphs through the real engine, with rejections, skips, fresh retries and `kill -9`.

Each agent writes a file of its own and a line of a file that all share, with a mark that no other attempt
has. Each command copies what its dependencies wrote. DAGMUX_SEEDS=N tries more seeds.
"""

import os
import random
import signal
import time
from contextlib import suppress

import pytest

from dagmux.errors import Refused
from dagmux.run import requests
from tests.support.rig import until

AGENT = """
mark="$DAGMUX_TASK=$DAGMUX_ATTEMPT.$$"
echo "$mark" > "$DAGMUX_TASK.txt"
sed "s/^$DAGMUX_TASK=.*/$mark/" shared > shared.new && mv shared.new shared
"""
MOST_UPSETS = 8


def graph(draw):
    ids = [f"t{n}" for n in range(draw.randint(4, 6))]
    tasks = []
    for at, id in enumerate(ids):
        deps = draw.sample(ids[max(0, at - 3) : at], min(at, draw.choice([1, 1, 2])))
        inputs = " ".join(f"{dep}.txt" for dep in deps)
        command = {"run": f"(echo {id}=made; cat {inputs} 2> /dev/null | sed 's/^/{id}=from /') > {id}.txt"}
        tasks.append(
            {"id": id, "deps": deps, **(command if deps and draw.random() < 0.25 else {"prompt": "p"})}
        )
    return tasks


def added_lines(diff):
    return sorted(line[1:] for line in diff.splitlines() if line.startswith("+") and line[:3] != "+++")


@pytest.mark.parametrize("seed", range(int(os.environ.get("DAGMUX_SEEDS", "2"))))
def test_the_landed_tree_holds_exactly_the_approved_changes(rig, seed):
    draw = random.Random(seed)
    tasks = graph(draw)
    rig.commit({"shared": "".join(f"{task['id']}=\n.\n.\n.\n" for task in tasks)})
    rig.agent(AGENT)
    rig.configure(merge={"history": draw.choice(["linear", "merge"])})
    rig.start(*tasks, slots=draw.randint(1, 3), ahead=draw.choice([2, 8, 8]))
    approved, upsets = {}, MOST_UPSETS

    with rig.as_operator() as handle:

        def at_rest():
            run = handle.load()
            return run if run.state != "running" else None

        while (run := until(at_rest, rig.status)).state != "complete":
            decision = draw.choice(run.queue()[:3])
            id, roll = decision.id, draw.random() if upsets else 1
            assert decision.kind != "failure", decision
            if roll < 0.3:
                request = requests.Retry(id, fresh=True) if run.tasks[id].run else requests.Reject(id, "No.")
            elif roll < 0.42:
                request = draw.choice([requests.Skip(id), requests.Retry(id, fresh=True)])
            else:
                request = requests.Approve(id, rev=decision.rev)
                if decision.kind == "review":
                    approved[id] = added_lines(handle.task_diff(run, id, whole=True))
                    assert all(line.startswith(f"{id}=") for line in approved[id]), approved
            upsets -= roll < 0.42
            with suppress(Refused):
                handle.request(request)
            if draw.random() < 0.4:
                time.sleep(draw.random() * 0.6)  # This picks the moment of the crash.
                if pid := rig.peek()["engine_pid"]:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                    rig.until(lambda status, pid=pid: status["engine_pid"] != pid)
                handle.request(requests.Resume())

    merged = [id for id, state in rig.states().items() if state == "merged"]
    if merged:
        rig.dagmux("land", "--yes")
    first = rig.git("rev-list", "--grep", "A commit", "-1", "main")
    assert added_lines(rig.git("diff", first, "main")) == sorted(
        line for id in merged for line in approved[id]
    )
    for task in (task for task in tasks if "run" in task and task["id"] in merged):
        inputs = {line for dep in task["deps"] if dep in merged for line in approved[dep]}
        copied = (line.partition("=from ")[2] for line in approved[task["id"]] if "=from " in line)
        assert inputs.issuperset(copied), "a command's output was made from an old input"
    assert not rig.faults()
