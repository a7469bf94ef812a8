"""A disk that runs low stops new starts, and nothing else."""

from dagmux.run import events, jobs
from dagmux.run.causes import LowDisk
from tests.support.story import Story

LOW = LowDisk("/state", 500_000_000)
TASKS = [{"id": "a", "run": "true"}, {"id": "b", "run": "true", "deps": ["a"]}]


def test_work_in_flight_merges_and_the_run_goes_on_once_there_is_room():
    story = Story(*TASKS, review="auto")
    story.happen(events.DiskChanged(LOW))
    decision = story.decision("start", "start")
    assert (decision["cause"], decision["summary"]) == ("disk", "less than 500 MB of disk space is free")
    story.finish("a")
    assert (story.states(), story.run.state) == ({"a": "merged", "b": "pending"}, "paused")
    assert story.task("b")["reason"] == "waits for disk space"
    story.reject("start", "no", code=3)
    story.happen(events.DiskChanged(None))
    assert (story.task("b")["state"], story.decisions()) == ("running", {})


def test_no_first_task_starts_and_an_approval_holds_until_the_next_shortage():
    story = Story(*TASKS, yes=False)
    story.script(jobs.CheckDisk, jobs.DiskChecked(low=LOW))
    story.approve("start")
    assert (story.task("a")["state"], story.decision("start", "start")["cause"]) == ("pending", "disk")
    story.approve("start")
    assert (story.task("a")["state"], story.decisions()) == ("running", {})
    for low in (None, LOW):
        story.happen(events.DiskChanged(low))
    assert story.decisions() == {"start": "start"}
