"""Forgetting old runs, by `prune_days`: when a run with that setting is live, and on `dagmux clean`."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial

from dagmux.base.text import listing, size_text
from dagmux.engine.calls import Calls
from dagmux.engine.hosts import Hosts
from dagmux.engine.job import RunJob
from dagmux.engine.runs import Runs
from dagmux.errors import DagmuxError
from dagmux.git.settings import with_identity
from dagmux.repo import Repo
from dagmux.run import events
from dagmux.run.state import FINISHED, Run

DAY_SECONDS = 24 * 3600

Verdicts = dict[str, int | str]
"""For each old run, the bytes that its removal freed, or why it stays."""


class Pruner:
    """Used by the engine's loop alone. The files go first, so a crash never leaves files without a run."""

    def __init__(self, repo: Repo, runs: Runs, hosts: Hosts, calls: Calls) -> None:
        self._repo = repo
        self._runs = runs
        self._hosts = hosts
        self._calls = calls
        self._next_time = 0.0

    def prune_daily(self) -> None:
        if time.time() < self._next_time:
            return
        for run in self._runs.held.values():
            if run.config.prune_days is not None and run.head.tip and run.state not in FINISHED:
                self._next_time = time.time() + DAY_SECONDS
                self._prune(run.config.prune_days, None, partial(self._tell_run, run.name))
                return

    def prune(self, days: float, env: Mapping[str, str] | None, answer: Callable[[str], None]) -> None:
        """Prune now, and say what went and what stayed."""
        self._prune(days, env, lambda verdicts: answer("\n".join([*_removed(verdicts), *_kept(verdicts)])))

    def _prune(self, days: float, env: Mapping[str, str] | None, then: Callable[[Verdicts], None]) -> None:
        runs, cutoff = self._runs, time.time() - days * DAY_SECONDS
        heads = runs.store.heads().items()
        ended = (name for name, head in heads if head.state in FINISHED and (head.ended or cutoff) < cutoff)
        old = [
            run for name in ended if name not in runs.pruning and (run := runs.find(name)) and not run.jobs
        ]
        runs.pruning.update(run.name for run in old)
        self._calls.off_loop(
            partial(self._remove_remains, old, env), partial(self._forget, old, cutoff, then)
        )

    def _remove_remains(self, old: list[Run], env: Mapping[str, str] | None) -> Verdicts:
        from dagmux.engine.jobs.pruning import remove_remains  # The engine starts sooner without it.

        verdicts: Verdicts = {}
        for run in old:
            job = RunJob(self._repo, run, self._hosts[run.name])
            job.git = with_identity(self._repo.common, env or os.environ, job.git.limit)
            try:
                verdicts[run.name] = remove_remains(job)
            except (DagmuxError, OSError) as error:
                verdicts[run.name] = str(error)
        return verdicts

    def _forget(
        self, old: list[Run], cutoff: float, then: Callable[[Verdicts], None], found: Future[Verdicts]
    ) -> None:
        self._runs.pruning.difference_update(run.name for run in old)
        if error := found.exception():
            logging.error("Pruning failed: %r", error)
        verdicts: Verdicts = (
            dict.fromkeys((run.name for run in old), repr(error)) if error else found.result()
        )
        for name in (name for name, verdict in verdicts.items() if isinstance(verdict, int)):
            self._runs.forget(name, cutoff)
            self._hosts.forget(name)
        then(verdicts)

    def _tell_run(self, name: str, verdicts: Verdicts) -> None:
        for text in _removed(verdicts) if name in self._runs.held else ():
            self._runs.apply(name, events.Noted(text))


def _removed(verdicts: Verdicts) -> list[str]:
    freed = {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, int)}
    if not freed:
        return []
    return [f"Pruned {listing(list(freed), 10)} (prune_days), which freed {size_text(sum(freed.values()))}."]


def _kept(verdicts: Verdicts) -> list[str]:
    return [f"Kept the old run {name}: {why}." for name, why in verdicts.items() if isinstance(why, str)]
