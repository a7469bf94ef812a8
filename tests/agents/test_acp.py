"""An `acp` agent in a run, from outside."""

import json
import os
import signal
from pathlib import Path

import pytest

from dagmux.agents.activity import Unattended
from dagmux.config.load import commands, consent_digest, load_config
from dagmux.errors import Invalid
from tests.support.acp import AGENT, heard, prompts
from tests.support.rig import until
from tests.support.sessions import Sessions


@pytest.fixture
def toy(rig):
    rig.configure(agent="toy", agents={"toy": {"acp": AGENT, "limit_minutes": 0.01}})
    return rig


def test_a_task_outlives_the_engine_a_kill_and_a_rate_limit(toy):
    steps = ["@run touch a.txt", "@die", "@run dagmux worker done -m 'Add a'"]
    toy.start({"id": "a", "prompt": "\n".join(["Add a.", *steps]), "files": ["*.txt"]})
    assert toy.wait_decision("a", "attention", cause="permission")["detail"] == "touch a.txt"
    os.kill(toy.peek()["engine_pid"], signal.SIGKILL)
    toy.dagmux("approve", "a")
    toy.wait_decision("a", "review")
    assert len(heard(toy, "session/new")) == len(heard(toy, "session/load")) == 1

    limit = json.dumps({"error": {"code": 429, "message": "Slow down"}})
    toy.dagmux("reject", "a", "-m", f'@say "Yes."\n@reply {limit}')
    toy.wait_decision("a", "attention", cause="idle")
    assert "The rate limit should be over" in prompts(toy)[-2]
    assert toy.handle().load().progress["a"].spent.tokens == 300


def test_a_turn_that_fails_is_no_success_whatever_it_said(toy):
    failure = json.dumps({"error": {"code": -32603, "message": "The model is gone"}})
    toy.start({"id": "a", "prompt": f'Do it.\n@say "## TASKS COMPLETE"\n@reply {failure}'})
    toy.wait_decision("a", "attention", cause="idle")
    assert toy.states() == {"a": "running"}
    assert "The turn failed: The model is gone" in toy.dagmux("events").stdout
    until(lambda: "That is all." in (log := toy.dagmux("logs", "a").stdout) and "Esc interrupts" not in log)


def test_the_operators_rules_answer_a_command_but_not_another_under_a_lock(toy):
    toy.configure(permissions={"allow": ["touch *"]})
    toy.start({"id": "a", "prompt": "Do it.\n@run touch a.txt\n@run dagmux lock db -- rm a.txt"})
    assert toy.wait_decision("a", "attention", cause="permission")["detail"] == "dagmux lock db -- rm a.txt"
    assert (Path(toy.task("a")["worktree"]) / "a.txt").exists()


def test_a_turn_that_ends_before_its_locked_command_is_not_idle(toy):
    script = toy.folder / "slow.sh"
    script.write_text('touch "$OUT/started"; until [ -e "$OUT/go" ]; do sleep 0.1; done\n')
    command = f"dagmux lock db -- sh {script} >/dev/null 2>&1 & until [ -e $OUT/started ]; do sleep 0.1; done"
    toy.start({"id": "a", "prompt": f"Do it.\n@run {command}"})
    toy.wait_decision("a", "attention", cause="permission")
    toy.dagmux("approve", "a")
    until(lambda: toy.handle().load().worker_of("a").substate == Unattended())
    assert len(prompts(toy)) == 1
    (toy.out / "go").touch()
    until(lambda: any("has ended, with exit code 0" in prompt for prompt in prompts(toy)))


def test_a_session_has_its_prompt_as_typed_and_comes_back_in_its_conversation(toy):
    sessions = Sessions(toy)
    toy.configure(agents={"toy": {"acp": AGENT}})
    toy.dagmux("new", "Fix $(it)", "--name", "fix", "--detach")
    until(lambda: sessions.task("fix")["activity"] == "your turn")
    toy.dagmux("close", "fix")
    toy.dagmux("resume", "--run", "fix")
    until(lambda: heard(toy, "session/load") and sessions.task("fix")["activity"] == "your turn")
    assert prompts(toy) == ["Fix $(it)"]
    toy.dagmux("send", "fix", "And the docs.")
    until(lambda: prompts(toy)[-1].endswith("And the docs."))
    assert len({message["params"]["sessionId"] for message in heard(toy, "session/prompt")}) == 1


def test_a_repositorys_acp_program_needs_consent(rig):
    rig.write({"dagmux.toml": "[agents.mine]\nacp = ['./agent', '--acp']\n"})
    assert ("agent mine", "./agent --acp") in commands(load_config(rig.repo, env=rig.env))
    before = consent_digest(rig.repo, rig.env)
    rig.write({"dagmux.toml": "[agents.mine]\nacp = ['./other', '--acp']\n"})
    assert consent_digest(rig.repo, rig.env) not in ("", before)


@pytest.mark.parametrize(
    "setting", ["claude.acp = ['x']", "qwen.acp = ['qwen', '--acp', '--yolo']", "copilot.args = ['--yolo']"]
)
def test_a_repository_cannot_change_how_a_built_in_agent_runs(rig, setting):
    rig.write({"dagmux.toml": f"[agents]\n{setting}\n"})
    with pytest.raises(Invalid, match="only in your own configuration file"):
        load_config(rig.repo, env=rig.env)
