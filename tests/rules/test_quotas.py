"""An agent's own caps: how many of its programs run at once, and how many start in a day."""

from dagmux.run import reports
from tests.support.story import Story


def task(id, **keys):
    return {"id": id, "prompt": "Work.", **keys}


def test_an_agent_keeps_to_its_slots_and_its_starts_a_day():
    capped = {"command": ["true"], "max_slots": 1, "starts_per_day": 2}
    story = Story(*map(task, "abc"), slots=3, review="auto", agent="capped", agents={"capped": capped})
    for id in "ab":
        assert [id for id, state in story.states().items() if state == "running"] == [id]
        story.finish(id)
    assert story.states() == {"a": "merged", "b": "merged", "c": "pending"}
    assert "capped, which has had its starts for the day; the next is in" in story.task("c")["reason"]
    story.wait(24 * 3600)
    assert story.task("c")["state"] == "running"


def test_checkers_keep_to_their_agents_slots_and_to_the_time_out():
    judge = {"command": ["true"], "max_slots": 1}
    tasks = (task(id, review="agent", timeout=1) for id in "ab")
    story = Story(*tasks, slots=2, checker="judge", agents={"judge": judge})
    story.finish("a", "b")
    story.wait(61)
    assert story.states() == {"a": "checking", "b": "checking"}
    assert story.task("a")["reason"] == "needs you: its checker is past its time-out of 1 min"
    assert story.task("b")["reason"] == "waits for its checker judge, which is at its cap"
    assert not story.worker("b", checker=True).alive
    for id in "ab":
        story.report(id, reports.Verdict(True), checker=True)
    assert story.run.state == "complete"
