"""Mailboxes and the saved environment: one worker's mess is its own, and secrets stay in one file."""

import json
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.rig import until

SECRET = "hunter2-in-the-environment"
WAITS = 'echo "$DAGMUX_MAILBOX" > "$OUT/$DAGMUX_TASK"; until test -e "$OUT/go"; do sleep 0.05; done'


def two_workers(rig):
    """The mailboxes of `a` and `b`, which work until `go`."""
    rig.start(*({"id": id, "run": WAITS, "review": "auto"} for id in "ab"), slots=2)
    return [Path(rig.wait_file(id).strip()) for id in "ab"]


def post(mailbox, name, content):
    (mailbox / "draft").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    (mailbox / "draft").rename(mailbox / "requests" / name)


def reply(mailbox, name):
    path = mailbox / "replies" / name
    until(path.exists, f"a reply to {name}")
    return json.loads(path.read_text())


def finish(rig):
    (rig.out / "go").touch()
    rig.wait_run("complete")


def test_each_damaged_request_gets_its_refusal_and_harms_nothing(rig):
    a, _ = two_workers(rig)
    engine, operator = rig.status()["engine_pid"], a.parents[2] / "operator"
    damaged = {
        "empty": b"",
        "cut": b'{"type": "no',
        "binary": b'{"type": "note", "text": "\xff"}',
        "deep": b'{"type": "note", "x": ' + b"[" * 100_000,
        "huge": {"type": "note", "text": "x" * 1_000_000},
    }
    for mailbox in (a, operator):
        for name, content in damaged.items():
            post(mailbox, name, content)
        (mailbox / "requests/folder").mkdir()
        os.mkfifo(mailbox / "requests/pipe")
        assert {reply(mailbox, name)["code"] for name in (*damaged, "folder", "pipe")} == {4}
    assert "1 MB" in reply(a, "huge")["text"]
    assert "a request was refused" in rig.dagmux("events").stdout
    assert rig.status()["engine_pid"] == engine
    finish(rig)


def test_a_broken_mailbox_stops_neither_the_engine_nor_another_worker(rig):
    a, b = two_workers(rig)
    engine = rig.status()["engine_pid"]
    (a / "replies/taken/up").mkdir(parents=True)
    for name in ("taken", "x" * 255, "zz"):
        post(a, name, {"type": "note", "text": "hello"})
    assert reply(a, "zz")["text"] == "Noted."

    shutil.rmtree(a / "requests")
    (a / "requests").symlink_to(rig.out)
    (rig.out / "go").touch()
    rig.wait_task("b", "merged")
    rig.dagmux("abort")
    assert (rig.out / "b").read_text().strip() == str(b)
    assert rig.status()["engine_pid"] in (engine, None)


def test_a_damaged_message_hides_no_other(rig):
    script = 'touch "$DAGMUX_MAILBOX/inbox/0"; echo up > "$OUT/up"; dagmux worker next > "$OUT/got" 2>&1; cat'
    rig.agent(script, interactive=True)
    rig.start({"id": "a", "prompt": "p"})
    rig.wait_file("up")
    rig.dagmux("send", "a", "hello")
    assert json.loads(rig.wait_file("got"))["text"] == "hello"


def test_a_request_speaks_for_its_mailbox_alone(rig):
    a, _ = two_workers(rig)
    post(a, "1", {"run": "plan", "request": {"type": "skip", "task": "b"}})
    post(a, "2", {"type": "blocked", "text": "stuck", "task": "b", "worker": "b"})
    assert reply(a, "1")["code"] == 4
    reply(a, "2")
    assert rig.states() == {"a": "blocked", "b": "running"}


def test_a_flood_is_refused_and_the_others_are_served(rig):
    a, b = two_workers(rig)
    for number in range(4000):
        post(a, f"{number:05}", {"type": "observed"})
    post(b, "1", {"type": "note", "text": "hello"})
    assert reply(b, "1")["text"] == "Noted."
    until(lambda: not os.listdir(a / "requests"), "the flood to drain")
    assert rig.dagmux("events").stdout.count("Too many requests") == 1
    finish(rig)


def holders_of_the_secret(rig):
    files = (path for path in rig.folder.rglob("*") if path.is_file())
    found = []
    for path in files:
        with suppress(FileNotFoundError):
            if SECRET.encode() in path.read_bytes():
                found.append(path)
    return found


def test_the_environment_is_in_one_private_file_which_goes_with_its_run(rig):
    rig.env["TOKEN"] = SECRET
    check = 'test -n "$TOKEN"'
    rig.start({"id": "a", "run": f"{check} && touch f; {WAITS}", "verify": [check]}, gates={"token": check})
    state = Path(rig.wait_file("a").strip()).parents[3]
    for process in rig.processes():
        with suppress(psutil.Error):
            assert SECRET not in " ".join(process.cmdline())
    (saved,) = holders_of_the_secret(rig)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (saved, state, rig.repo / ".git/dagmux")]
    assert modes == [0o600, 0o700, 0o700]

    (rig.out / "go").touch()
    rig.wait_task("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    for command in ("events --json", "report --json", "logs a"):
        assert SECRET not in rig.dagmux(*command.split()).stdout
    rig.dagmux("land", "--yes")
    until(lambda: not holders_of_the_secret(rig), "the environment to go")


def test_what_a_crash_left_of_the_environment_goes_with_the_run_too(rig):
    rig.env["TOKEN"] = SECRET
    a, _ = two_workers(rig)
    rig.kill_all()
    (saved,) = holders_of_the_secret(rig)
    private = saved.parent / "workers/a"
    drafts = saved.with_name(".env.0"), private / ".orders-1.0", a.parents[2] / "operator/requests/.1.0"
    for path in (*drafts, private / "orders-1", private / "started-1"):
        path.write_text(SECRET)
        os.utime(path, (0, 0))
    rig.dagmux("abort")
    assert holders_of_the_secret(rig) == []
