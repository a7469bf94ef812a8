"""`land --pr`, with the real `gh`: named and pushed branches, and a base that has been rewritten."""

import pytest

from tests.support.github import GitHub, needs_gh
from tests.support.merging import merge_in_turn, task
from tests.support.pulls import host_repository


@needs_gh
def test_a_squashed_pull_request_leaves_out_what_the_base_dropped_and_moves_forward(rig):
    def pushed(*args):
        return rig.git(*args, cwd=rig.folder / "remote")

    def propose():
        rig.git("push", "-qf", "origin", "main")
        rig.dagmux("land", "--yes", "--pr", "--squash")
        return pulls[-1]["headRefName"]

    rig.commit({"leak": "x"}, "Oops")
    rig.commit({"later": "y"})
    with GitHub() as github:
        pulls = host_repository(rig, github)
        tasks = {"id": "a", "run": "touch a", "review": "auto"}, {"id": "b", "run": "touch b"}
        rig.start(*tasks, merge={"history": "merge"})
        rig.wait_task("a", "merged")
        rig.wait_decision("b", "review")
        rig.git("rebase", "-q", "--onto", "main~2", "main~1")
        assert "land --pr --squash" in rig.dagmux("land", "--yes", "--pr", code=3).stderr

        branch = propose()
        first = pushed("rev-parse", branch)
        assert pushed("rev-parse", f"{branch}^@") == rig.git("rev-parse", "main")
        assert pushed("diff", "--name-only", f"main...{branch}") == "a"
        assert (propose(), pushed("rev-parse", branch)) == (branch, first)

        rig.dagmux("approve", "b")
        rig.wait_task("b", "merged")
        rig.commit({"mine": "z"}, "Mine")
        assert (propose(), len(pulls), pushed("rev-parse", f"{branch}^1")) == (branch, 1, first)
        assert pushed("diff", "--name-only", f"main...{branch}").split() == ["a", "b"]

        rig.git("reset", "-q", "--hard", "main~1")
        again = propose()
        assert (len(pulls), pushed("rev-parse", f"{again}^@")) == (2, rig.git("rev-parse", "main"))
        assert pushed("diff", "--name-only", f"main...{again}").split() == ["a", "b"]
        assert "Oops" not in pushed("log", "--all", "--format=%s")


@needs_gh
def test_a_pushed_branch_takes_the_base_by_a_merge_until_it_is_force_pushed(rig):
    def pushed(*options):
        return rig.git("log", "--format=%s", *options, "feature", cwd=rig.folder / "remote").splitlines()

    with GitHub() as github:
        pulls = host_repository(rig, github)
        task(rig, "a-sync", "echo both > f")
        rig.run({"id": "a", "run": "echo a > f", "title": "Add f"})
        rig.dagmux("land", "--yes", "--pr", "--branch", "no good", code=4)
        rig.dagmux("land", "--yes", "--pr", "--branch", "feature")
        assert (pulls[0]["headRefName"], pulls[0]["title"]) == ("feature", "Add f")

        rig.commit({"one": ""}, "One")
        rig.dagmux("land", "--yes", "--pr")
        assert len(pushed("--merges")) == 1
        rig.dagmux("land", "--yes", "--pr", "--force-push")
        assert pushed() == ["Add f", "One", "A commit"]
        rig.commit({"two": ""}, "Two")
        assert "with a lease" in rig.dagmux("sync", "--force-push").stdout
        assert (pushed()[:2], len(pulls), rig.status()["state"]) == (["Add f", "Two"], 1, "landed")

        rig.commit({"f": "base\n"}, "Three")
        rig.dagmux("sync", code=3)
        rig.wait_task("a-sync", "merged")
        rig.dagmux("land", "--yes", "--pr")
        assert len(pushed("--merges")) == 1 and rig.merged("f") == "both"

        theirs = rig.git("commit-tree", "-m", "Theirs", "-p", "main", "main^{tree}")
        rig.git("push", "-qf", rig.folder / "remote", f"{theirs}:refs/heads/feature")
        rig.git("reset", "-q", "--hard", "main^")
        assert "stale info" in rig.dagmux("land", "--yes", "--pr", "--force-push", code=1).stderr
        assert pushed()[0] == "Theirs"


@needs_gh
def test_a_pull_request_from_a_fork_names_its_owner_and_mentions_nobody(rig):
    with GitHub() as github:
        pulls = host_repository(rig, github)
        fork = pulls.fork("ada", remote="mine")
        rig.git("config", "branch.main.remote", "origin")
        rig.git("config", "remote.pushDefault", "mine")
        rig.run({"id": "a", "run": "touch a", "title": "Use @types/node"}, {"id": "b", "run": "touch b"})
        assert "Leave out --per-task" in rig.dagmux("land", "--yes", "--pr", "--per-task", code=3).stderr
        rig.dagmux("land", "--yes", "--pr", "--branch", "feature")
        assert "/pull/100" in rig.dagmux("land", "--yes", "--pr").stdout
    (pull,) = pulls
    assert (pull["repositoryId"], pull["headRepositoryOwner"]) == ("R-acme", {"login": "ada"})
    assert "Use `@types/node`" in pull["body"]
    branches = [rig.git("branch", "--format=%(refname:short)", cwd=one) for one in (pulls.remote, fork)]
    assert branches == ["main", "feature\nmain"]


