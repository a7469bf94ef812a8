import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from dagmux.locks.survey import describe_use, survey
from dagmux.worker import entry
from tests.support.locks import is_alive, npm_package
from tests.support.rig import until


def test_waiters_are_served_in_order_and_told_whom_they_wait_for(yard):
    tasks = ["api", "ui", "docs", "e2e"]
    processes = [yard.ask(task, "db") for task in tasks]
    assert describe_use(yard.locks, yard.mailbox("api")) == "holds lock db"
    assert describe_use(yard.locks, yard.mailbox("docs")) == "waits for lock db, held by api"
    [view] = survey(yard.locks)
    assert view.command == "sh -c cat"
    assert view.since <= time.time()
    for turn, process in enumerate(processes):
        yard.expect(db=tuple(tasks[turn:]))
        _, told = process.communicate("")
        assert ("waiting for lock db, held by api (sh -c cat)" in told) == (turn > 0)
    assert yard.queues() == {}
    assert describe_use(yard.locks, yard.mailbox("api")) == ""
    waiting, holding, released = yard.reports("ui")
    assert yard.phases("ui") == ["waiting", "holding", "released"]
    assert (waiting["type"], waiting["name"], waiting["holder"]) == ("lock", "db", "api")
    assert 0 < holding["waited"] == released["waited"] <= released["seconds"]
    assert released["exit"] == 0


def test_a_crowd_never_overlaps(yard):
    once = "dagmux lock db -- sh -c 'mkdir inside && echo turn >> log && rmdir inside'"
    crowd = [yard.start(f"t{n}", "sh", "-ec", "; ".join([once] * 4)) for n in range(6)]
    assert [process.wait() for process in crowd] == [0] * 6
    assert len((yard.folder / "log").read_text().split()) == 24


def test_different_locks_do_not_meet(yard):
    yard.ask("api", "db")
    assert yard.run("ui", "dagmux", "lock", "cache", "--", "true").returncode == 0


def test_a_killed_holder_takes_its_command_along_before_the_lock_is_free(yard):
    holder = yard.ask("api", "db", then="sleep 600 & echo $$ $!; wait")
    pids = [int(pid) for pid in holder.stdout.readline().split()]
    yard.ask("ui", "db")
    holder.kill()
    yard.expect(db=("ui",))
    until(lambda: not any(map(is_alive, pids)))
    until(lambda: yard.phases("api") == ["holding", "killed"])
    assert yard.reports("api")[-1]["exit"] == 137


def test_killing_the_whole_process_group_frees_the_lock(yard):
    holder = yard.ask("api", "db")
    yard.ask("ui", "db")
    os.killpg(holder.pid, signal.SIGKILL)
    yard.expect(db=("ui",))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_waiter_that_is_killed_leaves_the_queue_and_never_runs(yard, number):
    yard.ask("api", "db")
    waiter = yard.ask("ui", "db", then="touch ran")
    yard.ask("docs", "db")
    waiter.send_signal(number)
    assert waiter.wait() == -number
    yard.expect(db=("api", "docs"))
    until(lambda: yard.phases("ui") == ["waiting", "killed"])
    assert "Traceback" not in waiter.stderr.read()
    assert not (yard.folder / "ran").exists()


def test_a_daemon_does_not_keep_the_lock_and_queues_like_anybody_afterwards(yard):
    os.mkfifo(yard.folder / "go")
    daemon = "(read _ < go; dagmux lock db -- true) >/dev/null 2>&1 &"
    assert yard.run("api", "dagmux", "lock", "db", "--", "sh", "-c", daemon).returncode == 0
    assert yard.queues() == {}
    holder = yard.ask("ui", "db")
    (yard.folder / "go").write_text("\n")
    yard.expect(db=("ui", "api"))
    holder.communicate("")
    yard.expect()


def test_a_nested_call_passes_those_that_wait_for_its_parent(yard):
    outer = yard.ask("api", "db", then="read _; dagmux lock db -- dagmux lock db cache -- echo inner")
    yard.ask("ui", "db", "cache")
    yard.expect(db=("api", "ui"), cache=(None, "ui"))
    assert outer.communicate("\n")[0] == "inner\n"
    yard.expect(db=("ui",), cache=("ui",))


