"""A quiet engine looks round less often, and still finds all that did not wake it."""

import subprocess
import sys

import psutil

from dagmux.base import atomic
from dagmux.engine import pace
from dagmux.engine.loop import TICK_SECONDS
from dagmux.repo import Repo
from dagmux.run.rules import merge_queue, supervision
from tests.support.rig import until

DEAF_AND_QUIET = """
from dagmux.engine import __main__, pace
from dagmux.storage.mailbox import Arrivals
pace.QUIET_AFTER, pace.QUIET_SECONDS = 0, 0.5
Arrivals.start = lambda self: None
__main__.main()
"""


def test_the_pace_slows_only_after_the_short_deadlines_and_a_step_brings_it_back():
    now = 0
    own = pace.Pace(lambda: now)
    now = max(supervision.IDLE_SECONDS, merge_queue.GATHER_SECONDS) + TICK_SECONDS
    assert own.interval(TICK_SECONDS) == TICK_SECONDS
    now = pace.QUIET_AFTER
    assert own.interval(TICK_SECONDS) == pace.QUIET_SECONDS
    assert [own.stir(), own.stir()] == [True, False]
    assert own.interval(TICK_SECONDS) == TICK_SECONDS


def test_a_quiet_engine_that_nothing_wakes_still_takes_reports_and_requests(rig):
    rig.start({"id": "a", "run": 'echo up > "$OUT/up"; until [ -e "$OUT/go" ]; do sleep 0.1; done; date > a'})
    rig.wait_file("up")
    repo = Repo.find(rig.repo)
    psutil.Process(rig.peek()["engine_pid"]).kill()
    until(lambda: not atomic.is_held(str(repo.engine_lock)))
    engine = subprocess.Popen([sys.executable, "-c", DEAF_AND_QUIET], env=rig.env, stdin=subprocess.PIPE)
    with engine.stdin:
        engine.stdin.write(bytes(repo.common))
    rig.until(lambda status: status["engine_pid"] == engine.pid)
    (rig.out / "go").touch()
    rig.wait_decision("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_task("a", "merged")
    rig.until(lambda status: engine.poll() is not None)
