"""Carrying git objects between two repositories that share no folder."""

from collections.abc import Iterable

from dagmux.git.command import Git, GitError


def make(git: Git, wanted: Iterable[str], shared: Iterable[str]) -> bytes:
    """A pack of what `wanted` leads to, less what the commits that both sides have lead to."""
    revisions = "".join(f"{line}\n" for line in (*wanted, *(f"^{commit}" for commit in shared)))
    done = git.run("pack-objects", "--quiet", "--revs", "--thin", "--stdout", stdin=revisions.encode())
    if done.code:
        raise GitError(f"git pack-objects failed: {done.stderr}")
    return done.stdout


def store(git: Git, pack: bytes) -> None:
    if pack and (done := git.run("unpack-objects", "-q", stdin=pack)).code:
        raise GitError(f"git unpack-objects failed: {done.stderr}")


def present(git: Git, commits: Iterable[str]) -> set[str]:
    """Those of the commits that this repository has."""
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    rows = git.run("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=asked).text.splitlines()
    return {id for id, _, kind in (row.partition(" ") for row in rows) if kind == "commit"}
