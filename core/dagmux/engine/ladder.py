"""Merging two commits without anyone's help: by git, then by structure, then by regenerating lock files."""

from typing import NamedTuple

from dagmux.engine import workspace
from dagmux.engine.context import Context
from dagmux.engine.shell import run_command
from dagmux.git.trees import commit_tree, merge_trees, with_files
from dagmux.plan.territory import covers


class Combined(NamedTuple):
    tree: str
    rung: str
    contested: tuple[str, ...] = ()
    """The files that git alone could not merge."""
    conflicts: tuple[str, ...] = ()
    """Those that no rung could."""
    detail: str = ""
    driver: tuple[str, ...] = ()
    """The git options that make another merge of the same commits come out the same."""


def combine(context: Context, ours: str, theirs: str, *, regenerate: bool = True) -> Combined:
    config = context.run.config.merge
    best = merge_trees(context.git, ours, theirs)
    contested, rung = best.conflicts, "git"
    chosen: tuple[str, ...] = ()
    # A file that has a command to write it is not for a driver to piece together.
    written_by_hand = [path for path in contested if not _recipe(context, path)]
    if written_by_hand and config.structural:
        from dagmux.merge.driver import options

        folder = context.paths.folder / "drivers" / context.lane
        for name, driver in options(folder, context.caller_env, written_by_hand):
            merged = merge_trees(context.git, ours, theirs, driver)
            if len(merged.conflicts) < len(best.conflicts):
                best, rung, chosen = merged, name, tuple(driver)
            if set(best.conflicts).isdisjoint(written_by_hand):
                break
    generated = [path for path in best.conflicts if _recipe(context, path)]
    if not regenerate:
        left = tuple(path for path in best.conflicts if path not in generated)
        return Combined(best.tree, rung, contested, left, driver=chosen)
    if generated and len(generated) == len(best.conflicts):
        return _regenerate(context, ours, Combined(best.tree, "regenerate", contested, best.conflicts))
    return Combined(best.tree, rung, contested, best.conflicts)


def _recipe(context: Context, path: str) -> str | None:
    recipes = context.run.config.merge.regenerate
    return next((command for glob, command in recipes.items() if covers([glob], path)), None)


def _regenerate(context: Context, ours: str, combined: Combined) -> Combined:
    """Start from the integration branch's lock files, and have their own tool bring them up to date."""
    git = context.git
    tree = with_files(git, combined.tree, {path: git.read(ours, path) or b"" for path in combined.conflicts})
    folder = workspace.stage(context, commit_tree(git, tree, "Regenerate", ours, sign=False), set_up=False)
    for command in dict.fromkeys(_recipe(context, path) or "" for path in combined.conflicts):
        if not (result := run_command(context, command, folder)).passed:
            return combined._replace(detail=f"`{command}` could not regenerate it:\n{result.output}")
    files = {path: (folder / path).read_bytes() for path in combined.conflicts}
    return combined._replace(tree=with_files(git, tree, files), conflicts=())
