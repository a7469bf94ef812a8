"""What the operator finds on return: the news, and a queue with the most pressing decision first."""

from dagmux.run import reports
from dagmux.run.query import since
from dagmux.run.state import Usage
from tests.support.story import Story

TASKS = [
    *({"id": id, "prompt": "Do it"} for id in ("leaf", "two", "long")),
    {"id": "x", "run": "true", "deps": ["two"], "minutes": 5},
    {"id": "y", "run": "true", "deps": ["x"], "minutes": 5},
    {"id": "z", "run": "true", "deps": ["long"], "minutes": 60},
]


def queue_after_reviews(**config):
    story = Story(*TASKS, **config)
    for id in ("leaf", "two", "long"):
        story.wait(1)
        story.finish(id)
    return [decision["id"] for decision in story.status()["decisions"]]


def test_the_decision_that_frees_the_most_work_comes_first():
    order = queue_after_reviews()
    assert order == ["long", "two", "leaf"]
    assert queue_after_reviews(ui={"queue": "oldest"}) == ["leaf", "two", "long"]


def test_the_news_holds_only_what_happened_since_the_look():
    story = Story(*TASKS, {"id": "early", "run": "true", "review": "auto"})
    story.finish("early")
    story.report("leaf", reports.Observed(usage=Usage(1000, 1.0)))
    look = since.look_at(story.run, story.now)
    assert since.news([(story.run, look)]).facts(3) == []
    story.wait(60)
    story.report("leaf", reports.Observed(usage=Usage(3500, 1.5)))
    story.finish("leaf", "two")
    story.approve("leaf")
    story.exit("long", 1)
    assert since.news([(story.run, look)]).facts(3) == [
        *("1 merged (leaf)", "1 waiting for you (two)", "1 failed (long)", "spent 2,500 tokens ($0.50)")
    ]
