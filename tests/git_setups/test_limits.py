"""Hooks, filters and signers that hang, and the environment that they get."""

import subprocess
import threading

import psutil
import pytest

from dagmux.errors import Cancelled
from dagmux.git.command import Git, GitTimeout, Limit
from tests.support.github import GitHub, needs_gh
from tests.support.programs import hook, program
from tests.support.pulls import host_repository
from tests.support.rig import until

HANG = 'echo $$ > "$OUT/hanging"; exec sleep 600'


def wait_for_end(rig):
    pid = int((rig.out / "hanging").read_text())
    until(lambda: pid not in [process.pid for process in rig.processes()], "the hook to end")


def test_a_hook_that_ignores_sigterm_is_ended_and_git_leaves_no_lock(rig):
    hook(rig, "pre-commit", f"echo Password: >&2; trap '' TERM; {HANG}")
    git = Git(rig.repo, rig.env, Limit(0.02, threading.Event()))
    rig.write({"README.md": "Changed.\n"})
    with pytest.raises(GitTimeout, match=r"`git commit` was ended .*\nPassword:"):
        git.run("commit", "--all", "-m", "x")
    wait_for_end(rig)
    assert not list((rig.repo / ".git").glob("*.lock"))


def test_cancelling_ends_a_filter(rig):
    rig.write({".gitattributes": "*.md filter=slow\n", "README.md": "Changed.\n"})
    rig.git("config", "filter.slow.clean", HANG)
    limit = Limit(60, threading.Event())
    threading.Thread(target=lambda: (until((rig.out / "hanging").exists), limit.cancelled.set())).start()
    with pytest.raises(Cancelled):
        Git(rig.repo, rig.env, limit).run("add", "--all")
    assert not list((rig.repo / ".git").glob("*.lock"))


def test_a_daemon_that_a_hook_leaves_is_not_waited_for_and_may_go_on_printing(rig):
    daemon = 'until test -e "$OUT/go"; do sleep 0.05; done; echo late >&2; touch "$OUT/done"'
    hook(rig, "post-commit", f"echo early; ({daemon}) &")
    output = Git(rig.repo, rig.env, Limit(60, threading.Event())).run("commit", "--allow-empty", "-qm", "x")
    assert (output.code, output.stderr) == (0, "early")
    (rig.out / "go").touch()
    until((rig.out / "done").exists)


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C.UTF-8", "LANGUAGE": "de"}])
def test_a_hook_gets_the_environment_that_it_gets_from_plain_git(rig, locale):
    hook(rig, "pre-commit", 'env > "$OUT/env"')
    rig.env |= locale

    def variables():
        lines = (rig.out / "env").read_text().splitlines()
        own = ("GIT_AUTHOR_DATE=", "GIT_CONFIG_PARAMETERS=", "GIT_TERMINAL_PROMPT=")
        return {line for line in lines if not line.startswith(own)}

    rig.git("commit", "--allow-empty", "-m", "x")
    plain = variables()
    Git(rig.repo, rig.env).out("commit", "--allow-empty", "-m", "x")
    assert variables() == plain


@pytest.mark.parametrize("what", ["hook", "signer"])
def test_what_hangs_in_the_merge_queue_ends_in_a_decision(rig, what):
    rig.configure(merge={"before_review": False})
    rig.start({"id": "a", "run": "touch a"}, gates={"ok": "true"}, command_minutes=0.05)
    rig.wait_decision("a", "review")
    if what == "hook":
        hook(rig, "post-checkout", HANG)
    else:
        rig.git("config", "gpg.program", program(rig.folder / "signer", HANG))
        rig.git("config", "commit.gpgSign", "true")
        psutil.Process(rig.peek()["engine_pid"]).kill()  # An engine remembers for a moment who signs.
    rig.dagmux("approve", "a")
    decision = rig.until(lambda status: next((d for d in status["decisions"] if d["kind"] != "review"), None))
    assert "command_minutes" in str(decision)
    wait_for_end(rig)


