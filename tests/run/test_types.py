"""The typed values of a run: what is derived from them, what 0.1 left in their place, and typed writes."""

import subprocess
import sys
from typing import get_type_hints

import msgspec
import pytest
from msgspec.structs import replace

from dagmux.agents.activity import AtQuotaDialog, Interrupted, Retrying, Unattended
from dagmux.run import causes, changes, jobs, lanes, log, reports, requests
from dagmux.run.from_v1 import upgraded
from dagmux.run.state import Decision, Head, Progress, Setup, Worker
from tests.support.story import Story

SUBSTATES = [
    ("idle", "interrupted", Interrupted()),
    ("working", "a locked command outlasts its turn", Unattended()),
    ("limited", "retrying by itself: in 5s: wait", Retrying("in 5s: wait")),
    ("limited", "at its quota dialog: Usage limit", AtQuotaDialog("Usage limit")),
    ("permission", "retrying by itself: a command that says so", None),
]
CAUSES = {
    causes.Permission("rm x"): ("permission", "asks permission: rm x"),
    causes.Dialog("Trust?"): ("dialog", "at a dialog: Trust?"),
    causes.Idle("bye"): ("idle", "idle without a report"),
    causes.Silent(0.5): ("silent", "silent for 0.5 min"),
    causes.Limited(1, "429"): ("limited", "still rate-limited after 1 try"),
    causes.Undelivered("hello"): ("undelivered", "a message is undelivered"),
    causes.Timeout(30, checker=True): ("timeout", "its checker is past its time-out of 30 min"),
    causes.Parked("red base"): ("parked", "red base"),
    causes.Budget("$1.50 is spent"): ("budget", "the budget is reached"),
}


@pytest.mark.parametrize(("activity", "detail", "substate"), SUBSTATES)
def test_a_hook_of_0_1_and_one_of_today_say_the_same(activity, detail, substate):
    for said in ({"detail": detail}, {"substate": substate, "detail": "" if substate else detail}):
        story = Story({"id": "a", "prompt": "p"}, agent="stays")
        sent = msgspec.json.encode({"type": "observed", "activity": activity, **said})
        story.report("a", msgspec.json.decode(sent, type=reports.AnyReport))
        worker = story.worker("a")
        assert (worker.detail, worker.substate) == (detail, substate)
        assert upgraded(replace(worker, substate=None)) == worker == upgraded(worker)


@pytest.mark.parametrize("why", CAUSES)
def test_a_cause_is_worded_as_in_0_1_and_read_back_from_it(why):
    decision = Decision.caused_by("a", "attention", "a", why)
    assert (decision.cause, decision.summary) == CAUSES[why]
    assert upgraded(replace(decision, why=None)) == decision
    assert msgspec.json.decode(msgspec.json.encode(decision), type=Decision) == decision


def test_a_loser_of_0_1_knows_its_judge():
    assert upgraded(Progress("skipped", reason="not picked by best")).lost_to == "best"
    assert upgraded(Progress("failed", reason="not picked by best")).lost_to is None


def test_every_entry_of_a_run_reads_back_as_its_event():
    story = Story({"id": "a", "prompt": "p"})
    story.finish("a")
    story.reject("a", "again")
    story.finish("a")
    story.approve("a")
    assert all(log.encode(entry.event) == (entry.kind, entry.data) for entry in story.log)
    assert story.events("task")[0].data == {"state": "running", "from": "pending", "attempt": 1}
    assert log.SentBack("review") in [entry.event for entry in story.log]


def test_a_dependency_named_like_the_agent_is_no_cap():
    tables = [{"id": id, "prompt": "p"} for id in ("exits", "other")]
    story = Story(*tables, {"id": "last", "prompt": "p", "deps": ["exits", "other"]})
    assert story.task("last")["reason"] == "waits for exits, other"


@pytest.mark.parametrize("id", ["queue", "memory", "spares"])
def test_a_template_named_like_a_lane_has_its_own(id):
    job = jobs.Job("1", lanes.name(lanes.ListLane(id)), jobs.ReadLines(id))
    assert (job.in_lane, job.worker) == (lanes.ListLane(id), None)


def test_tasks_named_like_workers_get_workers_and_branches_of_their_own():
    ids = ["x", "x-checker", "x--2"]
    story = Story(*({"id": id, "prompt": "p"} for id in ids), review="agent")
    story.ask(requests.Retry("x", fresh=True))
    story.finish("x")
    workers = [*story.run.workers.values(), *story.run.former.values()]
    assert sorted(worker.task for worker in workers) == ["x", "x", "x", "x--2", "x-checker"]
    assert len({worker.worktree for worker in workers}) == 5


def test_a_piece_with_a_numeric_id_does_not_take_the_branch_of_a_second_worker():
    story = Story({"id": "x", "prompt": "p", "files": ["a"]}, agent="stays", review="auto", splits="accept")
    story.report("x", reports.Split("2", "p", ("a",)))
    story.finish("x")
    piece_branch = story.task("2")["branch"]
    story.ask(requests.Revert("x"))
    story.ask(requests.Retry("x", fresh=True))
    story.ask(requests.Skip("2"))
    assert story.task("x")["branch"] == "dagmux/plan/task/x--2" != piece_branch


def test_a_proposal_is_refused_when_an_edited_plan_takes_its_id():
    parent = {"id": "a", "prompt": "p"}
    story = Story(parent, agent="stays")
    story.report("a", reports.Split("b", "p", ("b.py",)))
    story.start(parent, {"id": "b", "prompt": "p"})
    (reply,) = story.read("a")
    assert (reply.kind, reply.ok, "Duplicate id" in reply.text) == ("split", False, True)
    assert (story.states(), story.decisions()) == ({"a": "running", "b": "running"}, {})


@pytest.mark.parametrize(
    ("typed", "record", "left_out"),
    [
        (changes.SetupChanges, Setup, ()),
        (changes.HeadChanges, Head, ()),
        (changes.WorkerChanges, Worker, ("id",)),
        (changes.ProgressChanges, Progress, ("state", "since", "worked", "reason", "lost_to")),
    ],
)
def test_the_changes_have_the_fields_of_their_record(typed, record, left_out):
    fields = {name: kind for name, kind in get_type_hints(record).items() if name not in left_out}
    assert get_type_hints(typed) == fields


WRONG_WRITES = [
    'draft.set_progress("t", atempt=3)',
    'draft.set_progress("t", attempt="three")',
    'draft.set_progress("t", state="merged")',
    'draft.move("t", "start", brunch="b")',
    'draft.set_worker("w", activity="asleep")',
    'draft.set_head(slots="2")',
    'draft.set_setup(consnet="")',
    'draft.put("progres", "t", None)',
    'draft.put("workers", "t", draft.run.progress["t"])',
    'draft.log("notice")',
    'draft.log(log.SentBack("boredom"))',
]


def test_mypy_rejects_each_wrong_write_and_no_other(tmp_path, pytestconfig):
    head = ["from dagmux.run import log", "from dagmux.run.draft import Draft", "draft: Draft"]
    lines = [*head, 'draft.set_progress("t", attempt=3)', *WRONG_WRITES]
    (tmp_path / "writes.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", tmp_path / "writes.py"]
    found = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)
    errors = {int(line.split(":")[1]) for line in found.stdout.splitlines() if ": error:" in line}
    assert [lines[number - 1] for number in sorted(errors)] == WRONG_WRITES, found.stdout + found.stderr
