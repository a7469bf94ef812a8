"""The chores that run beside the engine's loop: watching panes, snapshots, and alerts."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from dagmux.engine.radar import Radar
from dagmux.errors import DagmuxError
from dagmux.repo import Repo
from dagmux.run import events
from dagmux.run.draft import Draft
from dagmux.run.reports import Observed
from dagmux.run.state import FINISHED, Entry, Run
from dagmux.storage import environment

LOOK_SECONDS = 1


class Background:
    def __init__(self, repo: Repo, runs: dict[str, Run], emit: Callable[[str, events.Event], None]) -> None:
        self._repo = repo
        self._runs = runs
        self._emit = emit
        self._look_now = threading.Event()
        self._alerts = ThreadPoolExecutor(1)
        for chore in (self._watch, self._scan):
            threading.Thread(target=chore, daemon=True).start()

    def after(self, draft: Draft) -> None:
        """Take note of a step that has been stored."""
        tables = {table for table, _ in draft.changed}
        if draft.run.messages or any(entry.kind == "activity" for entry in draft.entries):
            self._look_now.set()
        opened = [entry for entry in draft.entries if entry.kind in ("decision", "run")]
        if "decisions" in tables or any(e.data.get("state") in ("deadlocked", "complete") for e in opened):
            self._alerts.submit(
                self._announce, draft.run, opened, environment.load(self._repo.run(draft.run.name).env)
            )

    def finish(self) -> None:
        self._alerts.shutdown()

    def _watch(self) -> None:
        self._look_now.wait(LOOK_SECONDS)  # Start-up has better uses for the processor than these imports.
        from dagmux.engine.watch import Watcher

        for module in ("dagmux.memory", "dagmux.engine.alerts"):  # The first merge should not wait for them.
            import_module(module)

        def observed(run: str, worker: str, report: Observed) -> None:
            self._emit(run, events.Reported("", worker, report))

        self._repeat(Watcher(self._repo, observed).look, self._look_now)

    def _scan(self) -> None:
        radar = Radar(self._repo, lambda run, collisions: self._emit(run, events.Collided(collisions)))
        self._repeat(radar.look, threading.Event())

    def _repeat(self, look: Callable[[Sequence[Run]], None], sooner: threading.Event) -> None:
        complained = ""
        while True:
            sooner.clear()
            try:
                look([run for run in list(self._runs.values()) if run.state not in FINISHED])
            except Exception as error:
                if repr(error) != complained:
                    logging.exception("%s failed", look)
                complained = repr(error)
            sooner.wait(LOOK_SECONDS)

    def _announce(self, run: Run, opened: Sequence[Entry], env: dict[str, str]) -> None:
        from dagmux.engine.alerts import announce

        try:
            announce(run, opened, env)
        except DagmuxError as error:
            self._emit(run.name, events.Warned(error.message))
        except Exception:
            logging.exception("An alert failed")
