"""A landing that the operator undoes or interrupts, and a merge that the agent abandons."""

import signal
import subprocess

import pytest

from tests.support.rig import until
from tests.support.shell import Shell


def changed(rig, name):
    lines = rig.dagmux("diff", name).stdout.splitlines()
    return [line.rpartition(" b/")[2] for line in lines if line.startswith("diff --git")]


def on_main(rig):
    return set(rig.git("ls-tree", "--name-only", "main").split())


@pytest.mark.parametrize("sync", ["never", "before the reset", "after the reset"])
def test_a_landing_that_was_undone_lands_again(rig, sessions, sync):
    tree, before = sessions.new("fix"), on_main(rig)
    (tree / "one.txt").write_text("1\n")
    sessions.land("fix")
    if sync == "before the reset":
        rig.dagmux("sync", "fix")
    rig.git("reset", "--hard", "HEAD^")
    rig.commit({"mine.txt": "m\n"}, "Mine")
    assert changed(rig, "fix") == ["one.txt"]
    if sync == "after the reset":
        rig.dagmux("sync", "fix")
        assert (tree / "one.txt").exists() and changed(rig, "fix") == ["one.txt"]
    (tree / "two.txt").write_text("2\n")
    sessions.land("fix")
    assert on_main(rig) - before == {"mine.txt", "one.txt", "two.txt"}
    assert len(sessions.subjects()) == 3 and changed(rig, "fix") == []


@pytest.mark.parametrize("undone", [1, 2])
def test_only_the_landings_that_were_undone_land_again(rig, sessions, undone):
    tree = sessions.new("fix")
    for number in ("1", "2", "3"):
        (tree / "count.txt").write_text(number)
        (tree / number).write_text(number)
        sessions.land("fix")
    landed = rig.git("rev-parse", "main^{tree}")
    rig.git("reset", "--hard", f"HEAD~{undone}")
    assert changed(rig, "fix") == ["2", "3", "count.txt"][-undone - 1 :]
    sessions.land("fix")
    assert rig.git("rev-parse", "main^{tree}") == landed


@pytest.mark.parametrize("edit", [("rm", "-q", "two.txt"), ("mv", "two.txt", "three.txt"), ("status",)])
def test_a_landing_that_was_amended_stays_as_the_operator_left_it(rig, sessions, edit):
    tree = sessions.new("fix")
    for name in ("one.txt", "two.txt"):
        (tree / name).write_text(name)
    sessions.land("fix")
    rig.git(*edit)
    rig.git("commit", "--amend", "-qm", "Better")
    assert changed(rig, "fix") == []
    assert "nothing new" in sessions.land("fix", code=3).stderr


@pytest.mark.parametrize("how", ["abort", "close", "close and resume"])
def test_the_diff_after_an_abandoned_merge_holds_only_the_sessions_work(rig, sessions, how):
    rig.commit({"title.txt": "old\n"})
    tree = sessions.new("fix")
    (tree / "title.txt").write_text("theirs\n")
    rig.commit({"title.txt": "mine\n", "precious.txt": "p\n"})
    rig.dagmux("sync", "fix", code=3)
    assert changed(rig, "fix") == ["title.txt"]
    if how == "abort":
        rig.git("-C", str(tree), "merge", "--abort")
    else:
        rig.dagmux("close", "fix")
    if how == "close and resume":
        rig.dagmux("resume", "fix")
        sessions.starts("fix", 2)
    assert changed(rig, "fix") == ["title.txt"]
    assert "-old\n+theirs\n" in rig.dagmux("diff", "fix").stdout


@pytest.mark.parametrize("how", ["abort", "close", "abort, and the base moves"])
def test_a_sync_after_an_abandoned_merge_meets_the_conflict_again(rig, sessions, how):
    rig.commit({"title.txt": "old\n"})
    tree = sessions.new("fix")
    (tree / "title.txt").write_text("theirs\n")
    rig.commit({"title.txt": "mine\n", "precious.txt": "p\n"})
    sessions.land("fix", code=3)
    if how == "close":
        rig.dagmux("close", "fix")
        rig.dagmux("resume", "fix")
        sessions.starts("fix", 2)
    else:
        rig.git("merge", "--abort", cwd=tree)
    if "moves" in how:
        rig.commit({"later.txt": "l\n"})
    assert "conflicts in title.txt" in rig.dagmux("sync", "fix", code=3).stderr
    (tree / "title.txt").write_text("both\n")
    sessions.land("fix")
    assert rig.git("show", "--format=", "--name-only") == "title.txt"


