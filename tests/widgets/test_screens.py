"""The wall, the scrollback, the timeline and contention, in the real app."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from textual.geometry import Size

from dagmux.plan.model import Task
from dagmux.report.history import Span
from dagmux.run.query.status import Status
from dagmux_tui.pages.contention import ContentionPage, meter, with_open_waits
from dagmux_tui.pages.scrollback import ScrollbackPage
from dagmux_tui.pages.timeline import TimelinePage
from dagmux_tui.pages.wall import WallPage, grid_for
from dagmux_tui.widgets.gantt import bar
from tests.support.runs import auth, auth_events, status_of
from tests.support.snapshots import SIZES, assert_snapshot, screen_text


@pytest.fixture
def live(tmux, client):
    """Gives each worker of a run a real pane, which prints what `script` makes of its task's id."""

    def start(status, script="seq -f '{task} says %g' 60"):
        run, workers = status.run, {}
        for id, worker in run.workers.items():
            log = client.repo.run(run.name).log(id)
            workers[id] = replace(worker, pane=tmux.start(id, script.format(task=worker.task), log))
        run = replace(run, workers=workers, setup=replace(run.setup, socket=tmux.socket))
        return Status(run, status.locks, status.now)

    return start


def crowd(count):
    return status_of([Task(f"t{n}") for n in range(count)], {f"t{n}": "running" for n in range(count)})


@pytest.mark.parametrize("size", SIZES)
async def test_the_wall(cockpit, live, until, size):
    async with cockpit(live(auth()), lambda live: WallPage(live, "ui"), size) as pilot:
        await until(lambda: screen_text(pilot.app).count("says 60") == 3)
        assert_snapshot(pilot.app, "wall")


async def test_the_wall_pages_zooms_and_keeps_its_worker(cockpit, live, until):
    status = live(crowd(6))
    async with cockpit(status, WallPage) as pilot:
        await pilot.press("l", "j", "j")
        await until(lambda: "t4 says 60" in screen_text(pilot.app) and "t5 says 60" in screen_text(pilot.app))
        assert "page 2 of 2" in screen_text(pilot.app)
        await pilot.press("z")
        await until(lambda: "t5 says 42" in screen_text(pilot.app))
        assert "t4" not in screen_text(pilot.app)
        pilot.app.show(
            Status(replace(status.run, workers=dict([*status.run.workers.items()][2:])), now=status.now)
        )
        await pilot.press("escape")
        assert pilot.app.screen.subject == "t5"


@given(st.integers(0, 300), st.integers(1, 400), st.integers(1, 120))
def test_a_grid_has_no_empty_row_and_no_tiny_tile(tiles, width, height):
    columns, rows = grid_for(tiles, Size(width, height))
    assert columns * (rows - 1) < max(1, tiles)
    assert (columns == 1 or width // columns >= 40) and (rows == 1 or height // rows >= 10)


@pytest.mark.parametrize("size", SIZES)
async def test_the_scrollback_is_searched_from_its_end(cockpit, live, tmux, until, size):
    status = live(auth(), "seq -f 'Line %g of {task}' 500")
    await until(lambda: "Line 500 of api" in tmux.capture(status.run.worker_of("api").pane))
    async with cockpit(status, lambda live: ScrollbackPage(live, "api"), size) as pilot:
        assert "Line 500 of api" in screen_text(pilot.app)
        await pilot.press("/", *"e 12", "enter")
        assert "11 of 11" in screen_text(pilot.app)
        await pilot.press("N")
        assert "Line 12 of api" in screen_text(pilot.app)
        assert_snapshot(pilot.app, "scrollback")
        await pilot.press("/", *"LINE", "enter")
        assert "no match" in screen_text(pilot.app)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("name", "screen"), [("timeline", TimelinePage), ("contention", ContentionPage)])
async def test_snapshot(cockpit, name, screen, size):
    async with cockpit(auth(), screen, size) as pilot:
        assert_snapshot(pilot.app, name)


async def test_the_timeline_zooms_and_narrows_its_log_to_a_task(cockpit):
    async with cockpit(auth(), TimelinePage, (160, 48)) as pilot:
        await pilot.press("j", "tab", "+", "+")
        text = screen_text(pilot.app)
        assert "Events of schema" in text and "schema was sent back" in text and "types is" not in text
        assert "╷4:00" in text and "╷20:00" not in text


@pytest.mark.parametrize(
    ("screen", "said"),
    [
        (WallPage, "No worker is running."),
        (TimelinePage, "No task has started"),
        (ContentionPage, "No task"),
    ],
)
async def test_a_run_in_which_nothing_has_happened_says_so(cockpit, client, screen, said):
    client.entries = []
    async with cockpit(status_of([Task("a")]), screen) as pilot:
        await pilot.press("j", "G", "l", "pagedown", "g", "h")
        assert said in screen_text(pilot.app)


def test_a_cell_of_a_bar_shows_what_took_most_of_it():
    spans = [Span(10, 14, "slot"), Span(14, 31, "working"), Span(45, 45.1, "operator")]
    assert bar(spans, 0, 10, 6) == [None, "working", "working", "working", "operator", None]


def test_a_wait_that_goes_on_counts():
    assert with_open_waits(auth_events(), auth()) == [("npm", 3, 120 + 120, 180 + 60 + 130)]


@pytest.mark.parametrize(("waited", "cells"), [(0.02, 0), (1, 1), (300, 5), (600, 10)])
def test_taking_a_free_lock_is_no_wait(waited, cells):
    assert meter(waited, 600 if waited >= 1 else waited).count("▇") == cells
