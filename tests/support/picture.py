"""A picture of a tmux pane, as a terminal would show it.

python -m tests.support.picture SOCKET TARGET OUT.png

SOCKET is a path, or a name as given to `tmux -L`. It needs the font DejaVu Sans Mono.
"""

import os
import sys
import unicodedata
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.cells import split_graphemes
from rich.terminal_theme import TerminalTheme

from dagmux.tmux.server import Server, socket_path
from dagmux_tui.graph.wires import glyph
from dagmux_tui.widgets.ansi import parse

WIDTH, HEIGHT, FONT_SIZE, BASELINE = 12, 25, 20, 19
MARGIN = 18
_HUES = [(240, 100, 100), (110, 200, 110), (225, 200, 90), (100, 150, 250), (215, 130, 225), (80, 195, 215)]
TERMINAL = TerminalTheme((24, 24, 24), (215, 215, 215), [(24, 24, 24), *_HUES, (215, 215, 215)])
"""The terminal's own colours, which show in the `terminal` theme."""
FINE = 4
"""Lines and corners are drawn this many times too large and then reduced, which smooths them."""

WIRES = {glyph(arms, heavy): (arms, heavy & arms) for arms in range(1, 16) for heavy in range(16)}
WIRES |= {square: WIRES[rounded] for square, rounded in zip("┌┐└┘", "╭╮╰╯", strict=True)}
BLOCKS = {"▀": (0, 0, 8, 4), "▐": (4, 0, 8, 8), "▔": (0, 0, 8, 1), "▕": (7, 0, 8, 8)}
BLOCKS |= {block: (0, 7 - index, 8, 8) for index, block in enumerate("▁▂▃▄▅▆▇█")}
BLOCKS |= {block: (0, 0, index + 1, 8) for index, block in enumerate("▏▎▍▌▋▊▉")}
SHADES = {"░": 64, "▒": 128, "▓": 192}


def screenshot(socket, target, out):
    """Save what a pane shows as a PNG."""
    server = Server(socket_path(str(socket), os.environ))
    size = server.cmd("display-message", "-p", "-t", target, "#{pane_width} #{pane_height}")[0]
    save(server.cmd("capture-pane", "-p", "-e", "-N", "-t", target), *map(int, size.split()), out)


def save(lines, columns, rows, out):
    """Save lines of text with colour escapes as a PNG."""
    cells = list(_cells(lines))
    usual = cells[0][5] if cells else TERMINAL.background_color
    image = Image.new("RGB", (columns * WIDTH + 2 * MARGIN, rows * HEIGHT + 2 * MARGIN), usual)
    for x, y, text, width, colour, background, style in cells:
        left, top = MARGIN + x * WIDTH, MARGIN + y * HEIGHT
        image.paste(background, (left, top, left + width * WIDTH, top + HEIGHT))
        if text != " ":
            image.paste(colour, (left, top), _mask(text, width, bool(style.bold), bool(style.italic)))
        if style.underline:
            image.paste(colour, (left, top + BASELINE + 3, left + width * WIDTH, top + BASELINE + 4))
    corners = Image.new("L", (image.width * 2, image.height * 2))
    ImageDraw.Draw(corners).rounded_rectangle((0, 0, corners.width - 1, corners.height - 1), 28, 255)
    image.putalpha(corners.reduce(2))
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    image.save(out)


def _cells(lines):
    for y, line in enumerate(parse(lines)):
        x = 0
        for text, style in line:
            colour = style.color.get_truecolor(TERMINAL) if style.color else TERMINAL.foreground_color
            background = (
                style.bgcolor.get_truecolor(TERMINAL, False) if style.bgcolor else TERMINAL.background_color
            )
            if style.reverse:
                colour, background = background, colour
            if style.dim:
                colour = tuple((a + b) // 2 for a, b in zip(colour, background, strict=True))
            for start, end, width in split_graphemes(text)[0]:
                if width:
                    yield x, y, text[start:end], width, tuple(colour), tuple(background), style
                x += width


@cache
def _mask(text, width, bold, italic):
    """How much of each pixel of its cells a character covers. A font's own lines would not join up."""
    if text in WIRES:
        return _wire(text)
    mask = Image.new("L", (width * WIDTH, HEIGHT), SHADES.get(text, 0))
    if text in BLOCKS:
        left, top, right, bottom = BLOCKS[text]
        mask.paste(255, (left * WIDTH // 8, top * HEIGHT // 8, right * WIDTH // 8, bottom * HEIGHT // 8))
    elif text not in SHADES:
        slant = "Oblique" if italic and not unicodedata.category(text[0]).startswith("S") else ""
        names = [f"DejaVuSansMono-{'Bold' * bold}{slant}".rstrip("-"), "DejaVuSansMono", "DejaVuSans"]
        font = next((font for font in map(_font, names) if _has(font, text[0])), _font(names[0]))
        ImageDraw.Draw(mask).text((mask.width / 2, BASELINE), text, 255, font, anchor="ms")
    return mask


def _wire(text):
    arms, heavy = WIRES[text]
    width, height = WIDTH * FINE, HEIGHT * FINE
    mask = Image.new("L", (width, height))
    draw, x, y = ImageDraw.Draw(mask), WIDTH // 2 * FINE, HEIGHT // 2 * FINE
    if text in "╭╮╰╯":
        left, top = (x - FINE, y - FINE)
        right, bottom = (x + FINE - 1, y + FINE - 1)
        box = (
            left if arms & 2 else -width,
            top if arms & 4 else -height,
            2 * width if arms & 2 else right,
            2 * height if arms & 4 else bottom,
        )
        draw.rounded_rectangle(box, x + FINE, outline=255, width=2 * FINE)
        return mask.reduce(FINE)
    for arm, (dx, dy) in zip((1, 2, 4, 8), ((0, -1), (1, 0), (0, 1), (-1, 0)), strict=True):
        if arms & arm:
            half = FINE * (2 if heavy & arm else 1)
            xs, ys = sorted((x, x + dx * width)), sorted((y, y + dy * height))
            draw.rectangle((xs[0] - half, ys[0] - half, xs[1] + half - 1, ys[1] + half - 1), 255)
    return mask.reduce(FINE)


@cache
def _font(name):
    try:
        return ImageFont.truetype(f"{name}.ttf", FONT_SIZE)
    except OSError:
        sys.exit(f"The font {name} is missing. Install DejaVu (fonts-dejavu, or `brew install font-dejavu`).")


def _has(font, character):
    return bytes(font.getmask(character)) != bytes(font.getmask("\U0010fffd"))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    screenshot(*sys.argv[1:])
