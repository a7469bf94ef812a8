"""Rare orders of events, each with the right outcome."""

import pytest

from dagmux.plan.model import Pick, Task
from dagmux.run import events, jobs, reports, requests
from tests.support.world import World


@pytest.mark.parametrize("carry_on", [reports.Done(), requests.Approve("t")])
def test_a_plan_is_answered_when_its_blocked_task_carries_on(carry_on):
    world = World()
    world.start((Task("t", prompt="p"),), 1, "ask")
    for report in (reports.Plan("plan"), reports.Blocked("stuck")):
        world.say(world.run.workers["t"], report)
    if isinstance(carry_on, reports.Done):
        world.say(world.run.workers["t"], carry_on)
    else:
        world.ask(carry_on)
    assert world.run.progress["t"].state == "checking"
    assert world.awaited == {}


def merged_and_landed():
    world = World()
    world.start((Task("t", run="true", review="auto"),), 1, "ask")
    world.finish(0, settle=True)
    world.ask(requests.Land())
    world.drain()
    assert world.run.state == "landed"
    return world


@pytest.mark.parametrize("built", [False, True])
@pytest.mark.parametrize(
    "second", [requests.Revert("t"), requests.Sync(), requests.Add(Task("n", run="true")), requests.Abort()]
)
def test_a_revert_ends_before_whatever_is_asked_meanwhile(second, built):
    world = merged_and_landed()
    world.ask(requests.Revert("t"))
    if built:
        world.end_job(0, 0)
    world.ask(second)
    world.drain()
    assert (world.run.progress["t"].reason, world.unanswered) == ("reverted", set())


def test_a_task_added_behind_one_that_is_not_selected_waits_for_resume():
    world = World()
    tasks = (Task("t", run="true", review="auto"), Task("u", run="true"))
    world.start(tasks[:1], 1, "ask")
    world.ask(requests.Start(world.run.setup, tasks, selection=("t",)))
    world.ask(requests.Add(Task("n", run="true", deps=("u",))))
    world.finish(0, settle=True)
    assert world.run.state == "paused"
    world.ask(requests.Resume())
    assert world.run.progress["u"].state == "running"


def test_a_task_whose_old_worktree_is_still_there_outlasts_its_removal_from_the_plan():
    world = World()
    tasks = (Task("t", run="true"), Task("u", run="true"))
    world.start(tasks, 2, "ask")
    world.ask(requests.Pause())
    world.ask(requests.Retry("u", fresh=True))
    reply = world.apply(events.Asked("again", requests.Start(world.run.setup, tasks[:1])))
    assert "u (removed; `skip` it)" in reply.text


def test_a_judges_question_is_answered_when_the_operator_picks():
    world = World()
    entries = tuple(Task(id, prompt="p", result="r", review="auto") for id in "ab")
    world.start(
        (*entries, Task("j", prompt="p", deps=("a", "b"), result="r", pick=Pick(("a", "b")))), 2, "ask"
    )
    for _ in entries:
        world.finish(0, settle=True)
    world.say(world.run.workers["j"], reports.Ask("Which?"))
    world.ask(requests.Approve("j", winners=("a",)))
    assert (world.run.progress["j"].state, world.awaited) == ("checking", {})


def test_reverting_a_parent_leaves_the_check_of_its_piece_alone():
    world = World()
    world.start((Task("t", prompt="p", files=("a",), review="auto"),), 1, "accept")
    world.split(0, "piece", ("a",), handover=False)
    world.finish(0, settle=True)
    world.read()
    world.finish(0, settle=False)
    world.ask(requests.Revert("t"))
    while queued := [job for job in world.run.jobs.values() if job.lane == jobs.QUEUE]:
        world.apply(events.Ended(queued[0].id, world.outcome(queued[0].work, 0)))
    world.drain()
    assert world.run.progress["piece"].state == "merged"


def test_the_revert_of_all_that_has_landed_can_land():
    world = merged_and_landed()
    world.ask(requests.Revert("t"))
    world.drain()
    world.ask(requests.Approve("land"))
    world.drain()
    assert world.run.state == "landed"


def test_a_worker_that_the_operator_left_to_wait_comes_up_again():
    world = World()
    world.start((Task("t", prompt="p"),), 1, "ask")
    world.say(world.run.workers["t"], reports.Observed(activity="silent"))
    world.ask(requests.Approve("t"))
    world.wait(100)
    assert not world.run.decisions
    world.wait(1000)
    assert world.run.decisions["t"].cause == "silent"


def test_a_fresh_retry_leaves_a_worktree_to_the_clean_that_is_removing_it():
    world = World()
    world.start((Task("t", prompt="p"),), 1, "ask")
    world.ask(requests.Skip("t"))
    world.drain()
    world.ask(requests.Clean(True))
    world.ask(requests.Retry("t", fresh=True))
    assert "t" not in [job.lane for job in world.heads()]
    world.drain()
    assert (world.run.progress["t"].state, world.unanswered) == ("running", set())
