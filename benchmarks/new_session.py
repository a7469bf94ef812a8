"""From `dagmux new` to the agent's start, beside a script that makes a worktree and a tmux window."""

import statistics
import subprocess
import sys
import time

from benchmarks._common import CLONE, repository, row, seconds, size_of
from tests.support.rig import Rig, until

ROUNDS = 5
SCRIPT = 'git worktree add -q -b "$0" "../$0" && tmux new-window -d -c "$PWD/../$0" "touch $OUT/$0; cat"'


def until_started(rig: Rig, name: str, *command: str) -> float:
    """The seconds from the command's start until the agent has touched its file."""
    began = time.time()
    subprocess.run(command, env=rig.env, cwd=rig.repo, input=b"", capture_output=True, check=True)
    until((rig.out / name).exists)
    return (rig.out / name).stat().st_mtime - began


def measure(files: int) -> None:
    with repository(files) as rig:
        name = size_of(rig) if CLONE else f"{files:,} files"
        rig.agent('touch "$OUT/$DAGMUX_TASK"; cat', interactive=True)
        rig.tmux("new-session", "-d", "cat")
        python, script, ours = [], [], []
        for n in range(ROUNDS + 1):
            python.append(seconds(lambda: subprocess.run([sys.executable, "-c", "pass"])))
            script.append(until_started(rig, f"plain-{n}", "sh", "-c", SCRIPT, f"plain-{n}"))
            ours.append(until_started(rig, f"own-{n}", "dagmux", "new", "Go", "--name", f"own-{n}"))
    baseline = 1000 * (statistics.median(script) + statistics.median(python))
    against = "the script and Python's start"
    row(f"{name}, engine up", 1000 * statistics.median(ours[1:]), baseline, "ms", against, "1.5x")
    row(f"{name}, the first session", 1000 * ours[0], baseline, "ms", against, "1.5x")


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (["0"] if CLONE else ["200", "20000"])):
        measure(size)
