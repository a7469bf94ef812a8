"""Keeping huge files out of memory, and out of the repository until somebody commits them."""

import os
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
    return _section(path, "new file mode 100644\n", (git.cwd / path).stat().st_size)


def read_small(git: Git, revision: str, path: str) -> bytes | None:
    """Do as `Git.read` does, but take a file over `LARGE_BYTES` for an empty one."""
    size = git.run("cat-file", "-s", f"{revision}:{path}")
    if size.code:
        return None
    return git.read(revision, path) if int(size.text) <= LARGE_BYTES else b""


def bounded_diff(git: Git, command: Sequence[str], start: str, end: str) -> str:
    """The output of a diff command, in which a line stands for each change that is too large to read."""
    parts, room = [], WHOLE_DIFF_BYTES
    # git loads a large file that is added or deleted, even if it then prints only that it is binary.
    large = _large_changes(git, start, end)
    excluded = [f":(top,exclude,literal){path}" for path in large]
    with tempfile.NamedTemporaryFile(prefix="dagmux-") as output:
        git.out(*command, f"--output={output.name}", start, end, "--", *excluded)
        with open(output.name, "rb") as diff:
            for header, changes, size in _files(diff):
                if size > min(room, FILE_DIFF_BYTES):
                    changes = f"{NOT_SHOWN}: {size_text(size)} of changes.\n".encode()
                room -= len(changes)
                parts.append((header + changes).decode(errors="replace"))
    return "".join([*parts, *large.values()])


def _large_changes(git: Git, start: str, end: str) -> dict[str, str]:
    """A diff's section for each file that is large on either side, by path. A mere move is no such change."""
    fields = git.fields("diff-tree", "-r", "-z", "--raw", "-M100%", "--diff-filter=r", start, end)
    rows = {path: row[1:].split() for row, path in zip(fields[::2], fields[1::2], strict=True)}
    asked = "".join(f"{old}\n{new}\n" for _, _, old, new, _ in rows.values()).encode()
    answers = git.out("cat-file", "--batch-check=%(objectsize)", stdin=asked).splitlines() if rows else []
    sizes = [int(answer) if answer.isdigit() else 0 for answer in answers]
    sections = {}
    for (path, row), size in zip(rows.items(), map(max, sizes[::2], sizes[1::2]), strict=True):
        old_mode, new_mode, old, new, status = row
        if size > LARGE_BYTES and old != new:
            headers = {"A": f"new file mode {new_mode}\n", "D": f"deleted file mode {old_mode}\n"}
            sections[path] = _section(path, headers.get(status, ""), size)
    return sections


def _section(path: str, header: str, size: int) -> str:
    name = one_line(os.fsencode(path).decode(errors="replace"), 1000)
    return f"diff --git a/{name} b/{name}\n{header}{NOT_SHOWN}: a file of {size_text(size)}.\n"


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
