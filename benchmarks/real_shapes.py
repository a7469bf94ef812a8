"""Real plan shapes, really run with scaled durations, beside what `dagmux simulate` predicts.

Usage: python -m benchmarks.real_shapes [HOW_MANY]   (a seeded sample of 8; 150 is all)
"""

import json
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks._common import repository, seconds

SHAPES = Path(__file__).resolve().parents[2] / "shared/plans/shapes.json"
SLOTS, AT_ONCE = 3, 8
SECONDS = 60
"""Each shape is scaled so that its predicted schedule takes this long."""


def ratio(number: int, shape: dict) -> float:
    time.sleep(2 * number if number < AT_ONCE else 0)  # Runs that start together would slow each other.
    with repository() as rig:
        tasks = [{**task, "run": "true"} for task in shape["tasks"]]
        predicted = json.loads(rig.dagmux("simulate", rig.plan(*tasks, slots=SLOTS), "--json").stdout)
        for task in tasks:
            task["run"] = (
                f"sleep {task['minutes'] * SECONDS / predicted['makespan']:.3f}; echo x > {task['id']}"
            )
        return seconds(lambda: rig.run(*tasks, slots=SLOTS)) / SECONDS


def main() -> None:
    if not SHAPES.exists():
        print(f"Skipped: {SHAPES} is not there.")
        return
    shapes = random.Random(1).sample(json.loads(SHAPES.read_text()), int(sys.argv[1]) if sys.argv[1:] else 8)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        ratios = list(pool.map(ratio, range(len(shapes)), shapes))
    figures = f"mean {statistics.mean(ratios):.3f}x, worst {max(ratios):.3f}x"
    print(f"{len(shapes)} shapes, each scaled to {SECONDS} s, against `simulate`: {figures} (goal: 1.05x)")


if __name__ == "__main__":
    main()
