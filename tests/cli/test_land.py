"""Gate 2: landing on the base, and through pull requests with the real `gh`."""

import pytest

from tests.support.github import REPO, GitHub, needs_gh
from tests.support.pulls import host_repository
from tests.support.shell import Shell


def writes(id, issue=None, **keys):
    origin = {"origin": {"format": "github", "path": "", "key": issue}} if issue else {}
    return {"id": id, "run": f"echo from-{id} > {id}.txt", **origin, **keys}


def test_land_shows_the_diff_and_needs_a_yes(rig):
    rig.run(writes("a"))
    before = rig.git("rev-parse", "main")
    done = rig.dagmux("land", input="y\n", code=3)
    assert "+from-a" in done.stdout and "--yes" in done.stderr
    shell = Shell(rig)
    shell.start("dagmux land")
    shell.shows("Land 1 changed file on main?")
    shell.type("")
    assert shell.ends() == 3
    assert rig.git("rev-parse", "main") == before
    shell.start("dagmux land")
    shell.shows("Land 1 changed file on main?", times=2)
    shell.type("y")
    assert shell.ends() == 0
    assert (rig.repo / "a.txt").read_text() == "from-a\n"
    assert "nothing to land" in rig.dagmux("land", code=3).stderr


def test_what_merges_while_the_question_is_open_does_not_land(rig):
    rig.start(writes("a", review="auto"), writes("b"))
    rig.wait_task("a", "merged")
    rig.wait_decision("b", "review")
    shell = Shell(rig)
    shell.start("dagmux land")
    shell.shows("Land 1 changed file")
    assert "not part of this: b" in shell.text()
    rig.dagmux("approve", "b")
    rig.wait_task("b", "merged")
    shell.type("y")
    assert shell.ends() == 0
    assert rig.git("ls-files", "*.txt") == "a.txt"


def test_a_squash_on_a_base_that_has_moved_and_then_a_clean(rig):
    rig.run(writes("a"), writes("b"))
    rig.commit({"mine.txt": "my own\n"})
    before = rig.git("rev-parse", "main")
    printed = rig.dagmux("land", "--yes", "--squash").stdout
    assert "main has moved" in printed and "+from-b" in printed and "my own" not in printed
    assert rig.git("rev-parse", "main^@") == before
    assert rig.git("ls-files", "*.txt").split() == ["a.txt", "b.txt", "mine.txt"]
    rig.dagmux("clean", "--all")
    assert rig.git("branch", "--list", "dagmux/*") == ""


@pytest.fixture
def pulls(rig):
    """The pull requests of a stand-in GitHub. What is pushed goes to the bare repository `remote`."""
    with GitHub() as github:
        yield host_repository(rig, github)


def pushed(rig, *args):
    return rig.git(*args, cwd=rig.folder / "remote")


@needs_gh
def test_a_pull_request_closes_its_issues_and_moves_forward(rig, pulls):
    before = rig.git("rev-parse", "main")
    rig.start(writes("a", "7", review="auto"), writes("b", "8"), goal="Mend the shop.")
    rig.wait_task("a", "merged")
    assert f"/{REPO}/pull/100" in rig.dagmux("land", "--pr", "--yes").stdout
    (pull,) = pulls
    assert (pull["title"], pull["baseRefName"]) == ("Mend the shop.", "main")
    assert "Closes #7" in pull["body"] and "#8" not in pull["body"]

    pull["body"] += "\nA reviewer's remark."
    rig.wait_decision("b", "review")
    rig.dagmux("approve", "b")
    rig.dagmux("wait")
    assert "/pull/100" in rig.dagmux("land", "--pr", "--yes").stdout
    assert pulls == [pull]
    assert pull["body"].endswith("Closes #7\nA reviewer's remark.\nCloses #8")
    assert pushed(rig, "show", f"{pull['headRefName']}:b.txt") == "from-b"
    assert rig.git("rev-parse", "main") == pushed(rig, "rev-parse", "main") == before


@needs_gh
def test_each_task_gets_a_pull_request_of_its_own_change(rig, pulls):
    rig.run(writes("b", "8", deps=["a"]), writes("a", "7"), {"id": "nothing", "run": "true"})
    rig.dagmux("land", "--per-task", "--yes", code=2)
    assert "close #8 yourself" in rig.dagmux("land", "--pr", "--per-task", "--yes").stdout
    assert [pull["baseRefName"] for pull in pulls] == ["main", pulls[0]["headRefName"]]
    for pull, (file, issue) in zip(pulls, [("a.txt", 7), ("b.txt", 8)], strict=True):
        assert pushed(rig, "diff", "--name-only", f"{pull['baseRefName']}...{pull['headRefName']}") == file
        assert pull["body"].endswith(f"\n\nCloses #{issue}")


@needs_gh
def test_a_refusal_from_github_is_told_and_the_run_stays_open(rig, pulls):
    rig.env |= dict.fromkeys(("GH_TOKEN", "GH_ENTERPRISE_TOKEN"), "expired")
    rig.run(writes("a"))
    said = rig.dagmux("land", "--pr", "--yes", code=1).stderr
    assert "Bad credentials" in said and "gh auth login" in said
    assert pushed(rig, "branch", "--format=%(refname:short)") == "main"
    assert (pulls, rig.status()["state"]) == ([], "complete")
    rig.git("remote", "remove", "origin")
    assert "no remote" in rig.dagmux("land", "--pr", "--yes", code=3).stderr
