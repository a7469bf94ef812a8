"""The three-way merge of syntax trees.

Whatever only one side changed is taken as it is, so the merge descends only where both sides changed a node.
It cuts that node into entries, matches them across the versions, and joins the additions that the language's
table allows. Every other change counts as an edit of the base's lines, and edits of the two sides must not
touch, just as in git. Where the entries cannot be matched, a merge by lines has the last word.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from tree_sitter import Node

from dagmux.merge import lines, matching, ordering, releases, removals, rivals, syntax
from dagmux.merge.entries import SEQUENCE, Entries, Entry, Part, Reader, attach_leads
from dagmux.merge.layout import Layout, pick_space
from dagmux.merge.lines import Rows
from dagmux.merge.matching import Key, Versions
from dagmux.merge.table import ORDERED, Conflict, Contradiction, Listing

MAX_DEPTH = 100
_TEXT = re.compile(
    r"string|comment|scalar|heredoc|regex|^(?:inline|paragraph|ERROR)$|_(?:code_block|quote)$|html"
)
"""The kinds of node in which white space may be content."""

T = TypeVar("T")


class Span(NamedTuple):
    """A place in the merged text where the parser must find a node of this kind again."""

    start: int
    end: int
    kind: str


@dataclass(slots=True)
class Merged:
    text: bytearray = field(default_factory=bytearray)
    spans: list[Span] = field(default_factory=list)
    edits: tuple[list[Rows], list[Rows]] = field(default_factory=lambda: ([], []))
    """For each side, the base's lines that it edited."""
    additions: tuple[list[Rows], list[Rows]] = field(default_factory=lambda: ([], []))
    """For each side, the base's lines within which it added to a list."""

    def append(self, inner: "Merged") -> None:
        offset = len(self.text)
        self.text += inner.text
        self.spans += [Span(start + offset, end + offset, kind) for start, end, kind in inner.spans]
        for mine, other in zip((*self.edits, *self.additions), (*inner.edits, *inner.additions), strict=True):
            mine += other


class Place(NamedTuple):
    """Where a node is."""

    path: str
    """The file's name, and the names of the enclosing entries, joined by `/`."""
    entry_starts: tuple[int, ...] = (0, 0, 0)
    """Where the nearest enclosing entry begins in each version."""
    depth: int = 0


