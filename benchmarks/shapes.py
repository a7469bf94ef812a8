"""The scheduler against wave barriers and the exhaustive optimum, on the shapes of real plans.

python -m benchmarks.shapes [SHAPES.json]
"""

import json
import sys
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from dagmux.config.model import Config
from dagmux.plan.model import Task
from dagmux.schedule.simulate import simulate

SHAPES = Path(__file__).parents[2] / "shared" / "plans" / "shapes.json"
MOST_SEARCHED = 8


class Figures(NamedTuple):
    over_serial: float
    over_waves: float
    behind: int
    over_optimum: float
    optimal: int
    searched: int


def shapes(path: Path) -> list[list[Task]]:
    return [
        [
            Task(t["id"], deps=tuple(t["deps"]), files=tuple(t["files"]), minutes=t["minutes"])
            for t in s["tasks"]
        ]
        for s in json.loads(path.read_text(encoding="utf-8-sig"))
    ]


def optimum(tasks: list[Task], slots: int) -> float:
    """Return the shortest makespan of all orders of starts, also those that leave a slot idle.

    It shares no code with the scheduler. The shapes' files are plain names, so equality is overlap.
    """
    rivals = {a.id: [b.id for b in tasks if b.id in a.deps or set(a.files) & set(b.files)] for a in tasks}
    best = float("inf")

    def extend(ends: dict[str, float], now: float) -> None:
        nonlocal best
        latest = sorted(ends.values(), reverse=True)
        if latest and latest[0] >= best:
            return
        if len(ends) == len(tasks):
            best = latest[0]
        for task in tasks:
            if task.id not in ends and all(dep in ends for dep in task.deps):
                start = max(now, *latest[slots - 1 : slots], *(ends.get(id, 0) for id in rivals[task.id]), 0)
                extend({**ends, task.id: start + (task.minutes or 0)}, start)

    extend({}, 0)
    return best


def measure(plans: list[list[Task]], slots: int) -> Figures:
    results = [simulate(tasks, Config(), slots) for tasks in plans]
    ratios = [
        round(result.makespan / optimum(tasks, slots), 6)
        for tasks, result in zip(plans, results, strict=True)
        if len(tasks) <= MOST_SEARCHED
    ]
    return Figures(
        over_serial=mean(result.serial / result.makespan for result in results),
        over_waves=mean(result.waves / result.makespan for result in results),
        behind=sum(result.makespan > result.waves + 1e-6 for result in results),
        over_optimum=mean(ratios),
        optimal=ratios.count(1),
        searched=len(ratios),
    )


def main() -> None:
    path = Path(sys.argv[1]) if sys.argv[1:] else SHAPES
    if not path.exists():
        sys.exit(f"{path} is missing. Give a JSON list of {{tasks: [{{id, deps, files, minutes}}]}}.")
    plans = shapes(path)
    print(f"{len(plans)} shapes; means\nslots  over serial  over waves  behind waves  above optimum  optimal")
    for slots in (2, 3, 4, 8):
        f = measure(plans, slots)
        print(
            f"{slots:5}{f.over_serial:12.2f}x{f.over_waves:11.2f}x{f.behind:14}"
            f"{f.over_optimum - 1:15.2%}  {f.optimal} of {f.searched}"
        )


if __name__ == "__main__":
    main()
