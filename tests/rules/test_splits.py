"""Split proposals: which are valid, where a piece runs, and rulings that come at awkward moments."""

import pytest

from dagmux.plan.model import Task
from dagmux.run import reports, requests
from tests.support.story import Story

PARENT = {"id": "parent", "prompt": "p", "files": ["parent/**", "docs/**"], "outputs": ["api"]}
AFTER = {"id": "after", "deps": ["parent"], "run": "true"}


def propose(story, id, *files, parent="parent", **fields):
    return story.report(parent, reports.Split(id, "more", files, **fields))


def take_next(story, piece):
    """The worker reads that the piece is its next task, and does it."""
    assert story.read(piece)[-1].kind == "assignment"
    story.finish(piece)


def test_a_piece_waits_for_an_overlapping_third_task_and_has_its_own_review():
    story = Story(PARENT, {"id": "third", "run": "true", "files": ["shared.txt"]}, slots=2, agent="stays")
    propose(story, "piece", "piece/**", "shared.txt")
    assert story.decision("piece", "split")["owners"] == [{"path": "shared.txt", "task": "third"}]
    story.approve("piece")
    story.finish("parent", "third")
    story.approve("parent")
    assert story.task("parent")["state"] == "merged"
    assert "overlaps third" in story.task("piece")["reason"]
    assert story.status()["slots"]["used"] == 2

    story.approve("third")
    take_next(story, "piece")
    piece, parent = story.task("piece"), story.task("parent")
    assert story.decisions() == {"piece": "review"}
    assert (piece["pane"], piece["worktree"]) == (parent["pane"], parent["worktree"])
    assert story.launches("piece") == 0


@pytest.mark.parametrize(
    ("id", "path", "outputs", "words"),
    [
        ("parent", "x", (), "Duplicate id"),
        ("p", "x", ("api",), "api"),
        ("p", "../p", (), "not a path in the repository"),
    ],
)
def test_an_invalid_proposal_gets_its_no_at_once(id, path, outputs, words):
    story = Story(PARENT, review="auto")
    propose(story, id, path, outputs=outputs)
    [no] = story.read("parent")
    assert (no.kind, no.ok, story.decisions()) == ("split", False, {})
    assert no.reply_to and words in no.text
    story.finish("parent")
    assert story.states() == {"parent": "merged"}


def test_a_piece_cannot_be_split():
    story = Story(PARENT, review="auto", splits="accept")
    propose(story, "piece", "x")
    propose(story, "smaller", "y", parent="piece")
    assert "cannot be split again" in story.read("piece")[0].text
    story.finish("parent", "piece")
    assert story.states() == {"parent": "merged", "piece": "merged"}


@pytest.mark.parametrize("paused", [False, True])
def test_acceptance_validates_again_and_a_refusal_changes_nothing(paused):
    story = Story(PARENT, slots=1, agent="stays")
    propose(story, "piece", "piece/**", outputs=("thing",))
    if paused:
        story.ask(requests.Pause())
    story.ask(requests.Add(Task("rival", prompt="p", outputs=("thing",))))
    before = story.status()
    refusal = story.approve("piece", code=3)
    assert "thing" in refusal and "2 producers" in refusal
    assert story.status() == before
    assert set(story.states()) == {"parent", "rival"}

    story.reject("piece", "rival has it")
    [no] = story.read("parent")
    assert no.reply_to and not no.ok and "rival has it" in no.text


def test_a_parent_that_finishes_first_keeps_its_worker_and_its_dependents_waiting():
    story = Story(PARENT, AFTER, review="auto", agent="stays")
    propose(story, "piece", "piece/**", "docs/a")
    story.finish("parent")
    assert (story.run.state, story.task("parent")["state"]) == ("waiting", "merged")
    assert "ruling" in story.task("after")["reason"]
    story.approve("piece")
    assert [message.kind for message in story.read("piece")] == ["split", "assignment"]
    assert story.task("after")["state"] == "pending"
    story.finish("piece", "after")
    assert story.run.state == "complete"


def test_a_no_after_the_parent_has_merged_says_that_nobody_does_the_work():
    story = Story(PARENT, review="auto")
    propose(story, "piece", "p")
    story.finish("parent")
    assert (story.run.state, story.states()) == ("waiting", {"parent": "merged"})
    assert "nobody" in story.reject("piece", "no")
    assert story.run.state == "complete"


def test_the_piece_of_a_skipped_parent_becomes_an_ordinary_task():
    story = Story(PARENT, review="auto")
    propose(story, "piece", "docs/a")
    story.exit("parent", 1)
    assert story.task("parent")["state"] == "failed"
    story.approve("piece")
    assert story.task("piece")["reason"] == "waits for parent"
    story.ask(requests.Skip("parent"))
    story.finish("piece")
    assert story.run.state == "complete"
    assert story.task("piece")["worktree"] != story.task("parent")["worktree"]