@pytest.mark.parametrize("target", ["HEAD^", "old"])
def test_a_sync_after_a_reset_of_the_worktree_brings_the_base_in_again(rig, sessions, target):
    rig.git("tag", "old")
    rig.commit({"early.txt": "e\n"})
    tree = sessions.new("fix")
    rig.commit({"precious.txt": "p\n"})
    (tree / "one.txt").write_text("1\n")
    rig.dagmux("sync", "fix")
    rig.git("reset", "--hard", target, cwd=tree)
    (tree / "one.txt").write_text("1\n")
    rig.dagmux("sync", "fix")
    assert (tree / "precious.txt").exists() and (tree / "early.txt").exists()
    sessions.land("fix")
    assert rig.git("show", "--format=", "--name-only") == "one.txt"


@pytest.mark.parametrize("fixed", ["fix.txt", "one.txt"])
def test_a_fix_under_the_name_of_a_landed_commit_is_new_work(rig, sessions, fixed):
    tree = sessions.new("fix")
    for version in ("1", "2"):
        (tree / "one.txt").write_text(version)
        rig.git("add", ".", cwd=tree)
        rig.git("commit", "-qm", f"Version {version}", cwd=tree)
    sessions.land("fix")
    first = rig.git("rev-parse", "fix^")
    rig.git("reset", "--hard", "main", cwd=tree)
    (tree / fixed).write_text("fixed")
    rig.git("add", ".", cwd=tree)
    rig.git("commit", "-qC", first, cwd=tree)
    assert changed(rig, "fix") == [fixed]
    sessions.land("fix")
    assert rig.git("show", f"main:{fixed}") == "fixed"


def test_a_session_on_a_closed_ones_branch_takes_its_uncommitted_files_as_work(rig, sessions):
    (sessions.new("old") / "draft.txt").write_text("half\n")
    rig.dagmux("close", "old")
    sessions.new("new", "--branch", "old")
    assert changed(rig, "new") == ["draft.txt"]
    assert "Another session" in rig.dagmux("rename", "old", "--branch", "other", code=3).stderr
    sessions.land("new")
    assert sessions.subjects() == ["Do it", "A commit"]


def test_ctrl_c_during_the_gates_calls_the_landing_off(rig, sessions):
    gate = 'echo x > "$OUT/gating"; until test -e "$OUT/go"; do sleep 0.05; done'
    rig.configure(gates={"slow": gate})
    (sessions.new("fix") / "one.txt").write_text("1\n")
    landing = subprocess.Popen(
        ["dagmux", "land", "fix", "--yes"], cwd=rig.repo, env=rig.env, stderr=subprocess.PIPE
    )
    rig.wait_file("gating")
    landing.send_signal(signal.SIGINT)
    assert b"nothing has landed" in landing.communicate()[1] and landing.returncode == 130
    assert sessions.task("fix")["state"] == "running" and "one.txt" not in on_main(rig)
    (rig.out / "go").touch()
    sessions.land("fix", "-m", "Add one")
    assert "one.txt" in on_main(rig)


def test_ctrl_c_at_the_question_lands_nothing(rig, sessions):
    (sessions.new("fix") / "one.txt").write_text("1\n")
    shell = Shell(rig)
    shell.start("trap : INT; dagmux land fix")
    until(lambda: "[e]dit the message" in shell.text(), shell.text)
    shell.press("C-c")
    assert shell.ends() == 130 and "one.txt" not in on_main(rig)
    sessions.land("fix")
    assert "one.txt" in on_main(rig)


@pytest.mark.parametrize("option", ["--from=stable", "--onto=stable", "--onto=origin/stable"])
def test_a_branch_that_only_a_remote_has_gets_its_remedy(rig, sessions, option):
    rig.git("update-ref", "refs/remotes/origin/stable", "HEAD")
    assert "`git switch stable` makes a local branch" in rig.dagmux("new", option, code=4).stderr


def rebase_on_a_colleagues_commit(rig, since):
    """Do as `git pull --rebase` does with the commits after `since`."""
    rig.git("switch", "-qc", "theirs", since)
    rig.commit({"theirs.txt": "t\n"}, "Theirs")
    rig.git("rebase", "-q", "theirs", "main")


