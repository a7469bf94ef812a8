"""The base moves all day: replaying on it, conflicts with it, and work that reaches it by other ways."""

import signal
import subprocess

import pytest

from dagmux.client.connection import Client
from dagmux.repo import Repo
from dagmux.run import jobs
from tests.support.merging import brief, merge_in_turn, task
from tests.support.rig import until

A, B = {"id": "a", "run": "echo a > a"}, {"id": "b", "run": "echo b > b", "deps": ["a"]}


def subjects(rig, revisions="main"):
    return rig.git("log", "--reverse", "--format=%s", revisions).splitlines()[1:]


def test_sync_replays_the_run_and_tasks_in_flight_follow(rig):
    rig.start({**A, "review": "auto"}, {"id": "b", "run": "echo b >> a", "deps": ["a"]})
    rig.wait_task("b", "review")
    rig.commit({"one": ""}, "One")
    rig.commit({"two": ""}, "Two")
    assert (rig.status()["behind"], rig.status()["repo"]) == (2, str(rig.repo))
    assert "2 behind main" in rig.dagmux("status").stdout
    rig.dagmux("sync")
    assert rig.status()["behind"] == 0
    merge_in_turn(rig, "b")
    rig.commit({"three": ""}, "Three")
    rig.dagmux("sync")
    rig.dagmux("revert", "b")
    rig.commit({"four": ""}, "Four")
    rig.dagmux("land", "--yes")
    assert subjects(rig) == ["One", "Two", "Three", "Four", "a", "b", 'Revert "b"']
    assert rig.git("rev-parse", "main^") in rig.git("log", "-1", "--format=%b")


def test_a_squash_neither_names_a_reverted_task_nor_closes_its_issue(rig):
    rig.run(A, task(rig, "c", "touch c; dagmux worker done -m 'Add c\n\nCloses #7'"))
    rig.dagmux("revert", "c")
    rig.commit({"one": ""}, "One")
    rig.dagmux("land", "--yes", "--squash")
    message = rig.git("log", "-1", "--format=%B", "main")
    assert message.splitlines()[0] == "a" and "Add c" not in message and "#7" not in message


def test_a_conflict_with_the_base_goes_to_a_new_worker_and_is_reviewed(rig):
    rig.commit({"f": "old\n"}, "Start")
    first = task(rig, "a", "echo task > f; dagmux worker done -m 'Change f'", review="auto")
    task(
        rig,
        "a-sync",
        "if again; then echo both > f; else echo broken > f; fi; dagmux worker done -m Resolved",
    )
    rig.start(first, {**B, "review": "auto"}, gates={"sound": "! grep -q broken f"})
    rig.wait_run("complete")
    rig.commit({"f": "base\n"}, "Upstream change")
    assert "`a-sync`" in rig.dagmux("land", "--yes", code=3).stderr
    rig.wait_task("a-sync", "review")
    assert all(text in brief(rig, "a-sync") for text in ("Do a.", "Change f", "Upstream change"))
    assert "worked on before" not in brief(rig, "a-sync")
    assert "the sync goes on once `a-sync` is approved" in rig.dagmux("status").stdout
    assert "-<<<<<<<" in rig.dagmux("diff", "a-sync").stdout
    assert "`a-sync` (review)" in rig.dagmux("sync", code=3).stderr

    rig.dagmux("approve", "a-sync")
    rig.wait_task("a-sync", "review", attempt=2)
    assert "fails the gates" in brief(rig, "a-sync", 2)
    rig.commit({"more": ""}, "More")
    merge_in_turn(rig, "a-sync")
    rig.dagmux("land", "--yes")
    assert subjects(rig) == ["Start", "Upstream change", "More", "Change f", "b"]
    assert (rig.repo / "f").read_text() == "both\n"


USES_LIB = {"uses": "for f in use-*; do test ! -e $f || cmp $f lib || exit 1; done"}


def test_each_commit_that_fails_on_the_new_base_gets_a_worker_of_its_own(rig):
    rig.commit({"lib": "old\n"}, "Start")
    users = [{"id": id, "run": f"cp lib use-{id}", "deps": [dep]} for id, dep in ("xa", "yx")]
    task(rig, "x-sync", "if again; then cp lib use-x; else echo wrong > use-x; fi")
    task(rig, "y-sync", "cp lib use-y")
    rig.run(A, *users, {**B, "deps": ["y"]}, gates=USES_LIB)
    rig.commit({"lib": "new\n"}, "Rename")
    assert "`x-sync`" in rig.dagmux("land", "--yes", code=3).stderr
    rig.wait_task("y-sync", "merged")
    assert all(text in brief(rig, "x-sync") for text in ("cp lib use-x", "Rename", "use-x lib differ"))
    assert (rig.task("x-sync")["attempt"], rig.task("y-sync")["attempt"]) == (2, 1)
    assert "mends work that fails the gates on main" in rig.dagmux("events").stdout
    assert "of which 0 red" not in rig.dagmux("report").stdout
    rig.dagmux("land", "--yes")
    assert subjects(rig) == ["Start", "Rename", "a", "x", "y", "b"]
    assert rig.git("show", "main~2:use-x") == rig.git("show", "main~1:use-y") == "new"
    cleaned = rig.dagmux("clean").stdout
    assert rig.git("for-each-ref", "refs/dagmux/needed") == "", cleaned + rig.dagmux("events").stdout


