import re
import tomllib
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.color import Color
from textual.widgets import Static

from dagmux.config.load import user_config_path
from dagmux.errors import Invalid
from dagmux_tui.graph.view import GraphView
from dagmux_tui.pages.themes import ThemesPage
from dagmux_tui.pages.timeline import TimelinePage
from dagmux_tui.text.clipping import clip_name, fit
from dagmux_tui.text.marks import LEGEND
from dagmux_tui.theme.files import Colours, built_in_folder, load_theme, read_theme, user_folder
from dagmux_tui.theme.filters import to_ascii
from dagmux_tui.theme.save import save_theme
from tests.support.runs import auth
from tests.support.snapshots import SIZES, assert_snapshot, screen_escapes, screen_text

ROOT = Path(__file__).parents[2]
BUILT_IN = sorted(path.stem for path in built_in_folder().glob("*.toml"))


def linear(colour):
    return [
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(colour).normalized
    ]


def contrast(*colours):
    """As WCAG defines it."""
    dark, light = sorted(0.2126 * r + 0.7152 * g + 0.0722 * b for r, g, b in map(linear, colours))
    return (light + 0.05) / (dark + 0.05)


def own_theme(text, name="mine"):
    user_folder().mkdir(parents=True, exist_ok=True)
    (path := user_folder() / f"{name}.toml").write_text(text)
    return path


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_theme_is_whole_readable_and_documented(name):
    colours = tomllib.loads((ROOT / "themes" / f"{name}.toml").read_text())["colors"]
    assert tuple(colours) == Colours.__struct_fields__
    assert f"`{name}`" in (ROOT / "docs" / "themes.md").read_text()
    if name == "terminal":  # Its contrast is that of the terminal's palette.
        return
    least = 7 if name == "high-contrast" else 4.5
    for meaning in colours.keys() - {"background", "surface", "selection", "faint"}:
        assert contrast(colours[meaning], colours["background"]) >= least, meaning
        assert contrast(colours[meaning], colours["selection"]) >= 3, meaning


def test_the_colour_blind_theme_keeps_its_states_apart_without_red_and_green():
    def seen(meaning):
        red, green, blue = linear(getattr(load_theme("colorblind").colours, meaning))
        return ((red + 2 * green) / 3) ** 0.45, blue**0.45

    for one, other in [*combinations(("running", "attention", "merged", "failed"), 2), ("added", "removed")]:
        assert max(abs(a - b) for a, b in zip(seen(one), seen(other), strict=True)) > 0.2, (one, other)


def test_every_state_has_a_shape_of_its_own_one_cell_wide_in_ascii_too():
    glyphs = [mark.glyph for mark, _ in LEGEND]
    assert set(map(cell_len, glyphs)) == {1}
    assert len(set(glyphs)) == len({to_ascii(glyph) for glyph in glyphs}) == len(glyphs)


@given(
    st.lists(st.sampled_from(["a", " ", "日", "🚀", "é", "e\u0301", "❤\ufe0f", "👩\u200d💻", "─", "…"])),
    st.integers(0, 12),
)
def test_widths_hold_for_any_script(pieces, cells):
    text = "".join(pieces)
    assert cell_len(to_ascii(text)) == cell_len(text)
    assert cell_len(fit(text, cells)) == cells
    assert cell_len(clip_name(text, cells)) <= cells


