"""A theme's styles: a colour for each meaning."""

from functools import cache

from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.dom import DOMNode

from dagmux_tui.text.marks import Mark
from dagmux_tui.theme.files import DEFAULT, ThemeFile, built_in_folder, read_theme


class ThemeStyles:
    """One theme's styles. Each theme is a new object, so a cache of drawn lines can be keyed on it."""

    def __init__(self, file: ThemeFile, *, ascii: bool = False, no_color: bool = False) -> None:
        self.file = file
        self.ascii = ascii
        self.no_color = no_color
        self.dark = Color.parse(file.colours.background).brightness < 0.5
        self._styles: dict[tuple[str, str, bool], Style] = {}

    def colour(self, meaning: str) -> str:
        """The colour of a meaning, as `#rrggbb`. `added 15%` is that much of it over the background."""
        name, _, share = meaning.partition(" ")
        colour: str = getattr(self.file.colours, name)
        if share:
            background = Color.parse(self.file.colours.background)
            return background.blend(Color.parse(colour), int(share[:-1]) / 100).hex6.lower()
        return colour

    def style(self, meaning: str = "text", *, on: str = "", bold: bool = False) -> Style:
        key = (meaning, on, bold)
        if key not in self._styles:
            background = self.colour(on) if on else None
            self._styles[key] = Style(color=self.colour(meaning), bgcolor=background, bold=bold or None)
        return self._styles[key]

    def wire(self, lit: bool) -> Style:
        """The style of an edge of the graph."""
        return self.style("accent" if lit else "faint" if self.no_color else "muted 60%")

    def mark(self, mark: Mark, words: str = "") -> Text:
        """The mark's glyph, and any words after it, in its colour."""
        return Text(f"{mark.glyph} {words}" if words else mark.glyph, self.style(mark.meaning))


def theme_styles_of(node: DOMNode) -> ThemeStyles:
    """The styles of the app that a widget belongs to."""
    return getattr(node.app, "theme_styles", None) or default_styles()


@cache
def default_styles() -> ThemeStyles:
    return ThemeStyles(read_theme(built_in_folder() / f"{DEFAULT}.toml"))
