"""Sessions on a branch, a worktree or a pull request that existed before, and bad input."""

import shutil

import pytest

from tests.support.github import GitHub
from tests.support.pulls import host_repository


@pytest.fixture
def pulls(rig):
    if not shutil.which("gh"):
        pytest.skip("the gh program is not installed")
    with GitHub() as github:
        yield host_repository(rig, github)


def make_branch(rig, name, files):
    rig.git("switch", "-qc", name)
    rig.commit(files, "Somebody else's")
    rig.git("switch", "-q", "main")
    return rig.git("rev-parse", name)


def test_the_users_worktree_gets_no_set_up_is_never_removed_and_keeps_its_commits(rig, sessions):
    rig.configure(worktree={"setup": ["touch $OUT/set-up"], "teardown": ["touch $OUT/set-up"]})
    theirs, own = make_branch(rig, "feature", {"theirs.txt": "t\n"}), rig.folder / "own"
    rig.git("worktree", "add", own, "feature")
    (own / "old.txt").write_text("from before\n")
    rig.commit({"later.txt": "l\n"}, "Meanwhile")
    assert sessions.new("mine", "--worktree", own) == own
    (own / "new.txt").write_text("n\n")

    assert "old.txt" in rig.dagmux("land", "--run", "mine", code=3).stdout
    assert rig.git("rev-parse", "feature") == theirs
    shown = sessions.land("mine").stdout
    assert "old.txt." in shown and "Somebody else's (Test)" in shown
    assert sessions.subjects()[:2] == ["Do it", "Merge branch 'feature' into main"]
    assert theirs in rig.git("rev-list", "main")

    (own / "draft.txt").write_text("d\n")
    rig.dagmux("close", "mine")
    assert rig.git("status", "--short", cwd=own) == "?? draft.txt" and not (rig.out / "set-up").exists()


def test_earlier_commits_that_conflict_with_the_base_stay_as_they_are(rig, sessions):
    theirs = make_branch(rig, "feature", {"README.md": "theirs\n", "theirs.txt": "t\n"})
    rig.commit({"README.md": "main\n"}, "Meanwhile")
    tree = sessions.new("go-on", "--branch", "feature")
    (tree / "new.txt").write_text("n\n")
    sessions.land("go-on", code=3)
    sessions.heard("go-on", "Conflict markers")
    (tree / "README.md").write_text("both\n")
    sessions.land("go-on")
    assert rig.git("rev-parse", "main^2") == theirs and rig.git("show", "main:README.md") == "both"
    assert rig.git("ls-tree", "--name-only", "main").split() == ["README.md", "new.txt", "theirs.txt"]


def test_a_remotes_branch_is_continued_and_never_shadowed(rig, sessions):
    older = rig.git("rev-parse", "main")
    theirs = make_branch(rig, "scratch", {"theirs.txt": "t\n"})
    for ref, commit in [("a/same", theirs), ("b/same", theirs), ("a/apart", theirs), ("b/apart", older)]:
        rig.git("update-ref", f"refs/remotes/{ref}", commit)
    assert "`--branch same`" in rig.dagmux("new", "--branch", "a/same", code=4).stderr
    assert "--from REMOTE/apart" in rig.dagmux("new", "--branch", "apart", code=3).stderr
    assert (sessions.new("one", "--branch", "same") / "theirs.txt").exists()
    assert (sessions.new("two", "--branch", "apart", "--from", "a/apart") / "theirs.txt").exists()
    assert "remote's branch" in rig.dagmux("rename", "one", "--branch", "a/same", code=4).stderr


def test_a_pull_request_is_continued_on_top_of_what_others_push(rig, sessions, pulls):
    make_branch(rig, "feature", {"a.txt": "a\n"})
    pull = pulls.open("feature")
    tree = sessions.new("review", "--pr", pull["number"], "--branch", "mine")
    (tree / "b.txt").write_text("b\n")
    rig.git("switch", "-q", "feature")
    rig.commit({"c.txt": "c\n"}, "Pushed meanwhile")
    rig.git("push", "-q", "origin", "feature")
    rig.git("switch", "-q", "main")
    assert pull["url"] in sessions.land("review", "--message", "Add b").stdout
    log = rig.git("log", "--format=%s", "feature", cwd=pulls.remote).splitlines()
    assert {"Add b", "Pushed meanwhile", "Somebody else's"} < set(log) and len(pulls) == 1
    assert sessions.subjects() == ["A commit"]
    assert "nothing new" in sessions.land("review", code=3).stderr


