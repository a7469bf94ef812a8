"""Working ahead, on the pure step."""

import pytest

from dagmux.run import jobs, reports, requests
from dagmux.run.evidence import Change, CheckResult
from dagmux.run.query import ahead
from tests.support.story import Story, check_fails, not_merged


def task(id, *deps, **keys):
    return {"id": id, "deps": list(deps), **({} if "run" in keys else {"prompt": "p"}), **keys}


def stack(*ids, slots=1, **config):
    """A chain of tasks that all wait for review."""
    tables = [task(id, *ids[max(0, at - 1) : at]) for at, id in enumerate(ids)]
    story = Story(*tables, slots=slots, **{"ahead": 8, **config})
    story.finish(*ids)
    return story


def checked(**fields):
    """A check on the task's own base."""

    def outcome(run, _):
        progress = next(p for p in run.progress.values() if p.state == "checking")
        return jobs.Checked(base=progress.base, commit="c" * 40, tree="c" * 40, **fields)

    return outcome


def test_by_default_a_dependent_waits_and_a_review_keeps_its_slot():
    story = Story(task("a"), task("b", "a"), task("x"), slots=1)
    story.finish("a")
    assert story.states() == {"a": "review", "b": "pending", "x": "pending"}


def test_dependents_start_on_as_many_finished_tasks_as_ahead_allows():
    story = Story(task("a"), task("b", "a"), task("c", "b"), task("d", "c"), slots=1, ahead=2)
    story.finish("a", "b", "c")
    assert story.states() == {"a": "review", "b": "review", "c": "review", "d": "pending"}
    assert (story.task("c")["built_on"], story.status()["slots"]["used"]) == (["a", "b"], 1)
    assert story.run.progress["b"].base == story.run.progress["a"].commit
    assert not story.jobs(jobs.BuildStack)
    assert story.task("d")["reason"] == "waits for c to merge: the run is at its limit of 2 ahead"
    assert "2 tasks built on it" in story.decision("a", "review")["summary"]
    story.approve("a")
    assert (story.task("d")["state"], story.task("d")["built_on"]) == ("running", ["b", "c"])


def test_the_operator_turns_it_on_in_a_run():
    story = Story(task("a"), task("b", "a"))
    story.finish("a")
    story.ask(requests.Ahead(1))
    assert story.task("b")["state"] == "running"


def test_a_finished_task_keeps_its_territory_against_all_but_its_descendants():
    story = Story(task("a", files=["f"]), task("b", "a", files=["f"]), task("x", files=["f"]), ahead=4)
    story.finish("a")
    assert story.states() == {"a": "review", "b": "running", "x": "pending"}
    assert story.task("x")["reason"] == "overlaps a on f"


def test_a_task_that_is_sent_back_keeps_its_territory_and_takes_the_next_free_slot():
    tables = task("a", files=["f"], minutes=9), task("x", minutes=5), task("y", files=["f"]), task("z")
    story = Story(*(table | {"minutes": table.get("minutes", 1)} for table in tables), slots=1, ahead=4)
    story.finish("a")
    story.reject("a", "Again.")
    assert (story.task("a")["state"], story.task("a")["reason"]) == ("pending", "waits for a slot")
    assert (story.launches("a"), story.task("y")["reason"]) == (1, "overlaps a on f")
    story.finish("x")
    assert story.states() == {"a": "running", "x": "review", "y": "pending", "z": "pending"}
    assert story.launches("a") == 2


def test_a_task_that_waited_out_an_outage_takes_the_next_free_slot_too():
    story = Story(task("a", minutes=9), task("x", minutes=1), slots=1, review="auto")
    story.script(jobs.Merge, not_merged("outage", "down"), not_merged("conflict", "in f"))
    story.finish("a")
    story.approve("a")
    assert (story.states(), story.status()["slots"]["used"]) == ({"a": "pending", "x": "running"}, 1)
    story.finish("x")
    assert story.task("a")["state"] == "running"
    assert story.jobs(jobs.CatchUp, "a")


@pytest.mark.parametrize(
    ("parent", "child"),
    [({"checkpoint": True}, {}), ({}, {"ahead": False}), ({"result": "r.md"}, {}), ({}, {"follows": "a"})],
)
def test_some_tasks_wait_for_the_merge(parent, child):
    story = Story(task("a", **parent), task("b", "a", **child), ahead=4)
    story.finish("a")
    obstacle = " to merge: a needs a ruling before anything is built on it" if parent else ""
    assert story.task("b")["reason"] == f"waits for a{obstacle}"
    story.approve("a")
    assert (story.task("b")["state"], story.task("b")["built_on"]) == ("running", [])


