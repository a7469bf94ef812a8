"""Taking files out of a task's change, once the worktree is saved as it stands."""

from collections.abc import Sequence

from dagmux.base.text import listing
from dagmux.errors import Refused
from dagmux.git import refs, trees
from dagmux.host.local import records
from dagmux.host.local.worktree import WorkerTree


def drop_files(tree: WorkerTree, paths: Sequence[str]) -> str:
    """Make `paths` as they are in the task's base, and return the ref that holds what they were."""
    git, base, checked = tree.git, tree.spec.base or "", tree.spec.commit or ""
    changes = trees.differences(git, base, checked)
    # A stored path has `?` for each byte that is not UTF-8.
    named = {one.path for one in changes if one.path.encode(errors="replace").decode() in paths}
    # A file that was moved goes back to its old place. git gives three fields for each move.
    moves = git.fields("diff-tree", "-r", "-z", "--name-status", "-M", "--diff-filter=R", base, checked)
    named |= {old for old, new in zip(moves[1::3], moves[2::3], strict=True) if new in named}
    found = [one for one in changes if one.path in named]
    if submodules := [one.path for one in found if one.is_repository]:
        raise Refused(f"{listing(submodules)} is a submodule.", "Reject the task, and say what it should be.")
    # Without an index entry, a file that the worker has made anew and git ignores would be missed.
    present = [one.path for one in found if (tree.path / one.path).is_file()]
    if present:
        git.out("add", "--force", "--sparse", "--", *present, env=trees.LITERAL)
    content = trees.snapshot(git, records.brought(tree))
    message = f"The work of {tree.spec.task} before files were dropped"
    saved = trees.commit_tree(git, content, message, git.out("rev-parse", "HEAD"), checked, sign=False)
    ref = refs.rescue(tree.repo_git, tree.site.run, tree.spec.id, saved)
    if added := [one.path for one in found if one.status == "A"]:
        git.out("rm", "-qf", "--sparse", "--ignore-unmatch", "--", *added, env=trees.LITERAL)
    if others := [one.path for one in found if one.status != "A"]:
        git.out("restore", "--source", base, "--staged", "--worktree", "--", *others, env=trees.LITERAL)
    return ref
