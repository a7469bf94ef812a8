"""What follows from an agent's background work, a limit's menu, and a state that is unknown."""

from dagmux.agents.activity import AtQuotaDialog, InBackground, Untested
from dagmux.run.query.status import Status
from dagmux.run.reports import Observed
from dagmux_tui.text.marks import ACTIVITIES, task_mark
from tests.support.story import Story

API = {"id": "api", "prompt": "Write it."}


def test_an_agent_with_background_work_is_reminded_only_after_silence_minutes():
    story = Story(API, agent="stays", silence_minutes=15)
    story.report("api", Observed(activity="idle", substate=InBackground("npm run dev")))
    story.wait(14 * 60)
    assert (story.run.messages, story.decisions()) == ({}, {})
    status = Status(story.run)
    assert status.activity("api") == "waiting for background work"
    assert task_mark(status, "api") == ACTIVITIES["working"]
    story.wait(61)
    story.wait(11)
    (reminder,) = story.run.messages.values()
    assert "without a report" in reminder.text


def test_a_limit_whose_menu_opens_after_its_hook_ends_with_a_restart():
    story = Story(API, agent="stays")
    story.report("api", Observed(activity="limited", detail="Try again in 2 hours."))
    story.report("api", Observed(activity="limited", substate=AtQuotaDialog("Stop and wait")))
    story.wait(3600)
    assert story.launches("api") == 1
    story.wait(3700)
    assert story.launches("api") == 2


def test_an_unknown_state_is_put_to_the_operator_and_a_report_still_counts():
    story = Story(API, agent="stays")
    story.report("api", Observed(activity="unknown", substate=Untested("3.0.0", "2.1.0")))
    assert "state unknown: version 3.0.0 is newer" in story.decision("api", "attention")["summary"]
    story.approve("api")
    story.wait(60)
    assert (story.run.messages, story.decisions()) == ({}, {})
    story.finish("api")
    story.decision("api", "review")
