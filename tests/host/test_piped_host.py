"""A run whose workers are on a host that shares nothing with the engine but a pipe."""

import os
import signal

import pytest

from tests.support.piped_host import PipedHost
from tests.support.rig import until

AGENT = """
echo "$DAGMUX_TASK" >> "$OUT/starts"
case $DAGMUX_TASK in
    asks)
        dagmux worker ask --wait "Which colour?" > colour.txt ;;
    splits)
        dagmux worker split --id piece --prompt "Write piece.txt" --files piece.txt --wait
        echo parent > parent.txt ;;
    piece)
        echo piece > piece.txt ;;
    breaks)
        echo broken > state.txt
        dagmux worker done -m "Add the state"
        dagmux worker next > "$OUT/feedback"
        echo sound > state.txt ;;
esac
dagmux worker done -m "Finish $DAGMUX_TASK"
while dagmux worker next; do :; done
"""


@pytest.fixture
def host(rig, tmp_path):
    host = PipedHost(tmp_path / "host", rig)
    yield host
    host.close()


def kill_engine(rig):
    os.kill(rig.peek()["engine_pid"], signal.SIGKILL)
    rig.until(lambda status: status["engine_pid"] is None)


def test_a_plan_with_a_question_a_split_a_red_gate_and_a_killed_engine_lands(rig, host):
    host.agent_of(rig, AGENT, interactive=True)
    rig.commit({"later.txt": "The host's clone does not have this commit.\n"})
    rig.configure(gates={"tests": "! grep -s broken state.txt"})
    rig.start(
        {"id": "asks", "prompt": "p", "files": ["colour.txt"]},
        {"id": "splits", "prompt": "p", "files": ["parent.txt"]},
        {"id": "breaks", "prompt": "p", "files": ["state.txt"], "deps": ["asks"]},
        {"id": "last", "run": "cat later.txt piece.txt state.txt > all.txt", "deps": ["splits", "breaks"]},
        review="auto",
        slots=3,
    )
    question = rig.until(
        lambda status: next((d for d in status["decisions"] if d["kind"] == "question"), None)
    )
    rig.wait_decision("piece", "split")

    kill_engine(rig)
    rig.dagmux("answer", question["id"], "green")
    rig.dagmux("approve", "piece")
    rig.wait_run("complete")
    rig.dagmux("land", "--yes")

    assert "green" in (rig.repo / "colour.txt").read_text()
    assert (rig.repo / "all.txt").read_text().splitlines()[1:] == ["piece", "sound"]
    assert "grep -s broken" in (host.out / "feedback").read_text()
    assert sorted((host.out / "starts").read_text().split()) == ["asks", "breaks", "piece", "splits"]
    assert os.fsencode(rig.folder) not in host.sent.read_bytes()
    assert rig.tmux("list-sessions") == ""
    until(lambda: len(host.git("worktree", "list").splitlines()) == 1, "the host's worktrees to go")


def test_a_worker_outlives_its_link_and_its_report_is_not_lost(rig, host):
    script = 'echo x >> "$OUT/starts"; echo made > f; until test -e "$OUT/go"; do sleep 0.05; done'
    rig.start({"id": "a", "run": script}, review="auto")
    until((host.out / "starts").exists, "the worker's start")
    for process in host.processes():
        if process.name() == "tee" or "dagmux.host.remote" in " ".join(process.cmdline()):
            process.kill()
    (host.out / "go").touch()
    rig.wait_run("complete")
    assert rig.merged("f") == "made"
    assert (host.out / "starts").read_text() == "x\n"


def test_a_worker_checks_itself_and_a_file_is_dropped_on_the_host(rig, host):
    host.agent_of(rig, 'echo code > a; echo KEY=1 > .env; dagmux worker check > "$OUT/check"')
    rig.start({"id": "a", "prompt": "p", "verify": "test -e a"})
    first = rig.wait_decision("a", "review")
    assert "looks like a secret: .env" in (host.out / "check").read_text()
    ref = rig.dagmux("drop", "a", ".env").stdout.split()[-1].removesuffix(".")
    assert rig.git("show", f"{ref}:.env") == "KEY=1"
    assert "secret" not in rig.wait_decision("a", "review", rev=first["rev"] + 1)["summary"]
    assert rig.dagmux("try", "a", "--", "ls", "-A").stdout.split() == [".git", "README.md", "a"]
