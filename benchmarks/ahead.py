"""Real plan shapes, really run in scaled time with an hourly operator: `ahead` against the default.

Usage: python -m benchmarks.ahead [HOW_MANY [SHAPES.json]]   (a seeded sample of 12; 150 is all)
"""

import json
import math
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks._common import repository
from benchmarks.real_shapes import SHAPES
from dagmux.config.model import Config
from dagmux.errors import Refused
from dagmux.plan.model import Task
from dagmux.run.requests import Approve, Reject
from dagmux.schedule.reviews import HOURLY, REJECTED, REVIEW_MINUTES, REWORK, gain

SLOTS, AHEAD, AT_ONCE = 4, 16, 24
MINUTE = 1.0
"""The seconds that stand for one minute. dagmux's own time is not scaled, so it counts 60 times over."""

# A file for each task gives the seconds for the first attempt and for a rework, and then the files to change.
AGENT = """
read -r first again files < "$OUT/$DAGMUX_TASK"
if [ "$DAGMUX_ATTEMPT" = 1 ]; then sleep "$first"; else sleep "$again"; fi
for file in $files; do mkdir -p "$file"; echo "$DAGMUX_ATTEMPT" > "$file/$DAGMUX_TASK"; done
"""


def minutes(number: int, shape: dict, ahead: int) -> float:
    """From Gate 1 to the last merge. Both runs of a shape have the same tasks rejected, once each."""
    time.sleep(2 * number if number < AT_ONCE else 0)  # Runs that start together would slow each other.
    draw = random.Random(shape["name"])
    to_reject = {task["id"] for task in shape["tasks"] if draw.random() < REJECTED}
    with repository(20) as rig:
        rig.agent(AGENT)
        tasks = []
        for task in shape["tasks"]:
            seconds, folders = task["minutes"] * MINUTE, task["files"] or [task["id"]]
            (rig.out / task["id"]).write_text(f"{seconds:.2f} {seconds * REWORK:.2f} {' '.join(folders)}\n")
            tasks.append({**task, "prompt": "p", "files": [f"{folder}/**" for folder in folders]})
        rig.start(*tasks, slots=SLOTS, ahead=ahead)
        handle = rig.handle()
        began = handle.load().head.started
        while (run := handle.load()).state != "complete":
            assert all(decision.kind == "review" for decision in run.queue()), run.queue()
            if run.decisions:
                hour = HOURLY * MINUTE
                time.sleep(max(0, began + math.ceil((time.time() - began) / hour) * hour - time.time()))
                sitting(handle, to_reject)
            time.sleep(MINUTE)
        return (max(progress.since for progress in run.progress.values()) - began) / MINUTE


def sitting(handle, to_reject: set[str]) -> None:
    """Review until nothing waits, which includes what arrives meanwhile."""
    while reviews := [decision.id for decision in handle.load().queue() if decision.kind == "review"]:
        time.sleep(REVIEW_MINUTES * MINUTE)
        id = reviews[0]
        with suppress(Refused):  # It is being restacked, and comes back.
            handle.request(Reject(id, "Once more.") if id in to_reject else Approve(id))
            to_reject.discard(id)


def predicted(shape: dict) -> tuple[float, float]:
    tasks = [
        Task(t["id"], deps=tuple(t["deps"]), files=tuple(t["files"]), minutes=t["minutes"])
        for t in shape["tasks"]
    ]
    forecast = gain(tasks, Config(), SLOTS, AHEAD)
    return forecast.without.minutes, forecast.with_ahead.minutes


def line(what: str, pairs: list[tuple[float, float]]) -> str:
    default, ahead = (sum(column) / 60 for column in zip(*pairs, strict=True))
    ratios = [one / other for one, other in pairs]
    each = f"mean {statistics.mean(ratios):.2f}x, from {min(ratios):.2f}x to {max(ratios):.2f}x"
    return f"{what}: {ahead:.1f} h against {default:.1f} h in all, {default / ahead:.2f}x sooner; {each}"


def main() -> None:
    path = Path(sys.argv[2]) if sys.argv[2:] else SHAPES
    if not path.exists():
        print(f"Skipped: {path} is not there.")
        return
    every = json.loads(path.read_text())
    shapes = random.Random(1).sample(every, int(sys.argv[1]) if sys.argv[1:] else 12)
    print(line(f"All {len(every)} shapes, simulated", [predicted(shape) for shape in every]))
    print(line(f"{len(shapes)} of them, simulated", [predicted(shape) for shape in shapes]), flush=True)
    runs = [(shape, ahead) for shape in shapes for ahead in (0, AHEAD)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        taken = list(pool.map(minutes, range(len(runs)), *zip(*runs, strict=True)))
    print(line("The same, really run", list(zip(taken[::2], taken[1::2], strict=True))), "(goal: 1.9x)")


if __name__ == "__main__":
    main()
