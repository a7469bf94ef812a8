"""The gates' worktree."""

from dagmux.git import worktrees
from dagmux.git.command import GitError
from dagmux.host.local import preparation, processes
from dagmux.host.local.worktree import Worktree


def prepare(tree: Worktree, commit: str, *, set_up: bool) -> None:
    """Make the gates' worktree hold `commit`. It never holds work, so a broken one is made anew."""
    if tree.config.worktree.setup:
        processes.end("DAGMUX_GATES", str(tree.path))  # What the last set-up started would hold the ports.
    try:
        worktrees.switch(tree.git, commit)
    except GitError:
        worktrees.add(tree.repo_git, tree.path, commit)
    preparation.set_up(tree, run_commands=set_up)