def test_a_stack_that_a_red_branch_holds_up_says_so():
    story = Story(task("a"), task("b", "a"), task("c", "b"), task("d", "c"), ahead=8, gates={"tests": "t"})
    story.hold(jobs.Premerge)
    story.finish("a", "b")
    story.script(jobs.Premerge, jobs.Premerged("", jobs.MergeResult("a", "outage"), ""))
    story.release(jobs.Premerge)
    story.finish("c")
    assert story.task("d")["reason"] == "waits for c to merge: a is on a branch that fails the gates"
    story.reject("b", "Again.")
    story.finish("b")
    assert "That waits, since a is on a branch that fails" in ahead.describe_beneath(story.run, "c")


def test_nothing_is_built_on_a_plan_or_on_a_workers_checkpoint():
    story = Story(task("a", plan_first=True), task("b", "a"), ahead=4, agent="stays")
    story.report("a", reports.Plan("A plan."))
    assert story.states() == {"a": "plan_ready", "b": "pending"}
    story.approve("a")
    story.report("a", reports.Done(checkpoint=True))
    assert story.states() == {"a": "review", "b": "pending"}


def test_nothing_is_built_on_a_task_that_is_known_to_fail_the_gates():
    story = Story(task("a"), task("b", "a"), gates={"test": "t"})
    story.script(jobs.Premerge, jobs.Premerged("", jobs.MergeResult("a", "outage", detail="red")))
    story.finish("a")
    story.ask(requests.Ahead(4))
    assert story.states() == {"a": "review", "b": "pending"}


def test_a_stacked_task_that_fails_the_gates_goes_back_without_losing_its_base():
    story = Story(task("a"), task("b", "a"), ahead=4, gates={"test": "t"})
    story.finish("a")
    story.script(jobs.Premerge, jobs.Premerged("", jobs.MergeResult("b", "red", detail="1 failed")))
    story.finish("b")
    assert (story.task("b")["state"], story.task("b")["built_on"]) == ("running", ["a"])
    assert not story.jobs(jobs.CatchUp, "b")


def test_parents_that_conflict_hold_their_dependent_until_they_merge():
    story = Story(task("a"), task("b"), task("c", "a", "b"), ahead=4)
    story.script(jobs.BuildStack, jobs.Failed("their work conflicts"))
    story.finish("a", "b")
    assert story.task("c")["reason"] == "waits for a, b to merge: their work conflicts"
    story.approve("a")
    assert story.task("c")["built_on"] == ["b"]


def test_an_approved_task_waits_for_those_beneath_it_and_merges_with_them():
    story = stack("a", "b", "c")
    assert story.approve("c") == "Approved `c`. It waits for a, b beneath it."
    story.approve("b")
    assert (story.task("b")["reason"], story.run.state) == ("waits for a beneath it", "waiting")
    story.approve("a")
    assert [list(work.commits) for work in story.jobs(jobs.Merge)] == [["a", "b", "c"]]


def test_after_a_rework_each_descendant_is_restacked_and_checked_and_its_approval_holds():
    story = stack("a", "b", "c")
    story.approve("b")
    story.reject("a", "Rename it.")
    assert not story.jobs(jobs.Restack, "b")
    story.finish("a")
    assert story.states() == {"a": "review", "b": "approved", "c": "review"}
    assert [len(story.jobs(kind, "c")) for kind in (jobs.Restack, jobs.Check, jobs.Launch)] == [1, 2, 1]
    assert "`a` has a new version. The operator had asked: Rename it." in story.run.progress["b"].feedback[-1]


@pytest.mark.parametrize(
    ("outcome", "state"),
    [(checked(), "review"), (checked(is_as_approved=True, checks=(CheckResult("t", False),)), "running")],
)
def test_an_approval_is_void_if_the_change_differs_or_a_check_fails(outcome, state):
    story = stack("a", "b", slots=2)
    story.approve("b")
    story.reject("a", "No.")
    story.script(jobs.Check, outcome, task="b")
    story.finish("a")
    assert (story.task("b")["state"], story.run.progress["b"].approval) == (state, None)


