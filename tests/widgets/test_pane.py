import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.style import Style

from dagmux.client.logs import log_tail
from dagmux.client.screens import Screen, capture
from dagmux_tui.widgets import pane as pane_module
from dagmux_tui.widgets.ansi import parse, text_of
from dagmux_tui.widgets.pane import PaneView
from tests.support.snapshots import screen_escapes, screen_text

HOSTILE = (
    "\x1b]8;;https://example.invalid\x1b\\link\x1b]8;;\x1b\\ \x1b]52;c;aGk=\x07\x1b]0;title\x07\x1b[5mend\n"
)


@pytest.mark.parametrize(
    ("escape", "style"),
    [
        ("1;31", "bold color(1)"),
        ("97;104", "color(15) on color(12)"),
        ("38;5;208;4", "underline color(208)"),
        ("48;2;1;2;3", "on #010203"),
        ("38:2::1:2:3", "#010203"),
        ("1;2;22;3", "italic"),
        ("31;39;58;5;1;4:3", "underline"),
    ],
)
def test_colours_and_emphasis_come_through_and_run_on_into_the_next_line(escape, style):
    ((_, found),) = parse([f"\x1b[{escape}m", "x"])[1]
    assert str(found) == str(Style.parse(style))


@given(
    st.lists(
        st.sampled_from([*"\x1b[]m;:0389\x07\x9b\\P a\r\x0e\u202e", "\x1b[", "38;2;", "999"]), max_size=30
    )
)
def test_nothing_else_does(pieces):
    (line,) = parse(["".join(pieces)])
    assert text_of(line).isprintable()
    assert not any(style.link for _, style in line)


def test_a_log_shows_the_last_state_of_a_progress_bar(home):
    (log := home / "log").write_bytes(b"cut in the middle\r\n10%\r50%\r100%\r\nbad \xff byte\r\n")
    assert log_tail(log, 35) == ["100%", "bad \ufffd byte", ""]


def test_the_log_of_a_program_that_repaints_shows_its_last_screen(home):
    frames = "".join(f"\x1b[2A\r\x1b[9G{second}s\r\x1b[2B" for second in range(1, 10)) * 400
    (log := home / "log").write_text(f"> Fix it\r\nWorking 0s\r\n? for help\r\n{frames}")
    assert log_tail(log, 32 * 1024) == ["> Fix it", "Working 9s", "? for help"]


async def test_it_shows_the_newest_output_in_colour_and_follows(alone, tmux, home, until):
    pane = tmux.start("w", r"seq 30; printf '\033[38;2;201;202;103mlast\033[0m\n'", home / "log")
    async with alone(view := PaneView(), (20, 4)) as pilot:
        view.watch_screen(Screen(tmux.socket, pane, home / "log", tag="w"))
        await until(lambda: screen_text(pilot.app).split() == ["28", "29", "30", "last"])
        assert "38;2;201;202;103" in screen_escapes(pilot.app)[3]
        tmux.cmd("send-keys", "-t", pane, "typed")
        await until(lambda: screen_text(pilot.app).split()[-2:] == ["last", "typed"])


async def test_a_pane_that_is_gone_gives_way_to_its_log_which_cannot_drive_the_terminal(
    alone, tmux, home, until
):
    pane = tmux.printing("w", HOSTILE, log := home / "log")
    await until(lambda: log.exists() and "end" in log.read_text())
    tmux.cmd("kill-server")
    async with alone(view := PaneView()) as pilot:
        view.watch_screen(Screen(tmux.socket, pane, log))
        await until(lambda: screen_text(pilot.app).strip() == "link end")
        assert "\x1b]" not in "".join(screen_escapes(pilot.app))


async def test_one_call_serves_many_panes_though_one_is_gone_and_one_is_anothers(tmux, home, until):
    panes = [tmux.printing(tag, f"screen of {tag}", home / tag) for tag in "abc"]
    (home / "old").write_text("the old log")
    sources = [
        Screen(tmux.socket, panes[0], None, "a"),
        Screen(tmux.socket, "%99", home / "old"),
        Screen(tmux.socket, panes[1], home / "old", "not-b"),
        Screen(tmux.socket, panes[2], None, "c"),
    ]
    wanted = ["screen of a", "the old log", "the old log", "screen of c"]
    await until(lambda: ["".join(lines) for lines in capture(sources)] == wanted)


@pytest.mark.parametrize("hidden", [False, True], ids=["quiet", "hidden"])
async def test_a_quiet_or_hidden_pane_is_not_captured(alone, tmux, home, until, monkeypatch, hidden):
    captures, looks = [], []
    monkeypatch.setattr(pane_module, "QUIET_SECONDS", 0.01)
    monkeypatch.setattr(pane_module, "UNLOGGED_SECONDS", 1000)
    monkeypatch.setattr(pane_module, "capture", lambda sources: captures.append(1) or capture(sources))
    pane = tmux.printing("w", "hello", log := home / "log")
    await until(lambda: log.exists() and log.read_text() == "hello")
    async with alone(view := PaneView()) as pilot:
        view.watch_screen(Screen(tmux.socket, pane, log))
        await until(lambda: "hello" in screen_text(pilot.app))
        if hidden:
            view.display = False
            await pilot.pause()
            tmux.cmd("send-keys", "-t", pane, "more")
        is_due, before = view.is_due, len(captures)
        monkeypatch.setattr(view, "is_due", lambda: looks.append(1) or is_due())
        await until(lambda: len(looks) > 10)
        await asyncio.sleep(0)
        assert len(captures) == before


async def test_a_pane_whose_log_is_full_still_follows(alone, tmux, home, until, monkeypatch):
    monkeypatch.setattr(pane_module, "UNLOGGED_SECONDS", 0.2)
    (full := home / "full").write_text("stands still")
    pane = tmux.printing("w", "hello ", home / "log")
    async with alone(view := PaneView()) as pilot:
        view.watch_screen(Screen(tmux.socket, pane, full))
        await until(lambda: "hello" in screen_text(pilot.app))
        tmux.cmd("send-keys", "-t", pane, "again")
        await until(lambda: "hello again" in screen_text(pilot.app))


async def test_an_expected_pane_is_captured_once_and_shown_without_waiting(alone, tmux, home, until):
    here, below = (
        Screen(tmux.socket, tmux.printing(tag, tag, home / tag), None) for tag in ("here", "below")
    )
    await until(lambda: "below" in capture([below])[0])
    async with alone(view := PaneView()) as pilot:
        view.watch_screen(here)
        view.expect([below])
        await until(lambda: not view.unseen() and "here" in screen_text(pilot.app))
        view.watch_screen(below)
        assert screen_text(pilot.app).split() == ["below"]
