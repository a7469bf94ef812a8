"""What reaches the terminal is readable in every theme, and in plain words."""

import re
from pathlib import Path

import pytest

from dagmux.config.model import UiConfig
from dagmux_tui.theme.files import built_in_folder
from dagmux_tui.widgets.ansi import parse
from tests.support.cockpit import seated
from tests.support.snapshots import FOLDER, screen_escapes
from tests.widgets.test_themes import contrast

THEMES = sorted({path.stem for path in built_in_folder().glob("*.toml")} - {"terminal"})
# Programs choose their colours for a dark terminal, or for a light one.
COLOURS = [
    "2",
    "30",
    "37",
    "97",
    "93",
    "2;90",
    "38;5;230",
    "38;5;17",
    "38;2;255;255;255",
    "30;40",
    "97;107",
    "7;33",
]
TOUR = ["", "space", "space", "] j j", "n", "escape escape t", "escape ?"]
"""These keys lead through the preview, a failure, a diff, a dialog, the timeline and the help."""


async def toured(desk, theme):
    """Each piece of text on each screen of the tour, with its style."""
    printed = "".join(f"\x1b[{code}mworker {code}\x1b[0m\r\n" for code in COLOURS)
    desk.repo.run("auth").log("w2").write_text(printed)
    pieces = []
    async with seated(desk, (100, 30), ui=UiConfig(theme=theme)) as seat:
        await seat.sees("worker 7;33")
        for keys in TOUR:
            await seat.press(*keys.split())
            pieces += [piece for line in parse(screen_escapes(seat.app)) for piece in line]
    return {(text, style) for text, style in pieces if re.search(r"[^\s─-▟]", text)}


@pytest.mark.parametrize("theme", THEMES)
async def test_all_text_has_a_contrast_of_4_5(desk, theme):
    faint = [
        (text, str(style))
        for text, style in await toured(desk, theme)
        if style.dim or contrast(style.color.triplet.hex, style.bgcolor.triplet.hex) < 4.5
    ]
    assert faint == []


async def test_the_terminal_theme_sends_only_the_terminals_own_colours(desk):
    pieces = await toured(desk, "terminal")
    own = [style for text, style in pieces if "worker" not in text]
    assert {colour.number for style in own for colour in (style.color, style.bgcolor) if colour} <= {
        *range(16)
    }
    assert any(style.reverse for style in own)
    assert {style.color.number for text, style in pieces if text == "worker 38;5;230"} == {230}


@pytest.mark.parametrize("theme", ["midnight", "terminal"])
async def test_no_color_sends_no_colour_on_any_screen(desk, monkeypatch, theme):
    monkeypatch.setenv("NO_COLOR", "1")
    pieces = await toured(desk, theme)
    assert [text for text, style in pieces if style.color or style.bgcolor] == []
    assert any(style.reverse and "Session end" in text for text, style in pieces), "the cursor still shows"


@pytest.mark.parametrize(("theme", "no_color"), [("terminal", ""), ("midnight", "1")])
async def test_a_cursor_in_reverse_video_leaves_the_timelines_bar_alone(desk, monkeypatch, theme, no_color):
    if no_color:
        monkeypatch.setenv("NO_COLOR", no_color)
    async with seated(desk, ui=UiConfig(theme=theme)) as seat:
        await seat.press("t")
        await seat.sees("▇▇▇")
        inverted = "".join(text for line in parse(screen_escapes(seat.app)) for text, s in line if s.reverse)
    assert "api" in inverted and "▇" not in inverted


async def test_a_fields_hint_differs_from_typed_text_in_the_terminal_theme(desk):
    async with seated(desk, ui=UiConfig(theme="terminal")) as seat:
        await seat.press("/")
        pieces = [piece for line in parse(screen_escapes(seat.app)) for piece in line]
    assert [style.italic for text, style in pieces if "of an id" in text] == [True]


def test_no_screen_has_a_word_that_a_newcomer_must_look_up():
    jargon = re.compile(r"\b(rungs?|ladder|radar|territory|parked|(?<!\()Gate [12])\b", re.I)
    screens = [*FOLDER.glob("*.txt"), Path(__file__).parents[2] / "docs" / "keys.md"]
    assert [(path.name, found[0]) for path in screens if (found := jargon.search(path.read_text()))] == []
