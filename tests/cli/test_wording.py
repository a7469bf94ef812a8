"""What the command line prints for a given run or log, without an engine."""

import pytest
from msgspec.structs import replace

from dagmux.base.text import plain
from dagmux.client.logs import transcript
from dagmux.plan.model import Pick, Task
from dagmux.run.causes import Permission
from dagmux.run.query.counts import counts
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Progress, Worker
from dagmux_cli.overview import _task_summary, headline, next_commands
from tests.support.runs import run_of


def offered(run, decision):
    return next_commands(replace(run, decisions={decision.id: decision}), decision, "dagmux")


def test_a_judges_review_offers_to_overrule_it():
    run = run_of([Task("a"), Task("judge", pick=Pick(("a",)))])
    commands = {id: offered(run, Decision(id, "review", id, "")) for id in run.tasks}
    assert commands["judge"][-1] == "dagmux approve judge --winner TASK"
    assert not any("--winner" in command for command in commands["a"])


@pytest.mark.parametrize(("hook_waits", "verbs"), [("r1", ["attach", "approve", "reject"]), ("", ["attach"])])
def test_no_command_is_offered_that_the_engine_would_refuse(hook_waits, verbs):
    worker = Worker("w", "a", "/tree", 0, activity="permission", permission=hook_waits)
    run = replace(run_of([Task("a")]), progress={"a": Progress("running", worker="w")}, workers={"w": worker})
    commands = offered(run, Decision.caused_by("a", "attention", "a", Permission("rm -r build")))
    assert [command.split()[1] for command in commands] == verbs


def test_a_run_that_was_set_aside_can_be_tried_again_or_aborted():
    commands = offered(run_of([Task("a")]), Decision("start", "start", None, "", cause="fault"))
    assert commands == ["dagmux approve start", "dagmux abort"]


def test_a_merged_task_without_a_title_shows_the_subject_of_its_summary():
    run = replace(run_of([Task("a")]), progress={"a": Progress("merged", summary="Add it\n\nWe need it.")})
    assert plain(_task_summary(Status(run), "a")) == "Add it"


def test_the_headline_counts_as_every_header_does():
    progress = {"a": Progress("merged"), "b": Progress("skipped"), "c": Progress()}
    run = replace(run_of([Task(id) for id in progress]), progress=progress)
    assert (counts(run).merged, counts(run).total) == (1, 3)
    assert "1/3 merged" in headline(run)


@pytest.mark.parametrize(
    ("output", "text"),
    [
        (b"", ""),
        (b"one\r\n\r\ntwo", "one\n\ntwo\n"),
        (b"10%\r50%\r\x1b[32m100%\x1b[0m\r\r\n", "100%\n"),
        (b"full\x1b[1Cscreen\x1b[2;1Hprogram\xff", "full screen\nprogram\ufffd\n"),
    ],
)
def test_a_transcript_reads_as_the_pane_did(output, text):
    assert transcript(output) == text
