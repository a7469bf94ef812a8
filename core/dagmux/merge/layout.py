"""The white space and the separators of a merged list, which follow those of the two sides."""

import re
from itertools import pairwise

from dagmux.merge.entries import Entries, Entry
from dagmux.merge.matching import Key, Versions
from dagmux.merge.table import Conflict, Listing


class Layout:
    """How one merged list is laid out. `read` holds the base's version of it, ours and theirs."""

    def __init__(self, listing: Listing, read: list[Entries], versions: Versions) -> None:
        self._listing, self._base, self._versions = listing, read[0], versions
        self._filled = [version for version in read[1:] if version.entries] or read[1:]
        self.wrapped = _wrapped_side(listing, read)
        used = (entry.separator for version in read for entry in version.entries if entry.separator)
        self._separator = next(used, listing.separator)

    def gaps(self, keys: list[Key], entries: list[Entry]) -> list[bytes]:
        """The white space before each entry, and then after the last."""
        three, wrapped = (self._base, self._filled[0], self._filled[-1]), self.wrapped
        margin = wrapped.margin if wrapped else pick_space(*(version.margin for version in three))
        if not keys:
            return [margin]
        old, mine, other = (version.entries[0].gap if version.entries else None for version in three)
        gaps = [wrapped.entries[0].gap if wrapped else pick_space(old, mine or b"", other or b"")]
        spacing = _Spacing(self._versions, self._default_gap())
        # A blank line above or below a list is no reason for one within it.
        is_tight = not any(
            one.role == two.role == "key" and two.gap.count(b"\n") > 1
            for version in self._versions[1:]
            for one, two in pairwise(version.values())
        )
        for (one, first), (two, second) in pairwise(zip(keys, entries, strict=True)):
            gap = spacing.gap(one, two, first.role == second.role)
            if is_tight and first.role == second.role == "key" and not second.lead and gap.count(b"\n") > 1:
                gap = re.sub(rb"\A\s*?(\r?\n[^\n]*)\Z", rb"\1", gap)
            gaps.append(wrapped.entries[-1].gap if wrapped and b"\n" not in gap else gap)
        return [*gaps, margin]

    def separator(self, old: Entry | None, mine: Entry, other: Entry, gap: bytes, is_last: bool) -> bytes:
        """The `,` or `;` after an entry that `gap` follows."""
        if not self._separator or self._listing.separator == b"|" or mine.role == "comment":
            return b""
        if self._listing.separator == b",":
            return self._separator if not is_last or self._has_final_separator() else b""
        # A member that is no longer the last on its line needs a separator.
        own = pick_space(old.separator if old else None, mine.separator, other.separator)
        return own if own or is_last or b"\n" in gap else self._separator

    def _has_final_separator(self) -> bool:
        def has_one(version: Entries) -> bool:
            return next((bool(e.separator) for e in reversed(version.entries) if e.role != "comment"), False)

        if self.wrapped:
            return has_one(self.wrapped)
        old, mine, other = map(has_one, (self._base, self._filled[0], self._filled[-1]))
        return other if mine == old else mine

    def _default_gap(self) -> bytes:
        """The white space between two entries where no version has two."""
        first = self._filled[0].entries[0]
        if not first.opens_line:
            if self._listing.separator == b"|":
                return b" | "
            is_minified = re.match(rb'"[^"]*":\S', first.body)
            return b"" if is_minified else b" "
        is_spaced = first.role in ("definition", "section", "release")
        return (b"\n\n" if is_spaced else b"\n") + first.indentation


def _wrapped_side(listing: Listing, read: list[Entries]) -> Entries | None:
    """The side that has a list on several lines where the other has it on one, whose layout then wins."""
    if not listing.separator:
        return None
    filled = [version for version in read[1:] if version.entries]
    tall = [version for version in filled if b"\n" in version.entries[0].gap]
    flat = [version for version in filled if not any(b"\n" in entry.gap for entry in version.entries)]
    if len(tall) != 1 or len(flat) != 1:
        return None
    if len({version.frame for version in read}) > 1 or any(
        entry.trail or entry.lead for entry in tall[0].entries
    ):
        raise Conflict
    if len({(version.head, version.tail) for version in read}) > 1 and read[0].head != flat[0].head:
        raise Conflict  # The other side took the brackets away.
    return tall[0]


class _Spacing:
    """Chooses the white space between two entries of a merged list from what the sides have."""

    def __init__(self, versions: Versions, default: bytes) -> None:
        self._default = default
        self._between = [
            {(one, two): version[two].gap for one, two in pairwise(version)} for version in versions
        ]
        self._sides = self._between[1:]
        self._after = [{one: gap for (one, _), gap in side.items()} for side in self._sides]
        self._before = [{two: gap for (_, two), gap in side.items()} for side in self._sides]

    def gap(self, one: Key, two: Key, are_alike: bool) -> bytes:
        if known := [side[one, two] for side in self._sides if (one, two) in side]:
            return pick_space(self._between[0].get((one, two)), known[0], known[-1])
        before = [side[two] for side in self._before if two in side]
        after = [side[one] for side in self._after if one in side]
        if not (before or after):
            return min(
                (gap for side in self._between for gap in side.values()), key=_size, default=self._default
            )
        # Two entries of one kind form one group, unless both were set apart.
        gap = min(before + after, key=_size) if are_alike else max(before + after, key=_size)
        if before and b"\n" in gap and b"\n" in before[0]:
            # An entry keeps its own indentation.
            return gap[: gap.rindex(b"\n")] + before[0][before[0].rindex(b"\n") :]
        return gap


def pick_space(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    """The white space of the side that changed it, or else the wider."""
    if base in (ours, theirs):
        return theirs if ours == base else ours
    return max(ours, theirs, key=_size)


def _size(gap: bytes) -> tuple[int, int, bytes]:
    return gap.count(b"\n"), len(gap), gap
