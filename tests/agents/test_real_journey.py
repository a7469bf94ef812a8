"""Each real program through a task's whole life."""

from threading import Event

import pytest

from tests.support.real import AGENTS
from tests.support.wires import Refuse, Say, Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_day_in_the_life(real, agent):
    rig, model, limit_is_over, killed = real.rig, real.model, Event(), Event()
    model.when("Build the API", Shell("touch api.txt", escalate=True))
    model.when(
        "Mind the cookies",
        Shell("npm install"),
        Shell("dagmux worker split --id tests --prompt 'Cover it all' --files 'api*'"),
    )
    model.when("is accepted, sequential", Shell("dagmux worker done -m first"))
    model.when("Name it better", lambda talk: None if limit_is_over.is_set() else Refuse())
    model.when("Name it better", Shell("touch api-better.txt"))
    model.when("Name it better", lambda talk: None if killed.is_set() else Shell("sleep 600"))
    model.when("You were started again", _finish_if_remembered)
    model.when("Your next task is `tests`", Shell("touch api-tests.txt"), Say("Done.\n## TASKS COMPLETE"))
    rig.start({"id": "api", "prompt": "Build the API.", "files": ["api*"], "agent": agent})

    # A message that is sent during a permission dialog leaves the dialog alone.
    asked = real.decision("api", "attention", "permission", allow=False)
    assert "touch api.txt" in asked.detail
    assert bool(real.worker("api").permission) == (agent != "gemini")
    rig.dagmux("send", "api", "Mind the cookies.")
    rig.dagmux("wait", "api", "--state", "review", "--timeout", "4", code=1)
    assert real.run().decisions["api"].rev == asked.rev
    assert not model.latest("Mind the cookies")

    assert real.decision("tests", "split").mode == "sequential"
    assert [entry.data["phase"] for entry in real.events("lock")] == ["holding", "released"]
    rig.dagmux("approve", "tests")
    real.decision("api", "review")
    assert model.latest("Mind the cookies").count("Mind the cookies") == 1
    first = real.worker("api")

    rig.dagmux("reject", "api", "-m", "Name it better.")
    real.until(lambda run: any("is rate-limited for" in entry.text for entry in real.events("notice")))
    limit_is_over.set()

    real.until(lambda run: real.is_running("sleep", "600"))
    killed.set()
    real.kill("api")
    real.until(lambda run: run.progress["api"].update == "second" and run.progress["api"].state == "review")
    rig.dagmux("approve", "api")
    real.decision("tests", "review")
    rig.dagmux("approve", "tests")
    run = real.until(lambda run: run.state == "complete" and run)

    assert not model.latest("stopped without a report")
    last = run.worker_of("tests")
    assert (last.id, last.conversation) == (first.id, first.conversation)
    assert (run.progress["api"].attempt, run.progress["api"].reworks) == (2, 0)
    assert run.progress["api"].spent.tokens >= 5000
    assert bool(run.progress["api"].spent.cost) == (agent in ("claude", "opencode"))
    rig.dagmux("land", "--yes")
    added = rig.git("diff", "--name-only", "main@{1}", "main").split()
    assert added == ["api-better.txt", "api-tests.txt", "api.txt"]


def _finish_if_remembered(talk):
    return Shell("dagmux worker done -m second") if talk.count(Shell("touch api.txt", True)) else None