def test_the_review_of_a_mending_task_shows_what_the_gates_said(rig):
    rig.commit({"lib": "old\n"}, "Start")
    task(rig, "x-sync", "cp lib use-x")
    rig.start({"id": "x", "run": "cp lib use-x", "review": "human"}, gates=USES_LIB)
    merge_in_turn(rig, "x")
    rig.commit({"lib": "new\n"}, "Rename")
    rig.dagmux("sync", code=3)
    rig.wait_task("x-sync", "review")
    assert "use-x lib differ" in rig.dagmux("show", "x-sync").stdout


def test_a_pushed_run_that_fails_on_the_new_base_is_mended_in_the_merge(rig):
    rig.commit({"lib": "old\n"}, "Start")
    task(rig, "x-sync", "cp lib use-x")
    rig.run({"id": "x", "run": "cp lib use-x"}, gates=USES_LIB)
    branch = rig.peek()["integration_branch"]
    pushed = rig.git("rev-parse", branch)
    rig.git("update-ref", f"refs/remotes/origin/{branch}", pushed)
    rig.commit({"lib": "new\n"}, "Rename")
    assert "`x-sync`" in rig.dagmux("sync", code=3).stderr
    rig.wait_task("x-sync", "merged")
    assert (rig.merged("use-x"), rig.git("rev-parse", f"{branch}^")) == ("new", pushed)


def test_a_red_sync_that_no_worker_can_mend_names_the_next_action(rig):
    rig.commit({"lib": "old\n"}, "Start")
    rig.run({"id": "x", "run": "cp lib use-x"}, gates=USES_LIB, merge={"history": "merge"})
    rig.commit({"lib": "new\n"}, "Rename")
    assert "Resolve that yourself" in rig.dagmux("sync", code=3).stderr
    rig.commit({"use-base": "broken\n"}, "Break")
    assert "fail on main alone" in rig.dagmux("sync", code=3).stderr


def test_a_gate_that_was_corrected_in_the_file_is_not_blamed_on_the_base(rig):
    rig.commit({"dagmux.toml": '[gates]\ntests = "false"\n'})
    rig.start(A)
    rig.wait_task("a", "review", gates="outage")
    assert "correct dagmux.toml" in " ".join(rig.dagmux("show", "a").stdout.split())
    rig.commit({"dagmux.toml": '# A remark changes nothing.\n[gates]\ntests = "false"\n'})
    assert "resume" not in rig.dagmux("status").stdout

    rig.commit({"dagmux.toml": '[gates]\ntests = "true"\n'})
    assert "`dagmux resume` reads it" in rig.dagmux("status").stdout
    assert "`dagmux resume` reads it" in rig.dagmux("sync", code=3).stderr
    rig.dagmux("resume", "--yes")
    assert "resume" not in rig.dagmux("status").stdout
    rig.dagmux("sync")
    rig.wait_task("a", "review", gates="passed")


@pytest.mark.parametrize(
    ("accepted", "subject"),
    [("^[a-z]*: ", "revert: feat: a"), ("^feat: ", "feat: a (revert)"), ("^feat: a$", None)],
)
def test_a_revert_has_a_message_that_the_hook_accepts(rig, accepted, subject):
    hook = rig.repo / ".git/hooks/commit-msg"
    hook.write_text(f"#!/bin/sh\nhead -1 $1 | grep -q '{accepted}'\n")
    hook.chmod(0o755)
    rig.run({**A, "title": "feat: a"})
    done = rig.dagmux("revert", "a", code=0 if subject else 3)
    assert subjects(rig, rig.peek()["integration_branch"])[-1] == (subject or "feat: a")
    assert subject or "--amends a" in done.stderr


@pytest.mark.parametrize("history", ["linear", "merge"])
@pytest.mark.parametrize("command", ["land", "clean"])
def test_a_run_that_somebody_squashed_has_landed(rig, history, command):
    rig.run(A, B, merge={"history": history})
    rig.commit({"before": ""}, "Before")
    rig.git("merge", "--squash", rig.peek()["integration_branch"])
    rig.git("commit", "-qm", "Squashed")
    rig.commit({"a": "edited since\n"}, "After")
    rig.dagmux(*(["land", "--yes"] if command == "land" else ["clean"]))
    rig.wait_run("landed")
    assert "Kept" not in rig.dagmux("clean").stdout
    assert (subjects(rig), rig.git("branch", "--list", "dagmux/*")) == (["Before", "Squashed", "After"], "")


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_only_what_has_not_reached_the_base_is_replayed(rig, how):
    rig.run(A, B, {"id": "c", "run": "echo c > c", "deps": ["b"]})
    integration = rig.peek()["integration_branch"]
    rig.commit({"before": ""}, "Before")
    rig.git("cherry-pick", *(["-n"] if how == "squash" else []), f"{integration}~2", f"{integration}~1")
    rig.git("commit", "-qm", "Squashed", check=False)
    rig.commit({"a": "edited since\n", "b": "this too\n"}, "After")
    rig.dagmux("land", "--yes")
    assert subjects(rig)[-2:] == ["After", "c"]


