"""`doctor` on a host that ssh reaches."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from dagmux import __version__


@pytest.fixture
def bare(box):
    """A host with git, tmux and Python, but with no dagmux and no package index."""
    tools = box.folder / "bin"
    tools.mkdir()
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    for name in ("git", "tmux"):
        (tools / name).symlink_to(shutil.which(name))
    (box.home / ".profile").write_text(f"printf Welcome\nexport PIP_NO_INDEX=1 PATH={tools}:/usr/bin:/bin\n")
    return box


def put(host, name, script):
    (host.folder / "bin" / name).unlink(missing_ok=True)
    (host.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (host.folder / "bin" / name).chmod(0o755)


def doctor(rig, *flags):
    checks = json.loads(rig.dagmux("doctor", "--json", *flags, code=None).stdout)["checks"]
    return {check["name"]: check for check in checks if check["subject"] == "host box"}


def test_fix_installs_this_dagmux_without_a_package_index_and_a_run_uses_it(rig, bare):
    assert doctor(rig)["dagmux"]["message"] == "not installed"
    assert not (bare.home / ".local").exists()
    assert {check["level"] for check in doctor(rig, "--fix").values()} == {"ok"}
    assert [path.name for path in bare.home.glob(".local/share/dagmux/*")] == [__version__]
    rig.run({"id": "a", "run": "cat $(command -v dagmux) > f"}, flags=("--host", "box"))
    assert f"{bare.home}/.local/share/dagmux/{__version__}/bin/python" in rig.merged("f")


def test_doctor_names_what_a_host_lacks_and_sends_it_no_variable(rig, bare):
    put(bare, "tmux", "echo tmux 2.9")
    put(bare, "dagmux", f'test "$1" = --version && echo dagmux {__version__}')
    put(bare, "stand-in", 'env >> "$OUT/env"; test "$1" = --version && echo 9.9.9')
    rig.configure(agent="claude", agents={"claude": {"command": ["stand-in"]}})
    found = doctor(rig)
    assert (found["tmux"]["level"], found["tmux"]["message"]) == ("error", "2.9 is too old")
    assert "not the same code" in found["dagmux"]["message"]
    assert (found["claude"]["message"], found["login"]["level"]) == ("9.9.9", "warning")

    rig.env["ANTHROPIC_API_KEY"] = "dummy-key"
    bare.define(env=["ANTHROPIC_API_KEY"])
    assert doctor(rig)["login"]["message"] == "claude is sent ANTHROPIC_API_KEY"
    assert "dummy-key" not in (bare.out / "env").read_text()


def test_doctor_says_why_a_host_is_unreachable(rig, box):
    box.cut()
    assert "No route to host" in rig.dagmux("doctor", code=1).stdout