def test_a_task_at_work_is_restacked_only_once_it_is_done():
    story = Story(task("a"), task("b", "a"), ahead=4, agent="stays")
    story.finish("a")
    story.reject("a", "No.")
    story.read("a")
    story.finish("a")
    assert not story.jobs(jobs.Restack, "b")
    story.script(jobs.Check, checked(checks=check_fails("t").checks), task="b")
    story.finish("b")
    assert (story.task("b")["state"], story.task("b")["attempt"]) == ("review", 1)
    assert "The work beneath yours has changed" in story.read("b")[0].text


def test_an_agent_that_was_spoken_to_in_review_is_left_alone_until_it_pauses():
    story = stack("a", "b", agent="stays", slots=2)
    story.approve("b")
    story.reject("a", "No.")
    story.ask(requests.Send("b", "Why so?"))
    story.read("b")
    story.finish("a")
    assert story.task("b")["reason"] == "is restacked once its agent pauses"
    story.report("b", reports.Observed(activity="idle"))
    assert story.jobs(jobs.Restack, "b")


def test_a_conflict_goes_to_the_agent():
    story = stack("a", "b")
    story.reject("a", "No.")
    story.script(jobs.Restack, jobs.Restacked(merge=jobs.CaughtUp(base="b" * 40, conflicted=("f",))))
    story.finish("a")
    assert (story.task("b")["state"], story.run.progress["b"].conflicts) == ("running", 1)
    assert "Conflict markers stand in f." in story.run.progress["b"].feedback[-1]


def test_each_version_beneath_gives_a_task_its_reworks_anew():
    story = stack("a", "b", max_rework=1, max_conflicts=1)
    conflict = jobs.Restacked(merge=jobs.CaughtUp(base="b" * 40, conflicted=("f",)))
    for _ in range(3):
        story.reject("a", "No.")
        story.script(jobs.Restack, conflict)
        story.finish("a")
        story.script(jobs.Check, check_fails("tests"), task="b")
        story.finish("b", "b")
        assert story.states() == {"a": "review", "b": "review"}


def test_a_rejected_command_is_promised_no_next_version():
    story = Story(task("gen", run="make"), task("c", "gen"), ahead=4)
    story.finish("gen")
    assert story.reject("gen", "No.").endswith("so retry or skip it.")
    assert story.decisions()["gen"] == "failure"


def test_a_command_runs_again_in_a_new_worktree():
    story = Story(task("a"), task("gen", "a", run="make"), task("c", "gen"), ahead=4)
    story.finish("a", "gen", "c")
    story.approve("gen")
    story.reject("a", "No.")
    story.finish("a")
    assert (story.task("gen")["state"], story.worker("gen").id) == ("running", "gen--2")
    story.finish("gen")
    assert story.states() == {"a": "review", "gen": "approved", "c": "review"}
    assert len(story.jobs(jobs.Restack, "c")) == 1


@pytest.mark.parametrize("loss", [requests.Skip("a"), requests.Retry("a", fresh=True), requests.Revert("a")])
def test_the_operator_is_asked_once_about_a_stack_whose_parent_is_gone(loss):
    story = stack("a", "b", "c")
    story.approve("c")
    if isinstance(loss, requests.Revert):
        story.approve("a")
    else:
        story.approve("b")
    assert "Decide what becomes of b." in story.ask(loss)
    assert [id for id, kind in story.decisions().items() if kind == "orphaned"] == ["b"]
    story.approve("b")
    assert (story.task("b")["state"], story.task("b")["built_on"]) == ("review", [])
    assert story.jobs(jobs.Restack, "b")[0].onto == story.run.head.tip
    assert (story.task("c")["state"], story.task("c")["built_on"]) == ("approved", ["b"])


def test_rejecting_an_orphan_starts_its_stack_afresh():
    story = stack("a", "b", "c")
    story.ask(requests.Skip("a"))
    story.reject("b", "Do without.")
    assert (story.states(), story.decisions()) == ({"a": "skipped", "b": "running", "c": "pending"}, {})
    assert (story.worker("b").id, story.run.progress["b"].base) == ("b--2", story.run.head.tip)


def test_retrying_a_skipped_parent_in_its_worktree_takes_the_question_back():
    story = stack("a", "b")
    story.ask(requests.Skip("a"))
    story.ask(requests.Retry("a"))
    assert story.decisions() == {"b": "review"}


def test_a_stack_never_keeps_the_slot_or_the_territory_that_its_parent_needs():
    story = Story(task("a", files=["f"]), task("b", "a", files=["f"]), slots=1, ahead=1)
    story.finish("a", "b")
    story.approve("b")
    story.ask(requests.Ahead(0))
    story.ask(requests.Stop("a"))
    assert story.run.state == "deadlocked"
    story.ask(requests.Retry("a"))
    assert story.task("a")["state"] == "running"


