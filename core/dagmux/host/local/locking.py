"""A task's own locks, and waiting for the locked commands that its agent has started."""

from collections.abc import Sequence

from dagmux.errors import DagmuxError
from dagmux.host.local.worktree import WorkerTree
from dagmux.locks import keeper
from dagmux.locks.survey import describe_use

POLL_SECONDS = 0.2


def hold(tree: WorkerTree, names: Sequence[str]) -> None:
    keeper.hold(tree.site.repo.locks, names, tree.mailbox, tree.spec.task, tree.cancelled)


def hold_again(tree: WorkerTree) -> None:
    """Take the task's own locks again where their keeper has been lost, as in a reboot."""
    if tree.spec.locks:
        hold(tree, tree.spec.locks)


def await_commands(tree: WorkerTree) -> None:
    """An agent may report done while its install still waits for a lock, or runs."""
    minutes = tree.config.command_minutes
    for _ in range(round(minutes * 60 / POLL_SECONDS) + 1):
        if not (doing := describe_use(tree.site.repo.locks, tree.mailbox)):
            return
        tree.cancelled.wait(POLL_SECONDS)
        tree.raise_if_cancelled()
    raise DagmuxError(f"After {minutes:g} min (command_minutes), one of its commands still {doing}.")
