"""All that the engine may do to a worker's files, processes and terminal."""

from collections.abc import Callable
from typing import Protocol

from dagmux.config.model import Config
from dagmux.host.model import (
    Brief,
    CaughtUp,
    Committed,
    GateFailure,
    Hooks,
    Incoming,
    JobSpec,
    Launched,
    Liveness,
    ObjectId,
    Prepared,
    Program,
    Snapshot,
    Swept,
    Watched,
    WorkerSpec,
)
from dagmux.run.evidence import CheckResult
from dagmux.run.state import Message

Listener = Callable[[Incoming], None]
"""A host is made with one, and calls it from any thread with each report, in order for each worker."""


class Host(Protocol):
    """One machine's part in one run.

    Every call is safe to repeat, since a new engine repeats the jobs that it finds. Any call may
    block, so the engine's loop makes none but `answer`. Where a call returns a commit or a tree,
    the engine's repository holds its objects. A call to another machine may raise `NoAnswer`.
    """

    # The run.

    def recover(self, jobs: tuple[str, ...], workers: tuple[WorkerSpec, ...]) -> None:
        """End what an earlier engine's jobs left running, and remove the lock files that they left."""

    def cancel(self, job: str) -> None:
        """Make the job's calls raise `Cancelled`, and end its commands."""

    def close(self, run: JobSpec, teardown_seconds: float | None) -> str:
        """Remove the tmux session, the spare worktrees and the gates' worktree. Says what went wrong.

        A teardown that outlasts `teardown_seconds` is ended, and its worktree stays for a later call.
        """

    # Worktrees.

    def prepare(self, worker: WorkerSpec) -> Prepared:
        """Give the worker a worktree on its branch, set up and ready."""

    def set_up_again(self, worker: WorkerSpec, after_merge: bool) -> str:
        """Run set-up again if `worktree.setup_inputs` have changed. Says how it failed, if it did."""

    def free_bytes(self) -> int:
        """The room that is left on the disk of the worktrees."""

    def add_spare(self, run: JobSpec, wanted: int) -> None:
        """Make one worktree ahead, unless there are `wanted` already."""

    def prepare_gates(self, run: JobSpec, commit: str, set_up: bool) -> None:
        """Make the gates' worktree hold `commit`."""

    def run_gates(self, run: JobSpec, commit: str, new_set_up: bool) -> GateFailure | None:
        """Run the gates on `commit`. With `new_set_up`, nothing stays of an earlier set-up."""

    def run_command(self, where: WorkerSpec | JobSpec, command: str) -> CheckResult:
        """Run a shell command in the worker's worktree, or in the gates'."""

    def read_file(self, where: WorkerSpec | JobSpec, name: str) -> bytes:
        """The content of a file in that worktree."""

    def has_file(self, where: WorkerSpec | JobSpec, name: str) -> bool:
        """Whether that worktree has the file or folder, tracked or not."""

    # The worker's program.

    def put_input(self, worker: WorkerSpec, name: str, content: bytes) -> None:
        """Write a file into the worker's folder of inputs."""

    def messages(self, worker: WorkerSpec) -> tuple[Message, ...]:
        """The messages that have been delivered to the worker, read or not, oldest first."""

    def launch(self, worker: WorkerSpec, program: Program) -> Launched:
        """Start the program in the worker's pane, unless this launch has already happened."""

    def deliver(self, worker: WorkerSpec, message: Message, brief: Brief | None) -> None:
        """Put a message in the worker's inbox, after replacing its brief where one is given."""

    def hold_locks(self, worker: WorkerSpec, names: tuple[str, ...]) -> None:
        """Make the locks that are held for the worker be exactly these."""

    def last_output(self, worker: WorkerSpec) -> str:
        """The end of what the worker's program printed."""

    def open_shell(self, worker: WorkerSpec) -> None:
        """Open a shell in a pane beside the worker's, with its folder and variables, and select that."""

    def halt(self, worker: WorkerSpec) -> None:
        """End the worker's program, and keep its worktree and window."""

    # The worker's work.

    def await_commands(self, worker: WorkerSpec) -> None:
        """Return once the worker holds its own locks, and none of its commands wants or holds another."""

    def read_result(self, worker: WorkerSpec, may_be_empty: bool) -> bytes:
        """The file that the worker hands in. Raises `Invalid`, with words for the worker."""

    def commit(
        self, worker: WorkerSpec, message: str, conflicted: tuple[str, ...], hooks: Hooks = "always"
    ) -> Committed:
        """Commit what is uncommitted. Raises `GitError` where git refuses or a conflict is left."""

    def commit_as_one(self, worker: WorkerSpec, message: str) -> Committed:
        """Run the hooks on the whole difference from the worker's `base`, and commit what they mend."""

    def accepted_message(self, worker: WorkerSpec, message: str) -> str:
        """The message as the `commit-msg` hook leaves it. Raises `Refused` with the hook's words."""

    def note_generated_files(self, worker: WorkerSpec) -> None:
        """Take the untracked files for the output of a check, and so keep them out of commits."""

    def content(self, worker: WorkerSpec) -> ObjectId:
        """The tree that a commit of the worktree would have now."""

    def snapshot(self, worker: WorkerSpec, previous: Snapshot | None) -> Snapshot | None:
        """Save the worktree as it stands under the worker's snapshot ref, unless it is as `previous`."""

    def catch_up(self, worker: WorkerSpec, message: str, conflicted: tuple[str, ...]) -> CaughtUp:
        """Commit as `commit` does, then start the merge of the integration branch into the worktree."""

    def rename_branch(self, worker: WorkerSpec, name: str) -> None:
        """Give the worktree's branch this name, unless the worktree is on a branch of that name already."""

    def restore_files(self, worker: WorkerSpec, paths: tuple[str, ...]) -> None:
        """Write these files of an unfinished merge as the task's base has them. They stay in conflict."""

    def drop_files(self, worker: WorkerSpec, paths: tuple[str, ...]) -> str:
        """Make these paths as they are in the task's base. Returns the ref under which the work was saved."""

    # The worker's end.

    def retire(self, worker: WorkerSpec, *, remove: bool, has_merged: bool, aborted: bool) -> str:
        """End the worker. With `remove` its worktree goes too, once its work is safe. Says what was saved."""

    def remove(self, worker: WorkerSpec, force: bool) -> str:
        """Remove a retired worker's worktree and window. Without `force`, unmerged work refuses that."""

    def worktree_bytes(self, where: WorkerSpec | JobSpec) -> int:
        """The disk space that the worker's worktree takes, or the gates'."""

    def sweep(self) -> Swept:
        """Delete what earlier removals have left of the run's worktrees."""

    # The stream of reports.

    def answer(self, worker: str, report: str, reply: bytes | None) -> None:
        """Close a report, which is sent again until then. This never waits for the host."""

    def collect_reports(self, workers: tuple[str, ...]) -> None:
        """Look for reports whose arrival went unnoticed."""

    def liveness(self, launches: dict[str, int]) -> dict[str, Liveness]:
        """Whether each of these workers' launches still runs."""

    def watch(self, config: Config, workers: tuple[Watched, ...]) -> None:
        """Look at the panes once: report what the hooks have not, and wake the agents that have mail."""