def test_a_stack_follows_a_drop_at_once():
    story = Story(task("a"), task("gen", "a", run="make"), ahead=4)
    story.script(jobs.Check, checked(changes=(Change("junk", "A", 1, 0),)))
    story.finish("a", "gen")
    story.ask(requests.Drop("a", ("junk",)))
    assert story.states() == {"a": "review", "gen": "running"}


def split_beneath(*files, slots):
    """While b and c are built on it and approved, a is rejected and splits off p."""
    tables = task("a", files=["a"]), task("b", "a", files=["b", "p"]), task("c", "b", files=["c"])
    story = Story(*tables, ahead=4, slots=slots, splits="accept", agent="stays")
    story.finish("a", "b", "c")
    story.approve("b"), story.approve("c")
    story.reject("a", "Too large.")
    story.read("a")
    story.report("a", reports.Split("p", "The rest.", files))
    story.read("a")
    story.finish("a")
    story.approve("a")
    assert story.states() == {"a": "merged", "b": "approved", "c": "approved", "p": "running"}
    return story


@pytest.mark.parametrize("slots", [1, 3])
@pytest.mark.parametrize("files", [("p",), ("a", "p")], ids=["parallel", "sequential"])
def test_a_stack_waits_for_a_piece_of_its_parent_and_is_restacked_on_it(files, slots):
    story = split_beneath(*files, slots=slots)
    assert story.task("b")["reason"] == "waits for p beneath it"
    story.read("p")
    story.finish("p")
    assert story.run.progress["c"].built_on["p"] == story.run.progress["p"].commit
    story.approve("p")
    assert story.run.state == "complete"


def test_a_stack_goes_on_without_a_skipped_piece_that_it_never_held():
    story = split_beneath("p", slots=1)
    story.ask(requests.Skip("p"))
    assert story.run.state == "complete"


def test_a_conflict_that_no_person_caused_needs_no_person():
    story = Story(task("a"), task("b", "a"), ahead=4, review="auto")
    story.hold(jobs.Merge)
    story.finish("a", "b")
    story.script(jobs.Merge, not_merged("red", "1 failed"))
    story.script(jobs.Restack, jobs.Restacked(merge=jobs.CaughtUp(base="b" * 40, conflicted=("f",))))
    story.release(jobs.Merge)
    story.finish("a", "b")
    assert (story.run.state, len(story.jobs(jobs.Restack, "b"))) == ("complete", 1)


@pytest.mark.parametrize("loss", [requests.Skip("b"), requests.Retry("a", fresh=True)])
def test_a_review_counts_only_what_is_still_built_on_it(loss):
    story = stack("a", "b")
    story.ask(loss)
    if story.task("a")["state"] == "running":
        story.finish("a")
    assert "built on it" not in story.decision("a", "review")["summary"]
    assert story.reject("a", "No.") == "Rejected `a`."


def test_a_review_says_that_it_stands_on_an_old_version():
    story = Story(task("a"), task("gen", "a", run="make"), ahead=4, agent="stays")
    story.finish("a", "gen")
    story.reject("a", "No.")
    story.read("a")
    story.report("a", reports.Done(checkpoint=True))
    assert "on an old version" in story.decision("gen", "review")["summary"]
    assert "lacks the latest version of a, and runs again" in ahead.describe_beneath(story.run, "gen")


def test_an_orphan_in_a_diamond_stays_on_its_other_parent():
    story = Story(task("a"), task("b"), task("c", "a", "b"), task("d", "c"), ahead=4)
    story.finish("a", "b", "c", "d")
    story.approve("d")
    story.ask(requests.Skip("a"))
    assert "onto the work of b alone" in story.decision("c", "orphaned")["detail"]
    assert story.task("d")["reason"] == "waits for b, c beneath it"


def test_a_command_that_failed_on_the_old_version_runs_again_but_not_one_that_was_stopped():
    story = Story(task("a"), task("red", "a", run="make"), task("off", "a", run="make"), ahead=4)
    story.finish("a")
    story.exit("red", 1)
    story.ask(requests.Stop("off"))
    story.reject("a", "No.")
    story.finish("a")
    assert story.states() == {"a": "review", "red": "running", "off": "failed"}
    story.exit("red", 1)
    story.approve("a")
    assert (story.task("red")["state"], story.launches("red")) == ("failed", 2)
