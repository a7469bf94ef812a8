"""Screens as plain text, compared with stored ones. `UPDATE_SNAPSHOTS=1 pytest ...` stores them anew."""

import difflib
import os
from pathlib import Path

from rich.color import ColorSystem
from textual._context import visible_screen_stack
from textual.strip import Strip

FOLDER = Path(__file__).parents[1] / "snapshots"
SIZES = [(80, 24), (160, 48)]


def screen_text(app):
    """What the app shows now, without colours and without spaces at the ends of lines."""
    return "".join(f"{strip.text.rstrip()}\n" for strip in _strips(app))


def assert_snapshot(app, name):
    """Fail unless the screen is as `tests/snapshots/NAME-WIDTHxHEIGHT.txt` has it."""
    path, shown = FOLDER / f"{name}-{app.size.width}x{app.size.height}.txt", screen_text(app)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        FOLDER.mkdir(exist_ok=True)
        path.write_text(shown, encoding="utf-8")
    assert path.exists(), f"There is no {path.name}; UPDATE_SNAPSHOTS=1 would store this:\n{shown}"
    stored = path.read_text(encoding="utf-8")
    changes = difflib.unified_diff(stored.splitlines(), shown.splitlines(), path.name, "now", lineterm="")
    assert shown == stored, "\n".join(changes)


def screen_escapes(app):
    """The screen's lines as the terminal would get them."""
    return [
        "".join(
            Strip.render_style(style, text, ColorSystem.TRUECOLOR) if style else text
            for text, style, _ in strip
        )
        for strip in _strips(app)
    ]


def save_picture(app, out):
    """Save the screen of an app under test as a PNG, to look at."""
    from tests.support.picture import save

    save(screen_escapes(app), *app.size, out)


def _strips(app):
    with app._context():
        # Without this, a dialog that is rendered before the app has painted it caches a blank backdrop.
        visible_screen_stack.set(app._background_screens)
        return app.screen._compositor.render_strips()
