"""Each real program that matches rules against commands treats a locked command as it treats that command."""

import json

import pytest
import tomli_w

from tests.support.wires import Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


def allow_touch_and_deny_mkdir(home):
    (home / ".claude").mkdir(exist_ok=True)
    permissions = {"allow": ["Bash(touch:*)"], "deny": ["Bash(mkdir:*)"]}
    (home / ".claude/settings.json").write_text(json.dumps({"permissions": permissions}))
    (home / ".gemini/policies").mkdir()
    rules = [
        {"toolName": "run_shell_command", "commandPrefix": command, "decision": decision, "priority": 100}
        for command, decision in (("touch", "allow"), ("mkdir", "deny"))
    ]
    (home / ".gemini/policies/own.toml").write_text(tomli_w.dumps({"rule": rules}))
    file = home / ".config/opencode/opencode.json"
    bash = {"*": "ask", "touch *": "allow", "mkdir *": "deny"}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"permission": {"bash": bash}}))


@pytest.mark.parametrize("agent", ["claude", "gemini", "opencode"])
def test_a_locked_command_is_allowed_denied_or_asked_about_as_the_command_is(real, agent):
    rig = real.rig
    allow_touch_and_deny_mkdir(rig.home)
    real.model.when(
        "Take turns",
        Shell("dagmux worker check"),
        Shell("dagmux lock db -- touch allowed"),
        Shell("dagmux lock db -- mkdir denied"),
        Shell("dagmux lock db -- cp -- README.md asked"),
    )
    task = {"id": "api", "prompt": "Take turns.", "agent": agent, "locks": "db", "verify": "touch checked"}
    rig.start(task)
    asked = real.decision("api", "attention", "permission", allow=False)
    assert "cp -- README.md asked" in asked.detail
    made = {path.name for path in (rig.folder / real.worker("api").worktree).iterdir()}
    assert made & {"checked", "allowed", "denied", "asked"} == {"checked", "allowed"}


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_rules_and_always_answer_for_the_operator(real, agent):
    rig, escalate = real.rig, {"escalate": True} if agent == "codex" else {}
    file = rig.home / ".config/opencode/opencode.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"permission": {"bash": "ask"}}))
    rig.configure(permissions={"allow": ["npm pack *"]})
    real.model.when(
        "Work alone",
        Shell("npm pack --dry-run", **escalate),
        Shell("npm ls --all || true"),
        *[Shell("npm prune", **escalate)] * 2,
        Shell("npm pack --dry-run && npm prune", **escalate),
    )
    rig.start({"id": "api", "prompt": "Work alone.", "agent": agent, "verify": "npm ls --all || true"})
    first = real.decision("api", "attention", "permission", allow=False)
    assert first.detail == "npm prune"
    rig.dagmux("approve", "api", "--always")
    real.until(lambda run: any("&&" in one.detail for one in run.decisions.values()), allow=False)
    used = [entry.data["by"] for entry in real.events("allowed")]
    # Codex runs the check in its sandbox without asking.
    assert used == ["config", *([] if agent == "codex" else ["checks"]), "operator"]
    assert "1 use" in rig.dagmux("permissions").stdout
