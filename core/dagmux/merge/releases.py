"""The releases in a changelog, whose place follows from their version: the newest comes first."""

import re
from itertools import pairwise

from dagmux.merge.entries import Entry
from dagmux.merge.matching import Key, Keyed
from dagmux.merge.table import Conflict

_UNRELEASED = (float("inf"),)


def version(release: Entry) -> tuple[float, ...]:
    """The first version or date in a release's heading, as numbers to compare."""
    found = re.search(r"\d+(?:\.\d+)+|\d{4}-\d\d-\d\d", release.meaning.names[0])
    if not found:
        return _UNRELEASED
    numbers = [float(number) for number in re.split("[.-]", found[0])]
    return (*numbers, *[0] * (4 - len(numbers)))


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
        for key in run:
            if side[key].role == "release":
                versions.append(version(side[key]))
                if versions[-1] in blocks:
                    raise Conflict
            blocks.setdefault(versions[-1], []).append(key)
        if any(newer <= older for newer, older in pairwise([*versions, version(below)])):
            raise Conflict
    return [key for newest in sorted(blocks, reverse=True) for key in blocks[newest]]
