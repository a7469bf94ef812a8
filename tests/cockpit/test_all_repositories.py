"""`dagmux --all` and `status --all`, on real engines in two repositories."""

import json
import shutil

import pytest

from tests.support.console import Console
from tests.support.rig import until


@pytest.fixture
def blog(rig):
    """A second repository, whose task `post` waits for its review. In the first, `build` is at work."""
    blog = rig.folder / "blog"
    rig.git("clone", "-q", str(rig.repo), str(blog))
    rig.start({"id": "build", "title": "Build the shop", "run": "echo building the shop; cat"})
    plan = rig.plan({"id": "post", "title": "Write a post", "run": "echo hello > post"}, file="posts.toml")
    rig.dagmux("run", plan, "--yes", "--detach", cwd=blog)
    until(lambda: rig.dagmux("status", "--short", cwd=rig.home).stdout == "1 needs you, 1 working\n")
    return blog


def listed(rig):
    done = rig.dagmux("status", "--all", "--json", cwd=rig.home)
    return [(status["repo"], status["run"]) for status in json.loads(done.stdout)], done.stderr


def test_status_lists_every_repository_from_anywhere_and_names_one_that_is_gone(rig, blog):
    assert listed(rig) == ([(str(blog), "posts"), (str(rig.repo), "plan")], "")
    text = rig.dagmux(cwd=rig.home).stdout
    assert text.index("blog") < text.index("post  review") < text.index("plan · running")

    rig.kill_all()
    assert rig.dagmux("status", "--short").stdout == "1 needs you, 2 stopped\n"
    shutil.rmtree(blog)
    runs, said = listed(rig)
    assert (runs, "blog: moved or deleted" in said) == ([(str(rig.repo), "plan")], True)
    assert not blog.exists()
    assert rig.peek()["engine_pid"] is None, "looking starts nothing"

    rig.git("clone", "-q", str(rig.repo), str(blog))
    assert "moved or deleted" in rig.dagmux("status", "--all").stdout, "a fresh clone is another repository"


def test_a_session_is_listed_and_counts_as_needing_you_when_it_is_your_turn(rig):
    rig.agent("echo hello; cat", interactive=True)
    rig.configure(silence_minutes=0.02)
    rig.dagmux("new", "Fix it", "--name", "fix")
    until(lambda: rig.dagmux("status", "--short", cwd=rig.home).stdout == "1 needs you\n")
    assert "fix · session · your turn" in rig.dagmux("status", "--all", cwd=rig.home).stdout
    assert listed(rig) == ([(str(rig.repo), "fix")], "")
    rig.dagmux("close", "fix")
    assert listed(rig) == ([], "")


def test_with_nothing_running_the_forms_are_empty(rig):
    assert listed(rig) == ([], "")
    assert rig.dagmux("status", "--short", cwd=rig.home).stdout == "\n"
    assert "--run" in rig.dagmux("status", "--all", "--run", "x", code=2).stderr


def test_the_cockpit_outside_a_repository_shows_and_steers_them_all(rig, blog):
    rig.agent('echo "started in $(git config remote.origin.url)"; cat', interactive=True)
    console = Console(rig, (160, 48))
    console.run("sh", "-c", f"cd {rig.home} && dagmux")
    text = console.sees("All repositories", "1 needs you", "Build the shop", "blog (main) › posts")
    assert text.index("Write a post") < text.index("Build the shop")
    console.press("G")
    console.sees("building the shop", "repo (main) › plan")

    console.press("Space")
    console.sees("blog (main) › ◆ Review", "hello")
    console.press("y")
    console.sees("ready to land")
    console.press("Space", "y")
    until((blog / "post").exists)

    console.press("n")
    console.sees("In which repository?")
    console.type("blog\rTidy up\r")
    console.sees("blog (main) › tidy-up", "started in /")
    console.sees("All repositories", "Tidy up", "Build the shop")

    blog.rename(rig.folder / "moved")
    console.sees("moved or deleted", "Build the shop", without="Tidy up")
