"""Changing one value in JSON text, while every other character stays as its author left it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

_DECODER = json.JSONDecoder()
_GAP = re.compile(r"[\s\ufeff,:]*")

Place = Sequence[str | int]


def loads(text: str) -> Any:
    """The value in `text`, which may open with a byte order mark."""
    return json.loads(text.removeprefix("\ufeff"))


def put(text: str, place: Place, key: str, value: Any) -> str:
    """`text` with `key` set to `value` in the object that the keys and indexes of `place` lead to."""
    start = _skip(text, 0)
    for step in place:
        start = _members(text, start)[step][0]
    members = _members(text, start)
    if key in members:
        begin, end = members[key]
        return text[:begin] + json.dumps(value) + text[end:]
    end = max((end for _, end in members.values()), default=start + 1)
    indent = text[start + 1 : _skip(text, start + 1)]
    return f"{text[:end]}{',' if members else ''}{indent}{json.dumps(key)}: {json.dumps(value)}{text[end:]}"


def _members(text: str, start: int) -> dict[str | int, tuple[int, int]]:
    """Where each value of the object or array at `start` begins and ends."""
    parts = list(_values(text, start))
    if text[start] == "[":
        return dict(enumerate(parts))
    return {json.loads(text[a:b]): span for (a, b), span in zip(parts[::2], parts[1::2], strict=True)}


def _values(text: str, start: int) -> Iterator[tuple[int, int]]:
    at = _skip(text, start + 1)
    while text[at] not in "]}":
        end = _DECODER.raw_decode(text, at)[1]
        yield at, end
        at = _skip(text, end)


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
