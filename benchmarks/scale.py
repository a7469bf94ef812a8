"""The cost of each task, and the engine's memory, with 200 workers at once: 2,000 tasks beside 200."""

import os
import threading
from contextlib import suppress

import psutil

from benchmarks._common import repository, row, seconds
from tests.support.rig import Rig, until

WORKERS = 200


def run(rig: Rig, count: int) -> tuple[float, float]:
    """Return the milliseconds for each task, and the engine's greatest resident size in MB."""
    # The first tasks wait at a pipe until all have started, so that 200 really are alive at once.
    os.mkfifo(rig.out / "gate")
    wait = ': > "$OUT/up-$DAGMUX_TASK"; read _ < "$OUT/gate"; '
    # Tasks change files rather than add them, so that the checkouts of both runs are of one size.
    paths = [f"src/{n % WORKERS // 100}/{n % WORKERS}.txt" for n in range(count)]
    tasks = [
        {"id": f"t{n}", "run": f"{wait if n < WORKERS else ''}echo {n} >> {path}", "files": [path]}
        for n, path in enumerate(paths)
    ]
    sizes, done = [0], threading.Event()

    def measure(engine: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            while not done.wait(0.2):
                sizes.append(engine.memory_info().rss)

    def whole() -> None:
        rig.start(*tasks, slots=WORKERS, review="auto")
        threading.Thread(target=measure, args=[psutil.Process(rig.status()["engine_pid"])]).start()
        until(lambda: len(list(rig.out.glob("up-*"))) == WORKERS, "200 workers", 600)
        with open(rig.out / "gate", "r+b", buffering=0) as gate:
            gate.write(b"\n" * WORKERS)
            while (code := rig.dagmux("wait", "--timeout", 200, code=None).returncode) == 1:
                pass
        assert code == 0, rig.dagmux("status").stdout

    try:
        return 1000 * seconds(whole) / count, max(sizes) / 1e6
    finally:
        done.set()


def main() -> None:
    with repository() as rig:
        few, _ = run(rig, 200)
    with repository() as rig:
        many, size = run(rig, 2000)
    row("each of 2,000 tasks", many, few, "ms", "each of 200", "1.5x")
    print(f"the engine's memory at 2,000 tasks: {size:.0f} MB (goal: 150 MB)")


if __name__ == "__main__":
    main()