def test_a_theme_takes_what_it_leaves_out_from_the_one_that_it_extends():
    colours = read_theme(own_theme('\ufeffextends = "paper"\r\n[colors]\r\naccent = "#ABCDEF"')).colours
    assert (colours.accent, colours.text) == ("#abcdef", load_theme("paper").colours.text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[colors]\nacent = "#000000"', "mine.toml:2: unknown colour `acent`\nDid you mean `accent`?"),
        ('[colors]\n\ntext = "red"', "mine.toml:3: `text` is `red`, which is not a colour"),
        ('extends = "mine"', "mine.toml:1: `extends` names `mine`, which is not a built-in theme"),
        ("[colours]", "mine.toml:1: unknown key `colours`\nDid you mean `colors`?"),
        ('[colors]\ntext = "ansi_red"', "`text` is `ansi_red`, which needs the terminal's own background"),
        ("[colors", "mine.toml:1: not valid TOML"),
    ],
)
def test_a_bad_theme_is_told_with_its_place(text, said):
    with pytest.raises(Invalid, match=re.escape(said)):
        read_theme(own_theme(text))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '[ui]\ntheme = "ember"\n'),
        ("# mine\nreview = 'auto'", "# mine\nreview = 'auto'\n[ui]\ntheme = \"ember\"\n"),
        ("[ui] # look\r\nascii = true\r\n", '[ui] # look\r\nascii = true\r\ntheme = "ember"\r\n'),
        (
            "\ufeff[ui]\n# theme = \"a\"\ntheme  =  'b' # c\n",
            "\ufeff[ui]\n# theme = \"a\"\ntheme  =  'ember' # c\n",
        ),
        ('[gates]\ntheme = "x"\n# [ui]\n', '[gates]\ntheme = "x"\n# [ui]\n\n[ui]\ntheme = "ember"\n'),
        ("ui.ascii = true\n[gates]\n", 'ui.ascii = true\nui.theme = "ember"\n[gates]\n'),
        ("ui = { ascii = true }\n", 'ui = { ascii = true, theme = "ember"}\n'),
        ("ui = {}\n", 'ui = {theme = "ember"}\n'),
    ],
)
def test_saving_the_choice_changes_nothing_else(home, before, after):
    (real := home / "dotfiles.toml").write_bytes(before.encode())
    real.chmod(0o640)
    (link := home / "config.toml").symlink_to(real)
    save_theme(link, "ember")
    assert real.read_bytes().decode() == after
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640


def test_a_broken_configuration_is_left_alone(home):
    (path := home / "config.toml").write_text("[ui")
    with pytest.raises(Invalid, match="not valid TOML"):
        save_theme(path, "ember")
    assert path.read_text() == "[ui"


async def test_a_saved_file_is_reloaded_and_a_bad_one_is_only_a_toast(alone, until):
    path = own_theme('[colors]\nbackground = "#010101"')
    async with alone(Static("x"), theme="mine") as pilot:
        pilot.app.theme_manager.watch()
        path.write_text('[colors]\nbackground = "#020202"')
        await until(lambda: "48;2;2;2;2" in screen_escapes(pilot.app)[0])
        path.with_name(".draft").write_text('[colors]\nbackground = "[b]"')
        path.with_name(".draft").replace(path)
        await until(lambda: "`[b]`" in screen_text(pilot.app))
        assert pilot.app.theme_styles.colour("background") == "#020202"


async def test_an_unknown_theme_falls_back_and_says_so(alone, until):
    async with alone(Static("x"), theme="embr") as pilot:
        pilot.app.theme_manager.watch()
        await until(lambda: "Did you mean `ember`?" in screen_text(pilot.app))
        assert pilot.app.theme_styles.file.name == "midnight"


async def test_ascii_mode_covers_borders_bars_and_scrollbars(cockpit):
    async with cockpit(auth(), TimelinePage, ascii=True) as pilot:
        assert screen_text(pilot.app).isascii()
        assert "+-" in screen_text(pilot.app)


async def test_no_color_sends_no_colour_and_still_shows_the_cursor(alone, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with alone(graph := GraphView()) as pilot:
        graph.show(auth())
        graph.select("oauth")
        await pilot.pause()
        escapes = "".join(screen_escapes(pilot.app))
        assert set(";".join(re.findall(r"\x1b\[([\d;]*)m", escapes)).split(";")) <= {"0", "1", "2", "7"}
        assert "\x1b[1;7moauth" in escapes


@pytest.mark.parametrize("size", SIZES)
async def test_the_picker(cockpit, size):
    async with cockpit(auth(), lambda _: ThemesPage(), size) as pilot:
        assert_snapshot(pilot.app, "themes")


@pytest.mark.parametrize(("key", "kept"), [("enter", "paper"), ("escape", "midnight")])
async def test_the_picker_previews_and_saves_only_on_enter(cockpit, until, key, kept):
    async with cockpit(auth(), lambda _: ThemesPage()) as pilot:
        await pilot.press("j")
        await until(lambda: pilot.app.theme_styles.file.name == "paper")
        await pilot.press(key)
        assert pilot.app.theme_styles.file.name == kept
        saved = user_config_path().read_text() if user_config_path().exists() else None
        assert saved == ('[ui]\ntheme = "paper"\n' if key == "enter" else None)
