"""A worker's output as styled text. Only colours and emphasis come through: no link, title or movement."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rich.color import Color
from rich.style import Style

from dagmux.base.text import plain

Line = tuple[tuple[str, Style], ...]

_SGR = re.compile(r"\x1b\[([0-9;:]{0,100})m")
_PLAIN = Style.null()
_ON = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "reverse", 9: "strike"}
_OFF = {22: ("bold", "dim"), 23: ("italic",), 24: ("underline",), 27: ("reverse",), 29: ("strike",)}


def parse(lines: Iterable[str]) -> list[Line]:
    """Styled lines. tmux says only what changes, so a style runs on from one line into the next."""
    parsed, style = [], _PLAIN
    for line in lines:
        parts, style = _line(line, style)
        parsed.append(parts)
    return parsed


def text_of(line: Line) -> str:
    return "".join(text for text, _ in line)


def trimmed(lines: list[Line]) -> list[Line]:
    """`lines` without the blank ones at the end."""
    end = len(lines)
    while end and not text_of(lines[end - 1]).strip():
        end -= 1
    return lines[:end]


@lru_cache(2048)
def _line(line: str, style: Style) -> tuple[Line, Style]:
    parts = []
    for index, piece in enumerate(_SGR.split(line)):
        if index % 2:
            style = _restyled(style, piece)
        elif text := piece if piece.isprintable() else plain(piece).expandtabs():
            parts.append((text, style))
    return tuple(parts), style


@lru_cache(2048)
def _restyled(style: Style, parameters: str) -> Style:
    flags = {name: True for name in _ON.values() if getattr(style, name)}
    colours = {3: style.color, 4: style.bgcolor}
    fields = iter(parameters.split(";"))
    for field in fields:
        code, *details = (int(number or 0) for number in field.split(":"))
        if code in (38, 48, 58):
            colours[code // 10] = _colour(details[:1] + details[1:][-3:] if details else map(_number, fields))
        elif code == 0:
            flags, colours = {}, {3: None, 4: None}
        elif code in _ON:
            flags[_ON[code]] = details != [0]
        elif code in _OFF:
            flags = {name: on for name, on in flags.items() if name not in _OFF[code]}
        elif 30 <= code < 50:
            colours[code // 10] = None if code % 10 == 9 else Color.from_ansi(code % 10)
        elif code // 10 in (9, 10) and code % 10 < 8:
            colours[code // 10 - 6] = Color.from_ansi(code % 10 + 8)
    return Style(color=colours[3], bgcolor=colours[4], **flags)  # type: ignore[arg-type]


def _number(field: str) -> int:
    return int(field) if field.isdigit() else 0


def _colour(numbers: Iterable[int]) -> Color | None:
    rest = (min(255, number) for number in numbers)
    match next(rest, 0):
        case 5:
            return Color.from_ansi(next(rest, 0))
        case 2:
            return Color.from_rgb(next(rest, 0), next(rest, 0), next(rest, 0))
    return None