def test_a_landing_that_was_rebased_and_then_undone_lands_again(rig, sessions):
    tree, pushed = sessions.new("fix"), rig.git("rev-parse", "HEAD")
    for name in ("one.txt", "two.txt"):
        (tree / name).write_text(name)
        sessions.land("fix")
    rebase_on_a_colleagues_commit(rig, pushed)
    assert changed(rig, "fix") == []
    rig.git("reset", "--hard", "HEAD^")
    assert changed(rig, "fix") == ["two.txt"]
    rig.dagmux("sync", "fix")
    sessions.land("fix")
    assert rig.git("show", "--format=", "--name-only") == "two.txt"


@pytest.mark.parametrize("sync", [False, True])
@pytest.mark.parametrize("options", [(), ("--from", "main")])
def test_a_commit_that_the_base_has_dropped_does_not_come_back(rig, sessions, options, sync):
    rig.commit({"secret.env": "s\n"}, "Oops")
    tree = sessions.new("fix", *options)
    rig.git("reset", "--hard", "HEAD^")
    (tree / "one.txt").write_text("1\n")
    if sync:
        rig.dagmux("sync", "fix")
    assert changed(rig, "fix") == ["one.txt"]
    sessions.land("fix")
    assert sessions.subjects() == ["Do it", "A commit"] and "secret.env" not in on_main(rig)


def test_a_rebased_commit_of_the_operator_gives_no_landing_its_message(rig, sessions):
    pushed = rig.git("rev-parse", "HEAD")
    rig.commit({"mine.txt": "m\n"}, "Mine")
    tree = sessions.new("fix")
    rebase_on_a_colleagues_commit(rig, pushed)
    for name in ("one.txt", "two.txt"):
        (tree / name).write_text(name)
        sessions.land("fix")
        rig.dagmux("sync", "fix")
    assert sessions.subjects()[:3] == ["Follow up: Do it", "Do it", "Mine"]


@pytest.mark.parametrize("sync_again", [False, True])
def test_a_reset_brings_back_the_landing_and_not_what_was_merged_in_after_it(rig, sessions, sync_again):
    (sessions.new("fix") / "one.txt").write_text("1\n")
    sessions.land("fix")
    rig.commit({"oops.txt": "o\n"}, "Oops")
    rig.dagmux("sync", "fix")
    rig.git("reset", "--hard", "HEAD~2")
    if sync_again:
        rig.dagmux("sync", "fix")
    assert changed(rig, "fix") == ["one.txt"]
    sessions.land("fix")
    assert rig.git("show", "--format=", "--name-only") == "one.txt" and "Oops" not in sessions.subjects()


def test_an_undone_landing_that_now_conflicts_in_one_file_keeps_its_others(rig, sessions):
    tree = sessions.new("fix")
    for name in ("one.txt", "both.txt"):
        (tree / name).write_text("theirs\n")
    sessions.land("fix")
    rig.git("reset", "--hard", "HEAD^")
    rig.commit({"both.txt": "mine\n"})
    assert "conflicts in both.txt" in rig.dagmux("sync", "fix", code=3).stderr
    assert (tree / "one.txt").exists()


def topic_with_a_key(rig, *options):
    rig.git("switch", "-qc", "topic")
    rig.commit({"first.txt": "1\n"}, "First")
    rig.write({"second.txt": "2\n", "key.txt": "k\n"})
    rig.git("add", ".")
    rig.git("commit", "-qm", "Second", *options)
    rig.git("switch", "-q", "main")


@pytest.mark.parametrize("how", ["reset", "amend"])
def test_a_commit_of_ones_own_that_the_branch_has_dropped_does_not_land(rig, sessions, how):
    topic_with_a_key(rig)
    tree = sessions.new("fix", "--branch", "topic")
    if how == "reset":
        rig.git("reset", "--hard", "HEAD^", cwd=tree)
    else:
        rig.git("rm", "key.txt", cwd=tree)
        rig.git("commit", "--amend", "--no-edit", cwd=tree)
    (tree / "third.txt").write_text("3\n")
    sessions.land("fix")
    assert rig.git("rev-parse", "main^{tree}") == rig.git("rev-parse", "topic^{tree}")
    assert rig.git("log", "main", "--", "key.txt") == "" and "First" in sessions.subjects()
    (tree / "fourth.txt").write_text("4\n")
    sessions.land("fix")
    assert rig.git("show", "--format=", "--name-only") == "fourth.txt"
    assert rig.git("log", "main", "--", "key.txt") == ""


def test_another_persons_commit_lands_as_it_was_although_the_session_amended_it(rig, sessions):
    topic_with_a_key(rig, "--author=Colleague <colleague@example.invalid>")
    original = rig.git("rev-parse", "topic")
    tree = sessions.new("fix", "--branch", "topic")
    (tree / "third.txt").write_text("3\n")
    rig.git("add", "third.txt", cwd=tree)
    rig.git("commit", "--amend", "--no-edit", cwd=tree)
    sessions.land("fix")
    assert rig.git("rev-parse", "main^") == original and "third.txt" in on_main(rig)


