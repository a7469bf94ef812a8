"""From one task's exit to its dependent's first instruction, along a chain of tasks."""

import itertools
import statistics
import subprocess

from benchmarks._common import CLONE, repository, row, seconds, size_of
from tests.support.rig import Rig, until

LINKS = 12
TASK = ': > "$OUT/{name}.began"; echo x > {name}.txt; sleep {rest}; : > "$OUT/{name}.ended"'

# This script does only what the engine asks of git and tmux between two tasks. Each window runs it last.
SCRIPT = """
set -e
next=$(($1 + 1)); [ $next -lt {links} ] || exit 0
git status --porcelain=v2 --branch > /dev/null
git add --all
git -c gc.auto=0 -c maintenance.auto=false commit -qm task
commit=$(git rev-parse HEAD)
git diff-tree -r --raw --numstat "$commit^" "$commit" > /dev/null
tip=$(git rev-parse integration)
merge=$(git commit-tree "$(git merge-tree --write-tree "$tip" "$commit")" -p "$tip" -p "$commit" -m merge)
git update-ref refs/heads/integration "$merge" "$tip"
git worktree add -q --no-checkout --no-track -b "s$next" "$OUT/s$next" "$merge"
git -C "$OUT/s$next" checkout -qf
tmux new-window -d -c "$OUT/s$next" "sh $OUT/task $next"
"""


def gaps(rig: Rig, prefix: str, links: int) -> float:
    def at(number: int, what: str) -> float:
        return (rig.out / f"{prefix}{number}.{what}").stat().st_mtime

    return 1000 * statistics.median(
        at(b, "began") - at(a, "ended") for a, b in itertools.pairwise(range(links))
    )


def with_dagmux(rig: Rig, links: int, rest: float) -> float:
    tasks = [
        {"id": f"t{n}", "run": TASK.format(name=f"t{n}", rest=rest), "deps": [f"t{n - 1}"] if n else []}
        for n in range(links)
    ]
    rig.run(*tasks)
    return gaps(rig, "t", links)


def with_script(rig: Rig) -> float:
    (rig.out / "task").write_text(TASK.format(name="s$1", rest=0.5) + SCRIPT.format(links=LINKS))
    rig.git("branch", "integration")
    rig.git("worktree", "add", "-b", "s0", rig.out / "s0")
    rig.tmux("new-session", "-d", "-c", rig.out / "s0", f"sh {rig.out}/task 0")
    until((rig.out / f"s{LINKS - 1}.ended").exists, "the script's chain")
    return gaps(rig, "s", LINKS)


def against_script() -> None:
    with repository() as rig:
        name = size_of(rig) if CLONE else "200 files"
        row(name, with_dagmux(rig, LINKS, 0.5), with_script(rig), "ms", "a bare script", "1.6x")


def against_checkout() -> None:
    with repository(20_000) as rig:
        subprocess.run("sync", check=True)
        adds = [seconds(lambda n=n: rig.git("worktree", "add", rig.out / f"plain{n}")) for n in range(3)]
        ours = with_dagmux(rig, 6, 5)
        name = size_of(rig) if CLONE else "20,000 files"
        row(name, ours, 1000 * statistics.median(adds), "ms", "`git worktree add`", "under 1x")


if __name__ == "__main__":
    against_script()
    against_checkout()
