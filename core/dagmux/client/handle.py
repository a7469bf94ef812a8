"""All that a front end can read of one run or do to it.

A method that takes a `Run` answers for that snapshot, so that a diff belongs to the very commit that the
operator is about to approve. Scripts poll `dagmux status`, so git, tmux and the rules are imported only by
the methods that need them.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dagmux.client import sessions
from dagmux.client.choice import live_runs
from dagmux.client.engine_link import EngineLink
from dagmux.client.places import status_of, viewer_of
from dagmux.client.reader import RunReader
from dagmux.errors import DagmuxError, Refused
from dagmux.github.model import PullRequest
from dagmux.locks.survey import LockView, survey
from dagmux.plan.model import Task
from dagmux.repo import Repo
from dagmux.run.evidence import ForeignCommit
from dagmux.run.query.pull_requests import Part
from dagmux.run.query.status import Status
from dagmux.run.requests import AnyRequest
from dagmux.run.state import Entry, Run, Worker

if TYPE_CHECKING:
    from dagmux.client.attach import Attachment
    from dagmux.client.keyboard import Keyboard
    from dagmux.client.screens import Screen

__all__ = ["LockView", "RunHandle"]


class RunHandle:
    """`Client.run` gives out handles. Threads may share one, and every method may block."""

    def __init__(self, name: str, repo: Repo, reader: RunReader, engine: EngineLink) -> None:
        self.name, self.repo = name, repo
        self._reader, self._engine = reader, engine

    # The view

    def load(self) -> Run:
        """The run as it stands. Whatever has not changed since the last call is the same object."""
        return self._reader.load(self.name)

    def load_when_idle(self, seconds: float = 10) -> Run:
        """The run once the engine has no job left for it, or else as it stands after `seconds`."""
        deadline = time.monotonic() + seconds
        while (run := self.load()).jobs and time.monotonic() < deadline:
            time.sleep(0.05)
        return run

    def status(self, now: float | None = None) -> Status:
        """The run as it stands, with the locks and the reason for each wait."""
        return status_of(self.repo, self.load(), self.locks(), now)

    def locks(self) -> list[LockView]:
        """The locks that are in use. All runs of a repository share them."""
        return survey(self.repo.locks)

    def events(self, after: int = 0) -> list[Entry]:
        """The run's history, from the entry after number `after`."""
        return self._reader.events(self.name, after)

    def warnings(self, since: float) -> list[Entry]:
        """The warnings that the run has logged after that time, oldest first."""
        return [entry for entry in self._reader.warnings(self.name) if entry.time > since]

    def last_event(self) -> int:
        """The number of the run's latest entry, or 0 for a run that does not exist yet."""
        entries = self.events() if self.name in self._reader.heads() else []
        return entries[-1].seq if entries else 0

    def is_default(self) -> bool:
        """Whether every command that names no run means this one."""
        heads = self._reader.heads()
        if self.name in heads and not heads[self.name].session:
            heads = {name: head for name, head in heads.items() if not head.session}
        elif any(head.state == "complete" for head in heads.values()):
            return False
        return [*heads][-1] == self.name and set(live_runs(heads)) <= {self.name}

    def split_preview(self, run: Run, piece: str) -> dict[str, Task]:
        """The graph as it would be with the open proposal for `piece` accepted."""
        from dagmux.run.query.split_preview import preview

        return preview(run, piece)

    # Following and requests

    def watch(self, changed: Callable[[], object]) -> Callable[[], None]:
        """Call `changed`, on another thread, whenever the run may have changed. Returns what stops that."""
        return self._reader.watch(changed)

    def why_unavailable(self, run: Run, request: AnyRequest) -> DagmuxError | None:
        """The refusal that `request` would get, or None. The engine decides by the same function."""
        from dagmux.run.query.availability import why_unavailable

        return why_unavailable(run, request)

    def request(self, request: AnyRequest) -> str:
        """Have the engine make a change. Returns its reply once that is stored, or raises its refusal."""
        return self._engine.request(self.name, request)

    def engine_pid(self) -> int | None:
        """The engine's process id, or None while it is down."""
        return self._engine.pid()

    def why_engine_stalled(self) -> str:
        """Say why an engine that is up does nothing, with the remedy. This is empty for any other."""
        return self._engine.why_stalled()

    def revive(self) -> bool:
        """Start the engine if a live run has none, and say whether it was started."""
        return self._engine.revive()

    # Diffs and landing

    def task_diff(self, run: Run, task: str, *, since_review: bool = False, whole: bool = False) -> str:
        """A task's change: the checked commit once there is one, else its worktree as it stands.

        After a conflict the resolution alone is shown, unless `whole` is asked for.
        """
        from dagmux.client import diffs

        worker = self.started_worker(run, task)
        return diffs.task_diff(self.repo, run, task, worker, since_review=since_review, whole=whole)

    def landing_diff(self, run: Run) -> str:
        """All that landing `run.head.tip` would add to the base."""
        from dagmux.client import diffs

        return diffs.landing_diff(self.repo, run)

    def base_has_moved(self, run: Run) -> bool:
        """Whether the base has moved or was rewritten, so that the run needs a sync before it lands."""
        from dagmux.client import diffs

        return diffs.base_has_moved(self.repo, run)

    def foreign_commits(self, run: Run) -> tuple[ForeignCommit, ...]:
        """The commits on the integration branch that dagmux did not publish. Each needs a yes to land."""
        from dagmux.client import diffs

        return diffs.foreign_commits(self.repo, run, self.load)

    def try_out(self, task: str | None, command: Sequence[str], tell: Callable[[str], object]) -> int:
        """Run `command`, or a shell, in a new worktree at the task's result or the integration tip.

        It has this process's terminal, so call this on the main thread. `tell` gets what the operator should
        read before and after. Returns the command's exit code.
        """
        from dagmux.client.trials import run_trial

        return run_trial(self.repo, self.load, self.request, task, command, tell)

    # A session

    def suggested_message(self, run: Run) -> str:
        """A commit message for the session's next landing, for the operator to edit."""
        return sessions.suggested_message(self.repo, run)

    def dirty_from_before(self, run: Run) -> list[str]:
        """The files that were uncommitted before the session began, and that a landing would commit."""
        return sessions.dirty_from_before(run)

    # Pull requests

    def look_at_pull_requests(self, number: str | None = None) -> dict[str, PullRequest]:
        """Ask GitHub now about the run's pull requests, or about one. The engine then follows them."""
        from dagmux.client import pull_requests

        return pull_requests.look(self.load(), self.request, number)

    def send_feedback(self, part: Part, seen: dict[str, PullRequest] | None = None) -> str:
        """Send an agent the failed checks' logs or the comments, as `seen` or else as they are now."""
        from dagmux.client import pull_requests

        seen = seen or self.look_at_pull_requests()
        return pull_requests.send_feedback(self.load(), self.request, seen, part)

    # A worker's files

    def started_worker(self, run: Run, task: str) -> Worker:
        """The worker that has, or last had, the task. A task that never started is refused."""
        if worker := run.worker_of(run.known(task)):
            return worker
        raise Refused(f"`{task}` has not started.", "`dagmux status` says what it waits for.")

    def log_path(self, worker: Worker) -> Path:
        """The file with the raw output of the worker's pane, escapes and all. It may not exist yet."""
        return self.repo.run(self.name).log(worker.id)

    def fetch_log(self, run: Run, worker: Worker) -> None:
        """Bring `log_path` up to date, where the worker is on another machine."""
        if viewer := viewer_of(self.repo, run, worker):
            viewer.copy_log(worker.id)

    def brief(self, run: Run, task: str) -> str:
        """The task's brief. It is empty until it is written, and once the worker has another task."""
        worker = self.started_worker(run, task)
        if worker.task != task:
            return ""
        if viewer := viewer_of(self.repo, run, worker):
            return viewer.brief(worker.id)
        try:
            return (self.repo.run(self.name).mailbox(worker.id) / "brief.md").read_text("utf-8", "replace")
        except OSError:
            return ""

    def result_path(self, task: Task) -> Path:
        """The file that a task with a `result` hands in. It may not exist yet."""
        return self.repo.run(self.name).results(task.id) / Path(task.result).name

    # A worker's terminal

    def screen(self, run: Run, worker: Worker) -> "Screen":
        """Where the worker's output can be read; `screens.capture` reads many of these at once."""
        from dagmux.client.screens import Screen

        pane = None if worker.removed else worker.pane
        return Screen(
            run.socket, pane, self.log_path(worker), worker.id, run.session, viewer_of(self.repo, run, worker)
        )

    def keyboard(self, run: Run, worker: Worker) -> "Keyboard":
        """A way to type into the worker's pane."""
        from dagmux.client.keyboard import Keyboard

        return Keyboard(run, worker, viewer_of(self.repo, run, worker))

    def attachment(
        self, run: Run, task: str, env: Mapping[str, str], *, to_shell: bool = False
    ) -> "Attachment":
        """How a terminal with the environment `env` gets to the pane of the task's worker."""
        from dagmux.client.attach import attachment

        return attachment(run, task, env, self.repo, to_shell=to_shell)
