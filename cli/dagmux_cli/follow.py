"""Following a run from the command line: progress lines, and the exit code when it comes to rest."""

import threading
import time
from collections.abc import Generator
from contextlib import closing

import click

from dagmux.base.columns import cells, padded
from dagmux.base.text import one_line
from dagmux.client.handle import RunHandle
from dagmux.errors import DagmuxError, Refused
from dagmux.run.state import FINISHED, Entry, Run
from dagmux_cli.overview import headline, print_next_steps
from dagmux_cli.terminal import COLOURS, say, styled

POLL_SECONDS = 1.0
"""The run is also read at this interval, since a wake-up can be lost, and a dead engine sends none."""
GATHER_SECONDS = 0.04
"""The run is read at most this often, so that a burst of changes leaves the processor to the engine."""
REVIVALS = 3
"""One command starts an engine that has died this often at most."""

_KIND_COLOURS = {"decision": "yellow", "sent_back": "yellow", "collision": "yellow", "warning": "red"}
_WIDEST_ID = 24


def updates(
    handle: RunHandle, after: int, *, timeout: float | None = None, revive: bool = True
) -> Generator[tuple[Run, list[Entry]], None, None]:
    """The run and its entries since the last step: once at the start, then after each change."""
    changed = threading.Event()
    deadline = None if timeout is None else time.monotonic() + timeout
    stop, revivals, quiet = handle.watch(changed.set), 0, True
    try:
        while True:
            changed.clear()
            read_at = time.monotonic()
            # In this order, no entry that led to the run's state is missing.
            run, entries = handle.load(), handle.events(after)
            after = entries[-1].seq if entries else after
            yield run, entries
            is_down = revive and quiet and run.state not in FINISHED and not handle.engine_pid()
            if is_down and _revive(handle, revivals):
                revivals += 1
            left = POLL_SECONDS if deadline is None else deadline - time.monotonic()
            if left <= 0:
                raise DagmuxError(f"Timed out after {timeout:g} s; the run `{run.name}` is {run.state}.")
            quiet = not changed.wait(min(left, POLL_SECONDS))
            time.sleep(max(0, read_at + GATHER_SECONDS - time.monotonic()))
    finally:
        stop()


def exit_code(run: Run) -> int | None:
    """The exit code for a run that has come to rest, or None while it moves by itself."""
    if run.state == "running":
        return None
    selection_done = run.state == "paused" and not run.head.paused and "start" not in run.decisions
    return 0 if selection_done or run.state in ("complete", "landed") else Refused.exit_code


def follow(handle: RunHandle, after: int, timeout: float | None = None) -> int:
    """Print progress until the run comes to rest, then what it needs. Returns the exit code."""
    with closing(updates(handle, after, timeout=timeout)) as steps:
        while True:
            run, entries = next(steps)
            print_entries(run, entries)
            if (code := exit_code(run)) is not None:
                break
    click.echo(headline(run))
    say(run.head.reason)
    print_next_steps(handle, run)
    return code


def print_entries(run: Run, entries: list[Entry], *, routine: bool = False) -> None:
    """Print one line for each entry. The routine ones are left out, unless they are asked for."""
    shown = [entry for entry in entries if routine or not _is_routine(entry)]
    if shown:
        width = min(max(map(cells, run.tasks), default=0), _WIDEST_ID)
        click.echo("\n".join(_line(entry, width) for entry in shown))


def _is_routine(entry: Entry) -> bool:
    """Whether an entry is a worker's chatter, or says again what the line before it said."""
    repeats = entry.data.get("rung") == "git" or entry.data.get("verdict") == "gone"
    return repeats or entry.kind in ("activity", "message", "delivered", "said")


def _line(entry: Entry, width: int) -> str:
    clock = styled(time.strftime("%H:%M:%S", time.localtime(entry.time)), dim=True)
    colour = _KIND_COLOURS.get(entry.kind) or COLOURS.get(entry.data.get("state", ""))
    task = styled(padded(entry.task or "", width), bold=True)
    text = f"the run is {entry.text}" if entry.kind == "run" else entry.text
    return f"{clock}  {task}  {styled(one_line(text, 400), colour)}"


def _revive(handle: RunHandle, so_far: int) -> bool:
    """Start the engine again, unless one is on its way already."""
    if not handle.revive():
        return False
    if so_far == REVIVALS:
        raise DagmuxError(f"The engine has stopped {so_far + 1} times.", f"See {handle.repo.engine_log}.")
    say(f"The engine is down; starting it again ({so_far + 1} of {REVIVALS}).", "yellow", err=True)
    return True
