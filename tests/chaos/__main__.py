"""Play rounds under random faults, and audit each, until there have been enough faults.

    python -m tests.chaos --faults 1000 --jobs 3

The seed fixes the draws of the faults and of the operators; what a fault interrupts depends on the machine.
"""

import argparse
import itertools
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from pathlib import Path

from tests.chaos.rounds import Round
from tests.support.rig import Rig
from tests.support.ssh_host import SshHost

FAULTS_A_ROUND = 200


def play(seed, most, spacing):
    """Return the round's counts, or None where it has failed. Its files are then kept."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # The round's processes must end with it.
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    rig = Rig(folder / "rig")
    host = SshHost(rig)
    try:
        counts = Round(rig, host, seed, most, spacing).play()
    except Exception:
        print(f"{traceback.format_exc()}Round {seed} FAILED. Its files are in {folder}.", flush=True)
        return None
    finally:
        rig.close()
        host.close()
    shutil.rmtree(folder)
    return counts


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=1000, help="at least this many (default: 1000)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="how many rounds run side by side")
    parser.add_argument("--spacing", type=int, default=3, help="the most stored steps between two faults")
    options, began = parser.parse_args(), time.monotonic()
    seeds = (f"{options.seed}/{number}" for number in itertools.count(1))
    totals, running, passed, failed = defaultdict(Counter), set(), 0, 0
    with ProcessPoolExecutor(options.jobs) as pool:
        while True:
            # The rounds under way are expected to bring as many faults as those before them.
            dealt = totals["faults"].total()
            each = dealt / passed if passed else min(options.faults, FAULTS_A_ROUND / 2)
            while not failed and len(running) < options.jobs and dealt + each * len(running) < options.faults:
                running.add(
                    pool.submit(play, next(seeds), min(options.faults, FAULTS_A_ROUND), options.spacing)
                )
            if not running:
                break
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            for counts in (one.result() for one in ended):
                passed, failed = passed + bool(counts), failed + (not counts)
                for heading, counter in (counts or {}).items():
                    totals[heading].update(counter)
            minutes = (time.monotonic() - began) / 60
            print(
                f"{minutes:.1f} min: {totals['faults'].total()} faults in {passed} sound rounds", flush=True
            )
    for heading, counter in totals.items():
        print(f"{heading}: {', '.join(f'{name} {count}' for name, count in counter.most_common())}")
    sys.exit(f"{failed} of {passed + failed} rounds failed." if failed else 0)


if __name__ == "__main__":
    main()
