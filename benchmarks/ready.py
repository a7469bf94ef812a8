"""How soon a worker is ready: `copy` of a large folder, and a dependent whose set-up takes 20 s."""

import json
import os
import statistics
import subprocess

import psutil

from benchmarks._common import repository, row, seconds
from dagmux.config.model import WorktreeConfig
from dagmux.host.local.copying import bring
from tests.support.rig import Rig

FILES, ROUNDS, SETUP_SECONDS = 30_000, 5, 20


def copying(rig: Rig) -> None:
    rig.commit({".gitignore": "node_modules\n"})
    rig.write({f"node_modules/p{n // 100}/lib{n // 10}/{n}.js": f"{n:>63}\n" * 32 for n in range(FILES)})
    plain, ours, config = [], [], WorktreeConfig(copy=("node_modules",))
    for number in range(ROUNDS):
        tree, copy = rig.out / f"tree{number}", rig.out / f"copy{number}"
        rig.git("worktree", "add", "--detach", tree)
        os.sync()
        plain.append(seconds(lambda to=copy: subprocess.run(["cp", "-a", rig.repo / "node_modules", to])))
        os.sync()
        ours.append(seconds(lambda to=tree: bring(rig.repo, to, config)))
    row(f"copy of {FILES:,} files", statistics.median(ours), statistics.median(plain), "s", "`cp -a`", "1.2x")

    rig.configure(worktree={"copy": ["node_modules"]}, gates={"copied": "test -d node_modules"})
    last = {"id": "last", "run": "true", "deps": list("abc"), "checkpoint": True}
    rig.start(*({"id": id, "run": f"touch {id}", "review": "auto"} for id in "abc"), last, slots=4)
    rig.wait_task("last", "review")
    used = sum(psutil.Process(rig.status()["engine_pid"]).cpu_times()[:2])
    print(f"the engine's own processor time for four such tasks and their gates: {used:.1f} s")


def start_after_merge(rig: Rig, **worktree: object) -> float:
    """Return the seconds from the parent's merge to its dependent's first instruction."""
    rig.configure(worktree={"setup": [f"sleep {SETUP_SECONDS}"], **worktree})
    child = {"id": "child", "run": 'touch "$OUT/began"', "deps": ["parent"]}
    rig.run({"id": "parent", "run": "sleep 1; touch parent"}, child)
    events = map(json.loads, rig.dagmux("events", "--json").stdout.splitlines())
    merged = next(event["time"] for event in events if (event["kind"], event["task"]) == ("merge", "parent"))
    return (rig.out / "began").stat().st_mtime - merged


def main() -> None:
    with repository() as rig:
        copying(rig)
    with repository() as early, repository() as late:
        ours, plain = start_after_merge(early, setup_inputs=["src/0/0.txt"]), start_after_merge(late)
    row(f"a dependent's start, {SETUP_SECONDS} s set-up", ours, plain, "s", "no `setup_inputs`", "under 2 s")


if __name__ == "__main__":
    main()
