"""Gating before review, outages, and checks that cannot run."""

import pytest

from dagmux.run import jobs, requests
from dagmux.run.evidence import Change, CheckResult
from dagmux.run.query.status import Status
from tests.support.story import Story, not_merged

GATES = {"tests": "pytest"}


def agents(ids, **keys):
    return [{"id": id, "prompt": "p", **keys} for id in ids]


def premerged(status, detail="", **fields):
    return lambda run, work: jobs.Premerged("", jobs.MergeResult(work.task, status, detail=detail), **fields)


def premerges(story):
    return [work.task for work in story.jobs(jobs.Premerge)]


def test_the_review_shows_the_gates_and_keeps_its_rev_when_they_end():
    story = Story(*agents("ab"), gates=GATES)
    story.hold(jobs.Premerge)
    story.finish("a", "b")
    rev = story.decision("a", "review")["rev"]
    assert (story.task("a")["gates"], story.task("b")["gates"]) == ("running", "queued")
    assert "gates running" in story.decision("a", "review")["summary"]
    story.release(jobs.Premerge)
    assert "gates pass" in story.decision("a", "review")["summary"]
    assert story.decision("a", "review")["rev"] == rev
    assert story.run.state == "waiting"


def test_a_task_that_has_passed_merges_at_once_and_the_others_are_gated_on_the_new_tip():
    story = Story(*agents("ab"), gates=GATES)
    story.finish("a", "b")
    story.approve("a")
    assert story.states() == {"a": "merged", "b": "review"}
    assert premerges(story) == ["a", "b", "b"]


@pytest.mark.parametrize("status", ["red", "conflict"])
def test_a_task_that_cannot_merge_goes_back_unread_and_is_then_read_whole(status):
    story = Story(*agents("a"), gates=GATES)
    story.script(jobs.Premerge, premerged(status, "WHY"))
    story.script(jobs.CatchUp, jobs.CaughtUp(base=story.run.head.tip, conflicted=("f",), tree="markers"))
    story.finish("a")
    assert (story.task("a")["state"], story.task("a")["attempt"], story.decisions()) == ("running", 2, {})
    assert "WHY" in story.run.progress["a"].feedback[0]
    story.finish("a")
    assert (story.task("a")["gates"], story.run.progress["a"].unresolved) == ("passed", None)


@pytest.mark.parametrize(
    ("outcome", "standing"),
    [
        (premerged("outage"), "outage"),
        (jobs.Failed("disk full"), "unknown"),
        (premerged("merged", gate_runs=(jobs.GateRun(("a",), False, 1, "tests", flaky=True),)), "flaky"),
    ],
)
def test_what_is_not_the_tasks_fault_is_shown_and_not_tried_again(outcome, standing):
    story = Story(*agents("a"), gates=GATES)
    story.script(jobs.Premerge, outcome)
    story.finish("a")
    story.wait(100)
    assert (story.task("a")["gates"], story.decisions(), premerges(story)) == (
        standing,
        {"a": "review"},
        ["a"],
    )


def test_an_approval_never_waits_behind_another_tasks_premerge():
    story = Story(*agents("ab"), gates=GATES)
    story.hold(jobs.Premerge)
    story.finish("a", "b")
    story.approve("b")
    story.wait(2)
    assert story.states() == {"a": "review", "b": "merged"}
    assert story.ask(requests.Land()) is not None


def test_an_approval_lets_the_tasks_own_premerge_finish_and_a_rejection_ends_it():
    story = Story(*agents("ab"), gates=GATES)
    story.hold(jobs.Premerge)
    story.finish("a", "b")
    story.reject("a", "No.")
    story.approve("b")
    story.release(jobs.Premerge)
    assert (premerges(story), story.task("b")["state"]) == (["b"], "merged")


def test_new_settings_void_a_pass():
    story = Story(*agents("a"), gates=GATES)
    story.finish("a")
    story.ask(requests.Resume(story.run.setup))
    assert premerges(story) == ["a", "a"]


def test_the_old_order_can_be_had_back():
    story = Story(*agents("a"), gates=GATES, merge={"before_review": False})
    story.finish("a")
    assert (premerges(story), story.task("a")["gates"]) == ([], None)


def in_outage():
    story = Story(*agents("abc"), slots=2, review="auto", gates=GATES)
    story.script(jobs.Merge, not_merged("outage", "connection refused"))
    story.finish("a", "b")
    return story


