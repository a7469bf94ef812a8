"""Slows one side of a test at random, to bring out a test that counts on winning a race.

A rig puts this folder on PYTHONPATH when `DAGMUX_TEST_SLOW` is set. With `engine`, the engine's jobs
start late. With `operator`, each `dagmux` command does.
"""

import os
import random
import sys
import threading
import time

SIDE = os.environ.get("DAGMUX_TEST_SLOW")
MOST_SECONDS = 1.0


def _run_late(thread, run=threading.Thread.run):
    time.sleep(random.uniform(0, MOST_SECONDS))
    run(thread)


if SIDE == "engine" and "dagmux.engine" in sys.orig_argv:
    threading.Thread.run = _run_late
elif SIDE == "operator" and any(word.endswith("bin/dagmux") for word in sys.orig_argv[:2]):
    time.sleep(random.uniform(0, 2 * MOST_SECONDS))
