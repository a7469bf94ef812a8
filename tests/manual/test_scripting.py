"""The examples of docs/scripting.md, and those of the guide for the operator's own agent."""

import json
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

PAGE = (Path(__file__).parents[2] / "docs/scripting.md").read_text()


def run_examples(rig, text):
    """Save the TOML as plan.toml, and run the shell and Python blocks in order."""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            rig.write({"plan.toml": code})
            continue
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=rig.repo, env=rig.env, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, f"{code}\n{done.stdout}{done.stderr}"


def test_the_examples_land_the_plan(rig):
    run_examples(rig, PAGE)
    assert (rig.repo / "copy.txt").read_text() == "hello\n"
    assert json.loads((rig.repo / "findings.json").read_text())
    assert "The person decides" in (rig.repo / ".claude/skills/dagmux/SKILL.md").read_text()


def test_every_supported_name_is_there():
    names = re.findall(r"`(dagmux\.[\w.]+)`", PAGE)
    assert len(names) == 12
    assert all(resolve_name(name) for name in names)


def test_an_agent_that_follows_the_guide_leaves_the_run_at_gate_1(rig):
    run_examples(rig, rig.dagmux("guide").stdout)
    assert [decision["id"] for decision in rig.status()["decisions"]] == ["start"]
    assert set(rig.states().values()) == {"pending"}
