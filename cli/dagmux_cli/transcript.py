"""A pane's raw output as text to read."""

import re

from dagmux.base.text import plain

# Full-screen programs move the cursor where others print a space or a line break.
_MOVES_ALONG = re.compile(r"\x1b\[\d*[CG]")
_MOVES_DOWN = re.compile(r"\x1b\[[\d;]*[BEHfd]")


def transcript(output: bytes) -> str:
    """The lines of `output`, without escapes. Of a line that was written over, the last version stays."""
    text = _MOVES_DOWN.sub("\n", _MOVES_ALONG.sub(" ", output.decode(errors="replace")))
    lines = []
    for line in text.removesuffix("\n").split("\n") if text else ():
        versions = (plain(version).rstrip() for version in reversed(line.split("\r")))
        lines.append(next(filter(None, versions), "") + "\n")
    return "".join(lines)
