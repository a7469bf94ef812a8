"""`land --pr --squash`, with the real `gh`: the way to a pull request once the base has been rewritten."""

from tests.support.github import REMOTE, GitHub, needs_gh
from tests.support.pulls import serve_pulls


@needs_gh
def test_a_squashed_pull_request_leaves_out_what_the_base_dropped_and_moves_forward(rig):
    def pushed(*args):
        return rig.git(*args, cwd=rig.folder / "remote")

    def propose():
        rig.git("push", "-qf", "origin", "main")
        rig.dagmux("land", "--yes", "--pr", "--squash")
        return pulls[-1]["headRefName"]

    rig.git("init", "-q", "--bare", rig.folder / "remote")
    rig.git("remote", "add", "origin", REMOTE)
    rig.git("remote", "set-url", "--push", "origin", rig.folder / "remote")
    rig.commit({"leak": "x"}, "Oops")
    rig.commit({"later": "y"})
    with GitHub() as github:
        rig.env |= github.env(rig.home)
        pulls = serve_pulls(github)
        rig.start({"id": "a", "run": "touch a", "review": "auto"}, {"id": "b", "run": "touch b"})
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
