"""Each use of Textual's private API still does its job, so an upgrade that drops one fails here."""

import ast
import asyncio
from pathlib import Path

from textual._context import active_message_pump
from textual.filter import Monochrome
from textual.screen import Screen

from dagmux_tui import textual_private


class Probe(textual_private.QuietCrashApp):
    error = None

    def crashed(self, error):
        self.error = error


def in_app(check):
    async def run():
        app = Probe()
        async with app.run_test():
            await app.push_screen(textual_private.BatchAwareScreen())
            check(app)

    asyncio.run(run())


def test_no_other_module_uses_the_private_api():
    found = []
    package = Path(textual_private.__file__).parent
    for path in set(package.rglob("*.py")) - {Path(textual_private.__file__)}:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "textual":
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                names = [node.attr]
            else:
                continue
            found += [(path.name, name) for name in names if name[0] == "_" and name[1] != "_"]
    assert [use for use in found if use[1] != "_replace"] == []


def test_a_character_has_its_key_name():
    assert textual_private.character_key("?") == "question_mark"


def test_toasts_are_seen():
    async def run():
        app = Probe()
        async with app.run_test() as pilot:
            assert not textual_private.has_toasts(app)
            app.notify("Hello")
            await pilot.pause()
            assert textual_private.has_toasts(app)

    asyncio.run(run())


def test_a_screen_does_not_paint_during_a_batch(monkeypatch):
    def check(app):
        painted = []
        monkeypatch.setattr(Screen, "_compositor_refresh", lambda screen: painted.append(screen))
        with app.batch_update():
            assert textual_private.is_batching(app)
            app.screen._compositor_refresh()
        assert painted == []
        app.screen._compositor_refresh()
        assert painted == [app.screen]

    in_app(check)


def test_a_screen_paints_by_our_timer():
    def check(app):
        frames = [timer._interval for timer in app.screen._timers if timer.name == "screen_update"]
        assert frames == [textual_private.FRAME_SECONDS]

    in_app(check)


def test_a_filter_that_is_added_is_applied():
    def check(app):
        textual_private.line_filters(app).append(added := Monochrome())
        assert added in app.get_line_filters()

    in_app(check)


def test_escapes_reach_the_driver(monkeypatch):
    def check(app):
        written = []
        monkeypatch.setattr(app._driver, "write", written.append)
        textual_private.write_to_terminal(app, "\x1b]2;title\x07")
        assert written == ["\x1b]2;title\x07"]

    in_app(check)


def test_a_screen_can_be_acted_as():
    def check(app):
        with textual_private.acting_as(app.screen):
            assert active_message_pump.get() is app.screen

    in_app(check)


def test_a_crash_is_handed_over_and_prints_no_traceback(capsys):
    app, error = Probe(), ValueError("secret")

    def fail():
        raise error

    async def crash(_):
        app.call_later(fail)

    app.run(headless=True, auto_pilot=crash)
    assert app.error is error
    assert "secret" not in "".join(capsys.readouterr())
