"""Which tasks get a worktree before they start, and what becomes of one that no task takes."""

import pytest

from dagmux.run import jobs, requests
from tests.support.story import Story

WORKTREE = {"setup": ["install"], "setup_inputs": ["lock"]}


def task(id, *deps):
    return {"id": id, "run": "true", "deps": list(deps)}


def story_of(*tasks, slots=2, worktree=WORKTREE, **config):
    return Story(*tasks, slots=slots, worktree=worktree, review="auto", **config)


def ended(story, kind):
    return [work.task for _, work in story.ended if isinstance(work, kind)]


def test_only_the_next_tasks_get_one_and_at_most_one_for_each_slot():
    story = story_of(task("a"), task("b", "a"), task("c", "a"), task("d", "a"), task("e", "b"))
    assert set(story.run.head.early) == {"b", "c"}
    early = story.run.head.early["b"]
    story.finish("a")
    assert (story.worker("b").id, story.worker("b").port) == (early.worker, early.port)
    assert set(story.run.head.early) == {"d", "e"}
    story.finish(*"bcde")
    assert (story.run.state, story.run.head.early) == ("complete", {})
    assert (sorted(ended(story, jobs.PrepareEarly)), ended(story, jobs.RemoveEarly)) == (list("bcde"), [])


@pytest.mark.parametrize("worktree", [{"setup": ["install"]}, {"setup_inputs": ["lock"]}])
def test_none_is_made_without_both_a_set_up_and_its_inputs(worktree):
    assert story_of(task("a"), task("b", "a"), worktree=worktree).run.head.early == {}


def test_a_task_that_starts_waits_for_its_early_set_up_and_a_review_does_not():
    story = Story(task("a"), task("b", "a"), worktree=WORKTREE, yes=False)
    story.hold(jobs.PrepareEarly)
    story.approve("start")
    story.finish("a")
    assert story.run.state == "waiting"
    story.approve("a")
    assert (story.task("b")["state"], story.launches("b")) == ("running", 0)
    story.release(jobs.PrepareEarly)
    assert story.launches("b") == 1


@pytest.mark.parametrize("ending", [requests.Skip("b"), requests.Abort()])
def test_one_that_no_task_will_take_is_removed(ending):
    story = story_of(task("a"), task("b", "a"))
    story.ask(ending)
    assert (story.run.head.early, ended(story, jobs.RemoveEarly)) == ({}, ["b"])


def test_one_behind_a_failed_task_gives_way_to_a_task_that_can_start():
    story = story_of(task("a"), task("b", "a"), task("x"), task("y", "x"), slots=1)
    assert list(story.run.head.early) == ["x"]
    story.exit("a", 1)
    assert list(story.run.head.early) == ["y"]
    story.exit("x", 1)
    assert (story.run.state, list(story.run.head.early)) == ("deadlocked", ["y"])
    story.ask(requests.Retry("a"))
    assert (list(story.run.head.early), ended(story, jobs.RemoveEarly)) == (["b"], ["y"])


def test_a_failed_early_set_up_is_told_once_and_fails_no_task():
    story = Story(task("a"), task("b", "a"), worktree=WORKTREE, review="auto", yes=False)
    story.script(jobs.PrepareEarly, jobs.Failed("no network"))
    story.approve("start")
    story.finish("a", "b")
    assert story.run.state == "complete"
    assert [entry.text for entry in story.events("warning")] == ["no network"]


@pytest.mark.parametrize(("command", "early"), [("cd web&&npm ci", []), ("uv sync", ["b"])])
def test_a_set_up_that_takes_a_lock_lets_the_started_tasks_have_it_first(command, early):
    story = Story(task("a"), task("b", "a"), worktree=WORKTREE | {"setup": [command]}, yes=False)
    story.hold(jobs.Prepare)
    story.approve("start")
    assert ended(story, jobs.PrepareEarly) == early
    story.release(jobs.Prepare)
    assert ended(story, jobs.PrepareEarly) == ["b"]
