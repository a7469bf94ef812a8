"""Which approved tasks go into a batch, in what order, and what becomes of one that does not merge."""

from dagmux.run import jobs
from dagmux.run.evidence import Change
from tests.support.story import Story, not_merged


def at_review(ids, **config):
    """A run in which each task has added the file of its own name."""
    story = Story(*({"id": id, "run": "true"} for id in ids), slots=len(ids), **config)
    for id in ids:
        story.script(jobs.Check, jobs.Checked(commit=f"commit-{id}", changes=(Change(id, "A"),)), task=id)
    story.finish(*ids)
    return story


def batches(story):
    return [list(merge.commits) for merge in story.jobs(jobs.Merge)]


def test_merge_order_ranks_a_batch_and_approval_breaks_ties():
    ids = ["first", "e2e", "api2", "api1", "types"]
    story = at_review(ids, merge={"order": ["types*", "api*"]})
    story.hold(jobs.Merge)
    for id in ids:
        story.approve(id)
    story.release(jobs.Merge)
    assert batches(story) == [["first"], ["types", "api2", "api1", "e2e"]]
    assert story.run.state == "complete"


def test_with_gates_a_batch_waits_briefly_for_approvals_that_may_follow():
    story = at_review("abc", gates={"tests": "true"}, merge={"before_review": False})
    story.approve("a")
    story.wait(1)
    story.approve("b")
    assert batches(story) == []
    story.wait(2)
    assert batches(story) == [["a", "b"]]


def test_a_conflict_goes_back_to_the_agent_up_to_the_cap():
    story = Story({"id": "a", "prompt": "p"}, review="auto", max_conflicts=1)
    conflict = not_merged("conflict", "It conflicts in f.", ("f",))
    story.script(jobs.Merge, conflict, conflict)
    story.finish("a")
    assert (story.task("a")["state"], story.task("a")["attempt"]) == ("running", 2)
    assert story.jobs(jobs.CatchUp, "a") == [jobs.CatchUp("It conflicts in f.")]
    story.finish("a")
    assert "max_conflicts" in story.decision("a", "failure")["detail"]
