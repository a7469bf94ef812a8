"""How `dagmux check` grows with a plan's size: the whole process, beside one that only parses the TOML.

python -m benchmarks.check
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.scheduling import graph
from dagmux.formats.native.writer import dump_plan
from dagmux.plan.model import Plan, Task

PARSE = "import sys, tomllib; tomllib.load(open(sys.argv[1], 'rb'))"
SHAPES: dict[str, Callable[[int], list[Task]]] = {
    "mixed": graph,
    "one chain": lambda size: [
        Task(f"t{n}", deps=(f"t{n - 1}",) if n else (), files=("a.py",)) for n in range(size)
    ],
    "one hot file": lambda size: [Task(f"t{n}", files=("a.py", f"f{n}.py")) for n in range(size)],
    "all globs": lambda size: [Task(f"t{n}", files=(f"src/**/*_{n}.py", f"p{n}/**")) for n in range(size)],
}


def seconds(folder: str, *arguments: str) -> float:
    """Return the processor time of one Python process."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def main() -> None:
    print(f"{'':14}{'1,000 tasks':>12}{'10,000':>9}{'growth':>9}{'over parsing':>14}")
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in SHAPES.items():
            costs = []
            for size in (1000, 10_000):
                plan = Plan(name, "", "toml", tuple(shape(size)))
                Path(folder, "plan.toml").write_text(dump_plan(plan), encoding="utf-8")
                costs.append(seconds(folder, "-m", "dagmux_cli", "check", "plan.toml"))
            small, large = costs
            parsing = seconds(folder, "-c", PARSE, "plan.toml")
            print(f"{name:14}{small:10.2f} s{large:7.2f} s{large / small:8.1f}x{large / parsing:13.1f}x")


if __name__ == "__main__":
    main()
