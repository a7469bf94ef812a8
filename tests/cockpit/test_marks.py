"""The words that stand beside a task's mark."""

from dagmux.run import events, jobs, places
from dagmux.run.query.status import Status
from dagmux_tui.text.marks import task_note
from tests.support.story import Story


def test_checks_that_wait_for_their_host_say_so():
    story = Story({"id": "a", "prompt": "p"}, hosts={"box": {"kind": "ssh", "target": "box"}}, on=("box",))
    story.hold(jobs.Check)
    story.finish("a")
    for why, note in ((places.Unreachable("No route to host"), "unreachable"), (None, "checking")):
        story.happen(events.PlaceChanged("box", why))
        assert task_note(Status(story.run, now=story.now), "a") == note
