"""Review by an agent: only a checker's own pass lets work through."""

from dagmux.run import jobs, reports
from tests.support.story import Story

TASK = {"id": "t", "prompt": "p", "review": "agent"}


def test_a_checker_that_never_passes_fails_the_task_at_the_cap():
    story = Story(TASK | {"max_rework": 1})
    for _ in range(2):
        story.finish("t")
        story.report("t", reports.Verdict(False, "Never"), checker=True)
    failed = story.task("t")
    assert (failed["state"], failed["attempt"]) == ("failed", 2) and "Never" in failed["reason"]
    assert story.run.state == "deadlocked"


def test_no_verdict_is_no_pass():
    story = Story(TASK, review="auto")
    story.finish("t")
    story.report("t", reports.Done(), code=3, checker=True)
    story.exit("t", 3, "looks good", checker=True)
    assert "no verdict" in story.decision("t", "review")["summary"]
    assert story.events("merge") == story.jobs(jobs.Merge) == []


def test_a_checker_that_exits_well_has_not_passed_the_work():
    story = Story(TASK, review="auto")
    story.finish("t")
    story.exit("t", 0, "looks good", checker=True)
    assert "no verdict" in story.decision("t", "review")["summary"]


def test_a_maker_cannot_pass_its_own_work():
    story = Story(TASK | {"max_rework": 0})
    assert "Only a checker" in story.report("t", reports.Verdict(True), code=3)
    story.finish("t")
    story.report("t", reports.Verdict(False, "No"), checker=True)
    assert story.task("t")["state"] == "failed"
