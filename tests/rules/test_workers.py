"""What follows from a worker's reports, its last words and the passing of time."""

import pytest

from dagmux.run import jobs, reports, requests
from tests.support.story import Story

TASK = {"id": "a", "prompt": "p"}


def test_a_question_outlives_done_and_the_review_follows_its_answer():
    story = Story(TASK, agent="stays")
    story.report("a", reports.Ask("colour"))
    story.finish("a")
    assert (story.states(), story.decisions()) == ({"a": "review"}, {"a": "question"})
    story.ask(requests.Answer("a", "blue"))
    assert story.decisions() == {"a": "review"}
    assert "blue" in story.read("a")[0].text


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        ("## TASKS COMPLETE - CHECKPOINT REQUIRED", "review"),
        ("## EXECUTION BLOCKED", "failure"),
        ("## CHECKPOINT REACHED", "question"),
    ],
)
def test_gsd_markers_count_as_reports(marker, kind):
    story = Story(TASK, review="auto")
    story.exit("a", output=f"{marker}\nthe details\n")
    assert "the details" in story.decision("a", kind)["detail"]
    assert story.run.state in ("waiting", "deadlocked")


def test_a_marker_inside_a_line_is_only_text():
    story = Story(TASK, review="auto")
    story.exit("a", output="never print ## EXECUTION BLOCKED here\n")
    assert story.states() == {"a": "merged"}


def test_a_time_out_asks_and_kills_nothing():
    story = Story({"id": "a", "run": "true", "timeout": 10}, review="auto")
    story.wait(599)
    assert story.decisions() == {}
    story.wait(2)
    assert story.decision("a", "attention")["cause"] == "timeout"
    assert story.jobs(jobs.Halt, "a") == story.jobs(jobs.Retire, "a") == []
    story.finish("a")
    assert (story.run.state, story.launches("a")) == ("complete", 1)


def test_each_worker_has_ten_ports_of_its_own():
    story = Story(*({"id": id, "run": "true"} for id in "abc"))
    first, second, third = sorted(story.worker(id).port for id in "abc")
    assert min(second - first, third - second) >= 10
