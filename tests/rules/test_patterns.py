"""Lists, rounds and judges: their caps, and the operator's word on a judge's choice."""

import pytest

from dagmux.run import jobs, requests
from tests.support.story import Story, check_fails, not_merged, picks

FIND = {"id": "find", "prompt": "List.", "result": "list"}
TOURNAMENT = {"id": "parser", "pattern": "tournament", "prompt": "Try.", "attempts": 2}


def cover(max_items):
    return {"id": "cover", "prompt": "Test {item}.", "for_each": {"lines_of": "find", "max_items": max_items}}


def test_a_list_past_its_cap_is_blocked_until_the_cap_is_raised():
    story = Story(FIND, cover(3), review="auto")
    lines = jobs.LinesRead(items=tuple("abcd"))
    story.script(jobs.ReadLines, lines, lines)
    story.finish("find")
    blocked = story.task("cover")
    assert blocked["state"] == "blocked" and "Past the cap: d" in blocked["reason"]
    story.start(FIND, cover(4))
    assert story.run.state == "deadlocked"
    story.ask(requests.Retry("cover"))
    story.finish(*(f"cover:{item}" for item in "abcd"))
    assert (story.run.state, story.task("cover:d")["state"]) == ("complete", "merged")


def test_a_loop_at_its_cap_is_partial_with_what_remains():
    story = Story({"id": "lint", "prompt": "Mend.", "until": "make lint", "max_rounds": 3})
    for number in (1, 2, 3):
        assert (story.task("lint")["round"], story.launches("lint")) == (number, number)
        story.script(jobs.Check, check_fails("until", "2 warnings remain"))
        story.finish("lint")
    lint = story.task("lint")
    assert lint["state"] == "partial" and "2 warnings remain" in lint["reason"]
    assert (story.launches("lint"), story.run.state) == (3, "deadlocked")


def test_only_a_judge_has_a_winner():
    story = Story({"id": "a", "run": "true", "checkpoint": True}, review="auto")
    story.finish("a")
    assert "not a judge" in story.approve("a", winners=("a",), code=3)


def fail_to_judge_twice(story, judge):
    for _ in range(2):
        story.script(jobs.Check, check_fails("result", "No usable verdict."))
        story.finish(judge)


def test_the_operator_names_no_stranger_and_no_more_winners_than_a_judge_keeps():
    ideas = {"id": "ideas", "pattern": "filter", "prompt": "Propose.", "attempts": 4, "keep": 2}
    story = Story(ideas, review="auto")
    tries = tuple(f"ideas:try-{number}" for number in "1234")
    story.finish("ideas:rubric", *tries)
    fail_to_judge_twice(story, "ideas")
    assert "--winner" in story.approve("ideas", code=3)
    story.approve("ideas", winners=("ideas:rubric",), code=4)
    story.approve("ideas", winners=tries[:3], code=4)
    story.approve("ideas", winners=tries[:1])
    assert [story.task(id)["state"] for id in tries] == ["merged", "skipped", "skipped", "skipped"]


def test_a_refuter_without_a_verdict_goes_to_the_operator():
    story = Story(
        {"id": "why", "pattern": "hypotheses", "prompt": "Why?", "for_each": ["logs"]}, review="auto"
    )
    story.finish("why:form:logs")
    fail_to_judge_twice(story, "why:refute:logs")
    assert (story.decisions(), story.launches("why:refute:logs")) == ({"why:refute:logs": "review"}, 2)
    story.script(jobs.Check, picks("why:form:logs"), task="why")
    story.approve("why:refute:logs", winners=("why:form:logs",))
    assert story.run.progress["why:refute:logs"].winners == ("why:form:logs",)
    assert (story.task("why:form:logs")["state"], story.run.state) == ("merged", "complete")


@pytest.mark.parametrize(
    ("status", "words"), [("red", "fails the gates"), ("conflict", "conflicts with the integration branch")]
)
def test_a_winner_that_cannot_merge_waits_for_the_operator_and_can_be_replaced(status, words):
    story = Story(TOURNAMENT, review="auto")
    story.finish("parser:try-1", "parser:try-2")
    tip = story.run.head.tip
    story.script(jobs.Check, picks("parser:try-2"))
    story.script(jobs.Merge, not_merged(status, paths=("src/parser.py",)))
    story.finish("parser")
    assert words in story.decision("parser", "attention")["summary"]
    assert (story.run.head.tip, story.launches("parser")) == (tip, 1)

    story.approve("parser", winners=("parser:try-1",))
    offered = [merge.commits["parser"] for merge in story.jobs(jobs.Merge)]
    assert offered == [story.run.progress[f"parser:try-{number}"].commit for number in "21"]
    assert story.run.state == "complete"
