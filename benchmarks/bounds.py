"""The memory of a review of a huge file, and how soon 50 workers on a busy machine have their snapshots."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil

from benchmarks._common import repository
from tests.support.rig import Rig, until

WORKERS = 50
HUGE = "head -c 75000000 /dev/urandom | base64 > huge.json"


def largest_process(rig: Rig, is_done) -> tuple[float, str]:
    """Return the megabytes and the name of the largest of the rig's processes, until `is_done()`."""
    largest = (0.0, "")
    while not is_done():
        for process in rig.processes():
            with suppress(psutil.Error):
                largest = max(largest, (process.memory_info().rss / 10**6, " ".join(process.cmdline())[-60:]))
    return largest


def review(rig: Rig) -> None:
    rig.start({"id": "a", "run": HUGE})
    size, name = largest_process(rig, lambda: rig.task("a")["state"] == "review")
    print(f"the checks of a 100 MB file: {size:.0f} MB in the largest process, `{name}` (goal: 200 MB)")
    command = subprocess.Popen(["dagmux", "diff", "a"], cwd=rig.repo, env=rig.env, stdout=subprocess.DEVNULL)
    peak = os.wait4(command.pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"`dagmux diff` of it, with its git: {peak / 10**6:.0f} MB (goal: 200 MB)")
    rig.dagmux("approve", "a")
    size, name = largest_process(rig, lambda: rig.peek()["state"] == "complete")
    print(f"its merge: {size:.0f} MB in the largest process, `{name}`")


def snapshots(rig: Rig) -> None:
    tasks = ({"id": f"t{n}", "run": f'touch {n} "$OUT/{n}"; exec sleep 600'} for n in range(WORKERS))
    rig.start(*tasks, slots=WORKERS)
    until(lambda: len(os.listdir(rig.out)) == WORKERS, "the workers")
    began = time.monotonic()
    with ExitStack() as stack:
        for _ in range(2 * (os.cpu_count() or 1)):
            busy = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(busy.kill)
        until(
            lambda: len(rig.git("for-each-ref", "refs/dagmux/snapshots").splitlines()) == WORKERS, "snapshots"
        )
    waited = time.monotonic() - began
    print(f"the last of {WORKERS} snapshots, with every core busy: {waited:.0f} s (goal: 60 s)")


def main() -> None:
    for measure in (review, snapshots):
        with repository() as rig:
            measure(rig)


if __name__ == "__main__":
    main()
