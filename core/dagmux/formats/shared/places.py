"""Looking for plan files by name, and at their first bytes."""

import re
from pathlib import Path

_PEEK_BYTES = 64 * 1024


def glob(folder: Path, *patterns: str) -> list[Path]:
    """The paths that match, by pattern and then by name."""
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def holds(path: Path, mark: re.Pattern[bytes]) -> bool:
    """Whether `path` is a readable file with `mark` near its start."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = file.read(_PEEK_BYTES).removeprefix(b"\xef\xbb\xbf")
        return bool(mark.search(b"\n".join(start.splitlines())))
    except OSError:
        return False
