"""The time that snapshots and their comparisons may take."""

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dagmux.client.connection import Client
from dagmux.engine.hosts import RunHosts
from dagmux.engine.job import RunJob
from dagmux.engine.monitors import time_budget
from dagmux.engine.monitors.collisions import CollisionFinder
from dagmux.run.evidence import Collision
from dagmux.storage.mailbox import Arrivals
from tests.support.rig import until


def served(cost, pause, seconds):
    """When each turn began, where a hundred chores of this cost are due at a look each second."""
    now, times = 0, []
    shared = time_budget.TimeBudget(lambda: now)
    while now < seconds:
        for _ in shared.turns(range(100), pause):
            times.append(now)
            now += cost
        now += 1
    return times


@given(st.floats(0.001, 0.07))
def test_quick_chores_keep_to_their_share(cost):
    assert len(served(cost, 15, 600)) * cost <= time_budget.BURST_SECONDS + 601 * time_budget.SHARE + cost


@given(st.floats(0.001, 30), st.floats(0.1, 100))
def test_no_chore_is_so_slow_that_the_next_never_comes(cost, pause):
    times = served(cost, pause, 300)
    gaps = [later - earlier - cost for earlier, later in zip(times, [*times[1:], 300], strict=True)]
    assert max(gaps) <= min(pause, time_budget.DEBT_SECONDS) + 1.001


def test_snapshots_that_use_up_their_time_leave_some_for_comparing_them(rig, monkeypatch):
    rig.configure(worktree={"snapshot_seconds": 0.01})
    rig.start(
        *({"id": id, "run": f'echo {id} | tee new.txt > "$OUT/{id}"; sleep 999'} for id in "ab"), slots=2
    )
    assert [rig.wait_file(id) for id in "ab"] == ["a\n", "b\n"]
    for key, value in rig.env.items():
        monkeypatch.setenv(key, value)
    monkeypatch.setattr(time_budget, "BURST_SECONDS", 1e-9)
    client, told = Client.open(rig.repo), []
    finder = CollisionFinder(lambda _, event: told.extend(event.collisions))
    run = client.load("plan")
    run = replace(run, head=replace(run.head, collisions=()), jobs={})
    repo = client.repo
    job = RunJob(repo, run, RunHosts(repo, run, Arrivals(repo.mail), print))
    assert until(lambda: finder.look([job]) or told) == [Collision(("a", "b"), ("new.txt",))]
