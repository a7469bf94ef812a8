"""What is particular to one real program."""

import json

import pytest

from tests.support.rig import until
from tests.support.wires import Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


def test_gemini_in_a_repository_with_its_own_settings_works_through_the_extension(real):
    rig = real.rig
    rig.commit({".gemini/settings.json": "{}\n"})
    checks = json.loads(rig.dagmux("doctor", "--fix", "--json").stdout)["checks"]
    assert [(c["subject"], c["name"]) for c in checks if c["level"] != "ok"] == [("codex", "hooks")]

    real.model.when("Finish at once", Shell("dagmux worker done"))
    rig.start({"id": "api", "prompt": "Finish at once.", "agent": "gemini"})
    real.decision("api", "review")
    assert real.worker("api").conversation
    assert real.run().progress["api"].changes == ()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_operator_who_attaches_can_answer_in_the_agents_own_dialog(real, agent):
    rig = real.rig
    real.model.when("Write two", Shell("touch one", escalate=True), Shell("touch two", escalate=True))
    real.model.when("Write two", Shell("dagmux worker done"))
    rig.start({"id": "api", "prompt": "Write two files.", "agent": agent})
    real.decision("api", "attention", "permission", allow=False)

    attach = ("env", "-u", "TMUX", "dagmux", "attach", "api")
    rig.tmux("new-session", "-d", "-s", "desk", "-x", "120", "-y", "40", "-c", rig.repo, *attach)
    until(lambda: "1. Yes" in real.screen("api"), real.describe)
    real.press("api", "Enter")
    rig.tmux("kill-session", "-t", "=desk")
    real.until(lambda run: "touch two" in run.worker_of("api").detail, allow=False)
    real.decision("api", "review")
    assert [change.path for change in real.run().progress["api"].changes] == ["one", "two"]


def test_a_real_agent_writes_a_plan_and_mends_it_on_the_checkers_findings(real):
    rig = real.rig

    def write(deps):
        text = f'[[task]]\nid = "a"\nprompt = "A."\nfiles = ["a"]\ndeps = {deps}\n'
        return Shell(f"""printf %s '{text}' > "$DAGMUX_RESULT"; dagmux worker done""")

    real.model.when("Sell socks", write('["ghost"]'))
    real.model.when("ghost`", write("[]"))
    # Without a terminal it exits 3 at each permission request, and goes on when it is repeated.
    plan = 'dagmux plan "Sell socks" -o socks.toml --write-only </dev/null'
    command = f'while {plan}; code=$?; [ $code = 3 ]; do sleep 0.5; done; echo $code > "$OUT/code"'
    rig.tmux("new-session", "-d", "-s", "desk", "-c", rig.repo, command)
    until(real.client.heads)
    assert real.until(lambda run: run.state == "complete" and run).progress["planner"].attempt == 2
    assert rig.wait_file("code") == "0\n"
    assert "deps = []" in (rig.repo / "socks.toml").read_text()
