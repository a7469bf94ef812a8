"""A red check reaches the agent by the operator's word, and is mended on the same pull request."""

import pytest

from dagmux.repo import Repo
from tests.support.rig import until
from tests.support.sessions import Sessions


@pytest.fixture(autouse=True)
def _quick(rig):
    rig.configure(pull_requests={"poll_seconds": 1})


def test_a_run_follows_its_pull_request_and_a_new_task_mends_it(rig, pulls):
    rig.agent('if [ $DAGMUX_TASK = a ]; then echo a; else cat "$DAGMUX_MAILBOX/brief.md"; fi > a.txt')
    rig.run({"id": "a", "prompt": "Write a.txt"})
    assert "no pull request" in rig.dagmux("pr", code=3).stderr
    assert rig.task("a")["pull_request"] is None
    rig.dagmux("land", "--pr", "--yes")
    (pull,) = pulls
    pulls.set_check(pull, "tests", "FAILURE", "FAILED test_login")
    pulls.comment(pull, "Rename it.")
    rig.until(lambda status: status["tasks"][0]["pull_request"]["comments"])
    shown = rig.task("a")["pull_request"]
    assert (shown["url"], shown["state"], shown["checks"]) == (pull["url"], "open", "failing")
    assert "failing: CI / tests, 1 unresolved comment" in rig.dagmux("status").stdout
    assert "ada on a.txt:1\n  Rename it." in rig.dagmux("pr").stdout
    assert rig.states() == {"a": "merged"}

    assert "Added `pr-100-fix-1` for 1 failed check and 1 comment" in rig.dagmux("pr", "--send").stdout
    assert "sent already" in rig.dagmux("pr", "--send", code=3).stderr
    rig.wait_run("complete")
    rig.dagmux("land", "--pr", "--yes")
    assert pulls == [pull]
    assert "> FAILED test_login" in rig.git("show", f"{pull['headRefName']}:a.txt", cwd=pulls.remote)
    pulls.squash(pull)
    rig.until(lambda status: {task["pull_request"]["state"] for task in status["tasks"]} == {"merged"})
    until(lambda: not Repo.find(rig.repo).run(rig.peek()["run"]).env.exists(), "the environment to go")
    assert rig.faults() == ""


def test_a_session_hears_its_feedback_and_is_offered_for_closing_after_a_squash(rig, pulls):
    sessions = Sessions(rig)
    (sessions.new("login") / "a.txt").write_text("a")
    sessions.land("login", "--pr")
    (pull,) = pulls
    pulls.set_check(pull, "tests", "FAILURE", "FAILED test_login")
    pulls.comment(pull, "Rename it.")
    assert "Sent 1 failed check to `login`" in rig.dagmux("pr", "--send", "checks").stdout
    sessions.heard("login", "> FAILED test_login")
    assert "Rename" not in (rig.out / "login.messages").read_text()
    pulls.squash(pull)
    until(lambda: sessions.task("login")["pull_request"]["state"] == "merged")
    assert "`dagmux close login` closes the session" in rig.dagmux("status").stdout
    rig.dagmux("close", "login")
    assert "dagmux close" not in rig.dagmux("status").stdout
