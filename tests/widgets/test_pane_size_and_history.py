"""Sizing a pane, typing into it, and the history of a full-screen program, on real tmux."""

import os
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.base.text import plain
from dagmux.client.keyboard import Key, Keyboard, Pasted, Typed
from dagmux.client.replay import scrolled_away
from dagmux.client.screens import Screen, fit, history
from dagmux.tmux.server import Server
from dagmux_tui.widgets.pane import PaneView
from tests.support.rig import until as wait

CURSES = """
import curses
def main(screen):
    for last in range(1, 201):
        rows = screen.getmaxyx()[0] - 2
        screen.erase()
        for y, number in enumerate(range(max(0, last - rows), last)):
            screen.addstr(y, 0, f"step {number}: {'abcdefg'[number % 7] * (number % 13)}")
        screen.addstr(rows + 1, 0, f"> working for {last}s")
        screen.refresh()
    screen.getch()
curses.wrapper(main)
"""
REPAINTING = r"""
import sys
print("\x1b[?1049h", end="")
for last in range(1, 201, 1):
    lines = [f"step {n}: {'abcdefg'[n % 7] * (n % 13)}" for n in range(max(0, last - 30), last)]
    rows = "".join(f"\x1b[{y + 1};1H\x1b[32m{line}\x1b[0m\x1b[K" for y, line in enumerate(lines))
    print(f"\x1b[?2026h{rows}\x1b[40;1H> working for {last}s\x1b[?2026l", end="", flush=True)
sys.stdin.read()
"""


def started(tmux, home, script="true"):
    return Screen(tmux.socket, tmux.start("w", script, home / "log"), home / "log", "w", "test")


def size(tmux, screen):
    return tmux.cmd("display-message", "-p", "-t", screen.pane, "#{pane_width}x#{pane_height}")[0]


async def test_a_pane_takes_the_size_of_its_view(alone, tmux, home, until):
    screen, view = started(tmux, home), PaneView()
    view.sizing = "fit"
    async with alone(view, (70, 20)) as pilot:
        view.watch_screen(screen)
        await until(lambda: size(tmux, screen) == "70x20")
        await pilot.resize_terminal(150, 45)
        await until(lambda: size(tmux, screen) == "150x45")


def test_a_pane_is_not_resized_back_and_forth(tmux, home):
    screen = started(tmux, home)
    changed = [fit(screen, *panel) for panel in [(80, 30), (80, 29), (80, 30), (84, 30), (150, None)]]
    assert (changed, size(tmux, screen)) == ([True, True, False, False, False], "80x29")
    assert fit(screen, 10, 3)
    assert size(tmux, screen) == "40x12"


def test_a_pane_that_another_open_cockpit_has_sized_is_left_to_that(tmux, home):
    screen = started(tmux, home)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        tmux.cmd("set-option", "-w", "-t", screen.pane, "@dagmux_sized_by", str(other.pid))
        assert not fit(screen, 80, 30)
    assert fit(screen, 80, 30)


def test_whoever_attaches_gets_the_whole_terminal_and_keeps_it(tmux, home):
    screen, outer = started(tmux, home), Server(f"{tmux.socket}-outer")
    assert fit(screen, 60, 20)
    attach = ["env", "-u", "TMUX", "tmux", "-S", tmux.socket, "attach", "-t", screen.pane]
    outer.cmd("-f", os.devnull, "new-session", "-d", "-x", "100", "-y", "31", *attach)
    try:
        wait(lambda: size(tmux, screen) == "100x30")
        assert not fit(screen, 60, 20)
    finally:
        outer.cmd("kill-server")
    wait(lambda: fit(screen, 60, 20))
    assert size(tmux, screen) == "60x20"


def test_what_has_gathered_is_typed_in_one_call_and_arrives_whole(tmux, home, monkeypatch):
    out = home / "typed"
    started(tmux, home, f"stty raw -echo; touch {out}; exec cat > {out}")
    wait(out.exists)
    keyboard = Keyboard(SimpleNamespace(socket=tmux.socket, session="test"), SimpleNamespace(id="w"))
    keyboard.send([Typed(";")])
    calls, run = [], Server.run
    monkeypatch.setattr(Server, "run", lambda server, args: calls.append(args) or run(server, args))
    text = "-l é #{pane_id} \\; 日本 " * 2000
    keyboard.send([*map(Typed, text), Key("Enter"), Pasted("one\ntwo;"), Key("C-a"), Typed("x")])
    wait(lambda: out.read_bytes() == f";{text}\rone\rtwo;\x01x".encode())
    assert len(calls) == 1


@pytest.mark.parametrize("program", [CURSES, REPAINTING], ids=["curses", "repainting"])
def test_the_history_of_a_full_screen_program_has_every_line_once_and_in_order(tmux, home, program):
    def steps():
        return [line for line in map(plain_text, history(screen, 10_000)) if "step" in line]

    screen = started(tmux, home, f"{shlex.quote(sys.executable)} -c {shlex.quote(program)}")
    wanted = [f"step {number}: {'abcdefg'[number % 7] * (number % 13)}".strip() for number in range(200)]
    wait(lambda: steps() == wanted, lambda: "|".join(line[5:8] for line in steps()), 20)
    assert sum("working for" in line for line in history(screen, 10_000)) < 5
    tmux.cmd("kill-server")
    assert steps() == wanted


def test_lines_that_repeat_are_kept_and_a_spinner_is_not():
    code = [line for number in range(20) for line in (f"if (x == {number}) {{", "}")]
    output = ""
    for last in range(1, len(code) + 1):
        for spinner in "|/":
            rows = ["The title", *code[max(0, last - 8) : last], f"{spinner} Thinking"]
            output += "\x1b[H" + "".join(f"{row}\x1b[K\r\n" for row in rows)
    assert scrolled_away(output, 12)[0] == code[:-8]


def plain_text(line):
    return plain(line).strip()


PIECES = [*"\r\n\b\ta日;9", "\x1b[", "\x1b[999999", "\x1b[?2026h", "\x1b[?1049l", "\x1bM", "\x1b8", "\x1b]0;"]


@given(
    st.lists(
        st.sampled_from([*PIECES, *(f"\x1b[{n}{c}" for n in ("", "2;5") for c in "ABHJKLMPSTXr@"), *"HrLS"])
    )
)
def test_any_output_replays_to_plain_text(pieces):
    earlier, screen = scrolled_away("".join(pieces), 4)
    assert all(line.isprintable() for line in earlier + screen)
