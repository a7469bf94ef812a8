"""The engine's one loop: take an event, step its run, store the step, and start the jobs that it asks for.

The loop calls neither git nor tmux, and waits for no host. All that can be slow runs on other threads,
which reach the loop through `Calls`.
"""

import math
import os
import time
from contextlib import suppress

from dagmux.base import upgrade
from dagmux.engine import log_file
from dagmux.engine.calls import Calls
from dagmux.engine.hosts import Hosts
from dagmux.engine.inbox.reports import Reports
from dagmux.engine.inbox.requests import Requests
from dagmux.engine.monitors import places
from dagmux.engine.monitors.threads import Monitors
from dagmux.engine.pace import Pace
from dagmux.engine.pruner import Pruner
from dagmux.engine.runner import Runner
from dagmux.engine.runs import Runs
from dagmux.errors import DagmuxError
from dagmux.host.model import Incoming
from dagmux.repo import Repo
from dagmux.run import events, jobs
from dagmux.run.draft import Draft
from dagmux.run.query import pull_requests, quotas
from dagmux.run.state import FINISHED, Run
from dagmux.storage.mailbox import Arrivals

TICK_SECONDS = 0.25
POLL_SECONDS = 1
"""How often the operator's mailbox is read, in case a wake-up was lost."""
SLEEP_SECONDS = 20
"""A gap this long between two ticks means that the machine has slept."""
LINGER_SECONDS = 3
"""How long the engine stays with no run live, for the command that is likely to follow."""


class Engine:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._last_tick = 0.0
        self._pace = Pace()
        self._calls = calls = Calls()
        self._arrivals = Arrivals(repo.mail)
        self._hosts = hosts = Hosts(repo, self._arrivals, calls.on_loop(self._reported))
        self._runs = runs = Runs(repo, loaded=hosts.open, stored=self._stored)
        self._runner = Runner(repo, hosts, self._ending)
        self._pruner = Pruner(repo, runs, hosts, calls)
        self._requests = Requests(repo, runs, hosts, calls, self._pruner.prune)
        self._reports = Reports(repo, runs, hosts, calls)
        self._monitors = Monitors(repo, runs.held, hosts, calls.on_loop(runs.apply), self._pace)

    def serve(self) -> None:
        """Run until no run is live. A start after a crash is no different from any other."""
        self._take_up_runs()
        take_requests = self._calls.on_loop(self._requests.take_waiting)
        self._arrivals.listen(self._repo.operator, lambda _: take_requests())
        self._arrivals.start()
        ticked = polled = -math.inf
        last_needed, is_needed = time.monotonic(), True
        while (now := time.monotonic()) < last_needed + LINGER_SECONDS and self._repo.database.exists():
            # A quiet engine polls with each tick, so that it wakes only once for both.
            is_tick_due = now >= ticked + self._pace.interval(TICK_SECONDS)
            if is_tick_due and now >= polled + POLL_SECONDS:
                polled = now
                upgrade.check()
                self._requests.take_waiting()
                self._reports.take_waiting()
                with suppress(OSError):
                    os.utime(self._repo.engine_lock)  # This shows `status` that the loop is alive.
                    log_file.trim(self._repo.engine_log)
            if is_tick_due:
                ticked = now
                self._notice_sleep()
                self._pruner.prune_daily()
                for name in [name for name, run in self._runs.held.items() if run.state not in FINISHED]:
                    self._runs.apply(name, events.Tick())
            if call := self._calls.next(ticked + self._pace.interval(TICK_SECONDS) - time.monotonic()):
                upgrade.check()  # A job that failed for it is repeated by the next engine, not stored.
                call()
            was_needed = is_needed
            is_needed = any(map(_needs_engine, self._runs.held.values())) or bool(self._runs.pruning)
            if was_needed or is_needed:
                last_needed = time.monotonic()
        self._monitors.finish()

    def _notice_sleep(self) -> None:
        """The wall clock goes on while the machine sleeps or the engine is down, and ticks do not."""
        last, self._last_tick = self._last_tick, time.time()
        if self._last_tick - last > SLEEP_SECONDS:
            for name in [name for name, run in self._runs.held.items() if run.head.absent]:
                self._runs.apply(name, events.Woke())

    def _take_up_runs(self) -> None:
        for name, head in self._runs.store.heads().items():
            is_followed = any(record.wanted_at and record.is_open for record in head.followed.values())
            if head.state not in FINISHED or head.unclosed or is_followed or self._runs.store.has_jobs(name):
                run = self._runs.load(name)
                self._runner.recover(run)
                self._act_on(run)
            elif any(quotas.in_last_day(times, time.time()) for times in head.starts.values()):
                self._runs.load(name)  # Its starts still count against the others.

    def _stored(self, draft: Draft) -> None:
        if ("setup", "") in draft.changed:
            self._hosts.open(draft.run)
        self._act_on(draft.run)
        self._monitors.note_step(draft)

    def _act_on(self, run: Run) -> None:
        self._runner.start_and_cancel(run)
        self._monitors.start_or_stop(run)

    def _reported(self, run: str, place: str, incoming: Incoming) -> None:
        self._reports.arrived(run, place, incoming)

    def _ending(self, name: str, job: jobs.Job, outcome: jobs.Outcome) -> None:
        """This runs on the job's thread. A quick task's run may be over before the monitors look again."""
        if isinstance(job.work, jobs.Check | jobs.Merge):
            with suppress(DagmuxError, OSError):
                self._monitors.look_at_git_settings(name)
        self._calls.add_to_batch(self._ended, (name, job, outcome))

    def _ended(self, batch: list[tuple[str, jobs.Job, jobs.Outcome]]) -> None:
        """Outcomes that have piled up are stored together, since each transaction waits for the disk."""
        by_run: dict[str, list[events.Event]] = {}
        for name, job, outcome in batch:
            self._runner.free(name, job)
            by_run.setdefault(name, []).append(events.Ended(job.id, outcome))
        for name, outcomes in by_run.items():
            self._runs.apply(name, *outcomes)
            self._runner.start_and_cancel(self._runs.held[name])


def _needs_engine(run: Run) -> bool:
    if run.state not in FINISHED or run.jobs or pull_requests.followed(run):
        return True
    return places.is_worth_waiting_for(run, time.time())
