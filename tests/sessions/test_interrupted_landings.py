"""A landing that is cut short just as it moves the base lands once, and the session knows that it has."""

import subprocess
from contextlib import contextmanager

import psutil
import pytest

from tests.support.rig import until

WAIT = 'echo $PPID > "$OUT/git"; until test -e "$OUT/go"; do sleep 0.02; done'


def hook(rig, name, script):
    path = rig.repo / ".git/hooks" / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def at_the_base(stage):
    return f"test $1 = {stage} && grep -q refs/heads/main || exit 0\n{WAIT}"


@contextmanager
def land_in_background(rig):
    command = ["dagmux", "land", "--yes"]
    with subprocess.Popen(command, cwd=rig.repo, env=rig.env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def assert_next_edit_lands_alone(rig, sessions, tree):
    (tree / "README.md").write_text("second\n")
    assert "-first\n+second" in sessions.land("job").stdout
    assert (rig.repo / "README.md").read_text() == "second\n"
    assert (len(sessions.subjects()), rig.git("status", "--porcelain")) == (3, "")


@pytest.fixture
def tree(sessions):
    tree = sessions.new("job")
    (tree / "README.md").write_text("first\n")
    return tree


def test_the_git_of_a_killed_engine_does_not_race_the_next_engine(rig, sessions, tree):
    waiting = hook(rig, "reference-transaction", at_the_base("prepared"))
    with land_in_background(rig) as command:
        git = psutil.Process(int(rig.wait_file("git")))
        command.kill()
        psutil.Process(rig.peek()["engine_pid"]).kill()
    waiting.unlink()
    rig.dagmux("resume", "job")
    until(lambda: not rig.handle().load().head.session.landing, "the landing to end")
    assert git not in rig.processes()
    (rig.out / "go").touch()
    assert sessions.subjects() == ["Do it", "A commit"]
    assert_next_edit_lands_alone(rig, sessions, tree)


def test_a_post_merge_hook_outlives_a_killed_engine(rig, sessions, tree):
    waiting = hook(rig, "post-merge", f'{WAIT}; echo x > "$OUT/installed"')
    with land_in_background(rig) as command:
        git = psutil.Process(int(rig.wait_file("git")))
        command.kill()
        psutil.Process(rig.peek()["engine_pid"]).kill()
    waiting.unlink()
    rig.dagmux("resume", "job")
    until(lambda: rig.handle().load().head.session.landings == 1)
    assert git in rig.processes()
    (rig.out / "go").touch()
    rig.wait_file("installed")
    assert_next_edit_lands_alone(rig, sessions, tree)


def test_a_git_that_is_killed_after_it_has_moved_the_base_has_landed(rig, sessions, tree):
    killing = hook(rig, "post-merge", "kill -9 $PPID")
    assert "Landed `job`" in sessions.land("job").stdout
    killing.unlink()
    assert_next_edit_lands_alone(rig, sessions, tree)


@pytest.mark.parametrize("has_moved", [False, True])
def test_abort_gets_through_a_hook_that_hangs_and_the_work_lands_once(rig, sessions, tree, has_moved):
    stage = "committed" if has_moved else "prepared"
    waiting = hook(rig, "reference-transaction", at_the_base(stage))
    with land_in_background(rig) as command:
        rig.wait_file("git")
        assert "`dagmux abort --run job`" in rig.dagmux("close", "job", code=3).stderr
        waiting.unlink()
        rig.dagmux("abort", "--run", "job")
        assert "may have gone through" in command.stderr.read()
    until(lambda: not rig.handle().load().jobs)
    assert len(sessions.subjects()) == 1 + has_moved
    rig.dagmux("resume", "job")
    sessions.starts("job", 2)
    if not has_moved:
        sessions.land("job")
    assert_next_edit_lands_alone(rig, sessions, tree)


def test_work_that_was_shown_and_then_committed_by_hand_is_not_landed_again(rig, sessions, tree):
    assert "+first" in rig.dagmux("land", code=None).stdout
    rig.commit({"README.md": "first\n"}, "By hand")
    assert_next_edit_lands_alone(rig, sessions, tree)
