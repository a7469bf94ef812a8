"""What the benchmarks of whole runs share."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tests.support.rig import Rig


@contextmanager
def repository(files: int = 200) -> Iterator[Rig]:
    """Yield a rig whose repository holds this many files of 2 KB."""
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(folder)
        try:
            rig.write({f"src/{n // 100}/{n}.txt": f"{n:>63}\n" * 32 for n in range(files)})
            rig.git("add", "src")
            rig.git("-c", "gc.auto=0", "commit", "-qm", "Fill")
            rig.git("repack", "-adq")
            yield rig
        finally:
            rig.close()


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def row(what: str, ours: float, baseline: float, unit: str, against: str, goal: str) -> None:
    figures = f"{ours:.4g} {unit}, against {baseline:.4g} {unit} for {against}"
    print(f"{what}: {figures}: {ours / baseline:.2f}x (goal: {goal})", flush=True)
