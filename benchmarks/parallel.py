"""A whole `dagmux run` of independent tasks of 8 s, beside `make -j`. Each task commits and merges a file."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks._common import repository, row, seconds

SECONDS, ROUNDS = 8, 3


def whole_run(commands: dict[str, str]) -> float:
    with repository() as rig:
        tasks = [{"id": id, "run": command} for id, command in commands.items()]
        return seconds(lambda: rig.run(*tasks, slots=len(tasks)))


def compare(count: int, goal: str) -> None:
    commands = {f"t{n}": f"sleep {SECONDS}; echo x > t{n}.txt" for n in range(count)}
    with tempfile.TemporaryDirectory() as folder:
        rules = "".join(f"{id}:\n\t@{command}\n" for id, command in commands.items())
        Path(folder, "Makefile").write_text(f"all: {' '.join(commands)}\n{rules}")
        make = seconds(lambda: subprocess.run(["make", f"-j{count}"], cwd=folder, check=True))
    ours = statistics.median(whole_run(commands) for _ in range(ROUNDS))
    row(f"{count} tasks", ours, make, "s", f"make -j{count}", goal)
    print(f"  {count * SECONDS / ours:.1f}x faster than one after another")


if __name__ == "__main__":
    compare(8, "1.10x")
    compare(50, "1.3x")
