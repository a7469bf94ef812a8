"""Taking the operator's terminal to a worker's pane, with the way back on the status line."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from dagmux.base.text import nearest
from dagmux.client.places import viewer_of
from dagmux.errors import Invalid, Refused
from dagmux.repo import Repo
from dagmux.run.state import Run, Worker
from dagmux.tmux.server import Server, TmuxError, literal, socket_path
from dagmux.tmux.session import Session


class Attachment(NamedTuple):
    argv: list[str]
    switches: bool
    """This is true inside the run's own server, where `argv` returns at once. Elsewhere it blocks."""
    way_back: str
    """The keys that lead back, such as `C-b d`."""


def attachment(
    run: Run, task: str, env: Mapping[str, str], repo: Repo | None = None, *, to_shell: bool = False
) -> Attachment:
    """How a terminal with the environment `env` gets to the pane of the task's worker.

    `repo` is needed for a worker on another machine. With `to_shell`, the newest shell beside it is meant.
    """
    worker = _worker(run, task)
    viewer = viewer_of(repo, run, worker) if repo else None
    server = viewer.server() if viewer else Server(run.socket)
    tmux = Session(server, run.session)
    found = tmux.find()
    pane = found.workers.get(worker.id)
    if pane is None:
        hint = f"`dagmux logs {task}` prints what it showed."
        if run.is_session:
            hint = f"`dagmux resume --run {task}` brings it back, and {hint}"
        raise Refused(f"`{task}` has no window now.", hint)

    outer = socket_path(None, env) if env.get("TMUX") else None
    switches = not viewer and outer is not None and os.path.realpath(outer) == os.path.realpath(run.socket)
    if not switches:
        way_back = _keys(server, pane.session, "detach-client", outer)
    elif _session_of(server, env.get("TMUX_PANE")) == pane.session:
        way_back = _keys(server, pane.session, "last-window")
    else:
        way_back = _keys(server, pane.session, "switch-client -l")

    options = {
        "status": "on",
        "status-right": f"#[reverse] back to dagmux: {literal(way_back).replace('%', '%%')} ",
        "status-right-length": "60",
        # When the run's session ends, a client that was switched to it goes home instead of being detached.
        "detach-on-destroy": "off" if switches else "on",
    }
    if pane.session == found.session:  # The operator may have moved the pane into a session of their own.
        tmux.set_options(pane.session, options)
    verb = "switch-client" if switches else "attach-session"
    # Without -E, tmux would copy this terminal's variables into the session.
    shells = tmux.beside(worker.id) if to_shell else []
    target = f"{pane.session}:.{shells[-1] if shells else pane.id}"
    argv = ["tmux", "-S", server.socket, verb, "-E", "-t", target]
    return Attachment(viewer.terminal_command(argv) if viewer else argv, switches, way_back)


def _worker(run: Run, task: str) -> Worker:
    """The task's maker, unless it is its checker that needs the operator."""
    if task not in run.tasks:
        raise Invalid(f"The run `{run.name}` has no task `{task}`.", nearest(task, run.tasks))
    decision = run.decisions.get(task)
    checker = run.checker_of(task) if decision and decision.kind == "attention" else None
    if worker := checker or run.worker_of(task):
        return worker
    raise Refused(
        f"`{task}` has not started, so it has no window.", "`dagmux status` says what it waits for."
    )


def _keys(server: Server, session: str, command: str, outer: str | None = None) -> str:
    """What to press for `command`, by the operator's own bindings. `outer` is a tmux around this one."""
    prefix = server.cmd("display-message", "-p", "-t", f"{session}:", "#{prefix}")[0]
    bindings = (line.partition(" -T prefix ")[2].split() for line in server.cmd("list-keys", "-T", "prefix"))
    key = next((words[0] for words in bindings if words[1:] == command.split()), None)
    # An outer tmux with the same prefix takes the first press for itself.
    prefixes = [prefix, prefix] if outer and _global_prefix(Server(outer)) == prefix else [prefix]
    return " ".join([*prefixes, key.removeprefix("\\") if key else f":{command}"])


def _global_prefix(server: Server) -> str | None:
    try:
        return server.cmd("show-options", "-gv", "prefix")[0]
    except TmuxError:
        return None


def _session_of(server: Server, pane: str | None) -> str | None:
    try:
        return "".join(server.cmd("display-message", "-p", "-t", pane, "#{session_id}")) if pane else None
    except TmuxError:
        return None
