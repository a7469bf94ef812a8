"""Keeping huge files out of memory, and out of the repository until somebody commits them."""

import os
import re
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import BinaryIO

from dagmux.base.text import one_line, size_text
from dagmux.git.command import LARGE_BYTES, Git

FILE_DIFF_BYTES, WHOLE_DIFF_BYTES = 5_000_000, 10_000_000
"""A diff shows this much of one file, and this much of all files together."""
NOT_SHOWN = "Binary files and large changes are not shown"
"""This line stands for a file's changes. It begins as git's own line does, which programs look for."""


def untracked(git: Git, most_bytes: float) -> list[str]:
    """The files over this size that git neither tracks nor ignores."""
    found = []
    for path in git.fields("ls-files", "-z", "--others", "--exclude-standard"):
        with suppress(OSError):
            status = os.lstat(git.cwd / path)
            if stat.S_ISREG(status.st_mode) and status.st_size > most_bytes:
                found.append(path)
    return found


def as_new_file(git: Git, path: str) -> str:
    """A diff's section for a large untracked file, which has not been read."""
    name = one_line(path, 1000)
    size = size_text((git.cwd / path).stat().st_size)
    return f"diff --git a/{name} b/{name}\nnew file mode 100644\n{NOT_SHOWN}: a file of {size}.\n"


def read_small(git: Git, revision: str, path: str) -> bytes | None:
    """Do as `Git.read` does, but take a file over `LARGE_BYTES` for an empty one."""
    size = git.run("cat-file", "-s", f"{revision}:{path}")
    if size.code:
        return None
    return git.read(revision, path) if int(size.text) <= LARGE_BYTES else b""


def bounded_diff(git: Git, command: Sequence[str], revisions: Sequence[str]) -> str:
    """The output of a diff command, in which a line stands for each change that is too large to read."""
    parts, room = [], WHOLE_DIFF_BYTES
    with tempfile.NamedTemporaryFile(prefix="dagmux-") as output:
        git.out(*command, f"--output={output.name}", *revisions, "--")
        with open(output.name, "rb") as diff:
            for header, changes, size in _files(diff):
                if size > min(room, FILE_DIFF_BYTES):
                    changes = f"{NOT_SHOWN}: {size_text(size)} of changes.\n".encode()
                elif (
                    changes[:12] == b"Binary files" and (largest := _largest_side(git, header)) > LARGE_BYTES
                ):
                    changes = f"{NOT_SHOWN}: a file of {size_text(largest)}.\n".encode()
                room -= len(changes)
                parts.append((header + changes).decode(errors="replace"))
    return "".join(parts)


def _files(diff: BinaryIO) -> Iterator[tuple[bytes, bytes, int]]:
    """Each file's header, its changes up to `FILE_DIFF_BYTES`, and the whole size of those."""
    number = 0

    def file_number(line: bytes) -> int:
        nonlocal number
        if line.startswith(b"diff --git "):
            number += 1
        return number

    for _, lines in groupby(diff, file_number):
        header, changes, size = bytearray(), bytearray(), 0
        for line in lines:
            if not size and not line.startswith((b"--- ", b"Binary files ")):
                header += line
                continue
            size += len(line)
            if size <= FILE_DIFF_BYTES:
                changes += line
        yield bytes(header), bytes(changes), size


def _largest_side(git: Git, header: bytes) -> int:
    blobs = re.search(rb"^index (\w+)\.\.(\w+)", header, re.MULTILINE)
    if blobs is None:
        return 0
    sizes = git.run("cat-file", "--batch-check=%(objectsize)", stdin=b"\n".join(blobs.groups())).text
    return max((int(line) for line in sizes.splitlines() if line.isdigit()), default=0)
