"""Keeping the engine's log from growing for ever."""

from pathlib import Path

MAX_BYTES, KEPT_BYTES = 2_000_000, 1_000_000


def trim(log: Path) -> None:
    """Keep the end of a log that is too long. The file stays the same, since it is open for appending."""
    with log.open("r+b") as file:
        if file.seek(0, 2) > MAX_BYTES:
            file.seek(-KEPT_BYTES, 2)
            end = file.read().partition(b"\n")[2]
            file.seek(0)
            file.write(end)
            file.truncate()
