"""Which session a command means, and the ways to name one."""

import json


def test_a_command_in_a_sessions_worktree_means_that_session(rig, sessions):
    own = rig.folder / "own"
    rig.git("worktree", "add", "-b", "own", own)
    tree = sessions.new("one")
    sessions.new("two", "--worktree", own)
    sessions.new("three")
    (tree / "sub").mkdir()
    (tree / "sub/one.txt").write_text("from one\n")
    assert "Several sessions" in rig.dagmux("land", "--yes", code=3).stderr
    assert json.loads(rig.dagmux("status", "--json", cwd=own).stdout)["run"] == "two"
    assert "+from one" in rig.dagmux("diff", cwd=tree / "sub").stdout
    assert "+from one" not in rig.dagmux("diff", "two", cwd=tree).stdout
    assert "Landed `one`" in rig.dagmux("land", "--yes", cwd=tree / "sub").stdout


def test_a_session_is_named_by_an_argument_or_by_run(rig, sessions):
    (sessions.new("login") / "login.txt").write_text("l\n")
    sessions.new("other")
    assert rig.status("login")["run"] == "login"
    assert "+l" in rig.dagmux("diff", "--run", "login").stdout
    assert "Landed `login`" in rig.dagmux("land", "login", "--yes").stdout
    for words, code, remedy in [
        (["send", "logn", "Hello"], 4, "no session `logn`.\nDid you mean `login`?"),
        (["diff", "xyz"], 4, "Sessions: other, login"),
        (["land", "login", "--run", "other"], 2, "two runs"),
        (["clean", ""], 2, "empty"),
        (["close"], 2, "NAME is missing"),
        (["new", "Fix", "the", "typo"], 2, "needs quotes"),
    ]:
        assert remedy in rig.dagmux(*words, code=code).stderr
    assert "Closed `login`" in rig.dagmux("close", "--run", "login").stdout


def test_a_landing_names_the_command_that_follows_a_branch_which_the_agent_renamed(rig, sessions):
    tree = sessions.new("fix")
    (tree / "a").touch()
    rig.git("branch", "-m", "fix-it", cwd=tree)
    assert "dagmux rename fix --branch fix-it" in " ".join(sessions.land("fix", code=3).stderr.split())
    rig.dagmux("rename", "fix", "--branch", "fix-it")
    sessions.land("fix")
    assert rig.git("ls-tree", "--name-only", "main", "a") == "a"


def test_a_branch_on_which_another_session_lands_is_not_renamed(rig, sessions):
    sessions.new("lower")
    sessions.new("upper", "--from", "lower")
    assert "is the base of upper" in rig.dagmux("rename", "lower", "--branch", "other", code=3).stderr
    rig.dagmux("close", "upper")
    rig.dagmux("rename", "lower", "--branch", "other")
