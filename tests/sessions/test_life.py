"""A session from `new` to `close` and back, through the `dagmux` command."""

from tests.support.rig import until


def test_a_session_gets_its_prompt_as_typed_on_a_branch_of_its_own(rig, sessions):
    prompt = "Fix the login test; $(touch x) {model} #{pane_id}"
    rig.configure(worktree={"setup": ["echo ready > $OUT/set-up"]})
    rig.dagmux("new", prompt)
    assert sessions.starts("fix-login-test-touch") == [f"1:{prompt}"]
    task = sessions.task("fix-login-test-touch")
    assert (task["kind"], task["branch"], task["state"]) == ("session", "fix-login-test-touch", "running")
    assert rig.wait_file("set-up") == "ready\n"
    assert rig.git("branch", "--format=%(refname:short)").split() == ["fix-login-test-touch", "main"]

    rig.dagmux("new")
    assert sessions.starts("session") == ["0:"]
    assert "fix-login-test-touch" in rig.dagmux("status").stdout


def test_two_sessions_land_separately_and_a_second_landing_brings_only_what_is_new(rig, sessions):
    rig.configure(gates={"tests": "! grep -r broken . --include=*.txt"})
    one, two = sessions.new("one", prompt="Add one"), sessions.new("two", prompt="Add two")
    (one / "one.txt").write_text("1\n")
    (two / "two.txt").write_text("2\n")
    rig.git("add", ".", cwd=two)
    rig.git("commit", "-m", "Two, in the agent's words", cwd=two)

    assert "Pass --yes" in rig.dagmux("land", "--run", "one", code=3).stderr
    assert sessions.status("one")["decisions"] == []
    assert "+1" in sessions.land("one").stdout
    sessions.land("two")
    assert "nothing new" in sessions.land("one", code=3).stderr
    assert "nothing new" not in rig.dagmux("events", "--run", "one").stdout

    (one / "one.txt").write_text("broken\n")
    assert "tests" in sessions.land("one", code=3).stderr
    sessions.heard("one", "tried to land")
    (one / "one.txt").write_text("1\nmore\n")
    shown = sessions.land("one", "--message", "Extend one").stdout
    assert "+more" in shown and "two.txt" not in shown and "\n+1" not in shown
    assert sessions.subjects() == ["Extend one", "Two, in the agent's words", "Add one", "A commit"]
    assert (rig.repo / "one.txt").read_text() == "1\nmore\n" and (rig.repo / "two.txt").exists()
    assert len(sessions.starts("one")) == 1 and sessions.task("one")["state"] == "running"


def test_a_conflict_with_the_base_goes_to_the_agent(rig, sessions):
    tree = sessions.new("edit")
    (tree / "README.md").write_text("ours\n")
    rig.commit({"README.md": "theirs\n"}, "Meanwhile")
    assert "README.md" in sessions.land("edit", code=3).stderr
    sessions.heard("edit", "Conflict markers stand in README.md")
    (tree / "README.md").write_text("both\n")
    sessions.land("edit")
    assert sessions.subjects() == ["Do it", "Meanwhile", "A commit"]
    assert (rig.repo / "README.md").read_text() == "both\n"


def test_a_conflict_with_what_another_session_has_landed_is_foretold_until_it_is_met(rig, sessions):
    rig.configure(worktree={"snapshot_seconds": 1})
    first, second = sessions.new("first"), sessions.new("second")
    (first / "README.md").write_text("first\n")
    (second / "README.md").write_text("second\n")
    sessions.land("first")
    foretold = [{"tasks": ["second", "main"], "paths": ["README.md"]}]
    until(lambda: sessions.status("second")["collisions"] == foretold)
    assert not sessions.status("first")["collisions"]

    said = rig.dagmux("sync", "second", code=3).stderr
    assert "conflicts in README.md" in said and "land" not in said
    until(lambda: not sessions.status("second")["collisions"])


def test_close_frees_the_worktree_and_resume_brings_all_of_it_back(rig, sessions):
    rig.commit({".gitignore": "notes.log\n"})
    tree = sessions.new("job")
    (tree / "draft.txt").write_text("half\n")
    (tree / "notes.log").write_text("ignored\n")
    rig.dagmux("rename", "job", "--branch", "me/job", "--title", "A job")

    assert "me/job" in rig.dagmux("close", "job").stdout
    assert not tree.exists() and rig.git("show", "me/job:draft.txt") == "half"
    until(lambda: sessions.status("job")["state"] == "closed")
    assert "+half" in rig.dagmux("diff", "job").stdout
    assert "resume" in rig.dagmux("send", "job", "hello", code=3).stderr

    rig.dagmux("resume", "--run", "job")
    assert sessions.starts("job", 2)[1] == "0:"
    assert rig.git("status", "--short", cwd=tree) == "?? draft.txt"
    assert (tree / "notes.log").read_text() == "ignored\n"
    sessions.land("job")
    assert sessions.subjects()[0] == "A job" and not rig.git("for-each-ref", "refs/dagmux/rescue")


def test_after_a_reboot_sessions_are_stopped_until_asked_for(rig, sessions):
    sessions.new("one"), sessions.new("two")
    rig.kill_all()
    assert rig.dagmux("status").stdout.count("stopped") >= 2
    assert "`dagmux resume NAME`" in rig.dagmux("status", "--all").stdout
    assert "dagmux resume --run one" in rig.dagmux("attach", "one", code=3).stderr
    rig.dagmux("resume", "one")
    sessions.starts("one", 2)
    until(lambda: "was lost" in rig.dagmux("events", "--run", "two").stdout)
    assert sessions.status("two")["state"] == "stopped" and len(sessions.starts("two")) == 1
    rig.dagmux("send", "two", "Carry on")
    sessions.heard("two", "Carry on")


def test_a_session_lands_and_closes_in_a_repository_that_was_moved(rig, sessions):
    (sessions.new("job") / "one.txt").write_text("1\n")
    rig.repo = rig.repo.rename(rig.folder / "renamed")
    sessions.land("job")
    assert (rig.repo / "one.txt").read_text() == "1\n"
    assert "Closed" in rig.dagmux("close", "job").stdout
