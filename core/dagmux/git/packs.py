"""Carrying git objects between two repositories that share no folder."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from dagmux.git.command import Git

SMALL_BYTES = 500_000
"""A smaller pack is stored as loose objects, so that a day's snapshots do not leave a thousand packs."""


def make(git: Git, wanted: Iterable[str], shared: Iterable[str]) -> IO[bytes]:
    """A pack of what `wanted` leads to, less what the objects that both sides have lead to."""
    revisions = "".join(f"{line}\n" for line in (*wanted, *(f"^{id}" for id in shared)))
    # git renames the finished pack out of its own folder, which works only within one file system.
    with tempfile.TemporaryDirectory(prefix="tmp_dagmux_", dir=git.cwd / "objects") as folder:
        name = git.out("pack-objects", "--quiet", "--revs", f"{folder}/new", stdin=revisions.encode())
        return Path(folder, f"new-{name}.pack").open("rb")


def store(git: Git, pack: IO[bytes]) -> None:
    is_small = pack.seek(0, 2) < SMALL_BYTES
    pack.seek(0)
    git.out(*(("unpack-objects", "-q") if is_small else ("index-pack", "--stdin")), stdin=pack)


def present(git: Git, ids: Sequence[str]) -> list[str]:
    """Those of the commits and trees that this repository has."""
    if not ids:
        return []
    asked = "".join(f"{id}\n" for id in ids).encode()
    rows = git.out("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=asked).splitlines()
    return [id for id, _, kind in (row.partition(" ") for row in rows) if kind in ("commit", "tree")]
