"""What the benchmarks of whole runs share.

Where the variable DAGMUX_BENCH_CLONE names a git repository, they run in a clone of that, with its history.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchmarks import _figures
from tests.support.rig import Rig

CLONE = os.environ.get("DAGMUX_BENCH_CLONE")


@contextmanager
def repository(files: int = 200) -> Iterator[Rig]:
    """Yield a rig whose repository holds this many files of 2 KB, or else is a clone of `CLONE`."""
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(folder)
        try:
            if CLONE:
                _clone(rig, CLONE)
            else:
                _fill(rig, files)
            yield rig
        finally:
            rig.close()


def _fill(rig: Rig, files: int) -> None:
    rig.write({f"src/{n // 100}/{n}.txt": f"{n:>63}\n" * 32 for n in range(files)})
    rig.git("add", "src")
    rig.git("-c", "gc.auto=0", "commit", "-qm", "Fill")
    rig.git("repack", "-adq")


def _clone(rig: Rig, source: str) -> None:
    """The source is only read. The clone has no remote, and its branch is `main`, as the rig expects."""
    shutil.rmtree(rig.repo)
    rig.git("clone", "--quiet", "--", os.path.abspath(source), rig.repo, cwd=rig.folder)
    rig.git("remote", "remove", "origin")
    rig.git("checkout", "--quiet", "-B", "main")


def size_of(rig: Rig) -> str:
    count = len(rig.git("ls-files").splitlines())
    return f"{count:,} files"


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def row(what: str, ours: float, baseline: float, unit: str, against: str, goal: str) -> None:
    _figures.keep(what, ours, baseline, unit)
    figures = f"{ours:.4g} {unit}, against {baseline:.4g} {unit} for {against}"
    print(f"{what}: {figures}: {ours / baseline:.2f}x (goal: {goal})", flush=True)
