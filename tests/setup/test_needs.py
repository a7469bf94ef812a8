"""`make demo` on a machine that lacks everything, for a user who cannot install it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.locks import script

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_all_that_is_missing_is_named_at_once_with_one_command(tmp_path):
    for name in ("Makefile", "pyproject.toml", ".ci"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    script(tmp_path / "bin/id", "echo 1000")
    script(tmp_path / "bin/apt-get", "exit 1")
    script(tmp_path / "bin/git", "echo git version 2.34.1")
    for name in ("make", "sed", "cut"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    env = {"PATH": str(tmp_path / "bin")}
    done = subprocess.run(["make", "demo"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode and not (tmp_path / ".venv").exists()
    assert "too old: git 2.38+, tmux 3.2+, Python 3.11+ with venv." in done.stderr
    assert "sudo apt-get install -y -qq git tmux python3-venv\n" in done.stderr
