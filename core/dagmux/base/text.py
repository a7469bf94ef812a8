"""Making outside text safe to show and to use as a name."""

import re
import zlib
from collections.abc import Iterable, Sequence

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_k][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Return `text` without terminal escapes and control characters; line breaks and tabs stay."""
    return _CONTROLS.sub("", _ESCAPES.sub("", text))


def one_line(text: str, limit: int = 200) -> str:
    """Return `text` as one plain line of at most `limit` characters."""
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def tail(text: str, limit: int = 8000) -> str:
    """Return the plain end of a program's output, where the cause of a failure usually stands."""
    text = plain(text).strip("\n")
    return text if len(text) <= limit else "…" + text[-limit:]


def gist(report: str) -> str:
    """Return a report's first sentence and its last line, where a program's output names the fault."""
    first, _, output = plain(report).strip().partition("\n")
    if not output:
        return first
    *earlier, last = (line.strip() for line in output.splitlines() if line.strip())
    if earlier and re.fullmatch(r"Exit code \d+\.", last):
        last = earlier[-1]
    return f"{first.partition('. ')[0].rstrip(':.')}: {last}"


def listing(items: Sequence[str], most: int = 5) -> str:
    """Return the first few of `items`, with a count of the rest."""
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def slug(text: str) -> str:
    """Return a name that is safe as a file, a git ref and a tmux target, and differs for each `text`."""
    safe = re.sub(r"[^a-z0-9_]+", "-", text.lower())[:40].strip("-")
    if safe and safe == text:
        return safe
    return f"{safe or 'x'}-{zlib.crc32(text.encode(errors='replace')):08x}"


def nearest(word: str, known: Iterable[str]) -> str:
    """Return a hint that names the known word closest to `word`, or nothing where none is close."""
    import difflib

    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), list(spellings), n=1, cutoff=0.5)
    return f"Did you mean `{spellings[close[0]]}`?" if close else ""


def duration(seconds: float) -> str:
    """Return a length of time in its two largest units at most: `42s`, `4m`, `1h 05m`."""
    whole = max(0, round(seconds))
    if whole < 60:
        return f"{whole}s"
    hours, minutes = divmod(whole // 60, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m"


def size_text(size: float) -> str:
    """A number of bytes as a person reads it, such as `1.2 GB`."""
    for unit, factor in (("GB", 10**9), ("MB", 10**6)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}".replace(".0 ", " ")
    return f"{size / 1000:.0f} KB"
