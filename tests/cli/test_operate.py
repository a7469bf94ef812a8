"""Looking at a run, deciding and steering."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dagmux_cli.app import dagmux

CHANGING = "run add approve reject answer send attach retry skip stop revert slots pause resume abort"


@pytest.mark.parametrize("command", [*CHANGING.split(), "land", "sync", "clean", "plan", "demo"])
def test_a_worker_is_refused_before_anything_else(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(dagmux, [command, "--no-such-flag"], env={"DAGMUX_MAILBOX": "x"})
    assert done.exit_code == 3 and "this is a worker" in done.stderr


def test_looking_where_there_is_no_run_says_so_and_creates_nothing(rig):
    for command in ([], ["status"], ["events", "--follow"], ["report"], ["wait"], ["approve", "a"]):
        assert "no run yet" in rig.dagmux(*command, code=3).stderr
    assert json.loads(rig.dagmux("runs", "--json").stdout) == []
    assert not (rig.repo / ".git/dagmux").exists()
    assert "inside a git repository" in rig.dagmux("status", cwd=rig.out, code=1).stderr


def test_a_review_from_rejection_to_approval(rig):
    rig.agent('echo "try $DAGMUX_ATTEMPT" >> a.txt; echo x > stray.txt; dagmux worker done -m "Wrote a."')
    rig.start({"id": "a", "prompt": "Write a.", "files": ["a.txt"], "verify": ["test -s a.txt"]})
    first = rig.wait_decision("a", "review")
    shown = rig.dagmux("show").stdout
    for part in ("Wrote a.", "pass  test -s a.txt", "stray.txt  outside its territory", "dagmux approve a"):
        assert part in shown
    assert "+try 1" in rig.dagmux("diff", "a").stdout
    rig.dagmux("reject", "a", "-m", " ", code=2)
    rig.dagmux("reject", "a", "-m", "Once more.", "--rev", first["rev"])
    rig.wait_task("a", "review", attempt=2)
    since = rig.dagmux("diff", "a", "--since-review").stdout
    assert "+try 2" in since and "+try 1" not in since
    assert "has changed" in rig.dagmux("approve", "a", "--rev", first["rev"], code=3).stderr
    rig.dagmux("approve", "a")
    rig.dagmux("wait")
    assert "+try 1\n+try 2" in rig.dagmux("diff").stdout
    report = json.loads(rig.dagmux("report", "--json").stdout)
    assert (report["merged"], report["rework_rate"], report["sent_back"]) == (1, 1, {"review": 1})
    assert report["waiting"]["operator"] > 0
    assert "1 of 1 task" in rig.dagmux("report").stdout
    assert rig.dagmux("report", "--markdown").stdout.count("```mermaid") == 2


def test_a_split_a_question_and_a_message(rig):
    script = """
        dagmux worker split --wait --id piece --prompt "The rest." --files a.txt > "$OUT/split"
        dagmux worker ask --wait "Tabs or spaces?" > "$OUT/answer"
        dagmux worker next > "$OUT/message"
        sleep 600
    """
    rig.agent(script, interactive=True)
    rig.start({"id": "a", "prompt": "Go.", "files": ["a.txt"]}, {"id": "b", "run": "true", "deps": ["a"]})
    rig.wait_decision("piece", "split")
    shown = " ".join(rig.dagmux("show", "piece").stdout.split())
    assert "sequential" in shown and "b after a, piece" in shown and "a.txt with a" in shown
    rig.dagmux("reject", "piece", "-m", "Keep it whole.")
    assert "Keep it whole." in rig.wait_file("split")
    rig.wait_decision("a", "question")
    assert "answer a TEXT" in rig.dagmux("status").stdout
    rig.dagmux("answer", "a", "Spaces, $HOME `always`")
    assert "Spaces, $HOME `always`" in rig.wait_file("answer")
    rig.dagmux("send", "a", "--", "--hurry")
    assert "--hurry" in json.loads(rig.wait_file("message"))["text"]


def test_steering_a_task(rig):
    task = {"id": "a", "run": 'echo "attempt $DAGMUX_ATTEMPT"; echo up > "$OUT/up"; sleep 600'}
    rig.start(task, {"id": "b", "run": "true", "deps": ["a"]}, {"id": "c", "run": "true", "deps": ["b"]})
    rig.wait_file("up")
    rig.dagmux("stop", "a")
    assert rig.dagmux("logs", "a", "--follow").stdout.endswith("attempt 1\n")
    assert "has not started" in rig.dagmux("logs", "b", code=3).stderr
    rig.dagmux("pause")
    rig.dagmux("retry", "a")
    assert rig.task("a")["state"] == "pending"
    assert "b, c" in rig.dagmux("skip", "a").stdout
    rig.dagmux("skip", "b", "--cascade")
    assert set(rig.states().values()) == {"skipped"}


def test_add_starts_a_run_and_joins_one(rig):
    rig.agent("echo made > made.txt")
    rig.dagmux("add", code=2)
    rig.dagmux("add", "Words", "--command", "true", code=2)
    rig.dagmux("add", "Words", "--after", "nothing", code=4)
    assert rig.dagmux("runs", "--json").stdout == "[]\n"
    assert "make-the-file" in rig.dagmux("add", "Make the file, please").stdout
    rig.wait_decision("make-the-file", "review")
    rig.dagmux(
        "add", "-c", "cp made.txt copy.txt", "--id", "copy", "--after", "make-the-file", "--review", "auto"
    )
    rig.dagmux("add", "Again", "--id", "copy", code=4)
    rig.dagmux("approve", "make-the-file")
    rig.dagmux("wait")
    assert rig.merged("copy.txt") == "made"


def test_outside_text_never_reaches_the_terminal_as_an_escape(rig):
    escape = r"\033]0;title\007\033[31m"
    rig.agent(f"""
        printf '{escape}red\\n' | tee a.txt
        dagmux worker done -m "$(printf '{escape}summary')"
    """)
    rig.start({"id": "漢 [b]", "title": "\x1b[2Jtitle", "prompt": "\x1b[2JGo."})
    rig.wait_decision("漢 [b]", "review")
    for command in (["status"], ["show"], ["events"], ["report"], ["diff", "漢 [b]"], ["logs", "漢 [b]"]):
        printed = rig.dagmux(*command).stdout
        assert printed and not {"\x1b", "\x07"} & set(printed)
    assert "approve '漢 [b]'" in rig.dagmux("show").stdout


def test_other_encodings_end_in_no_traceback(rig):
    rig.start({"id": "漢", "run": "true"})
    assert "0/1 merged" in rig.dagmux("status", env={"PYTHONIOENCODING": "iso8859-6"}).stdout
    assert "not UTF-8" in rig.dagmux("send", "漢", os.fsdecode(b"caf\xe9"), code=4).stderr


def test_a_piped_diff_applies_as_a_patch(rig):
    rig.run({"id": "a", "run": r"printf 'one\r\ntwo\r\n' > dos.txt"})
    subprocess.run("dagmux diff a | git apply", shell=True, cwd=rig.repo, env=rig.env, check=True)
    assert (rig.repo / "dos.txt").read_bytes() == b"one\r\ntwo\r\n"


def test_status_loads_no_heavy_library(rig):
    rig.dagmux("run", rig.plan({"id": "a", "run": "true"}), "--detach")
    command = [sys.executable, "-X", "importtime", "-m", "dagmux_cli", "status"]
    imports = subprocess.run(command, cwd=rig.repo, env=rig.env, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in imports.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"watchdog", "rich", "textual", "psutil", "yaml"}
    assert not [name for name in loaded if name.startswith(("dagmux.engine", "dagmux.run.rules"))]