def test_the_review_names_the_unpushed_commits_that_a_pull_request_would_publish(rig, sessions, pulls):
    rig.commit({"private.txt": "p\n"}, "Never pushed")
    (sessions.new("job") / "job.txt").write_text("j\n")
    shown = rig.dagmux("land", "--pr", code=3).stdout
    assert "go into the pull request too" in shown and "Never pushed (Test)" in shown
    assert "A commit" not in shown and not pulls


def test_a_fork_needs_a_yes_for_each_head_commit_and_gets_no_secrets(rig, sessions, pulls):
    rig.commit({".gitignore": ".env*\n", ".worktreeinclude": ".env.local\n"})
    rig.git("push", "-q", "origin", "main")
    rig.write({".env": "secret", ".env.local": "secret"})
    rig.configure(worktree={"copy": [".env"], "setup": ["touch $OUT/set-up"]})
    head = make_branch(rig, "patch", {"dagmux.toml": '[worktree]\nsetup = ["touch $OUT/theirs"]\n'})
    pull, fork = pulls.open("patch", fork="someone"), pulls.fork("someone")
    rig.git("config", f"url.{fork}.pushInsteadOf", pull["url"].split("/acme/")[0] + "/someone/shop.git")

    refusal = rig.dagmux("new", "--pr", pull["number"], "--yes", code=3).stderr
    assert f"--accept-commit {head[:12]}" in refusal and not any(rig.out.iterdir())
    tree = sessions.new("theirs", "--pr", pull["number"], "--accept-commit", head[:12])
    rig.dagmux("close", "theirs")
    rig.dagmux("resume", "--run", "theirs")
    sessions.starts("theirs", 2)
    assert not list(tree.glob(".env*")) and not (rig.out / "theirs").exists()

    (tree / "fix.txt").write_text("f\n")
    rig.git("switch", "-q", "patch")
    rig.commit({"more.txt": "m\n"})
    rig.git("push", "-q", fork, "patch")
    rig.git("switch", "-q", "main")
    newer = rig.git("rev-parse", "patch")[:12]
    assert f"--accept-commit {newer}" in sessions.land("theirs", code=3).stderr
    sessions.land("theirs", "--accept-commit", newer)
    assert rig.git("show", "patch:fix.txt", cwd=fork) == "f"


def test_bad_input_names_the_remedy_and_leaves_nothing_behind(rig, sessions, pulls):
    rig.git("worktree", "add", "-b", "busy/one", rig.folder / "busy")
    before = rig.git("for-each-ref"), rig.git("worktree", "list")
    no_login = {name: "" for name in rig.env if "TOKEN" in name}
    cases = [
        (["--name", "land"], 3, "Choose another"),
        (["--name", "Two words"], 2, "small letters"),
        (["--branch", "busy/one"], 3, "--worktree"),
        (["--branch", "busy"], 3, "keeps git from making"),
        (["--branch", "a..b"], 4, "cannot name a branch"),
        (["--from", "mian"], 4, "Did you mean `main`?"),
        (["--onto", "nowhere"], 4, "no local branch"),
        (["--worktree", rig.repo], 3, "git worktree add"),
        (["--pr", "7"], 1, "gh pr list"),
        (["x" * 100_001], 4, "limit is 100,000"),
    ]
    for arguments, code, remedy in cases:
        assert remedy in rig.dagmux("new", *arguments, code=code).stderr, arguments
    assert "gh auth login" in rig.dagmux("new", "--pr", "7", code=1, env=no_login).stderr
    assert (rig.git("for-each-ref"), rig.git("worktree", "list")) == before
    assert not (rig.repo / ".git/dagmux").exists()
