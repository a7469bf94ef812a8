"""The same stories on every kind of host."""

import os
import signal

from dagmux.client import screens
from dagmux.client.keyboard import Key, Typed
from tests.support.rig import until

AGENT = """
dagmux worker note started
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
        dagmux worker next | grep -q "grep -s broken" && echo sound > state.txt ;;
esac
dagmux worker done -m "Finish $DAGMUX_TASK"
while dagmux worker next; do :; done
"""


def use_agent(rig, script):
    rig.commit({"agent.sh": script})
    rig.configure(agents={"script": {"command": ["sh", "agent.sh"], "interactive": True}})


def notes(rig):
    return [entry.task for entry in rig.handle().events() if entry.kind == "note"]


def test_a_plan_with_a_question_a_split_a_red_gate_and_a_killed_engine_lands(rig, host):
    use_agent(rig, AGENT)
    rig.configure(gates={"tests": "! grep -s broken state.txt"}, gates_host=host)
    rig.start(
        {"id": "asks", "prompt": "p", "files": ["colour.txt"]},
        {"id": "splits", "prompt": "p", "files": ["parent.txt"]},
        {"id": "breaks", "prompt": "p", "files": ["state.txt"], "deps": ["asks"]},
        {"id": "last", "run": "cat piece.txt state.txt > all.txt", "deps": ["splits", "breaks"]},
        review="auto",
        flags=("--host", host, "--slots", "3"),
    )
    rig.wait_decision("asks", "question")
    rig.wait_decision("piece", "split")

    os.kill(rig.peek()["engine_pid"], signal.SIGKILL)
    rig.until(lambda status: status["engine_pid"] is None)
    rig.dagmux("answer", "asks", "green")
    rig.dagmux("approve", "piece")
    status = rig.wait_run("complete")
    rig.dagmux("land", "--yes")

    assert "green" in (rig.repo / "colour.txt").read_text()
    assert (rig.repo / "all.txt").read_text().split() == ["piece", "sound"]
    assert sorted(notes(rig)) == ["asks", "breaks", "piece", "splits"]
    assert {task["host"] for task in status["tasks"]} == {host}


def test_a_worker_gets_its_set_up_and_can_be_watched_typed_to_and_told(rig, host):
    rig.commit({".gitignore": ".env\nbuilt\n"})
    rig.write({".env": "KEY=1\n"})
    rig.configure(worktree={"copy": [".env"], "setup": ["cp .env built"], "snapshot_seconds": 1})
    script = """
        cp built seen.txt; echo "ready for $(git config user.name)"
        read -r line; echo "$line" > typed.txt
        dagmux worker next > told.txt
        dagmux worker done -m "Add the files"; sleep 600
    """
    use_agent(rig, script)
    rig.start({"id": "a", "prompt": "The task itself", "verify": ["test -f built"]}, flags=("--host", host))

    until(lambda: "ready for Test" in rig.dagmux("logs", "a", code=None).stdout, rig.status)
    until(lambda: "+KEY=1" in rig.dagmux("diff", "a").stdout, "a snapshot")
    with rig.as_operator() as handle:
        run = handle.load()
        screen = handle.screen(run, run.workers["a"])
        until(lambda: "ready for Test" in "".join(screens.capture([screen])[0]), "the screen")
        assert "The task itself" in handle.brief(run, "a")
        keyboard = handle.keyboard(run, run.workers["a"])
        keyboard.send([Typed("typed; here"), Key("Enter")])
    until(lambda: "+typed; here" in rig.dagmux("diff", "a").stdout, "the typed line")
    rig.dagmux("send", "a", "a message")
    rig.wait_decision("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert "a message" in rig.merged("told.txt")
    assert "ready for Test" in rig.dagmux("logs", "a").stdout


def test_an_abort_ends_the_worker_and_clean_saves_its_work(rig, host):
    rig.commit({".gitignore": "*.local\n"})
    rig.start(
        {"id": "a", "run": "echo work > f; echo notes > n.local; dagmux worker note x; sleep 600"},
        flags=("--host", host),
    )
    until(lambda: notes(rig), rig.status)
    rig.dagmux("abort")
    rig.dagmux("clean", "--force")
    saved = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue").split()
    assert [rig.git("show", f"{ref}:f") for ref in saved] == ["work"]
    assert [path.read_text() for path in rig.home.glob("**/ignored/a/n.local")] == ["notes\n"]


def test_a_session_lands_is_closed_and_comes_back_with_its_work(rig, host):
    use_agent(rig, "echo turn >> turns.txt; dagmux worker note started; while dagmux worker next; do :; done")
    rig.dagmux("new", "Count turns", "--host", host, "--yes")
    until(lambda: len(notes(rig)) == 1)
    rig.dagmux("shell", "count-turns")
    rig.dagmux("rename", "count-turns", "--branch", "turns")
    rig.dagmux("close", "count-turns")
    assert rig.git("show", "turns:turns.txt") == "turn"
    rig.wait_run("closed")

    rig.dagmux("resume")
    until(lambda: len(notes(rig)) == 2)
    rig.dagmux("land", "--yes")
    assert rig.git("log", "-1", "--format=%s") == "Count turns"
    assert (rig.repo / "turns.txt").read_text() == "turn\nturn\n"
    assert rig.git("branch", "--format=%(refname:short)").split() == ["main", "turns"]


def test_a_dependent_works_ahead_and_follows_its_parents_rework(rig, host):
    rig.commit({"agent.sh": 'echo "$DAGMUX_ATTEMPT" > "$DAGMUX_TASK.txt"'})
    rig.configure(agents={"script": {"command": ["sh", "agent.sh"]}})
    rig.start(
        {"id": "a", "prompt": "p"},
        {"id": "b", "prompt": "p"},
        {"id": "both", "prompt": "p", "deps": ["a", "b"], "verify": ["test -f a.txt -a -f b.txt"]},
        {"id": "copy", "run": "cat a.txt both.txt > copy.txt", "deps": ["both"]},
        flags=("--host", host, "--slots", "2", "--ahead", "4"),
    )
    first = rig.wait_decision("copy", "review")
    rig.dagmux("approve", "both")
    rig.dagmux("reject", "a", "-m", "Again.")
    rig.until(lambda status: any(d["id"] == "copy" and d["rev"] > first["rev"] for d in status["decisions"]))
    assert rig.task("both")["reason"] == "waits for a, b beneath it"
    for task in ("copy", "b", "a"):
        rig.dagmux("approve", task)
    rig.wait_run("complete")
    assert rig.merged("copy.txt").split() == ["2", "1"]
