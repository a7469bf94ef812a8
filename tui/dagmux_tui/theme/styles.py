"""A theme's styles: a colour for each meaning."""

from functools import cache

from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.dom import DOMNode

from dagmux_tui.text.marks import Mark
from dagmux_tui.theme.files import DEFAULT, TERMINAL_DEFAULT, ThemeFile, built_in_folder, read_theme

STAND_INS = {"reverse": "#010203", "dim": "#010204"}
"""Textual's styles take only colours, so these stand for attributes until `TerminalColours` paints them."""


class ThemeStyles:
    """One theme's styles. Each theme is a new object, so a cache of drawn lines can be keyed on it."""

    def __init__(self, file: ThemeFile, *, ascii: bool = False, no_color: bool = False) -> None:
        self.file = file
        self.ascii = ascii
        self.no_color = no_color
        self.uses_terminal = file.colours.background == TERMINAL_DEFAULT
        self.has_tints = not (no_color or self.uses_terminal)
        """Whether a share of a colour over the background shows."""
        self.dark = Color.parse(file.colours.background).brightness < 0.5
        self._styles: dict[tuple[str, str, bool], Style] = {}

    def colour(self, meaning: str) -> str:
        """A meaning's colour, as Textual writes it. `added 15%` is that much of it over the background."""
        name, _, share = meaning.partition(" ")
        colour: str = getattr(self.file.colours, name)
        if self.uses_terminal:
            return TERMINAL_DEFAULT if share and name != "faint" else STAND_INS.get(colour, colour)
        if share:
            background = Color.parse(self.file.colours.background)
            return background.blend(Color.parse(colour), int(share[:-1]) / 100).hex6.lower()
        return colour

    def style(self, meaning: str = "text", *, on: str = "", bold: bool = False) -> Style:
        key = (meaning, on, bold)
        if key not in self._styles:
            is_reversed = self.uses_terminal and meaning == "background" and on not in ("", "selection")
            front, back = (on, "") if is_reversed else (meaning, on)
            self._styles[key] = Style(
                color=self.colour(front).removeprefix("ansi_"),
                bgcolor=self.colour(back).removeprefix("ansi_") if back else None,
                bold=bold or None,
                reverse=is_reversed or None,
            )
        return self._styles[key]

    def wire(self, lit: bool) -> Style:
        """The style of an edge of the graph."""
        return self.style("accent" if lit else "muted 60%" if self.has_tints else "faint")

    def mark(self, mark: Mark, words: str = "") -> Text:
        """The mark's glyph, and any words after it, in its colour."""
        return Text(f"{mark.glyph} {words}" if words else mark.glyph, self.style(mark.meaning))


def theme_styles_of(node: DOMNode) -> ThemeStyles:
    """The styles of the app that a widget belongs to."""
    return getattr(node.app, "theme_styles", None) or default_styles()


@cache
def default_styles() -> ThemeStyles:
    return ThemeStyles(read_theme(built_in_folder() / f"{DEFAULT}.toml"))
