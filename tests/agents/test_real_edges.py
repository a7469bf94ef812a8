"""Each real program where supervision is hardest: long waits, long briefs, drafts, refusals and Esc."""

import subprocess

import pytest

from dagmux.agents.activity import Unattended
from tests.support.real import AGENTS
from tests.support.rig import until
from tests.support.wires import Say, Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900), pytest.mark.parametrize("agent", AGENTS)]


def test_a_lock_wait_outlasts_the_shell_tool(real, agent):
    rig, model = real.rig, real.model
    real.furnish(shell_seconds=5)  # Codex has no such setting, and gives up after 10 s
    model.when("Install it", Shell("npm install"), Say("I will wait."))
    model.when("so it never ran", Shell("npm install --no-audit"))
    model.when("added 1 package", Shell("dagmux worker done"))
    model.when("has ended, with exit code 0", Shell("dagmux worker done -m told"))
    hold = ["dagmux", "lock", "npm", "--", "cat"]
    with subprocess.Popen(hold, cwd=rig.repo, env=rig.env, stdin=subprocess.PIPE):
        rig.start(
            {"id": "api", "prompt": "Install it.", "agent": agent, "verify": ["test -e node_modules/left"]}
        )
        if agent in ("gemini", "opencode"):  # they kill the command, and the others leave it running
            real.until(lambda run: model.latest("so it never ran"))
        else:
            real.until(lambda run: any(worker.substate == Unattended() for worker in run.workers.values()))
            rig.dagmux("wait", "--timeout", "4", code=1)
            assert rig.status()["locks"] == [{"name": "npm", "holder": "operator", "waiting": ["api"]}]
    real.decision("api", "review")
    assert not model.latest("stopped without a report") or agent in ("gemini", "opencode")


def test_a_200_kb_brief_arrives_whole(real, agent):
    lines = [f"Rule {number:04}: {'keep it plain, ' * 4}and short." for number in range(2500)]
    real.model.when("How to report", Shell("dagmux worker done"))
    real.rig.start({"id": "api", "prompt": "\n".join(lines), "agent": agent})
    real.decision("api", "review")

    assert len("\n".join(lines)) > 200_000
    heard = {line for talk in real.model.talks for line in talk.told[-2:]}
    text = "\n".join(heard)
    assert [line for line in lines if line not in text] == []


def test_a_draft_is_never_joined_and_a_refusal_and_esc_are_seen(real, agent):
    rig, model = real.rig, real.model
    model.when("Use UTC", Shell("touch refused.txt", escalate=True))
    model.when("Take a nap", Shell("dagmux lock nap -- true"), Shell("sleep 600"))
    rig.start({"id": "api", "prompt": "Think.", "agent": agent})

    # It is reminded once, and then it is the operator's turn.
    real.decision("api", "attention", "idle")
    assert model.latest("stopped without a report").count("stopped without a report") == 1

    real.press("api", "-l", "half a thought")
    until(lambda: "half a thought" in real.screen("api"), real.describe)
    rig.dagmux("send", "api", "Use UTC.")
    if agent != "opencode":  # which needs no keystroke, and so need not wait
        rig.dagmux("wait", "api", "--state", "review", "--timeout", "5", code=1)
        assert not model.latest("Use UTC")
        assert "act on the message" not in real.screen("api").rpartition("half a thought")[2]
        real.press("api", *["BSpace"] * len("half a thought"))
    real.decision("api", "attention", "permission", allow=False)
    assert model.latest("Use UTC").count("Use UTC") == 1
    assert not model.latest("half a thought")

    if agent == "gemini":
        rig.dagmux("reject", "api", "-m", "Not that file.", code=3)
        until(lambda: "Allow execution" in real.screen("api"), real.describe)
        real.press("api", "Escape")
    else:
        rig.dagmux("reject", "api", "-m", "Not that file.")
        real.until(lambda run: model.latest("Not that file."), allow=False)
    real.decision("api", "attention", "idle", allow=False)
    assert not (rig.folder / real.worker("api").worktree / "refused.txt").exists()

    rig.dagmux("send", "api", "Take a nap.")
    real.until(lambda run: real.is_running("sleep", "600"))
    real.until(lambda run: run.worker_of("api").activity == "working")
    real.press("api", "Escape")
    if agent == "opencode":
        until(lambda: "again to interrupt" in real.screen("api"), real.describe)
        real.press("api", "Escape")
    assert real.decision("api", "attention", "idle").detail == "interrupted"