def pick(base: T, ours: T, theirs: T) -> T:
    """The value of the side that changed it."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    raise Conflict


class TreeMerge:
    """The merge of one file."""

    def __init__(self, reader: Reader, base: bytes) -> None:
        self.reader, self.language = reader, reader.language
        self._newlines = [match.start() for match in re.finditer(b"\n", base)]
        self._matched: dict[tuple[int, int], tuple[list[Entries], Versions]] = {}

    def join(self, base: Part | None, ours: Part, theirs: Part, place: Place) -> Merged:
        """Merge the entries of a node that both sides changed, or that both created if there is no `base`."""
        parts = (base or ours, ours, theirs)
        kind = ours.node.type
        if place.depth > MAX_DEPTH or not ours.node.child_count or _TEXT.search(kind):
            raise Conflict
        listing, *others = (
            self.reader.listing(part, place.path, start)
            for part, start in zip(parts, place.entry_starts, strict=True)
        )
        if any(part.node.type != kind for part in parts) or any(other is not listing for other in others):
            raise Conflict
        if base is None and listing is SEQUENCE:
            return self._created_sequence(
                self.reader.read(ours, listing), self.reader.read(theirs, listing), place
            )
        read, versions = self._match(listing, base, ours, theirs)
        merged = Merged()
        if base is not None:
            self._note_changes(merged, listing, read[0], versions)
        self._write(merged, listing, read, versions, place, is_created=base is None)
        for side in (0, 1):
            if lines.touch(merged.additions[side], merged.edits[1 - side], apart=0):
                raise Conflict
        if lines.touch(*merged.edits):
            raise Conflict
        return merged

    def _match(
        self, listing: Listing, base: Part | None, ours: Part, theirs: Part
    ) -> tuple[list[Entries], Versions]:
        """The three versions of a list, and their entries by key. The mirrored merge reuses them."""
        if known := self._matched.pop((theirs.node.id, ours.node.id), None):
            (old, other, mine), versions = known
            return [old, mine, other], Versions(versions.base, versions.theirs, versions.ours)
        read = [self.reader.read(part, listing) for part in (base or ours, ours, theirs)]
        if base is None:
            if read[1].frame != read[2].frame:
                raise Conflict
            read[0] = read[0]._replace(entries=[])
        loose = matching.loose_comments(*read)
        read = [attach_leads(version, self.language, loose) for version in read]
        keyed = dict[Key, Entry](enumerate(read[0].entries))
        sides = (matching.match(read[0].entries, side.entries) for side in read[1:])
        versions = Versions(keyed, *matching.pair_new_imports(keyed, *sides))
        rivals.refuse_rival_entries(versions, self.language)
        rivals.refuse_unfit_lists(self.language, listing, versions, read)
        self._matched[ours.node.id, theirs.node.id] = read, versions
        return read, versions

    def _created_sequence(self, ours: Entries, theirs: Entries, place: Place) -> Merged:
        """Two new nodes that are the same but for the lists within them."""
        if len(ours.entries) != len(theirs.entries):
            raise Conflict
        merged = Merged()
        for mine, other in zip(ours.entries, theirs.entries, strict=True):
            merged.text += pick_space(None, mine.gap, other.gap)
            if mine.body == other.body:
                merged.text += mine.body
            else:
                merged.append(self.join(None, mine.part, other.part, place._replace(depth=place.depth + 1)))
            merged.text += pick(None, mine.trail, other.trail) or b""
        merged.text += pick_space(None, ours.margin, theirs.margin)
        return merged

    def _row(self, offset: int) -> int:
        return bisect_left(self._newlines, offset)

    def _note_changes(self, merged: Merged, listing: Listing, base: Entries, versions: Versions) -> None:
        """Record where each side removed and added entries."""
        old = base.entries
        opening, closing = base.part.start + len(base.head), base.part.end - len(base.tail)
        for index, (side, other) in enumerate((versions[1:], versions[:0:-1])):
            for key in versions.base.keys() - side.keys():
                entry = versions.base[key]
                if key in other and other[key].content != entry.content:
                    raise Conflict
                if key in other:
                    merged.edits[index].append((self._row(entry.start), self._row(entry.end) + 1))
            for anchor, keys in ordering.runs(side, versions.base).items():
                added = [side[key] for key in keys if key not in other]
                if not added:
                    continue
                following = anchor + 1 if isinstance(anchor, int) else 0
                above = self._row(old[following - 1].end if following else opening)
                below = self._row(old[following].start if following < len(old) else closing)
                if above < below:
                    rows = (above + 1, below)
                elif b"\n" in added[0].gap and not base.tail and following == len(old):
                    rows = (above + 1, above + 1)
                elif not following and not base.head and (not old or old[0].opens_line):
                    rows = (above, above)
                else:
                    rows = (above, above + 1)
                if following < len(old) and old[following].role == "release":
                    # Whole releases between two others change nothing in either.
                    added = [side[key] for key in releases.split(keys, side)[0] if key not in other]
                if listing is SEQUENCE or any(entry.role in ORDERED for entry in added):
                    merged.edits[index].append(rows)
                elif above == below and rows[0] < rows[1]:
                    merged.additions[index].append(rows)
                elif not following and not base.head and base.part.node.parent:
                    # A comment above the first entry belongs to the parent, which must then be unchanged.
                    merged.additions[index].append((above - 1, above + 1))

    def _write(
        self,
        merged: Merged,
        listing: Listing,
        read: list[Entries],
        versions: Versions,
        place: Place,
        is_created: bool,
    ) -> None:
        base, ours, theirs = versions
        keys = ordering.order(versions, listing, is_prose=self.language.content == "prose")
        layout = Layout(listing, read, versions)
        wrapped = layout.wrapped
        if is_created:
            merged.text += (wrapped or read[1]).head
        else:
            self._text(merged, read[0].part.start, *(version.head for version in read), is_edit=not wrapped)
        entries = [ours.get(key) or theirs[key] for key in keys]
        last_index = max((i for i, entry in enumerate(entries) if entry.role != "comment"), default=-1)
        gaps = layout.gaps(keys, entries)

        new = [key not in base for key in keys]
        for index, (key, entry) in enumerate(zip(keys, entries, strict=True)):
            old, mine, other = base.get(key), ours.get(key, entry), theirs.get(key, entry)
            merged.text += gaps[index]
            trail = entry.trail
            if mine.lead == other.lead and mine.body == other.body and trail == other.trail:
                merged.text += entry.lead
                start = len(merged.text)
                merged.text += entry.body
                is_whole = True
            else:
                start, trail, is_whole = self._entry(merged, listing, old, mine, other, place)
            is_seam = True in new[max(index - 1, 0) : index + 2] or (index and key != _next(keys[index - 1]))
            if is_seam and is_whole and listing is not SEQUENCE and entry.role != "comment":
                written = other if old and mine.body == old.body else mine
                merged.spans.append(Span(start, len(merged.text), written.part.node.type))
            merged.text += layout.separator(old, mine, other, gaps[index + 1], index == last_index)
            merged.text += trail
            ends_in_comment = trail or entry.role == "comment"
            line_goes_on = b"\n" not in gaps[index + 1] and (index + 1 < len(keys) or read[1].tail)
            if ends_in_comment and line_goes_on and not (trail or entry.body).endswith(b"*/"):
                raise Conflict  # The comment would swallow what follows it.
        merged.text += gaps[-1]
        tails = [version.tail for version in read]
        if is_created:
            merged.text += (wrapped or read[1]).tail
        else:
            self._text(merged, read[0].part.end - len(tails[0]), *tails, is_edit=not wrapped)

    def _entry(
        self,
        merged: Merged,
        listing: Listing,
        old: Entry | None,
        mine: Entry,
        other: Entry,
        place: Place,
    ) -> tuple[int, bytes, bool]:
        """Write the lead and body of an entry that differs between the sides.

        The result is where the body begins, the trail, and whether the body is that of one side.
        """
        if listing is not SEQUENCE:
            name = mine.meaning.names[0] if mine.meaning.names else "?"
            place = Place(f"{place.path}/{name}", ((old or mine).start, mine.start, other.start), place.depth)
        place = place._replace(depth=place.depth + 1)
        if old is None:
            return self._created_entry(merged, mine, other, place)

        self._text(merged, old.start, old.lead, mine.lead, other.lead)
        start = len(merged.text)
        is_whole = old.body in (mine.body, other.body) or mine.body == other.body
        if is_whole:
            is_edit = not _has_grown(old, mine, other)
            self._text(merged, old.part.start, old.body, mine.body, other.body, is_edit=is_edit)
        else:
            if listing is not SEQUENCE and self.language.content == "code":
                removals.refuse_lost_locals(old, mine, other)
            try:
                if not old.part.node.has_error and (mine.part.node.has_error or other.part.node.has_error):
                    raise Conflict  # Around a fault the parser guesses, so the entries would not correspond.
                merged.append(self.join(_common_part(old, mine, other), mine.part, other.part, place))
            except Conflict:
                self._text(merged, old.part.start, old.body, mine.body, other.body)
        trail = Merged(edits=merged.edits)
        self._text(trail, old.part.end, old.trail, mine.trail, other.trail)
        return start, bytes(trail.text), is_whole

    def _created_entry(
        self, merged: Merged, mine: Entry, other: Entry, place: Place
    ) -> tuple[int, bytes, bool]:
        """Write an entry that both sides added, each in its own way."""
        is_framed_alike = (mine.lead, mine.trail) == (other.lead, other.trail)
        if not (is_framed_alike and rivals.is_joinable(mine, self.language)):
            raise Contradiction if mine.meaning.names else Conflict
        merged.text += mine.lead
        start = len(merged.text)
        try:
            merged.append(self.join(None, mine.part, other.part, place))
        except Conflict as error:
            raise Contradiction from error
        return start, mine.trail, False

    def _text(
        self, merged: Merged, offset: int, base: bytes, ours: bytes, theirs: bytes, *, is_edit: bool = True
    ) -> None:
        """Write the merge by lines of the text that stands at `offset` in the base."""
        if ours == theirs:
            merged.text += ours
            return
        if base in (ours, theirs):
            text = theirs if ours == base else ours
            old, new = base.split(b"\n"), text.split(b"\n")
            rows = [lines.trim(old, new, lines.Change(0, len(old), 0, len(new)))[:2]] if is_edit else []
            mine, other = ([], rows) if ours == base else (rows, [])
        else:
            text, mine, other = lines.merge(base, ours, theirs)
        merged.text += text
        row = self._row(offset)
        for edits, rows in zip(merged.edits, (mine, other), strict=True):
            edits += [(row + start, row + end) for start, end in rows]


def _next(key: Key) -> Key:
    return key + 1 if isinstance(key, int) else None


def _source(entry: Entry) -> bytes:
    """What an import statement says besides the names in its list."""
    return re.sub(rb"(?s)\{.*\}|(?<=import)[\s(][^{\"']*\Z|(?<=import) \(.*", b"", entry.body)


def _common_part(old: Entry, mine: Entry, other: Entry) -> Part | None:
    """The base of an entry that both sides changed. A lone import that both made a list counts as new."""
    if old.role != "import" or _source(old) == _source(mine) == _source(other):
        return old.part
    names = set(old.meaning.names)
    if len(names) == 1 and names < set(mine.meaning.names) and names < set(other.meaning.names):
        return None
    raise Conflict


def _has_grown(old: Entry, *sides: Entry) -> bool:
    """Whether an import only gained names, or an object only gained keys. That is an addition and no edit."""
    if old.role != "import":
        return all(_keeps_its_keys(old.part.node, side.part.node) for side in sides)
    return all(
        set(side.meaning.names) >= set(old.meaning.names) and _source(side) == _source(old) for side in sides
    )


def _keeps_its_keys(old: Node, new: Node) -> bool:
    """Whether the key and value `new` hold all of `old` unchanged, at every depth."""
    pending = [(old, new)]
    while pending:
        old, new = pending.pop()
        if syntax.text(old) == syntax.text(new):
            continue
        before, after = old.child_by_field_name("value"), new.child_by_field_name("value")
        if not (before and after and old.type == "pair" and before.type == after.type == "object"):
            return False
        if _key(old) != _key(new):
            return False
        members = {_key(member): member for member in after.named_children}
        if any(_key(member) not in members for member in before.named_children):
            return False
        pending += [(member, members[_key(member)]) for member in before.named_children]
    return True


def _key(member: Node) -> str:
    return syntax.text(member.child_by_field_name("key") or member)
