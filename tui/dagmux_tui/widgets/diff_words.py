"""Which words of a changed line are the change."""

import re
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from dagmux_tui.widgets.diff_model import Diff
from dagmux_tui.widgets.diff_syntax import LONGEST, Tokens, visible

Ranges = list[tuple[int, int]]
"""The first character of each changed stretch of a line, and the one after its last."""

_WORD = re.compile(r"\w+|\s+|.")
MOST_LINES = 100
"""A longer run of removed or added lines is a rewrite, and no word in it is marked."""
LOOK_AHEAD = 8
"""A removed line's successor is looked for among this many added lines."""
LEAST_LIKENESS = 0.5


class ChangedWords:
    def __init__(self, diff: Diff) -> None:
        self._rows = diff.rows
        self._ranges: dict[int, Ranges] = {}

    def of(self, row: int) -> Ranges:
        if row not in self._ranges and self._rows[row][0] in "+-":
            self._compare_around(row)
        return self._ranges.get(row, [])

    def _compare_around(self, row: int) -> None:
        start = end = row
        while start > max(0, row - 2 * MOST_LINES) and self._rows[start - 1][0] in "+-":
            start -= 1
        while end < min(len(self._rows), row + 2 * MOST_LINES) and self._rows[end][0] in "+-":
            end += 1
        self._ranges |= {at: [] for at in range(start, end)}
        removed, added = ([at for at in range(start, end) if self._rows[at][0] == sign] for sign in "-+")
        if max(len(removed), len(added)) > MOST_LINES:
            return
        for old in removed:
            for place, new in enumerate(added[:LOOK_AHEAD]):
                if found := _differences(visible(self._rows[old][1]), visible(self._rows[new][1])):
                    self._ranges[old], self._ranges[new] = found
                    added = added[place + 1 :]
                    break


def split_at(tokens: Tokens, ranges: Ranges) -> list[tuple[str, str, bool]]:
    """The tokens, cut at the ends of the ranges, each with whether it lies in one."""
    pieces, start = [], 0
    for text, meaning in tokens:
        end = start + len(text)
        cuts = [start, *(cut for both in ranges for cut in both if start < cut < end), end]
        for first, last in pairwise(cuts):
            is_changed = any(low <= first < high for low, high in ranges)
            pieces.append((text[first - start : last - start], meaning, is_changed))
        start = end
    return pieces


def _differences(old: str, new: str) -> tuple[Ranges, Ranges] | None:
    """What differs in each of two lines, or None where they are too unlike to be one line."""
    if max(len(old), len(new)) > LONGEST:
        return None
    words = _WORD.findall(old), _WORD.findall(new)
    old_at, new_at = ([0, *accumulate(map(len, side))] for side in words)
    ranges: tuple[Ranges, Ranges] = ([], [])
    same = 0
    for kind, a, b, c, d in SequenceMatcher(None, *words, autojunk=False).get_opcodes():
        if kind == "equal":
            same += len(old[old_at[a] : old_at[b]].strip())
            continue
        ranges[0].extend([(old_at[a], old_at[b])] if a < b else [])
        ranges[1].extend([(new_at[c], new_at[d])] if c < d else [])
    shorter = min(len(old.strip()), len(new.strip()))
    return ranges if shorter and same >= LEAST_LIKENESS * shorter else None
