"""What a shim adds to a command: one that matches no lock, and one that takes a free lock."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from dagmux.locks import shims
from dagmux.locks.rules import rules

ROUNDS = 40


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        real, shim = folder / "bin/npm", folder / "shims/npm"
        real.parent.mkdir()
        real.symlink_to(shutil.which("true") or "/usr/bin/true")
        shims.install(shim.parent, rules({}))
        (folder / "mailbox/requests").mkdir(parents=True)
        env = {
            "PATH": os.pathsep.join([str(shim.parent), str(real.parent), os.environ["PATH"]]),
            "DAGMUX_LOCKS": str(folder / "locks"),
            "DAGMUX_MAILBOX": str(folder / "mailbox"),
        }
        cases = {
            "no shim": [str(real), "run", "build"],
            "no lock (target: adds under 5 ms)": [str(shim), "--silent", "run", "build"],
            "free lock (target: adds under 50 ms)": [str(shim), "install"],
        }
        times: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(ROUNDS):
            for name, command in cases.items():
                started = time.perf_counter()
                subprocess.run(command, env=env, check=True)
                times[name].append((time.perf_counter() - started) * 1000)
    baseline = statistics.median(times["no shim"])
    print(f"{f'median of {ROUNDS} calls':38} {'ms':>6} {'added':>6} {'ratio':>6}")
    for name, each in times.items():
        median = statistics.median(each)
        print(f"{name:38} {median:6.1f} {median - baseline:6.1f} {median / baseline:5.1f}x")


if __name__ == "__main__":
    main()
