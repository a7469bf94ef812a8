"""A whole `dagmux run` of independent tasks of 8 s, beside `make -j`. Each task commits and merges a file."""

import subprocess

from benchmarks._common import repository, row, seconds

SECONDS = 8


def compare(count: int, goal: str) -> None:
    commands = {f"t{n}": f"sleep {SECONDS}; echo x > t{n}.txt" for n in range(count)}
    with repository() as rig:
        rules = "".join(f"{id}:\n\t@{command}\n" for id, command in commands.items())
        (rig.out / "Makefile").write_text(f"all: {' '.join(commands)}\n{rules}")
        make = seconds(lambda: subprocess.run(["make", f"-j{count}"], cwd=rig.out, check=True))
        tasks = [{"id": id, "run": command} for id, command in commands.items()]
        ours = seconds(lambda: rig.run(*tasks, slots=count))
    row(f"{count} tasks", ours, make, "s", f"make -j{count}", goal)
    print(f"  {count * SECONDS / ours:.1f}x faster than one after another")


if __name__ == "__main__":
    compare(8, "1.15x")
    compare(50, "1.5x")
