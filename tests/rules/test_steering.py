"""The operator's commands on a whole run, and on tasks that have failed."""

from dagmux.run import requests
from tests.support.story import Story


def command(id, **keys):
    return {"id": id, "run": "true", **keys}


def test_gate_2_counts_what_would_land():
    story = Story(*map(command, "abc"), review="auto")
    story.finish(*"abc")
    story.ask(requests.Revert("a"))
    assert " 2 merged tasks" in story.decision("land", "land")["summary"]


def test_one_resume_ends_both_a_pause_and_a_finished_selection():
    story = Story(command("a", wave=1), command("b", wave=2), wave=1, review="auto")
    story.finish("a")
    assert story.run.state == "paused"
    story.ask(requests.Pause())
    story.ask(requests.Resume())
    story.finish("b")
    assert (story.run.state, story.states()) == ("complete", {"a": "merged", "b": "merged"})


def test_a_retry_uses_the_agent_that_the_edited_plan_names():
    story = Story({"id": "a", "prompt": "p"}, review="auto", agents={"other": {"command": ["true"]}})
    story.exit("a", 1)
    story.start({"id": "a", "prompt": "p", "agent": "other"})
    assert story.run.state == "deadlocked"
    story.ask(requests.Retry("a"))
    assert (story.task("a")["agent"], story.launches("a")) == ("other", 2)
    story.finish("a")
    assert story.run.state == "complete"
