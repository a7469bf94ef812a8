"""Tells an operator who is not looking that a run needs them."""

import contextlib
import html
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence

from dagmux.base.text import one_line, tail
from dagmux.engine.monitors.news import ENDS, is_news
from dagmux.errors import DagmuxError
from dagmux.run.state import Entry, Run
from dagmux.tmux.server import Server, TmuxError
from dagmux.tmux.session import Session

COMMAND_SECONDS = 10.0


def announce(run: Run, opened: Sequence[Entry], env: Mapping[str, str]) -> None:
    """Bring the count and the title up to date, and raise the alarm for `opened`.

    Each channel is tried whatever became of the others; their failures are raised together.
    """
    opened = [entry for entry in opened if is_news(entry)]
    failures = []
    for channel in (_tmux, _desktop, _command):
        try:
            channel(run, opened, env)
        except (DagmuxError, OSError) as error:
            failures.append(str(error))
    if failures:
        raise DagmuxError("\n".join(failures))


def _headline(run: Run) -> str:
    count = len(run.decisions)
    needs = {0: "", 1: "1 needs you"}.get(count, f"{count} need you")
    state = run.state if not count or run.state in ENDS else ""
    return one_line(f"dagmux {run.name}: {', '.join(filter(None, [state, needs]))}")


def _tmux(run: Run, opened: Sequence[Entry], env: Mapping[str, str]) -> None:
    tmux = Session(Server(run.socket), run.session)
    found = tmux.find()
    if found.session is None:
        return  # A run has no session before Gate 1, nor once it has ended.
    options = {"@dagmux_needs": str(len(run.decisions)), "@dagmux_title": _headline(run)}
    if run.config.alerts.bell:
        # An option's value is not expanded again, so the run's name stays text.
        options |= {"set-titles": "on", "set-titles-string": "#{@dagmux_title}"}
    with contextlib.suppress(TmuxError, FileNotFoundError):  # The session may be closing just now.
        tmux.set_options(found.session, options)
        panes = (found.first_pane, *found.workers.values())
        terminals = [pane.terminal for pane in panes if pane and not pane.dead]
        if opened and terminals and run.config.alerts.bell:
            # tmux passes on a bell that a pane prints, and the first pane is the session's own quiet one.
            with open(os.open(terminals[0], os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK), "wb", 0) as terminal:
                terminal.write(b"\a")


def _desktop(run: Run, opened: Sequence[Entry], env: Mapping[str, str]) -> None:
    if not (opened and run.config.alerts.desktop):
        return
    body = "\n".join(one_line(entry.text, 120) for entry in opened[:3])
    if sys.platform == "darwin":
        script = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
        command = ["osascript", "-e", script, _headline(run), body]
    elif any(env.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")):
        # notify-send reads backslash escapes in the body, and the desktop reads markup there.
        body = html.escape(body, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=dagmux", "--", _headline(run), body]
    else:
        return
    if shutil.which(command[0], path=env.get("PATH")):
        _call("The desktop notification", command, run, env)


def _command(run: Run, opened: Sequence[Entry], env: Mapping[str, str]) -> None:
    if not run.config.alerts.command:
        return
    program, *arguments = run.config.alerts.command
    for entry in opened:
        event = {
            "run": run.name,
            "repository": run.setup.root,
            "state": run.state,
            "needs": len(run.decisions),
            "time": entry.time,
            "kind": entry.kind,
            "task": entry.task,
            "text": entry.text,
            "data": entry.data,
        }
        _call(
            "The alert command", [os.path.expanduser(program), *arguments], run, env, json.dumps(event) + "\n"
        )


def _call(what: str, command: list[str], run: Run, env: Mapping[str, str], given: str = "") -> None:
    # The output goes to a file, since a pipe would stay open in anything that the command leaves running.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                cwd=run.setup.root,
                env=env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            hint = 'Give the program and each argument as an item of its own, like ["curl", "-d", "@-", URL].'
            raise DagmuxError(f"{what} `{command[0]}` could not start: {error.strerror}.", hint) from None
        with process:
            try:
                process.communicate(given.encode(), timeout=COMMAND_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise DagmuxError(f"{what} `{command[0]}` was stopped after {COMMAND_SECONDS:g}s.") from None
        if process.returncode:
            output.seek(max(0, output.seek(0, os.SEEK_END) - 2000))
            said = tail(output.read().decode(errors="replace"), 500)
            raise DagmuxError(f"{what} `{command[0]}` exited with {process.returncode}. {said}".strip())