def test_a_hook_that_hangs_while_the_runs_branch_is_made_ends_in_a_decision(rig):
    hook(rig, "reference-transaction", f'test -e "$OUT/mended" || {{ {HANG}; }}')
    rig.start({"id": "a", "run": "touch a"}, command_minutes=0.05)
    assert "command_minutes" in rig.wait_decision("start", "start", cause="branch")["detail"]
    assert "`dagmux abort`" in rig.dagmux("reject", "start", "-m", "No", code=3).stderr
    (rig.out / "mended").touch()
    rig.dagmux("approve", "start")
    rig.wait_task("a", "review")
    assert [decision["id"] for decision in rig.status()["decisions"]] == ["a"]


def test_abort_gets_through_a_landing_whose_hook_hangs(rig):
    rig.start({"id": "a", "run": "touch a"}, {"id": "b", "run": "touch b; sleep 600"}, review="auto")
    rig.wait_task("a", "merged")
    hook(rig, "reference-transaction", HANG)
    command = ["dagmux", "land", "--yes"]
    with subprocess.Popen(command, cwd=rig.repo, env=rig.env, stderr=subprocess.PIPE, text=True) as land:
        rig.wait_file("hanging")
        assert "Aborted" in rig.dagmux("abort").stdout
        assert "aborted" in land.communicate(timeout=60)[1]
    assert rig.task("b")["state"] == "failed"
    assert rig.git("log", "--format=%s", "main") == "A commit"


def test_a_landing_runs_in_the_environment_of_the_command_that_asks_for_it(rig):
    rig.env["SSH_AUTH_SOCK"] = "/yesterday"
    rig.env["ONLY_THEN"] = "1"
    rig.run({"id": "a", "run": "touch a"})
    hook(rig, "post-merge", 'echo "$SSH_AUTH_SOCK ${ONLY_THEN-unset}" > "$OUT/seen"')
    del rig.env["ONLY_THEN"]
    rig.dagmux("land", "--yes", env={"SSH_AUTH_SOCK": "/today"})
    assert rig.wait_file("seen") == "/today unset\n"


@needs_gh
def test_a_push_runs_the_checkouts_hook_with_the_ssh_agent_of_that_moment(rig):
    program(rig.repo / ".husky/_/pre-push", 'echo "$SSH_AUTH_SOCK" > "$OUT/seen"')
    rig.git("config", "core.hooksPath", ".husky/_")
    rig.env["SSH_AUTH_SOCK"] = str(rig.folder / "yesterday")
    rig.run({"id": "a", "run": "touch a"})
    with GitHub() as github:
        host_repository(rig, github)
        (rig.out / "seen").unlink()
        today = github.env(rig.home) | {"SSH_AUTH_SOCK": str(rig.folder / "today")}
        rig.dagmux("land", "--yes", "--pr", env=today)
    assert rig.wait_file("seen") == f"{rig.folder}/today\n"


def test_abort_and_clean_get_through_a_hook_that_hangs_in_the_gates_worktree(rig):
    hook(rig, "post-checkout", f"case $PWD in */gates) {HANG};; esac")
    rig.start({"id": "a", "run": "touch a"}, gates={"ok": "true"}, review="auto")
    rig.wait_file("hanging")
    rig.dagmux("abort")
    wait_for_end(rig)
    rig.dagmux("clean", "--force")
    assert len(rig.git("worktree", "list").splitlines()) == 1


def test_abort_gets_through_a_teardown_that_hangs_and_clean_runs_it_again(rig):
    teardown = f'if test -e "$OUT/mended"; then echo $DAGMUX_TASK >> "$OUT/down"; else {HANG}; fi'
    rig.configure(worktree={"teardown": [teardown]}, gates={"ok": "true"}, review="auto")
    rig.start({"id": "a", "run": "touch a"}, {"id": "b", "run": "sleep 600"})
    rig.wait_file("hanging")
    said = " ".join(rig.dagmux("abort").stdout.split())
    assert "was ended after 15 s" in said and "`dagmux clean` runs its teardown again" in said
    assert not rig.handle().load().jobs
    wait_for_end(rig)
    (rig.out / "mended").touch()
    rig.dagmux("clean", "--force")
    assert sorted(rig.wait_file("down").split()) == ["a", "b", "gates"]
    assert len(rig.git("worktree", "list").splitlines()) == 1
