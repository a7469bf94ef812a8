"""What a git command leaves behind when it is killed."""

import subprocess

import pytest

from tests.support.rig import until


def test_a_landing_that_was_cut_short_is_taken_up(rig):
    rig.run({"id": "a", "run": "echo 1 > a; echo 2 > b"})
    hook = rig.repo / ".git/hooks/reference-transaction"
    hook.write_text('#!/bin/sh\ngrep -q ORIG_HEAD && echo x > "$OUT/landing" && exec sleep 600\nexit 0\n')
    hook.chmod(0o755)
    with subprocess.Popen(["dagmux", "land", "--yes"], cwd=rig.repo, env=rig.env):
        rig.wait_file("landing")
        rig.kill_all()
    hook.unlink()
    rig.write({"a": "1\n", ".git/index.lock": ""})

    rig.dagmux("land", "--yes")
    assert (rig.git("status", "--porcelain"), (rig.repo / "b").read_text()) == ("", "2\n")


def test_a_stale_lock_on_the_refs_does_not_stop_a_clean_up(rig):
    rig.run({"id": "a", "run": "touch a"})
    rig.write({".git/packed-refs.lock": ""})
    assert "Deleted 1 branch" in rig.dagmux("clean").stdout


def test_a_lock_that_a_living_git_holds_is_left_alone(rig):
    rig.run({"id": "a", "run": "touch a"})
    rig.git("branch", "mine")
    command = ["git", "update-ref", "--stdin"]
    with subprocess.Popen(command, cwd=rig.repo, env=rig.env, stdin=subprocess.PIPE, bufsize=0) as git:
        git.stdin.write(b"start\ndelete refs/heads/mine\nprepare\n")
        lock = rig.repo / ".git/packed-refs.lock"
        until(lock.exists, "git to take its lock")
        assert "packed-refs.lock" in rig.dagmux("clean", code=1).stderr
        assert lock.exists()


@pytest.mark.parametrize("options", [[], ["--git-dir=.git"], ["--git-dir", ".git"]])
def test_a_git_that_is_left_open_in_another_repository_keeps_no_stale_lock(rig, options):
    rig.run({"id": "a", "run": "touch a"})
    rig.git("init", "-q", str(rig.folder / "other"))
    command = ["git", *options, "update-ref", "--stdin"]
    with subprocess.Popen(command, cwd=rig.folder / "other", stdin=subprocess.PIPE):
        rig.write({".git/packed-refs.lock": ""})
        rig.dagmux("clean")
    assert not (rig.repo / ".git/packed-refs.lock").exists()


def hanging_hook(rig):
    hook = rig.repo / ".git/hooks/pre-commit"
    hook.write_text('#!/bin/sh\necho $$ > "$OUT/hook"; exec sleep 600\n')
    hook.chmod(0o755)


def test_stop_ends_a_hook_that_hangs(rig):
    hanging_hook(rig)
    rig.start({"id": "a", "run": "touch a"})
    pid = int(rig.wait_file("hook"))
    rig.dagmux("stop", "a")
    until(lambda: pid not in [process.pid for process in rig.processes()], "the hook to end")


def test_a_hook_that_hangs_fails_the_check_at_the_cap(rig):
    hanging_hook(rig)
    rig.run({"id": "a", "run": "touch a"}, command_minutes=0.02, code=3)
    assert "command_minutes" in rig.task("a")["reason"]


def test_what_set_up_started_ends_with_the_run(rig):
    rig.configure(gates={"ok": "true"}, worktree={"setup": ['sleep 600 & echo $! >> "$OUT/daemons"']})
    rig.run({"id": "a", "run": "touch a"}, {"id": "b", "run": "false", "deps": ["a"]}, code=3)
    rig.dagmux("abort")
    daemons = set(map(int, rig.wait_file("daemons").split()))
    assert len(daemons) == 3
    assert daemons.isdisjoint(process.pid for process in rig.processes())


def stop_at_the_base(rig, then):
    """Have git do `then` where a landing has changed the checkout and is about to move the base."""
    hook = rig.repo / ".git/hooks/reference-transaction"
    hook.write_text(f"#!/bin/sh\ntest $1 = prepared && grep -q refs/heads/main || exit 0\n{then}\n")
    hook.chmod(0o755)
    return hook


def two_runs(rig):
    for name in ("one", "two"):
        task = {
            "id": name,
            "run": f"echo 1 > {name}; ln -s {name} to-{name}" + "; rm README.md" * (name == "one"),
        }
        rig.run(task, file=f"{name}.toml")


def test_a_landing_whose_last_step_git_refuses_leaves_the_checkout_as_it_was(rig):
    two_runs(rig)
    stop_at_the_base(rig, "exit 1")
    assert "nothing was changed" in rig.dagmux("land", "--yes", "--run", "one", code=3).stderr
    assert rig.git("status", "--porcelain") == ""


def test_a_landing_clears_away_what_another_runs_killed_git_has_left(rig):
    two_runs(rig)
    hook = stop_at_the_base(rig, "kill -9 $PPID")
    rig.dagmux("land", "--yes", "--run", "one", code=3)
    hook.unlink()
    rig.dagmux("land", "--yes", "--run", "two")
    assert rig.git("status", "--porcelain") == ""


def test_a_commit_that_is_being_published_is_not_taken_for_a_strangers(rig):
    hook = rig.repo / ".git/hooks/reference-transaction"
    rig.start({"id": "a", "run": "touch a"})
    rig.wait_task("a", "review")
    hang = 'echo x > "$OUT/moved"; exec sleep 600'
    hook.write_text(f"#!/bin/sh\ntest $1 = committed && grep -q /integration || exit 0\n{hang}\n")
    hook.chmod(0o755)
    handle = rig.handle()
    before = handle.load()
    rig.dagmux("approve", "a")
    rig.wait_file("moved")
    assert handle.foreign_commits(before) == ()
    hook.unlink()
    rig.kill_all()
    rig.dagmux("resume")
    rig.wait_run("complete")
    assert handle.foreign_commits(before) == ()
