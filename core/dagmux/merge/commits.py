"""Merging two commits in memory: by git alone, and then with each structure-aware driver."""

from pathlib import Path
from typing import NamedTuple

from dagmux.config.model import MergeConfig
from dagmux.git import attributes
from dagmux.git.command import Git
from dagmux.git.trees import children_of, merge_trees
from dagmux.plan.territory import covers


class MergedCommits(NamedTuple):
    tree: str
    resolver: str
    """What produced the tree: git, mergiraf, structural or regenerate."""
    contested: tuple[str, ...] = ()
    """The files that git alone could not merge."""
    conflicts: tuple[str, ...] = ()
    """The files that are still in conflict."""
    detail: str = ""
    git_options: tuple[str, ...] = ()
    """The options that make another merge of the same commits come out the same."""


def merge_commits(
    git: Git, config: MergeConfig, scratch: Path, ours: str, theirs: str, base: str | None = None
) -> MergedCommits:
    """The merge with the fewest conflicts. `scratch` is a folder for the drivers' settings.

    Given a `base`, this applies the difference from `base` to `theirs` to `ours`, whatever their history.
    """
    if base:
        ours, theirs = children_of(git, base, ours, theirs)
    best = merge_trees(git, ours, theirs)
    if best.is_trivial:  # Most merges are, and finding the attributes takes a pass over the whole tree.
        return MergedCommits(best.tree, "git")
    git, place = attributes.obeying(git, ours, scratch)
    if place:
        best = merge_trees(git, ours, theirs, place)
    contested, resolver = best.conflicts, "git"
    chosen: tuple[str, ...] = ()
    # A file that has a command to write it is not for a driver to piece together.
    written_by_hand = [path for path in contested if not regenerate_command(config, path)]
    if written_by_hand and config.structural:
        from dagmux.merge.driver import options

        for name, driver in options(scratch, git.env or {}, written_by_hand):
            merged = merge_trees(git, ours, theirs, (*place, *driver))
            if len(merged.conflicts) < len(best.conflicts):
                best, resolver, chosen = merged, name, tuple(driver)
            if set(best.conflicts).isdisjoint(written_by_hand):
                break
    return MergedCommits(best.tree, resolver, contested, best.conflicts, git_options=chosen)


def regenerate_command(config: MergeConfig, path: str) -> str | None:
    """The command that writes this file, if `[merge.regenerate]` has one."""
    return next((command for glob, command in config.regenerate.items() if covers([glob], path)), None)