def test_an_outage_is_one_decision_and_frees_the_slots():
    story = in_outage()
    assert story.states() == {"a": "approved", "b": "approved", "c": "running"}
    assert (story.decisions(), story.events("sent_back")) == ({"a": "attention"}, [])
    assert "a, b" in story.decision("a", "attention")["detail"]
    assert "connection refused" in story.decision("a", "attention")["detail"]
    assert "see a" in story.task("b")["reason"]
    story.approve("a")
    story.wait(20)
    assert story.states() == {"a": "merged", "b": "merged", "c": "running"}


def test_a_task_that_passes_ends_the_outage():
    story = in_outage()
    story.finish("c")
    assert story.run.state == "complete"


def test_a_run_whose_tasks_are_finished_says_what_it_still_does():
    story = Story(*agents("a"), review="auto")
    story.hold(jobs.Tidy)
    story.finish("a")
    assert (story.run.state, Status(story.run).chore()) == ("running", "tidying up")
    story.release(jobs.Tidy)
    story.hold(jobs.Sync)
    assert (story.run.state, Status(story.run).chore()) == ("complete", "")
    story.ask(requests.Sync())
    assert Status(story.run).chore() == "syncing"


def test_the_outages_decision_outlives_the_task_that_had_it():
    story = in_outage()
    story.ask(requests.Skip("a"))
    story.ask(requests.Skip("c"))
    assert (story.decisions(), story.run.state) == ({"b": "attention"}, "waiting")


def not_found(command, changed="x.py"):
    failure = CheckResult(command, False, "not found", cannot_run=True)
    return jobs.Checked(checks=(failure,), commit="c", changes=(Change(changed, "M"),))


@pytest.mark.parametrize("key", ["verify", "until"])
def test_a_check_that_cannot_run_on_the_base_either_goes_to_the_operator(key):
    keys = {"verify": ["pytset"]} if key == "verify" else {"until": "pytset", "max_rounds": 3}
    story = Story(*agents("a", **keys), review="auto")
    story.script(jobs.Check, not_found("pytset" if key == "verify" else "until"))
    story.script(jobs.RunWithoutTask, jobs.RanWithoutTask("", CheckResult("pytset", False, cannot_run=True)))
    story.finish("a")
    assert "`pytset` cannot run" in story.decision("a", "failure")["detail"]
    assert (story.task("a")["attempt"], story.task("a")["round"], story.launches("a")) == (1, 1, 1)
    story.approve("a")
    assert (story.task("a")["state"], story.launches("a")) == ("merged", 1)


def test_a_missing_tool_that_the_base_never_gets_to_goes_to_the_operator():
    story, command = Story(*agents("a")), "grep -q new x.py && pytset"
    failure = CheckResult(command, False, "/bin/sh: 1: pytset: not found", cannot_run=True)
    story.script(jobs.Check, jobs.Checked(checks=(failure,)))
    story.script(jobs.RunWithoutTask, jobs.RanWithoutTask("", CheckResult(command, False)))
    story.finish("a")
    assert (story.task("a")["state"], story.task("a")["attempt"]) == ("failed", 1)


def test_a_check_that_runs_on_the_base_goes_back_to_the_worker():
    story = Story(*agents("a"))
    story.script(jobs.Check, not_found("npm test"))
    story.script(jobs.RunWithoutTask, jobs.RanWithoutTask("", CheckResult("npm test", False)))
    story.finish("a")
    assert (story.task("a")["state"], story.task("a")["attempt"]) == ("running", 2)


@pytest.mark.parametrize(
    ("command", "changed"), [("./new.sh -v", "new.sh"), ("sh 'new.sh'", "new.sh"), ("bin/tool", "x.py")]
)
def test_a_script_that_the_task_wrote_or_was_to_write_is_its_own_fault(command, changed):
    story = Story(*agents("a", files=["bin/**"]))
    story.script(jobs.Check, not_found(command, changed))
    story.finish("a")
    assert (story.task("a")["attempt"], story.jobs(jobs.RunWithoutTask)) == (2, [])


def test_skipping_a_task_calls_off_the_run_on_its_base():
    story = Story(*agents("a"))
    story.script(jobs.Check, not_found("pytset"))
    story.hold(jobs.RunWithoutTask)
    story.finish("a")
    story.ask(requests.Skip("a"))
    assert story.run.state == "complete"