def test_a_rewritten_base_takes_the_run_along_without_what_it_dropped(rig):
    rig.commit({"leak": ""}, "Oops")
    rig.run(A)
    rig.git("reset", "-q", "--hard", "HEAD^")
    assert "b/leak" not in rig.dagmux("land", "--yes").stdout
    assert subjects(rig) == ["a"] and not (rig.repo / "leak").exists()


def test_a_squash_has_the_tasks_own_message_or_the_given_one(rig):
    rig.start({**A, "title": "Add a", "review": "auto"}, B)
    rig.wait_task("b", "review")
    rig.dagmux("land", "--yes", "--squash")
    merge_in_turn(rig, "b")
    rig.dagmux("land", "--yes", "--message", "Mine", code=2)
    rig.dagmux("land", "--yes", "--squash", "--message", "Mine")
    assert subjects(rig) == subjects(rig, rig.peek()["integration_branch"]) == ["Add a", "Mine"]


SNEAK = """
    touch sneaked; git add sneaked; git commit -qm Sneaked
    git update-ref "refs/heads/$(git branch --list 'dagmux/*/integration' --format='%(refname:short)')" HEAD
"""


@pytest.mark.parametrize("then", ["accept", "accept after a merge and a replay", "drop"])
def test_a_commit_that_dagmux_did_not_publish_needs_its_own_yes(rig, then):
    later = [{"id": "c", "run": "touch c", "deps": ["b"], "review": "auto"}] if then != "accept" else []
    rig.start({**A, "review": "auto"}, task(rig, "b", SNEAK, deps=["a"]), *later)
    rig.wait_task("b", "review")
    commit = rig.git("rev-parse", rig.peek()["integration_branch"])
    rig.dagmux("skip", "b")
    assert commit[:12] in rig.wait_decision("land", "land")["detail"]
    assert "Sneaked" in rig.dagmux("land", "--yes", code=3).stderr
    assert commit in rig.dagmux("approve", "land", code=3).stderr
    if "replay" in then:
        rig.commit({"moved": ""}, "Moved")
    if then == "drop":
        assert "refs/dagmux/rescue" in rig.dagmux("sync", "--drop-commit", commit[:8]).stdout
    rig.dagmux("land", "--yes", *([] if then == "drop" else ["--accept-commit", commit[:8]]))
    assert ("Sneaked" in subjects(rig)) == (then != "drop")
    assert rig.status()["state"] == "landed"


def test_ctrl_c_calls_off_a_landing_that_waits_behind_the_gates(rig):
    gate = "test ! -e b || { echo in > $OUT/gating; until [ -e $OUT/go ]; do sleep 0.1; done; }"
    rig.start({**A, "review": "auto"}, {**B, "review": "auto"}, gates={"slow": gate})
    rig.wait_file("gating")
    land = subprocess.Popen(["dagmux", "land", "--yes"], cwd=rig.repo, env=rig.env, stderr=subprocess.PIPE)
    client = Client(Repo.find(rig.repo))
    until(lambda: any(isinstance(job.work, jobs.Land) for job in client.load(client.pick()).jobs.values()))
    land.send_signal(signal.SIGINT)
    assert b"called off" in land.communicate()[1] and land.returncode == 130
    (rig.out / "go").touch()
    rig.wait_run("complete")
    assert subjects(rig) == []


def test_an_amended_integration_branch_gets_the_one_remedy_that_works(rig):
    rig.run(A)
    branch = rig.peek()["integration_branch"]
    published = rig.git("rev-parse", branch)
    rig.git("branch", "-f", branch, rig.git("commit-tree", "-m", "Amended", "-p", "main", "main^{tree}"))
    assert f"git branch -f {branch} {published}" in rig.dagmux("land", "--yes", code=3).stderr
    rig.git("branch", "-f", branch, published)
    rig.dagmux("land", "--yes")
    assert subjects(rig) == ["a"]


def test_a_revert_says_how_to_keep_the_commit_out_of_the_base(rig):
    rig.run(A, {"id": "b", "run": "echo secret > b"})
    assert "unless you use `land --squash`" in rig.dagmux("revert", "b").stdout
    rig.dagmux("land", "--yes", "--squash")
    assert rig.git("log", "main", "--", "b") == "" and rig.git("show", "main:a") == "a"