ADDS = {"id": "one", "run": "echo old > shim; echo 1 > one"}
REMOVES = {"id": "two", "run": "rm shim; echo 2 > two", "deps": ["one"]}


@pytest.fixture
def pulls(rig):
    with GitHub() as github:
        yield host_repository(rig, github)


def propose(rig, *flags, code=0):
    done = rig.dagmux("land", "--yes", "--pr", *flags, code=code)
    return " ".join((done.stdout + done.stderr).split())


def pull(rig):
    rig.git("pull", "-q", "--ff-only", "origin", "main")
    return rig.git("ls-files").split()


@needs_gh
@pytest.mark.parametrize("history", ["linear", "merge"])
def test_a_removal_of_what_an_earlier_pull_request_added_reaches_main(rig, pulls, history):
    rig.start({**ADDS, "review": "auto"}, REMOVES, merge={"history": history})
    rig.wait_task("two", "review")
    propose(rig)
    merge_in_turn(rig, "two")
    pulls.squash(pulls[0])
    assert "Pull main" in propose(rig, code=3)
    pull(rig)
    propose(rig)
    pulls.squash(pulls[1])
    assert pull(rig) == ["README.md", "one", "two"]


@needs_gh
@pytest.mark.parametrize("history", ["linear", "merge"])
@pytest.mark.parametrize("second", ["rm shim", "echo new > shim"])
def test_a_sync_keeps_a_later_tasks_change_to_a_squashed_pull_request(rig, pulls, history, second):
    rig.run(ADDS, {**REMOVES, "run": second}, merge={"history": history})
    propose(rig, "--per-task")
    before = rig.git("rev-parse", "dagmux/plan/integration^{tree}")
    pulls.squash(pulls[0])
    pull(rig)
    rig.dagmux("sync")
    assert rig.git("rev-parse", "dagmux/plan/integration^{tree}") == before


@needs_gh
def test_a_stack_whose_first_has_merged_opens_no_pull_request_twice(rig, pulls):
    rig.run(ADDS, REMOVES)
    propose(rig, "--per-task")
    pulls.squash(pulls[0])
    pulls[1]["baseRefName"] = "main"
    pull(rig)
    rig.dagmux("pr", "100")
    assert "Pass --force-push" in propose(rig, "--per-task", code=3)
    propose(rig, "--per-task", "--force-push")
    assert len(pulls) == 2
    pulls.squash(pulls[1])
    assert pull(rig) == ["README.md", "one", "two"]


@needs_gh
def test_a_reviewers_push_is_named_with_a_remedy_that_works(rig, pulls):
    rig.start({**ADDS, "review": "auto"}, REMOVES)
    rig.wait_task("two", "review")
    propose(rig)
    branch = pulls[0]["headRefName"]
    theirs = rig.git("commit-tree", "-m", "Theirs", "-p", branch, f"{branch}^{{tree}}", cwd=pulls.remote)
    rig.git("update-ref", f"refs/heads/{branch}", theirs, cwd=pulls.remote)
    merge_in_turn(rig, "two")
    for command in propose(rig, code=1).split("`")[-2].split(" && "):
        rig.git(*command.split()[1:])
    propose(rig, "--accept-commit", theirs, "--accept-commit", rig.git("rev-parse", branch))
    assert "Theirs" in rig.git("log", "--format=%s", branch, cwd=pulls.remote)


@needs_gh
def test_the_reply_names_unpushed_commits_and_a_reverted_task_that_is_still_described(rig, pulls):
    rig.commit({"private": ""}, "Local notes")
    rig.run(ADDS, {"id": "other", "run": "touch other"})
    assert "(Local notes)" in propose(rig)
    rig.dagmux("revert", "other")
    assert "still describes the reverted other" in propose(rig)


@needs_gh
def test_a_run_whose_linked_worktree_is_removed_is_still_proposed(rig, pulls):
    rig.git("worktree", "add", "--detach", linked := rig.folder / "linked")
    plan = rig.plan({**ADDS, "review": "auto"}, REMOVES, base="main")
    rig.dagmux("run", plan, "--yes", "--detach", cwd=linked)
    rig.wait_task("two", "review")
    rig.git("worktree", "remove", linked)
    assert "/pull/100" in propose(rig)
