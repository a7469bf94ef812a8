"""`python -m benchmarks [--runs N] [NAME...]`: run every benchmark, or those named, one after another."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import _figures


def repeat(name: str, runs: int) -> bool:
    """Run a benchmark, sum up its figures where it ran more than once, and return whether all went well."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(runs)]
        for file in files:
            print(f"\n== {name}", flush=True)
            file.touch()
            env = {**os.environ, _figures.VARIABLE: str(file)}
            if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=env).returncode:
                return False
        if runs > 1 and (lines := list(_figures.summary(files))):
            print(f"\n== {name}: the median and the range of {runs} runs", *lines, sep="\n", flush=True)
    return True


def main() -> int:
    known = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="run each N times (default: 1)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        sys.exit(f"There is no benchmark {unknown[0]}. They are: {', '.join(known)}.")
    if options.runs < 1:
        parser.error("--runs must be 1 or more")
    failed = [name for name in options.names or known if not repeat(name, options.runs)]
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
