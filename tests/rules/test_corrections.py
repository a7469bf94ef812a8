"""Editing a task that is under way, dropping a file from it, and following up a merged one."""

import pytest

from dagmux.plan.model import Task
from dagmux.run import jobs
from dagmux.run.evidence import Change
from dagmux.run.requests import Add, Drop, EditChecks, Try
from tests.support.story import Story, check_fails


def task(id, **keys):
    return {"id": id, "prompt": f"Do {id}", **keys}


def changing(*paths):
    return jobs.Checked(base="base", commit="c1", tree="t1", changes=tuple(Change(p, "A") for p in paths))


def test_an_edit_voids_an_approval_and_calls_off_its_merge():
    story = Story(task("a", verify="true"))
    story.finish("a")
    story.hold(jobs.Merge)
    seen = story.decision("a", "review")["rev"]
    story.approve("a")
    assert "approval is void" in story.ask(EditChecks("a", verify=("pytest",)))
    story.release(jobs.Merge)
    assert story.states() == {"a": "review"}
    assert story.jobs(jobs.Merge) == []
    assert len(story.jobs(jobs.Check, "a")) == 2
    story.approve("a", code=3, rev=seen)


def test_a_task_that_is_being_published_or_has_merged_cannot_be_edited():
    story = Story(task("a"), review="auto")
    story.hold(jobs.Publish)
    story.finish("a")
    assert "being merged" in story.ask(EditChecks("a", verify=("x",)), code=3)
    story.release(jobs.Publish)
    assert "--amends a" in story.ask(EditChecks("a", verify=("x",)), code=3)


def test_a_check_that_began_under_the_old_keys_does_not_count():
    story = Story(task("a", verify="wrong"))
    story.hold(jobs.Check)
    story.finish("a")
    old = set(story.run.jobs)
    story.ask(EditChecks("a", verify=("right",)))
    assert old.isdisjoint(story.run.jobs)
    story.release(jobs.Check)
    assert story.states() == {"a": "review"}


def test_an_edit_retires_the_checker_that_has_the_old_criteria():
    story = Story(task("a"), review="agent")
    story.finish("a")
    first = story.worker("a", checker=True).id
    story.ask(EditChecks("a", verify=("pytest",)))
    assert story.worker("a", checker=True).id != first


def test_a_running_worker_is_told_and_gets_its_rounds_back():
    story = Story(task("a", verify="wrong", files="a/**"), task("b", files="b/**"), agent="stays")
    story.script(jobs.Check, check_fails("wrong"))
    story.finish("a")
    story.read("a")
    reply = story.ask(EditChecks("a", ("right",), ("a/**", "b/x.py")))
    assert "overlap those of b" in reply
    assert story.run.progress["a"].reworks == 0
    [notice] = story.read("a")
    assert "`right`" in notice.text
    assert "b/x.py" in notice.text


def test_a_task_that_a_wrong_check_failed_carries_on_after_the_edit():
    story = Story(task("a", verify="wrong", files="a/**"), max_rework=0)
    story.script(jobs.Check, check_fails("wrong"))
    story.finish("a")
    assert "dagmux approve a" in story.ask(EditChecks("a", verify=("",)))
    assert (story.run.tasks["a"].verify, story.run.tasks["a"].files) == ((), ("a/**",))
    story.approve("a")
    assert story.states() == {"a": "review"}
    assert story.launches("a") == 1


@pytest.mark.parametrize("path", ["/etc/passwd", "../other", "~/x"])
def test_a_territory_lies_in_the_repository(path):
    assert "not a path in the repository" in Story(task("a")).ask(EditChecks("a", files=(path,)), code=4)


def test_a_file_is_dropped_only_from_the_review_that_was_seen():
    story = Story(task("a"))
    assert "only in a review" in story.ask(Drop("a", ("x",)), code=3)
    story.script(jobs.Check, changing("notes.txt", "a.py"))
    story.finish("a")
    rev = story.decision("a", "review")["rev"]
    assert "notes.txt" in story.ask(Drop("a", ("note.txt",)), code=4)
    story.ask(Drop("a", ("notes.txt",), rev + 1), code=3)
    story.ask(Drop("a", ("notes.txt",), rev))
    assert story.jobs(jobs.Drop, "a") == [jobs.Drop(("notes.txt",))]
    assert len(story.jobs(jobs.Check, "a")) == 2
    assert story.decision("a", "review")["rev"] > rev


def test_a_drop_that_fails_says_so_and_the_review_comes_back():
    story = Story(task("a"))
    story.script(jobs.Check, changing("lib"))
    story.script(jobs.Drop, jobs.Failed("lib is a submodule.", 3))
    story.finish("a")
    assert "submodule" in story.ask(Drop("a", ("lib",)), code=3)
    assert story.states() == {"a": "review"}
    assert story.run.progress["a"].feedback == ()


def test_a_follow_up_inherits_and_holds_up_every_pending_dependent():
    plan = (
        task("a", files="a/**", verify="pytest a", agent="stays", model="big"),
        task("running", deps="a"),
        task("direct", deps=["a", "running"]),
        task("indirect", deps="running"),
        task("last", deps="direct"),
    )
    story = Story(*plan, review="auto")
    story.finish("a")
    assert "direct, indirect" in story.ask(Add(Task("fix", prompt="Mend it", amends="a")))
    fix = story.run.tasks["fix"]
    assert (fix.files, fix.verify, fix.agent, fix.model, fix.deps) == (
        ("a/**",),
        ("pytest a",),
        "stays",
        "big",
        ("a",),
    )
    story.start(*plan)  # Reading the plan again keeps the new edges.
    story.finish("running")
    assert [id for id, state in story.states().items() if state == "running"] == ["fix"]
    story.finish("fix")
    assert [id for id, state in story.states().items() if state == "running"] == ["direct", "indirect"]


def test_a_follow_up_keeps_its_own_keys_and_makes_no_cycle():
    story = Story(
        task("a", verify="old", model="big"), task("b", deps="a"), task("c", deps="b"), review="auto"
    )
    story.finish("a")
    story.ask(Add(Task("fix", prompt="p", amends="a", deps=("c",), verify=("new",), agent="stays")))
    fix = story.run.tasks["fix"]
    assert (fix.verify, fix.model) == (("new",), None)
    assert "fix" not in story.run.tasks["c"].needs


def test_only_a_merged_task_is_amended_and_only_a_checked_one_is_tried():
    story = Story(task("api"))
    assert "is running" in story.ask(Add(Task("fix", prompt="p", amends="api")), code=3)
    assert "api" in story.ask(Add(Task("fix", prompt="p", amends="apj")), code=4)
    assert "no checked result" in story.ask(Try("try-1", "api"), code=3)
    story.finish("api")
    story.ask(Try("try-1", "api"))
    assert story.jobs(jobs.PrepareTrial) == [jobs.PrepareTrial("try-1", story.run.progress["api"].commit)]
    assert story.run.head.trials["try-1"] not in (story.worker("api").port, story.run.head.port)