def test_locks_taken_in_opposite_orders_are_reported_to_the_later_one(yard):
    first = yard.ask("api", "db", then="read _; dagmux lock cache -- echo through")
    second = yard.ask("ui", "cache", then="read _; dagmux lock db -- echo never")
    print(file=first.stdin, flush=True)
    yard.expect(db=("api",), cache=("ui", "api"))
    out, told = second.communicate("\n")
    assert (second.returncode, out) == (3, "")
    assert "ui (echo never) needs lock db, held by api" in told
    assert "api (echo through) needs lock cache, held by ui" in told
    assert "dagmux lock cache db -- COMMAND" in told
    assert yard.phases("ui") == ["holding", "deadlock", "released"]
    assert first.communicate()[0] == "through\n"


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_sandbox_with_pids_of_its_own_shares_the_queue(yard):
    yard.locks.mkdir()
    sandbox = ["bwrap", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    for granted in (yard.locks, yard.mailbox("api")):
        sandbox += ["--bind", granted, granted]
    if yard.run("api", *sandbox, "true").returncode:
        pytest.skip("this system allows no sandbox")
    outside = yard.ask("ui", "db")
    inside = yard.start("api", *sandbox, "dagmux", "lock", "db", "--", "cat")
    until(lambda: yard.phases("api"))
    yard.expect(db=("ui", "api"))
    outside.communicate("")
    yard.ask("docs", "db")
    yard.expect(db=("api", "docs"))
    assert inside.communicate("through")[0] == "through"
    assert yard.phases("api") == ["waiting", "holding", "released"]
    yard.expect(db=("docs",))


def test_a_worker_is_named_by_its_current_task(yard):
    (yard.mailbox("api") / "task").write_text("api-文档", encoding="utf-8")
    yard.ask("api", "db")
    assert yard.queues() == {"db": ("api-文档",)}


def test_gates_lock_without_a_mailbox(yard):
    env = yard.env("gates")
    del env["DAGMUX_MAILBOX"]
    yard.start("gates", "dagmux", "lock", "db", "--", "cat", env=env)
    yard.expect(db=("gates",))


def test_a_report_carries_any_command(yard):
    yard.run("api", "dagmux", "lock", "数据", "--", "true", 'a"b\\', "\n")
    assert [(report["name"], report["command"]) for report in yard.reports("api")] == [
        ("数据", 'true a"b\\  ')
    ] * 2


def test_a_lock_name_is_only_text(yard):
    yard.ask("api", "../x/\x1b[31m$(y)")
    assert list(yard.queues()) == ["../x/$(y)"]
    assert "\x1b" not in yard.ask("ui", "../x/\x1b[31m$(y)").stderr.readline()


@pytest.mark.parametrize("arguments", ["", "db", "db true", "db --", "-- true", "--wait db -- true"])
def test_wrong_usage(yard, arguments):
    result = yard.run("api", "dagmux", "lock", *arguments.split())
    assert result.returncode == 2
    assert "dagmux lock NAME... -- COMMAND" in result.stderr


def test_a_lock_folder_that_cannot_be_made_is_named(yard):
    yard.locks.write_text("")
    result = yard.run("api", "dagmux", "lock", "db", "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "")
    assert f"must be able to write in {yard.locks}" in result.stderr


def test_the_operator_locks_from_any_folder_of_the_repository(yard):
    subprocess.run(["git", "init", "-q", yard.folder], check=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(yard.folder)}
    lock = (sys.executable, "-m", "dagmux_cli", "lock", "db", "--")
    holder = yard.start("none", *lock, "sh", "-c", "echo in; cat; exit 7", env=env)
    assert holder.stdout.readline() == "in\n"
    waiter = yard.start("none", *lock, "echo", "--help-me", "--", env=env, cwd=yard.shims)
    assert "held by operator" in waiter.stderr.readline()
    holder.communicate("")
    assert holder.returncode == 7
    assert waiter.communicate()[0] == "--help-me --\n"


def test_taking_a_lock_imports_nothing_heavy(yard):
    python, *rest = entry.command("lock")
    result = yard.run("api", python, "-X", "importtime", *rest, "db", "--", "true")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "dagmux.worker.locks.queue" in imported
    assert not imported & {
        "json",
        "enum",
        "re",
        "subprocess",
        "typing",
        "pathlib",
        "dataclasses",
        "threading",
        "shutil",
    }


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_six_real_npm_installs_never_overlap(yard):
    log = yard.folder / "log"
    folders = [yard.folder / f"app{n}" for n in range(6)]
    for folder in folders:
        npm_package(folder, "echo in >> ../log && sleep 0.2 && echo out >> ../log")
    blocker = yard.ask("first", "npm")
    installs = [yard.start(folder.name, "npm", "install", cwd=folder) for folder in folders]
    until(lambda: len(yard.queues()["npm"]) == 7)
    blocker.communicate("")
    assert [install.wait() for install in installs] == [0] * 6
    assert log.read_text().split() == ["in", "out"] * 6
    assert all((folder / "node_modules/left/package.json").exists() for folder in folders)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_real_npm_script_may_call_npm_install(yard):
    npm_package(yard.folder / "app", "cd inner && npm install")
    npm_package(yard.folder / "app/inner", "touch done")
    assert yard.run("api", "npm", "--silent", "i", cwd=yard.folder / "app").returncode == 0
    assert (yard.folder / "app/inner/done").exists()
    assert [report["command"] for report in yard.reports("api")] == ["npm --silent i"] * 2
