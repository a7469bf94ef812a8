"""Lining text up in a terminal, where a character takes none, one or two cells."""

import unicodedata

from dagmux.base.text import one_line


def cells(text: str) -> int:
    """Return how wide `text` is on screen."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def padded(text: str, width: int) -> str:
    return text + " " * (width - cells(text))


def shortened(id: str, width: int) -> str:
    """Return the id without its middle, since the members of a group differ at the end."""
    label = whole = one_line(id)
    keep = width // 2
    while cells(label) > width:
        label, keep = f"{whole[: keep - 1]}…{whole[-keep:]}", keep - 1
    return label


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as `1 task` or `2 tasks`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