def test_a_new_commit_is_no_copy_of_a_landed_one_with_its_subject_and_second(rig, sessions):
    tree, start = sessions.new("fix"), rig.git("rev-parse", "HEAD")
    for name in ("one.txt", "two.txt"):
        rig.git("reset", "--hard", start, cwd=tree)
        (tree / name).write_text(name)
        rig.git("add", ".", cwd=tree)
        rig.git("commit", "-qm", "Work", "--date=@1700000000", cwd=tree)
        sessions.land("fix")
        assert rig.git("show", "--format=", "--name-only") == name


def test_a_pulled_commit_gives_no_landing_its_message(rig, sessions):
    rig.commit({"theirs.txt": "t\n"}, "Theirs")
    rig.git("update-ref", "refs/remotes/origin/main", "HEAD")
    rig.git("reset", "--hard", "HEAD^")
    tree = sessions.new("fix")
    rig.git("merge", "origin/main", cwd=tree)
    (tree / "one.txt").write_text("1\n")
    sessions.land("fix")
    assert sessions.subjects()[0] == "Do it"


def test_a_colleagues_commit_that_the_agent_pulls_lands_as_it_is(rig, sessions):
    colleague = "--author=Colleague <colleague@example.invalid>"
    topic_with_a_key(rig, colleague)
    rig.git("clone", "-q", "--bare", ".", "../origin")
    newer = rig.git("rev-parse", "topic")
    rig.git("remote", "add", "origin", str(rig.folder / "origin"))
    rig.git("update-ref", "refs/remotes/origin/topic", "topic^")
    rig.git("branch", "-D", "topic")
    tree = sessions.new("fix", "--branch", "topic")
    rig.git("pull", "--ff-only", cwd=tree)
    (tree / "third.txt").write_text("3\n")
    sessions.land("fix")
    assert (rig.git("rev-parse", "main^"), sessions.subjects()[0]) == (newer, "Do it")


@pytest.mark.parametrize("has_landed", [False, True])
@pytest.mark.parametrize("text", [None, "edited\n"])
def test_work_on_pulled_commits_lands_only_once_the_base_has_them(rig, sessions, text, has_landed):
    tree = sessions.new("fix")
    rig.commit({"junk.txt": "j\n"}, "Theirs")
    rig.git("update-ref", "refs/remotes/origin/main", "HEAD")
    rig.git("reset", "--hard", "HEAD^")
    if has_landed:
        (tree / "early.txt").write_text("e\n")
        sessions.land("fix")
    rig.git("merge", "--no-edit", "origin/main", cwd=tree)
    (tree / "junk.txt").write_text(text) if text else (tree / "junk.txt").unlink()
    (tree / "one.txt").write_text("1\n")
    assert "Pull main and land again" in sessions.land("fix", code=3).stderr
    rig.git("rebase", "origin/main")
    sessions.land("fix")
    assert rig.git("show", "--format=", "--name-only").split() == ["junk.txt", "one.txt"]


def test_a_landing_that_was_rebased_and_then_reverted_stays_out(rig, sessions):
    tree, pushed = sessions.new("fix"), rig.git("rev-parse", "HEAD")
    (tree / "bad.txt").write_text("b\n")
    sessions.land("fix")
    rebase_on_a_colleagues_commit(rig, pushed)
    rig.git("revert", "--no-edit", "HEAD")
    (tree / "one.txt").write_text("1\n")
    sessions.land("fix")
    assert rig.git("show", "--format=", "--name-only") == "one.txt"


@pytest.mark.parametrize("sync_first", [False, True])
def test_a_squash_onto_a_base_that_has_moved_undoes_nothing_of_it(rig, sessions, sync_first):
    tree = sessions.new("fix")
    (tree / "one.txt").write_text("1\n")
    rig.commit({"precious.txt": "p\n"})
    rig.git("reset", "--soft", "main", cwd=tree)
    if sync_first:
        rig.dagmux("sync", "fix")
    for name in ("one.txt", "two.txt"):
        (tree / name).write_text(name)
        sessions.land("fix")
        assert rig.git("show", "--format=", "--name-only") == name
    rig.dagmux("sync", "fix")
    assert (tree / "precious.txt").exists() and changed(rig, "fix") == []
