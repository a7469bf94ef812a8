"""A rule that raises sets its run aside. Nothing is lost, and the operator can try again or abort."""

import contextlib
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis.stateful import precondition, rule
from hypothesis.strategies import booleans

from dagmux.run import events, jobs, reports, requests
from dagmux.run import step as step_module
from dagmux.run.query.availability import why_unavailable
from dagmux.run.step import set_aside, step
from tests.support.story import Story
from tests.support.world import World


@contextlib.contextmanager
def every_rule_broken():
    with (
        mock.patch.object(step_module, "_apply", side_effect=KeyError("broken")),
        mock.patch.object(step_module, "_settle", side_effect=KeyError("broken")),
    ):
        yield


def put_aside(story):
    draft = set_aside(story.run, "KeyError('broken').", story.now)
    story.run = draft.run
    story.replies |= draft.replies
    return draft


def test_the_decision_names_the_fault_and_the_remedy():
    story = Story({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p", "deps": ["a"]})
    with every_rule_broken():
        put_aside(story)
        story.wait(1000)
    decision = story.decision("start", "start")
    assert (story.run.state, decision["cause"]) == ("paused", "fault")
    assert all(words in decision["detail"] for words in ("KeyError('broken')", "Approve", "abort"))
    assert "set aside" in story.ask(requests.Skip("b"), code=3)
    assert "set aside" in story.reject("start", "no", code=3)


@pytest.mark.parametrize("again", [requests.Approve("start"), requests.Resume()])
def test_a_job_that_ended_meanwhile_is_repeated(again):
    story = Story({"id": "a", "prompt": "p"}, review="auto")
    story.hold(jobs.Check)
    story.finish("a")
    put_aside(story)
    (job,) = story.run.jobs.values()
    assert step(story.run, events.Ended(job.id, jobs.Checked()), story.now).run is story.run
    story.ask(again)
    story.release(jobs.Check)
    assert (story.states(), story.decisions()) == ({"a": "merged"}, {"land": "land"})


def test_a_run_that_was_at_gate_1_is_not_started_by_trying_again():
    story = Story({"id": "a", "prompt": "p"}, yes=False)
    put_aside(story)
    story.approve("start")
    assert (story.run.state, story.decision("start", "start")["cause"]) == ("proposed", "")


def test_a_request_that_waits_for_a_job_is_answered():
    story = Story({"id": "a", "prompt": "p"})
    story.hold(jobs.Sync)
    assert story.ask(requests.Sync()) is None
    (reply,) = put_aside(story).replies.values()
    assert (reply.code, "set aside" in reply.text) == (1, True)


def test_abort_keeps_a_merge_that_was_being_published():
    story = Story({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p"}, review="auto")
    story.hold(jobs.Publish)
    story.finish("a")
    put_aside(story)
    with every_rule_broken():
        story.ask(requests.Abort())
        story.release(jobs.Publish)
        assert step(story.run, events.Reported("r", "b", reports.Done()), story.now).replies["r"].code == 3
    assert story.states() == {"a": "merged", "b": "failed"}
    assert story.run.head.tip == story.run.progress["a"].merge
    story.ask(requests.Land())
    assert story.run.head.landed == story.run.head.tip


class FaultyWorld(World):
    """The model's invariants hold again after each fault, whichever way the operator decides."""

    @precondition(lambda self: not self.run.head.aborted)
    @rule(abort=booleans())
    def fault(self, abort):
        before = self.run
        with every_rule_broken():
            draft = set_aside(before, "broken", self.now)
            self.run = draft.run
            self.unanswered -= draft.replies.keys()
            self.wait(100)
            assert self.run is draft.run
            assert (self.run.progress, [*self.run.jobs]) == (before.progress, [*before.jobs])
            assert why_unavailable(self.run, requests.Abort()) is None
            if abort:
                self.ask(requests.Abort())
                self.drain()
                assert (self.run.state, self.run.decisions, self.unanswered) == ("aborted", {}, set())
                assert all(worker.retired for worker in self.run.workers.values())
                return
        self.ask(requests.Approve("start"))
        assert not self.run.is_set_aside


TestFaults = FaultyWorld.TestCase
TestFaults.settings = settings(stateful_step_count=30)
