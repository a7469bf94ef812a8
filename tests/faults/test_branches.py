"""The base and the integration branch, when the user moves, rewrites or lays them out otherwise."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

INTEGRATION = "dagmux/plan/integration"


def files(rig, ref="main"):
    return rig.git("ls-tree", "--name-only", ref).split()


@pytest.mark.parametrize("rewrite", ["rebase -q --onto main~2 main~1", "reset -q --hard main~2"])
def test_landing_never_brings_back_what_a_rewrite_of_the_base_dropped(rig, rewrite):
    rig.commit({"leak": "x"}, "Oops")
    rig.commit({"later": "x"})
    rig.run({"id": "a", "run": "touch a"}, merge={"history": "merge"})
    rig.git(*rewrite.split())
    before = files(rig)
    refusal = rig.dagmux("land", "--yes", code=3).stderr
    assert "Oops" in refusal and "--squash" in refusal
    rig.dagmux("land", "--yes", "--squash")
    assert files(rig) == sorted([*before, "a"])
    assert "Oops" not in rig.git("log", "--format=%s", "main")


@pytest.mark.parametrize("rewrite", ["rebase -q --onto main~2 main~1", "reset -q --hard main~2"])
def test_a_linear_run_is_replayed_without_what_a_rewrite_of_the_base_dropped(rig, rewrite):
    rig.commit({"leak": "x"}, "Oops")
    rig.commit({"later": "x"})
    rig.run({"id": "a", "run": "touch a"})
    rig.git(*rewrite.split())
    before = files(rig)
    assert "b/leak" not in rig.dagmux("land", "--yes").stdout
    assert files(rig) == sorted([*before, "a"])


def test_a_landing_can_be_undone_and_made_again_but_a_dropped_part_stays_out(rig):
    first = {"id": "a", "run": "touch a", "review": "auto"}
    rig.start(first, {"id": "b", "run": "touch b", "deps": ["a"]})
    rig.wait_task("b", "review")
    rig.dagmux("land", "--yes")
    rig.git("reset", "-q", "--hard", "ORIG_HEAD")
    rig.dagmux("land", "--yes")
    assert files(rig) == ["README.md", "a"]

    rig.git("reset", "-q", "--hard", "ORIG_HEAD")
    rig.commit({"instead": "x"})
    rig.dagmux("approve", "b")
    rig.wait_run("complete")
    rig.dagmux("land", "--yes", "--squash")
    assert files(rig) == ["README.md", "b", "instead"]


def test_landing_waits_for_a_rebase_and_names_a_base_that_is_gone(rig):
    rig.commit({"second": "x"})
    rig.run({"id": "a", "run": "touch a"})
    rig.git("rebase", "--exec", "false", "main~1", check=False)
    assert "being rebased" in rig.dagmux("land", "--yes", code=3).stderr
    rig.git("rebase", "--abort")
    rig.git("branch", "-m", "trunk")
    assert "`main` is gone" in rig.dagmux("land", "--yes", code=1).stderr


def test_an_integration_branch_that_was_reset_holds_the_queue_until_it_is_put_back(rig):
    rig.start({"id": "a", "run": "touch a", "review": "auto"}, {"id": "b", "run": "touch b", "deps": ["a"]})
    rig.wait_task("b", "review")
    tip = rig.git("rev-parse", INTEGRATION)
    rig.git("branch", "-f", INTEGRATION, "main")
    rig.dagmux("approve", "b")
    rig.wait_decision("b", "attention")
    assert f"git branch -f {INTEGRATION} {tip}" in rig.dagmux("show", "b").stdout
    rig.git("branch", "-D", INTEGRATION)
    rig.dagmux("approve", "b")
    rig.wait_run("complete")
    assert files(rig, INTEGRATION) == ["README.md", "a", "b"]


def test_the_integration_branch_never_moves_under_a_checkout_and_keeps_the_users_commit(rig):
    rig.start({"id": "a", "run": "touch a"})
    rig.wait_task("a", "review")
    rig.git("switch", "-q", INTEGRATION)
    rig.commit({"mine": "x"})
    rig.dagmux("approve", "a")
    rig.wait_decision("a", "attention")
    assert rig.git("status", "--short") == ""
    rig.git("switch", "-q", "main")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert files(rig, INTEGRATION) == ["README.md", "a", "mine"]


def test_work_starts_from_the_local_base_and_leaves_checkout_stash_and_config_alone(rig):
    rig.git("clone", "-q", "--bare", ".", str(rig.folder / "origin.git"))
    rig.git("remote", "add", "origin", str(rig.folder / "origin.git"))
    rig.git("fetch", "-q", "origin")
    rig.git("config", "branch.autoSetupMerge", "always")
    rig.commit({"unpushed": "x"})
    rig.write({"README.md": "stashed"})
    rig.git("stash", "-q")
    rig.write({"README.md": "edited"})

    def users_own():
        return rig.git("status", "--short", "--ignored"), rig.git("stash", "list"), rig.git("config", "-l")

    before = users_own()
    rig.run(*({"id": id, "run": f"cp unpushed {id}"} for id in "abcdef"), slots=6)
    assert users_own() == before
    rig.dagmux("land", "--yes")
    assert users_own() == before
    assert files(rig) == ["README.md", *"abcdef", "unpushed"]


@pytest.mark.parametrize("checkout", [True, False])
def test_a_bare_repository(rig, checkout):
    bare = rig.folder / "project/.git"
    rig.git("clone", "-q", "--bare", ".", str(bare))
    rig.repo = bare
    if checkout:
        rig.git("worktree", "add", "-q", "../main", "main")
        rig.repo = bare.parent / "main"
    rig.run({"id": "a", "run": "touch a"}, gates={"there": "test -e README.md"})
    rig.dagmux("land", "--yes")
    rig.dagmux("clean")
    assert (files(rig), rig.git("branch", "--format=%(refname:short)")) == (["README.md", "a"], "main")
    assert (rig.repo / "a").exists() == checkout


def test_two_runs_with_the_same_task_ids_share_nothing(rig):
    for name in ("api", "api-2"):
        command = f'echo up > $OUT/{name}; touch {name}; until test -e "$OUT/go"; do sleep 0.05; done'
        rig.start({"id": "a", "run": command, "review": "auto"}, file=f"{name}.toml")
        rig.wait_file(name)
    rig.dagmux("abort", "--run", "api")
    rig.dagmux("clean", "--force", "--run", "api")
    (rig.out / "go").touch()
    assert rig.wait_run("complete")["tasks"][0]["attempt"] == 1
    assert "starting it again" not in rig.dagmux("events").stdout
    rig.dagmux("land", "--yes")
    assert files(rig) == ["README.md", "api-2"]


def test_a_new_repository_in_the_place_of_an_old_one_inherits_no_worktree(rig):
    rig.run({"id": "a", "run": "echo old > f; exit 1"}, code=3)
    old = rig.task("a")["worktree"]
    rig.kill_all()
    shutil.rmtree(rig.repo / ".git")
    rig.git("init", "-q", "-b", "main")
    rig.commit({"README.md": "anew"})
    rig.run({"id": "a", "run": "echo new >> f"})
    assert rig.merged("f") == "new"
    assert os.path.exists(f"{old}/f")


def test_a_copy_of_the_repository_does_not_steer_the_original(rig):
    rig.start({"id": "a", "run": "touch a"})
    rig.wait_task("a", "review")
    copy = shutil.copytree(rig.repo, rig.folder / "copy")
    assert str(rig.repo) in rig.dagmux("abort", cwd=copy, code=3).stderr
    assert rig.states() == {"a": "review"}


def test_a_run_goes_on_in_a_repository_that_was_moved(rig):
    rig.start({"id": "a", "run": "touch a"}, {"id": "b", "run": "touch b", "deps": ["a"], "review": "auto"})
    rig.wait_task("a", "review")
    rig.kill_all()
    rig.repo = rig.repo.rename(rig.folder / "renamed")
    rig.dagmux("resume")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    rig.dagmux("land", "--yes")
    assert files(rig) == ["README.md", "a", "b"]


GATED = {
    "dagmux.toml": '[gates]\nsound = "test ! -e bad"\n[worktree]\ncopy = [".env"]\n',
    ".gitignore": ".env\n",
}
BAD_SECOND = (
    {"id": "a", "run": "touch a"},
    {"id": "b", "run": "cp .env bad", "deps": ["a"], "review": "auto"},
)


@pytest.mark.parametrize("change", ["move", "move and clone", "remove the worktree"])
def test_a_run_keeps_its_gates_and_files_when_its_checkout_is_no_longer_where_it_was(rig, change):
    rig.commit(GATED)
    rig.write({".env": "own"})
    old = rig.repo
    if change == "remove the worktree":
        rig.git("worktree", "add", "--detach", str(old := rig.folder / "linked"))
    rig.dagmux("run", rig.plan(*BAD_SECOND, base="main"), "--yes", "--detach", cwd=old)
    rig.wait_task("a", "review")
    rig.kill_all()
    if change == "remove the worktree":
        rig.git("worktree", "remove", str(old))
    else:
        rig.repo = old.rename(rig.folder / "renamed")
    if change == "move and clone":
        rig.git("clone", "-q", str(rig.repo), str(old))
        (old / ".env").write_text("another's")
    assert rig.status()["repo"] == str(rig.repo)
    rig.dagmux("resume")
    rig.dagmux("approve", "a")
    assert "sound" in rig.wait_decision("b", "failure")["detail"]
    assert Path(rig.task("b")["worktree"], "bad").read_text() == "own"


def test_resume_on_a_branch_without_the_configuration_asks_before_it_drops_the_gates(rig):
    rig.git("branch", "older")
    rig.commit(GATED)
    rig.start(BAD_SECOND[0])
    rig.wait_task("a", "review")
    rig.git("switch", "older")
    assert "would no longer run: sound" in " ".join(rig.dagmux("resume", code=3).stderr.split())
    assert "no longer run: sound" in rig.dagmux("resume", "--yes").stdout
    assert "gates" not in rig.dagmux("resume").stdout


@pytest.mark.parametrize("first", ["moved", "clone"])
def test_a_clone_in_the_place_of_a_moved_repository_leaves_it_its_runs(rig, first):
    rig.start({"id": "a", "run": "touch a"})
    rig.wait_task("a", "review")
    rig.kill_all()
    clone, moved = rig.repo, rig.repo.rename(rig.folder / "renamed")
    rig.repo = moved
    rig.git("clone", "-q", str(moved), str(clone))
    for rig.repo in (moved, clone) if first == "moved" else (clone, moved):
        if rig.repo == clone:
            rig.run({"id": "b", "run": "touch b"}, file="other.toml")
        else:
            rig.dagmux("resume")
            rig.dagmux("approve", "a")
            rig.wait_run("complete")
        rig.dagmux("land", "--yes")
        assert files(rig) == ["README.md", "b" if rig.repo == clone else "a"]


def test_a_rewrite_that_conflicts_changes_nothing_and_its_remedy_works(rig):
    rig.commit({"f": "old\n", "leak": "x"})
    rig.run({"id": "a", "run": "echo task > f; touch a"}, merge={"history": "merge"})
    rig.write({"f": "amended\n"})
    rig.git("rm", "-q", "leak")
    rig.git("commit", "-qa", "--amend", "--no-edit")
    remedy = rig.dagmux("land", "--yes", "--squash", code=3).stderr.split("`")[1]
    assert rig.git("status", "--short") == ""
    subprocess.run(remedy, shell=True, cwd=rig.repo, env=rig.env, capture_output=True)
    assert rig.git("status", "--short").splitlines() == ["A  a", "UU f"]


def test_a_squashed_run_takes_more_work_from_the_base_as_it_is_now(rig):
    first = {"id": "a", "run": "touch a"}
    rig.run(first)
    rig.dagmux("land", "--yes", "--squash")
    rig.commit({"later": "x"})
    rig.run(first, {"id": "b", "run": "cp later b"})
    rig.dagmux("land", "--yes", "--squash")
    assert files(rig) == ["README.md", "a", "b", "later"]
