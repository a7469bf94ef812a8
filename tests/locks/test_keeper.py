import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dagmux.errors import DagmuxError
from dagmux.locks import keeper
from dagmux.locks.keeper import release
from dagmux.locks.survey import describe_use, survey


def hold(yard, task, *names, cancelled=None):
    keeper.hold(yard.locks, names, yard.mailbox(task), task, cancelled or threading.Event())


@pytest.fixture
def later(yard):
    """Runs `hold` on a thread, as the engine does."""
    cancelled = threading.Event()
    with ThreadPoolExecutor() as pool:
        yield lambda *arguments: pool.submit(hold, yard, *arguments, cancelled=cancelled)
        cancelled.set()


def test_a_task_keeps_others_out_and_lets_its_own_commands_through(yard):
    hold(yard, "api", "db", "npm")
    assert describe_use(yard.locks, yard.mailbox("api")) == ""
    other = yard.ask("ui", "db")
    assert "held by api (the whole task)" in other.stderr.readline()
    own = yard.run("api", "dagmux", "lock", "db", "--", "echo", "through")
    assert (own.stdout, own.stderr) == ("through\n", "")
    release(yard.mailbox("api"))
    yard.expect(db=("ui",))
    yard.ask("api", "db")
    assert yard.queues() == {"db": ("ui", "api")}


def test_a_command_that_passed_through_keeps_the_lock_after_the_keeper_has_gone(yard):
    hold(yard, "api", "db")
    yard.ask("ui", "db")
    own = yard.ask("api", "db")
    release(yard.mailbox("api"))
    assert yard.queues() == {"db": ("api", "ui")}
    assert describe_use(yard.locks, yard.mailbox("api")) == "holds lock db"
    own.communicate("")
    yard.expect(db=("ui",))


def test_a_command_that_queued_behind_its_own_keeper_goes_when_that_does(yard, later):
    holder = yard.ask("ui", "db")
    keeping = later("api", "db")
    yard.expect(db=("ui", "api"))
    own = yard.ask("api", "db", then="echo through")
    assert not keeping.done()
    holder.communicate("")
    keeping.result()
    assert own.communicate()[0] == "through\n"


def test_the_keeper_outlives_the_engine_and_is_adopted(yard):
    engine = (
        "import os, sys, threading; from pathlib import Path; from dagmux.locks.keeper import hold;"
        "hold(Path(sys.argv[1]), ['db'], Path(sys.argv[2]), 'api', threading.Event()); os.killpg(0, 9)"
    )
    assert yard.run("api", sys.executable, "-c", engine, yard.locks, yard.mailbox("api")).returncode == -9
    yard.ask("ui", "db")
    before = survey(yard.locks)
    hold(yard, "api", "db")
    assert survey(yard.locks) == before
    assert yard.queues() == {"db": ("api", "ui")}


def test_new_orders_replace_the_old(yard):
    hold(yard, "api", "db")
    keeper.hold(yard.locks, ["cache"], yard.mailbox("api"), "api-docs", threading.Event())
    assert yard.queues() == {"cache": ("api-docs",)}
    hold(yard, "api")
    release(yard.mailbox("api"))
    assert yard.queues() == {}


def test_the_keeper_ends_with_its_mailbox(yard):
    hold(yard, "api", "db")
    shutil.rmtree(yard.mailbox("api"))
    yard.expect()


def test_cancelling_gives_up_the_place(yard):
    yard.ask("ui", "db")
    cancelled = threading.Event()
    cancelled.set()
    hold(yard, "api", "db", cancelled=cancelled)
    assert yard.queues() == {"db": ("ui",)}


def test_a_keeper_that_ends_while_waiting_is_an_error(yard, later):
    yard.ask("ui", "db")
    keeping = later("api", "db")
    yard.expect(db=("ui", "api"))
    release(yard.mailbox("api"))
    with pytest.raises(DagmuxError, match="has ended"):
        keeping.result()


def test_two_tasks_that_want_each_others_lock_are_reported(yard):
    hold(yard, "api", "db")
    hold(yard, "ui", "cache")
    yard.ask("api", "cache")
    refused = yard.run("ui", "dagmux", "lock", "db", "--", "true")
    assert refused.returncode == 3
    assert "deadlock" in refused.stderr
