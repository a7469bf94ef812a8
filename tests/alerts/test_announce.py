import json
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

import pytest

from dagmux.config.model import AlertsConfig, Config
from dagmux.engine.monitors import alerts
from dagmux.engine.monitors.alerts import announce
from dagmux.errors import DagmuxError
from dagmux.run.state import Decision, Entry, Head, Run, Setup
from dagmux.tmux.server import Server
from tests.support.locks import is_alive, script
from tests.support.rig import until

NAME = "#{pid} %Y auth;"
ENTRY = Entry(1.5, "decision", "-api <b>needs</b> \\n a \x1b[1mreview", "api", {"id": "api"})


@pytest.fixture
def sockets():
    with tempfile.TemporaryDirectory(prefix="dagmux-", dir="/tmp") as folder:  # a socket's path must be short
        yield Path(folder)
        for socket in Path(folder).iterdir():
            Server(str(socket)).cmd("kill-server")


def start(socket, session, *command):
    server = Server(str(socket))
    server.cmd("-f", "/dev/null", "new-session", "-d", "-s", session, *command)
    return server


@pytest.fixture
def server(sockets):
    server = start(sockets / "work", "ours", "sleep", "600")
    server.cmd("set-option", "@dagmux_session", "ours", ";", "set-option", "-p", "@dagmux_run", "ours")
    return server


@pytest.fixture
def terminal(sockets):
    """Attaches to a session from a pane of another server, which stands in for the operator's terminal."""

    def attach(server, session):
        command = ["env", "-u", "TMUX", "tmux", "-S", server.socket, "attach", "-t", session]
        outer = start(sockets / "terminal", "t", shlex.join(command))
        until(lambda: server.cmd("list-clients"))
        return outer

    return attach


@pytest.fixture
def make(tmp_path, sockets):
    def make(needs=1, state="running", **settings):
        config = Config(alerts=AlertsConfig(**settings))
        setup = Setup(NAME, "plan.toml", str(tmp_path), "main", str(sockets / "work"), "ours", config=config)
        decisions = {f"t{n}": Decision(f"t{n}", "review", f"t{n}", "") for n in range(needs)}
        return Run(setup, Head(0, 1, state), decisions=decisions)

    return make


def shown(server, text):
    return server.cmd("display-message", "-p", text)[0]


def test_the_bell_and_the_title_reach_an_attached_terminal(server, terminal, make):
    outer = terminal(server, "ours")
    before = server.cmd("show-options", "-g")
    announce(make(2), [ENTRY], {})
    until(lambda: shown(outer, "#{window_bell_flag} #{pane_title}") == f"1 dagmux {NAME}: 2 need you")
    announce(make(0), [], {})
    until(lambda: shown(outer, "#{pane_title}") == f"dagmux {NAME}: running")
    assert server.cmd("show-options", "-g") == before


def test_no_bell_where_it_is_off_or_nothing_is_new(server, make):
    announce(make(bell=False), [ENTRY], {})
    assert server.cmd("show-options", "-t", "ours", "set-titles") == []
    announce(make(), [], {})
    assert shown(server, "#{window_bell_flag} #{@dagmux_needs}") == "0 1"


def test_the_documented_status_line_shows_the_count_in_any_session(server, terminal, make, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/alerts.md").read_text()
    (tmp_path / "tmux.conf").write_text(re.search(r"```tmux\n(.*?)```", manual, re.DOTALL)[1])
    server.cmd("source-file", str(tmp_path / "tmux.conf"))
    server.cmd("new-session", "-d", "-s", "mine", "sleep", "600")
    outer = terminal(server, "mine")
    announce(make(3), [], {})
    until(lambda: "ours ◆3" in outer.capture("t")[-1])
    announce(make(0), [], {})
    until(lambda: "◆" not in outer.capture("t")[-1])


def test_the_command_gets_each_event_as_json_even_with_no_session(make, tmp_path):
    run = make(command=("sh", "-c", 'cat >> "$LOG"; sleep 5 &'))
    announce(
        run,
        [ENTRY, *(Entry(2, "run", "", data={"state": state}) for state in ("waiting", "complete"))],
        {"LOG": "log", "PATH": os.defpath},
    )
    first, second = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert first == {
        "run": NAME,
        "repository": str(tmp_path),
        "state": "running",
        "needs": 1,
        "time": 1.5,
        "kind": "decision",
        "task": "api",
        "text": ENTRY.text,
        "data": {"id": "api"},
    }
    assert (second["kind"], second["task"]) == ("run", None)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("sh", "-c", "echo no token >&2; exit 7"), "exited with 7. no token"),
        (("a b",), "`a b` could not start"),
    ],
)
def test_a_failing_command_is_reported(make, command, said):
    with pytest.raises(DagmuxError, match=said):
        announce(make(command=command), [ENTRY], {"PATH": os.defpath})


def test_a_command_that_hangs_is_stopped_with_its_children(make, tmp_path, monkeypatch):
    monkeypatch.setattr(alerts, "COMMAND_SECONDS", 1.5)
    run = make(command=("sh", "-c", "sleep 600 & echo $! > pid; wait"))
    with pytest.raises(DagmuxError, match="was stopped after"):
        announce(run, [ENTRY], {"PATH": os.defpath})
    until(lambda: not is_alive(int((tmp_path / "pid").read_text())))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS notifies through osascript")
def test_the_desktop_is_told_where_there_is_one_and_its_failure_stops_nothing(make, tmp_path):
    script(tmp_path / "bin/notify-send", 'printf "%s\\n" "$@" > notified; exit 1')
    env = {"PATH": f"{tmp_path}/bin:{os.defpath}"}
    announce(make(), [ENTRY], env)
    announce(make(desktop=False), [ENTRY], {**env, "WAYLAND_DISPLAY": "test"})
    assert not (tmp_path / "notified").exists()
    with pytest.raises(DagmuxError, match="desktop notification"):
        announce(
            make(state="deadlocked", command=("touch", "ran")), [ENTRY], {**env, "WAYLAND_DISPLAY": "test"}
        )
    assert (tmp_path / "notified").read_text().splitlines()[1:] == [
        "--",
        f"dagmux {NAME}: deadlocked, 1 needs you",
        "-api &lt;b&gt;needs&lt;/b&gt; \\\\n a review",
    ]
    assert (tmp_path / "ran").exists()
