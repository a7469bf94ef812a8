"""Which host runs each run's workers, and which its gates."""

import os
import shlex
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from dagmux.base import atomic
from dagmux.engine.job import RunHosts
from dagmux.host.local.host import LocalHost
from dagmux.host.local.worktree import Site
from dagmux.host.model import Incoming
from dagmux.repo import Repo, RunPaths
from dagmux.run.state import Run
from dagmux.storage import environment
from dagmux.storage.mailbox import Arrivals

HOST_VARIABLE = "DAGMUX_TEST_HOST"
"""Tests set this to a command that serves `dagmux.host.remote`, to put a new run's workers there."""


class Hosts:
    """`open` is for the engine's loop alone; any thread may look a run's hosts up."""

    def __init__(self, repo: Repo, arrivals: Arrivals, reported: Callable[[str, Incoming], None]) -> None:
        self._repo = repo
        self._arrivals = arrivals
        self._reported = reported
        self._local: dict[str, LocalHost] = {}
        self._hosts: dict[str, RunHosts] = {}

    def __getitem__(self, run: str) -> RunHosts:
        return self._hosts[run]

    def forget(self, run: str) -> None:
        del self._local[run], self._hosts[run]

    def open(self, run: Run) -> None:
        """Make the run's hosts, unless it has them. This starts no process."""
        setup, repo = run.setup, self._repo
        site = Site(repo, run.name, Path(setup.root), setup.socket, setup.session, repo.engine_lock)
        if local := self._local.get(run.name):
            local.site = site  # A run whose checkout was removed goes on from another.
            return
        listener = partial(self._reported, run.name)
        local = self._local[run.name] = LocalHost(site, self._arrivals, listener)
        self._hosts[run.name] = RunHosts(local, local)
        if (choice := _choice(site.paths)).exists():
            from dagmux.host.remote.client import RemoteHost

            command, env = shlex.split(os.fsdecode(choice.read_bytes())), environment.load(site.paths.env)
            self._hosts[run.name] = RunHosts(RemoteHost(command, env, repo.common, run.name, listener), local)


def record_choice(paths: RunPaths, env: Mapping[str, str]) -> None:
    """Note a new run's host, which it needs for longer than it keeps its environment."""
    if command := env.get(HOST_VARIABLE):
        atomic.write(str(_choice(paths)), os.fsencode(command))


def _choice(paths: RunPaths) -> Path:
    return paths.folder / "host"
