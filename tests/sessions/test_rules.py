"""A session's turns, on the pure step."""

from dagmux.agents.activity import Interrupted
from dagmux.engine.monitors.news import is_news
from dagmux.plan.model import Task
from dagmux.run import events, jobs, places, reports, requests
from dagmux.run.session import Session
from tests.support.story import Story


class SessionStory(Story):
    def start(self, *_, **__):
        task = Task(self._setup.name, prompt="p", agent="stays")
        return self.ask(requests.Start(self._setup, (task,), 1, yes=True, session=Session("c0", "topic")))

    def observe(self, activity, **fields):
        self.report("plan", reports.Observed(activity=activity, conversation="talk", **fields))

    def alerts(self):
        return [entry.text for entry in self.log if is_news(entry)]


def test_idle_is_your_turn_with_one_alert_and_no_reminder():
    story = SessionStory()
    story.observe("idle", final="## TASKS COMPLETE")
    story.observe("idle")
    story.wait(3600)
    assert (story.task("plan")["activity"], story.task("plan")["state"]) == ("your turn", "running")
    assert story.alerts() == ["your turn"] and not story.run.decisions
    assert "message" not in [entry.kind for entry in story.log]

    story.observe("working")
    story.observe("idle", substate=Interrupted())
    assert story.alerts() == ["your turn"]


def test_a_permission_is_a_decision_as_for_any_task():
    story = SessionStory()
    story.observe("permission", detail="rm -r build", relay=True)
    assert story.run.decisions["plan"].cause == "permission"
    assert "Allowed" in story.approve("plan")


def test_an_agent_that_ends_is_not_started_again():
    story = SessionStory()
    story.report("plan", reports.Exited(1, -9))
    story.wait(3600)
    assert (story.run.state, story.worker("plan").launch, story.run.decisions) == ("stopped", 1, {})
    story.ask(requests.Resume())
    assert (story.run.state, story.worker("plan").launch) == ("running", 2)


def test_a_retry_after_a_failed_set_up_keeps_the_branch_and_the_conversation():
    story = SessionStory()
    story.observe("idle")
    story.ask(requests.Close())
    story.script(jobs.Prepare, jobs.Failed("npm is missing"))
    story.ask(requests.Resume())
    assert story.run.decisions["plan"].kind == "failure"
    story.ask(requests.Retry("plan"))
    shown = story.task("plan")
    assert (shown["state"], shown["branch"], shown["conversation"]) == ("running", "topic", "talk")


def test_a_session_on_a_silent_host_refuses_what_needs_its_worktree():
    story = SessionStory(hosts={"box": {"kind": "ssh", "target": "box"}}, on=("box",))
    story.happen(events.PlaceChanged("box", places.Unreachable("No route to host")))
    for request in (requests.Land(), requests.Sync(), requests.Rename(branch="other")):
        assert "on box, which cannot be used now" in story.ask(request, code=3)
    story.ask(requests.Rename(title="Another title"))
