"""What an agent's own log of a conversation says of tokens and limits, read as the log grows."""

import json
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

LONGEST_LINE = 32_000_000


class Transcript:
    def __init__(
        self, digest: Callable[["Transcript", dict[str, Any]], None], marks: tuple[bytes, ...]
    ) -> None:
        """`digest` is given each record whose line holds one of `marks`."""
        self.tokens: dict[str, int] = {}
        """By reply, since a reply can be logged several times. Tokens read from a cache do not count."""
        self.limit = ""
        """The words with which a limit ended the latest turn, if one did."""
        self.changed = 0.0
        self._digest = digest
        self._marks = marks
        self._read: dict[Path, int] = {}

    def catch_up(self, files: Iterable[Path]) -> None:
        for file in files:
            with suppress(OSError):
                status = file.stat()
                if stat.S_ISREG(status.st_mode) and status.st_size != self._read.get(file, 0):
                    self.changed = max(self.changed, status.st_mtime)
                    self._read_on(file, status.st_size)

    def _read_on(self, file: Path, size: int) -> None:
        with file.open("rb") as log:
            known = self._read.get(file, 0)
            self._read[file] = log.seek(known if known <= size else 0)
            while (line := log.readline(LONGEST_LINE)).endswith(b"\n") or len(line) == LONGEST_LINE:
                self._read[file] += len(line)
                if any(mark in line for mark in self._marks):
                    # The format is the maker's own and may change: a strange record is passed over.
                    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                        self._digest(self, json.loads(line))
