"""A locked command behaves as it would without the lock."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.rig import until

LOCK = ("dagmux", "lock", "db", "--")


def test_streams_arguments_and_exit_code(yard):
    show = 'cat; printf "[%s]" "$@"; echo warning >&2; exit 42'
    result = yard.run("api", *LOCK, "sh", "-c", show, "sh", "a b", "", "*", "--", "\n", input="in ")
    assert (result.returncode, result.stdout, result.stderr) == (42, "in [a b][][*][--][\n]", "warning\n")
    assert yard.reports("api")[-1]["exit"] == 42


def test_an_argument_that_is_not_text(yard):
    assert yard.run("api", *LOCK, "printf", b"\xff", errors="surrogateescape").stdout == "\udcff"


def test_further_descriptors_are_passed_on(yard):
    assert yard.run("api", "sh", "-c", "dagmux lock db -- sh -c 'echo three >&3' 3>&1").stdout == "three\n"


def test_closed_streams(yard):
    holder = yard.ask("ui", "db")
    waiter = yard.start("api", "sh", "-c", "exec dagmux lock db -- touch ran <&- >&- 2>&-")
    yard.expect(db=("ui", "api"))
    holder.communicate("")
    assert waiter.wait() == 0
    assert (yard.folder / "ran").exists()


def test_a_broken_pipe_ends_the_command_quietly(yard):
    result = yard.run("api", "sh", "-c", "dagmux lock db -- yes | head -1")
    assert (result.stdout, result.stderr) == ("y\n", "")


@pytest.mark.parametrize("name", ["TERM", "KILL", "INT"])
def test_death_by_a_signal_is_repeated(yard, name):
    result = yard.run("api", *LOCK, "sh", "-c", f"kill -{name} $$")
    assert result.returncode == -signal.Signals[f"SIG{name}"]
    assert yard.phases("api") == ["holding", "released"]


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP"])
def test_a_signal_reaches_the_command_which_keeps_the_lock_while_it_cleans_up(yard, name):
    tidy = f"trap 'echo caught; read _; exit 9' {name}; echo ready; while :; do sleep 0.05; done"
    holder = yard.ask("api", "db", then=tidy)
    assert holder.stdout.readline() == "ready\n"
    holder.send_signal(signal.Signals[f"SIG{name}"])
    assert holder.stdout.readline() == "caught\n"
    assert yard.queues() == {"db": ("api",)}
    holder.communicate("\n")
    assert holder.returncode == 9
    assert yard.phases("api") == ["holding", "killed"]


def test_nohup_still_protects(yard):
    assert yard.run("api", "nohup", *LOCK, "sh", "-c", "kill -HUP $PPID $$; echo alive").stdout == "alive\n"


def test_ctrl_c_at_a_terminal_arrives_once(yard):
    count = (
        "import signal; wanted = {signal.SIGINT, signal.SIGTERM};"
        "signal.pthread_sigmask(signal.SIG_BLOCK, wanted); print('ready', flush=True)\n"
        "while signal.sigwait(wanted) == signal.SIGINT: print('interrupt', flush=True)"
    )
    keyboard, terminal = os.openpty()
    own_terminal = f"import os, sys; os.login_tty({terminal})"
    attach = f"{own_terminal}; os.dup2(int(sys.argv[1]), 1); os.execvp(sys.argv[2], sys.argv[2:])"
    reading, writing = os.pipe()
    shim = subprocess.Popen(
        [sys.executable, "-c", attach, str(writing), *LOCK, sys.executable, "-c", count],
        env=yard.env("api"),
        pass_fds=[terminal, writing],
    )
    yard.started.append(shim)
    os.close(writing)
    with open(reading) as out, open(keyboard, "wb", 0) as keys, open(terminal, "rb"):
        assert out.readline() == "ready\n"
        shim.send_signal(signal.SIGSTOP)  # so that a second SIGINT could not merge with the first
        os.waitpid(shim.pid, os.WUNTRACED)
        keys.write(b"\x03")
        assert out.readline() == "interrupt\n"
        shim.send_signal(signal.SIGCONT)
        shim.terminate()
        assert out.read() == ""
        assert shim.wait() == 0
    until(lambda: yard.phases("api") == ["holding", "killed"])


def test_commands_that_cannot_run_exit_as_in_a_shell(yard):
    plain = yard.folder / "plain"
    plain.write_text("echo no first line $1\n")
    missing = yard.run("api", *LOCK, "no-such-program")
    assert (missing.returncode, missing.stderr) == (127, "dagmux: no-such-program: command not found\n")
    assert yard.run("api", *LOCK, "./plain").returncode == 126
    plain.chmod(0o755)
    assert yard.run("api", *LOCK, "./plain", "needed").stdout == "no first line needed\n"
    assert yard.queues() == {}
