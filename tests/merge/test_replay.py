"""The benchmark that replays the merges of real repositories."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def replay(*arguments):
    command = [sys.executable, "-m", "benchmarks.replay", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_it_reports_what_is_resolved_and_how_people_differed(tmp_path):
    clone = tmp_path / "clone"
    clone.mkdir()

    def git(*arguments):
        identity = ("-c", "user.name=T", "-c", "user.email=t@example.com")
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        subprocess.run(["git", *identity, *arguments], cwd=clone, env=env, capture_output=True)

    def commit(modules, number):
        (clone / "m.py").write_text("".join(f"import {module}\n" for module in modules))
        (clone / "a.toml").write_text(f"version = {number}\n")
        git("add", ".")
        git("commit", "-m", "Change")

    git("init", "-b", "main")
    commit("a", 1)
    git("branch", "side")
    commit("ab", 2)
    git("checkout", "side")
    commit("ac", 3)
    git("merge", "main")
    commit("abcd", 3)

    lines = [" ".join(line.split()) for line in replay(tmp_path, "--differences").stdout.splitlines()]
    assert "+import d" in lines
    assert lines[-3:] == [
        "python 1 of 1 (100%) 1 of 1 (100%) 0 0 1",
        "toml 0 of 1 (0%) - 0 0 0",
        "all 1 of 2 (50%) 1 of 1 (100%) 0 0 1",
    ]


def test_a_folder_without_clones_is_refused(tmp_path):
    result = replay(tmp_path)
    assert result.returncode == 2
    assert "holds no git clone" in result.stderr
