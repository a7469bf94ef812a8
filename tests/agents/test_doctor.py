"""`dagmux doctor`, with stand-ins that only tell their version."""

import json
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture
def install(rig):
    """Leave only the basic tools on PATH, and return what adds a program."""
    folder = rig.folder / "bin"
    folder.mkdir()
    for tool in ("git", "tmux", "bash", "true"):
        (folder / tool).symlink_to(shutil.which(tool))
    rig.env["PATH"] = f"{folder}:{Path(sys.executable).parent}"

    def install(name, script):
        (folder / name).unlink(missing_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o700)

    return install


def doctor(rig, *flags, code=0):
    found = json.loads(rig.dagmux("doctor", "--json", *flags, code=code).stdout)
    assert found["ok"] == (code == 0)
    return {(check["subject"], check["name"]): check for check in found["checks"]}


def test_it_shows_versions_hooks_and_shims(rig, install):
    install("claude", "echo '9.1.0 (Claude Code)'")
    install("codex", "echo codex-cli 0.1.0")
    checks = doctor(rig)
    assert checks["claude", "version"]["message"] == "9.1.0"
    assert [checks["claude", name]["level"] for name in ("version", "hooks", "shims")] == ["ok"] * 3
    assert [checks["codex", name]["level"] for name in ("version", "hooks")] == ["warning"] * 2
    assert checks["gemini", "version"]["level"] == "absent"
    assert "✓ claude" in rig.dagmux("doctor").stdout


def test_it_finds_what_hides_a_shim(rig, install):
    install("opencode", "echo 9.0.0")
    install("npm", "")
    (rig.home / "profile").write_text(f'PATH="{rig.folder}/bin:$PATH"\n')
    rig.env |= {"SHELL": shutil.which("bash"), "BASH_ENV": str(rig.home / "profile")}
    assert "before the shim" in doctor(rig)["opencode", "shims"]["message"]


def test_an_old_tool_a_missing_agent_and_a_bad_file_fail_it(rig, install):
    install("tmux", "echo tmux 3.1c")
    rig.configure(agent="claude")
    checks = doctor(rig, code=1)
    assert (checks["tmux", "version"]["level"], checks["claude", "version"]["level"]) == ("error", "error")
    rig.write({"dagmux.toml": "max_slots = 'many'\n"})
    assert "dagmux.toml" in doctor(rig, code=4)["config", "files"]["message"]


def test_a_one_time_step_is_taken_only_with_fix(rig, install):
    install("gemini", 'echo 9.0.0; [ "$1" = --version ] || echo "$@" > "$OUT/called"')
    rig.commit({".gemini/settings.json": "{}"})
    assert doctor(rig)["gemini", "hooks"]["step"] == "link-gemini-extension"
    assert not (rig.out / "called").exists()
    doctor(rig, "--fix")
    assert (rig.out / "called").read_text().startswith("extensions link")
