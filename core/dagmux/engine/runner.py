"""Carrying out a run's jobs, each on a thread of its own and one at a time in each lane."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import msgspec

from dagmux.engine import (
    batch,
    checks,
    cleanup,
    integration,
    landing,
    launch,
    processes,
    remember,
    results,
    spares,
    workspace,
)
from dagmux.engine.context import Cancelled, Context
from dagmux.errors import DagmuxError
from dagmux.repo import Repo
from dagmux.run import jobs
from dagmux.run.state import Run
from dagmux.storage.database import encode

EFFECTS: dict[type[jobs.Work], Callable[[Context, Any], jobs.Outcome]] = {
    jobs.Prepare: workspace.prepare,
    jobs.Stock: spares.stock,
    jobs.HoldLocks: launch.hold_locks,
    jobs.Launch: launch.launch,
    jobs.Deliver: launch.deliver,
    jobs.Halt: launch.halt,
    jobs.Check: checks.check,
    jobs.CatchUp: checks.catch_up,
    jobs.Retire: cleanup.retire,
    jobs.Clean: cleanup.clean,
    jobs.Tidy: cleanup.tidy,
    jobs.Open: integration.open_branch,
    jobs.Publish: integration.publish,
    jobs.Merge: batch.merge,
    jobs.Sync: landing.sync,
    jobs.Revert: landing.revert,
    jobs.Land: landing.land,
    jobs.ReadLines: results.read_lines,
    jobs.Remember: remember.remember,
}


class Runner:
    """Used by the engine's loop alone. `ended` is called on the job's thread."""

    def __init__(self, repo: Repo, ended: Callable[[str, jobs.Job, jobs.Outcome], None]) -> None:
        self._repo = repo
        self._ended = ended
        self._busy: dict[str, dict[str, tuple[str, Context]]] = {}

    def align(self, run: Run) -> None:
        """Start the first job of each free lane, and call off those that the run no longer holds."""
        busy = self._busy.setdefault(run.name, {})
        for id, context in busy.values():
            if id not in run.jobs and not context.cancelled.is_set():
                context.cancelled.set()
                threading.Thread(target=processes.end, args=("DAGMUX_JOB", context.mark), daemon=True).start()
        seen = set(busy)
        for job in run.jobs.values():
            if job.lane not in seen and not any(id in run.jobs for id in job.after):
                context = Context(self._repo, run, job.lane, job.id)
                busy[job.lane] = (job.id, context)
                threading.Thread(target=self._carry_out, args=(context, job), daemon=True).start()
            seen.add(job.lane)

    def free(self, run: str, lane: str) -> None:
        del self._busy[run][lane]

    def _carry_out(self, context: Context, job: jobs.Job) -> None:
        try:
            outcome = EFFECTS[type(job.work)](context, job.work)
        except Cancelled:
            outcome = jobs.Outcome()
        except DagmuxError as error:
            outcome = jobs.Failed(error.message, error.exit_code, error.hint)
        except OSError as error:
            outcome = jobs.Failed(str(error))
        except Exception as error:
            logging.exception("%s failed", job)
            outcome = jobs.Failed(f"dagmux has a fault: {error!r}.", hint=f"See {self._repo.engine_log}.")
        # File names need not be UTF-8, and what enters the run must be storable.
        self._ended(context.run.name, job, msgspec.json.decode(encode(outcome), type=type(outcome)))
