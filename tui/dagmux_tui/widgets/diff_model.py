"""git's unified diff as rows to show. It is read once, cheaply; a row is only dressed when it is on show."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

_HUNK = re.compile(r"@@+ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@+ ?(.*)")
_STATUS = {"new file": "A", "deleted file": "D", "rename from": "R", "copy from": "C"}

Row = tuple[str, str, int, int]
"""A kind, a text, and the line's numbers in the old and the new file.

The kind is `+`, `-` or a space for code, `F` for a file's heading, `@` for a hunk's, and `!` for a remark.
"""
CODE = ("+", "-", " ")


@dataclass
class DiffFile:
    path: str
    row: int
    status: str = "M"
    """git's letter: A added, M modified, D deleted, R renamed, C copied."""
    added: int = 0
    removed: int = 0
    digest: str = ""
    """It stays the same for as long as the file's part of the diff does."""
    end: int = 0
    """The row after its last."""
    is_folded: bool = False


class Location(NamedTuple):
    path: str
    line: int
    """Its number in the new file; for a removed line, minus its number in the old; 0 off the code."""
    text: str


class Diff:
    def __init__(self, text: str = "", folded: Collection[str] = ()) -> None:
        """Of a file whose path is among `folded`, only the heading has a row."""
        self.rows: list[Row] = []
        self.files: list[DiffFile] = []
        self.hunks: list[int] = []
        """The first row of each hunk. One at the very top of its file has no heading."""
        self.highest = 0
        """The highest line number."""
        for part in re.split(r"^diff --git ", text, flags=re.MULTILINE)[1:]:
            hunks = len(self.hunks)
            self._add_file(part.removesuffix("\n").split("\n"))
            file = self.files[-1]
            if file.path in folded:
                del self.rows[file.row + 1 :], self.hunks[hunks:]
            file.digest = blake2b(part.encode(errors="replace"), digest_size=8).hexdigest()
            file.end, file.is_folded = len(self.rows), file.path in folded
        self._starts = [file.row for file in self.files]

    def file_at(self, row: int) -> DiffFile:
        return self.files[bisect_right(self._starts, row) - 1]

    def location(self, row: int) -> Location:
        kind, text, old, new = self.rows[row]
        if kind not in CODE:
            return Location(self.file_at(row).path, 0, "")
        return Location(self.file_at(row).path, -old if kind == "-" else new, text)

    def _add_file(self, lines: list[str]) -> None:
        rows = self.rows
        if rows:
            rows.append(("!", "", 0, 0))
        file = DiffFile(_named_twice(lines[0]), len(rows))
        self.files.append(file)
        rows.append(("F", "", 0, 0))
        body = next((index for index, line in enumerate(lines) if line.startswith("@@")), len(lines))
        for line in lines[1:body]:
            self._add_header(file, line)
        old = new = 0
        for line in lines[body:]:
            kind = line[:1] or " "
            if kind in CODE:
                rows.append((kind, line[1:], old, new))
                old += kind != "+"
                new += kind != "-"
                file.added += kind == "+"
                file.removed += kind == "-"
            elif hunk := _HUNK.match(line):
                old, new = int(hunk[1]), int(hunk[2])
                self.hunks.append(len(rows))
                if max(old, new) > 1:
                    rows.append(("@", hunk[3], old, new))
            else:
                rows.append(("!", line.removeprefix("\\ "), 0, 0))
        self.highest = max(self.highest, old, new)

    def _add_header(self, file: DiffFile, line: str) -> None:
        file.status = next((letter for word, letter in _STATUS.items() if line.startswith(word)), file.status)
        if line.startswith(("rename to ", "copy to ")):
            file.path = _unquoted(line.split(" ", 2)[2])
        elif line.startswith("Binary files"):
            size = line.partition(": ")[2]
            self.rows.append(("!", "binary file" if line.endswith(" differ") else f"not shown: {size}", 0, 0))
        elif line.startswith(("rename from ", "copy from ", "old mode", "new mode")):
            self.rows.append(("!", line, 0, 0))


def paths_in(text: str) -> list[str]:
    """The paths of a diff's files, from their headings alone. A renamed file's may be wrong."""
    return [_named_twice(names) for names in re.findall(r"^diff --git (.*)", text, flags=re.MULTILINE)]


def _named_twice(names: str) -> str:
    """The path in `a/PATH b/PATH`. It may hold spaces, so the line is cut in the middle."""
    return _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: str) -> str:
    if len(name) < 2 or name[0] != '"' or name[-1] != '"':
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
