"""What supervision costs: one hook beside a bare Python start, and the watch over many quiet workers."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dagmux.engine.monitors.workers import watched
from dagmux.host.local.terminal.pane import SETTLE_SECONDS
from dagmux.host.local.terminal.watcher import CAPTURES, Watcher
from dagmux.host.local.worktree import Site
from dagmux.locks import shims
from dagmux.plan.model import Task
from dagmux.repo import Repo
from dagmux.run.state import Head, Progress, Run, Setup, Worker
from dagmux.tmux.server import Server
from dagmux.tmux.session import Session
from dagmux.worker import mail

ROUNDS = 30
WORKERS = 200
LOOKS = 12


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _hook(Path(scratch))
        _watch(Path(scratch))


def _hook(folder: Path) -> None:
    shims.install(folder / "bin", {})
    for name in mail.FOLDERS:
        (folder / name).mkdir()
    commands = [[sys.executable, "-c", "pass"], [str(folder / "bin/dagmux"), "worker", "hook", "claude"]]
    event = b'{"hook_event_name": "PostToolUse", "session_id": "s"}'
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for command, each in zip(commands, times, strict=True):
            started = time.perf_counter()
            subprocess.run(command, input=event, env={"DAGMUX_MAILBOX": str(folder)}, check=True)
            each.append(time.perf_counter() - started)
    bare, hook = map(statistics.median, times)
    print(f"one hook: {hook * 1000:.1f} ms, {hook / bare:.1f}x a bare Python start (target: under 4x)")


def _watch(folder: Path) -> None:
    server, now = Server(str(folder / "socket")), time.time()
    server.cmd("-f", os.devnull, "new-session", "-d", "-s", "bench", "cat")
    try:
        ids = [f"w{number}" for number in range(WORKERS)]
        tmux = Session(server, "bench")
        panes = {id: tmux.open_window("$0", id) for id in ids}
        for id, pane in panes.items():
            tmux.start(pane, id, ["cat"], folder, folder / f"{id}.log")
        run = Run(
            Setup("bench", "", "", "main", server.socket, "bench"),
            Head(now, WORKERS),
            {id: Task(id) for id in ids},
            {id: Progress("running", now, worker=id) for id in ids},
            {id: Worker(id, id, "", 0, "claude", True, pane=panes[id], activity="idle") for id in ids},
        )
        started = _cpu()
        for pane in panes.values():
            server.capture(pane)
        naive = _cpu() - started

        site = Site(Repo(folder, folder, folder), run.name, folder, run.socket, run.session, folder / "lock")
        watcher = Watcher(site, lambda _: None)
        time.sleep(SETTLE_SECONDS + 1)
        for _ in range(WORKERS // CAPTURES + 2):  # until every screen has been read once
            watcher.look(run.config, watched(run))
        started = _cpu()
        for _ in range(LOOKS):
            watcher.look(run.config, watched(run))
            time.sleep(1)
        share = (_cpu() - started) / LOOKS
        print(
            f"{WORKERS} quiet workers: {share:.2%} of a core, {share / naive:.3f}x a capture of each a second"
        )
    finally:
        server.cmd("kill-server")


def _cpu() -> float:
    """Return the processor time of this process and its tmux clients."""
    return sum(os.times()[:4])


if __name__ == "__main__":
    main()
