"""The releases in a changelog, whose place follows from their version: the newest comes first."""

import re
from itertools import pairwise

from dagmux.merge.entries import Entry
from dagmux.merge.matching import Key, Keyed
from dagmux.merge.table import Conflict

_UNRELEASED = (float("inf"),)
_VERSION = r"(?<!\d)\d++(?:\.(?:\d+|x\b))+|\d{4}-\d\d-\d\d"
_HEADING = re.compile(r"(?m)^(?:#+ .*|.+\n[-=+*~^]{3,}$)")


def version(release: Entry) -> tuple[float, ...]:
    """The first version or date in a release's heading, as numbers to compare."""
    found = re.search(_VERSION, release.meaning.names[0])
    if not found:
        return _UNRELEASED
    numbers = [float(number.replace("x", "inf")) for number in re.split("[.-]", found[0])]
    return (*numbers, *[0] * (4 - len(numbers)))


def without_new(base: str, side: str) -> str:
    """The changelog `side` without the numbered releases that it added to `base`."""
    known = set(_HEADING.findall(base))
    kept, start, is_new = [], 0, False
    for heading in _HEADING.finditer(side):
        is_unreleased = "unreleased" in heading[0].lower()
        if is_unreleased or re.search(_VERSION, heading[0]):
            kept.append("" if is_new else side[start : heading.start()])
            start, is_new = heading.start(), not is_unreleased and heading[0] not in known
    return "".join(kept) + ("" if is_new else side[start:])


def split(run: list[Key], side: Keyed) -> tuple[list[Key], list[Key]]:
    """What `run` holds above its first release, and the rest."""
    first = next((index for index, key in enumerate(run) if side[key].role == "release"), len(run))
    return run[:first], run[first:]


def weave(runs: list[tuple[list[Key], Keyed]], below: Entry | None) -> list[Key]:
    """The new releases of both sides, each with its entries, in their order above the release `below`."""
    if below is None or below.role != "release":
        raise Conflict
    blocks: dict[tuple[float, ...], list[Key]] = {}
    for run, side in runs:
        versions: list[tuple[float, ...]] = []
        taken = set(blocks)
        for key in run:
            if side[key].role == "release":
                versions.append(version(side[key]))
                if versions[-1] in taken:
                    raise Conflict
            blocks.setdefault(versions[-1], []).append(key)
        if any(newer < older for newer, older in pairwise([*versions, version(below)])):
            raise Conflict
    return [key for newest in sorted(blocks, reverse=True) for key in blocks[newest]]
