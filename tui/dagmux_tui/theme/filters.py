"""These filters apply contrast, NO_COLOR and ASCII to each line, so that no widget needs to."""

import unicodedata
from functools import cache, lru_cache

from rich.cells import cell_len
from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

from dagmux_tui.theme.contrast import readable
from dagmux_tui.theme.styles import STAND_INS, ThemeStyles

_PAIRS = (
    "○o ●* ≡P ◐% ◆R ▲^ ✓V ⊘/ ✗x ■B ◔p ◌. ▣D ◇z ≈~ ◷T †X ⊠L ►> ↳Y ⇣v ‖= "
    "▸> ▶> →> ›> »> ❯> ◂< ◀< ←< ‹< «< ↑^ ▴^ ↓v ▾v ▼v ⏎< …~ ⋯~ ·- •* −- –- —- ×x ✔V ✘x ⚠! ✎# "
    "‘' ’' “\" ”\" ━= ═= ╸= ╺= ╴- ╶- █# ▓# ▒: ░. ▌| ▐| ▏| ▎| ▕| ▊| ▁_ ▇# ▅% ▃+ ▔- ▀- ▄- ⊞+ ⊟-"
)
_ASCII = {pair[0]: pair[1] for pair in _PAIRS.split()}
_DRAWING = " " + "".join(map(chr, range(0x2500, 0x25A0)))
"""Lines, boxes and blocks are not read, so they may stay faint."""


def to_ascii(text: str) -> str:
    """`text` with every symbol replaced by ASCII of the same width. Words in any script stay as they are."""
    return text if text.isascii() else "".join(map(_character, _without_selectors(text)))


def _without_selectors(text: str) -> str:
    # A variation selector or a joiner changes the width of its neighbours, so those are replaced as a whole.
    if "\ufe0f" not in text and "\u200d" not in text:
        return text
    from rich.cells import split_graphemes

    clusters = ((text[start:end], cells) for start, end, cells in split_graphemes(text)[0])
    return "".join("*".ljust(cells)[:cells] if {*one} & {*"\ufe0f\u200d"} else one for one, cells in clusters)


@cache
def _character(character: str) -> str:
    if character in _ASCII:
        return _ASCII[character]
    if character.isascii() or unicodedata.category(character)[0] in "LMN":
        return character
    name, width = unicodedata.name(character, ""), cell_len(character)
    if name.startswith("BOX DRAWINGS"):
        upright = any(word in name for word in ("VERTICAL", "UP", "DOWN"))
        level = any(word in name for word in ("HORIZONTAL", "LEFT", "RIGHT"))
        return "+" if upright == level else "|" if upright else "-"
    blank = "BLOCK" in name or character.isspace()
    return ("" if blank else "*").ljust(width)[:width]


class Ascii(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment if segment.text.isascii() else Segment(to_ascii(segment.text), segment.style)
            for segment in segments
        ]


class Readable(LineFilter):
    """Gives all text enough contrast, whatever colours a theme, a diff or a worker has put together."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(text, _with_contrast(style, background) if style and text.strip(_DRAWING) else style)
            for text, style, _ in segments
        ]


@lru_cache(2048)
def _with_contrast(style: Style, background: Color) -> Style:
    if style.color is None:
        return style
    behind = (style.bgcolor or background.rich_color).get_truecolor()
    return style + Style(color=RichColor.from_triplet(readable(style.color.get_truecolor(), behind)))


class TerminalColours(LineFilter):
    """Turns the stand-ins of a theme that uses the terminal's colours into reverse video and dim lines."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(text, style and _with_attributes(style, is_drawing=not text.strip(_DRAWING)))
            for text, style, _ in segments
        ]


@lru_cache(1024)
def _with_attributes(style: Style, *, is_drawing: bool) -> Style:
    colour, background = (one and one.get_truecolor().hex for one in (style.color, style.bgcolor))
    if background == STAND_INS["reverse"]:
        return style + Style(color="default", bgcolor="default", reverse=True)
    if colour == STAND_INS["dim"]:
        return style + Style(color="default", dim=is_drawing)
    return style


class Colourless(LineFilter):
    """Drops every colour. What a colour alone would have shown becomes reverse video or dim text."""

    def __init__(self, theme_styles: ThemeStyles) -> None:
        super().__init__()
        self._cursors = {theme_styles.colour(meaning) for meaning in ("selection", "accent", "attention")}
        self._quiet = {theme_styles.colour(meaning) for meaning in ("muted", "faint")}
        self._restyle = lru_cache(1024)(self._without_colour)

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style and self._restyle(style)) for text, style, _ in segments]

    def _without_colour(self, style: Style) -> Style:
        colour, background = (one and one.get_truecolor().hex for one in (style.color, style.bgcolor))
        if background in self._cursors:
            return style.without_color + Style(reverse=True)
        return style.without_color + Style(dim=True if colour in self._quiet else None)
