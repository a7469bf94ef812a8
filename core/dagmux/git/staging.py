"""Staging a worktree's changes."""

import filecmp
import os
import tempfile
from collections.abc import Mapping, Sequence

from dagmux.git.command import Git

FILE_MODES = ("100644", "100755")


def add_all(
    git: Git, env: Mapping[str, str] = {}, unread: Sequence[str] = (), *, has_modified: bool = True
) -> None:
    """Stage every change, but no file whose bytes are still those that its checkout wrote.

    `git add` would store such a file anew where it was committed without today's line endings or filter.
    A caller that has just seen no tracked file modified can say so, which spares the search for those.
    """
    untouched = _untouched(git, env) if has_modified else []
    spared = [b":(exclude,literal)" + os.fsencode(path) for path in (*untouched, *unread)]
    options = ("--pathspec-from-file=-", "--pathspec-file-nul") if spared else ()
    env = {**env, "GIT_LITERAL_PATHSPECS": "0"}
    git.out("add", "--all", "--sparse", *options, env=env, stdin=b"\0".join(spared))


def _untouched(git: Git, env: Mapping[str, str]) -> list[str]:
    """Return the files that git suspects of a change, though checking them out again would change nothing."""
    fields = git.fields("diff-files", "-z", "--raw", "--no-renames", "--diff-filter=M", env=env)
    modes = (row.removeprefix(":").split()[:2] for row in fields[::2])
    suspects = [
        path for path, (old, new) in zip(fields[1::2], modes, strict=True) if old == new and old in FILE_MODES
    ]
    if not suspects:
        return []
    with tempfile.TemporaryDirectory(prefix="dagmux-") as folder:
        listed = b"\0".join(map(os.fsencode, suspects))
        git.run("checkout-index", f"--prefix={folder}/", "-z", "--stdin", env=env, stdin=listed)
        return filecmp.cmpfiles(git.cwd, folder, suspects, shallow=False)[0]
