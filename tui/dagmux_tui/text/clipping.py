"""Cutting text to a number of columns."""

from functools import lru_cache

from rich.cells import cell_len, set_cell_size

from dagmux.base.text import plain


@lru_cache(1024)
def clip(text: str, cells: int) -> str:
    """`text` as one plain line that takes at most `cells` columns."""
    line = " ".join(plain(text).split())
    if cell_len(line) <= cells:
        return line
    return set_cell_size(line, cells - 1).rstrip() + "…" if cells > 0 else ""


def fit(text: str, cells: int) -> str:
    """`text` as one plain line of exactly `cells` columns."""
    line = clip(text, cells)
    return line + " " * (cells - cell_len(line))


@lru_cache(1024)
def clip_name(name: str, cells: int) -> str:
    """Like `clip`, but it keeps both ends: ids and paths of one family differ at the end."""
    line = " ".join(plain(name).split())
    if cell_len(line) <= cells or cells < 5:
        return clip(line, cells)
    head = set_cell_size(line, (cells - 1) // 2).rstrip()
    tail = line[-cells:]
    while cell_len(f"{head}…{tail}") > cells:
        tail = tail[1:]
    return f"{head}…{tail}"


def both_ends(text: str, most_lines: int, most_characters: int) -> str:
    """Shorten a long report in its middle: its start says what failed, and its end what to do."""
    lines = text.splitlines()
    if len(lines) > most_lines:
        first = most_lines // 4
        lines = [*lines[:first], "…", *lines[first - most_lines :]]
    if sum(map(len, lines)) > most_characters:
        share = most_characters // len(lines)
        lines = [line if len(line) <= share else line[: share - 1] + "…" for line in lines]
    return "\n".join(lines)
