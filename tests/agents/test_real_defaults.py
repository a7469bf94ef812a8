"""Each real program as it comes, with no permission mode chosen, and where it loses its conversation."""

import json
import os

import pytest

from dagmux.agents import registry
from dagmux.agents.activity import InBackground
from dagmux.config.model import Config
from tests.support.real import AGENTS
from tests.support.rig import until
from tests.support.wires import Delegate, Say, Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]

TASK = {"id": "api", "title": "Paint the shed", "prompt": "Write a file."}
ORIENTATION = 'your task is "Paint the shed". Its brief is in /'
COMPACT = {"claude": "/compact", "codex": "/compact", "gemini": "/compress", "opencode": "/compact"}
COMPACTED = ("Compacted", "Context compacted", "compressed from", "Compaction")


def use_defaults(real):
    real.rig.configure(agents={})
    file = real.rig.home / ".config/opencode/opencode.json"
    settings = json.loads(file.read_text())
    del settings["permission"]
    file.write_text(json.dumps(settings))


def enter(real, text):
    """Type at the agent's prompt as a person would, once it is at rest."""
    real.until(lambda run: run.worker_of("api").activity == "idle")
    seen = real.screen("api").count(text)
    real.press("api", "-l", text)
    until(lambda: real.screen("api").count(text) > seen, real.describe)
    real.rig.dagmux(
        "wait", "api", "--state", "merged", "--timeout", "1", code=1
    )  # Else Enter joins the text.
    real.press("api", "Enter")


def told_with(real, words):
    """Say `words` to the agent, and return all that its model is then told."""
    enter(real, words)
    talk = real.until(lambda run: next((talk for talk in real.model.talks if words in talk.heard), None))
    return f"{talk.system}\n{talk.heard}"


@pytest.mark.parametrize("agent", AGENTS)
def test_in_its_default_settings_it_finishes_and_is_told_its_task_after_a_compaction_and_a_clear(real, agent):
    use_defaults(real)
    real.model.when("Write a file", Shell('python3 -c \'open("shed", "w")\''), Shell("dagmux worker done"))
    real.rig.start(TASK | {"agent": agent})
    if agent == "claude":  # Behind a gateway, its default mode stops at a dialog.
        assert "Auto mode can't check actions" in real.decision("api", "attention", "dialog").detail
        until(lambda: "enter to stay in auto mode" in real.screen("api"), real.describe)
        real.press("api", "Enter")
        real.decision("api", "attention", "permission", allow=False)  # No hook tells of this one.
        real.press("api", "Down")
        until(lambda: "❯ Yes" in real.screen("api"), real.describe)
        real.press("api", "Enter")
    real.decision("api", "review")
    assert [change.path for change in real.run().progress["api"].changes] == ["shed"]
    assert registry.adapter(agent, Config()).obstacle(real.rig.repo, real.rig.env) is None
    real.model.steps.clear()

    enter(real, COMPACT[agent])
    until(lambda: any(sign in real.screen("api") for sign in COMPACTED), real.describe)
    assert ORIENTATION in told_with(real, "Where were we")
    enter(real, "/new" if agent == "opencode" else "/clear")
    until(lambda: "Where were we" not in real.screen("api"), real.describe)
    told = told_with(real, "What now")
    assert ORIENTATION in told and "Where were we" not in told


def test_claude_that_waits_for_a_background_command_is_not_reminded(real):
    real.furnish(shell_seconds=2)
    wait = """python3 -c 'import os; open(os.environ["OUT"] + "/pipe").read()'"""
    os.mkfifo(real.rig.out / "pipe")
    real.model.when("Write a file", Shell(wait), Say("I will wait."))
    real.model.when("<task-notification>", Shell("dagmux worker done"))
    real.rig.start(TASK)
    real.until(lambda run: any(isinstance(w.substate, InBackground) for w in run.workers.values()))
    assert "python3" in real.worker("api").detail
    (real.rig.out / "pipe").write_text("")
    real.decision("api", "review")
    assert not real.model.latest("without a report")


def test_a_message_passes_geminis_subagent_by_and_reaches_the_main_conversation(real):
    real.model.when("Write a file", Delegate("Count the sheep."))
    real.model.when("Count the sheep", Shell("dagmux worker note one"), Shell("touch two"))
    real.model.when("Use UTC", Shell("dagmux worker done"))
    real.rig.start(TASK | {"agent": "gemini"})
    real.until(lambda run: "api" in run.decisions and "touch two" in run.decisions["api"].detail, allow=False)
    real.rig.dagmux("send", "api", "Use UTC.")
    real.decision("api", "review")
    hearers = [talk for talk in real.model.talks if "Use UTC" in talk.heard]
    assert hearers and all("Read your brief" in talk.heard for talk in hearers)


def test_a_real_input_box_that_dagmux_does_not_know_gets_a_message_only_after_its_menu(real):
    rig = real.rig
    settings = json.loads((rig.home / ".claude.json").read_text())
    (rig.home / ".claude.json").write_text(json.dumps(settings | {"projects": {}}))
    rig.configure(agents={"mine": {"command": ["claude"], "interactive": True}})
    rig.start(TASK | {"agent": "mine"})
    real.until(lambda run: run.workers and real.worker("api").pane and "No, exit" in real.screen("api"))
    rig.dagmux("send", "api", "Use UTC.")
    rig.dagmux("wait", "--timeout", "6", code=1)
    assert "No, exit" in real.screen("api") and real.run().messages

    real.press("api", "Down")
    until(lambda: "❯ Yes" in real.screen("api"), real.describe)
    real.press("api", "Enter")
    real.until(lambda run: real.model.latest("Use UTC.") and not run.messages)
