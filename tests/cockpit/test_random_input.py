"""Random keys, pastes, clicks and resizes on every screen, with no wait between them, as the run changes.

A failure names its scene and seed. `DAGMUX_SEEDS=50` tries more seeds than the usual one.
"""

import asyncio
import itertools
import os
import random
import shutil
from pathlib import Path

import pytest
from textual import events
from textual.geometry import Size

from dagmux.run.step import step
from dagmux_tui.framework.page import Page
from dagmux_tui.framework.registry import PageName
from dagmux_tui.pages import action_sets, page_class
from dagmux_tui.pages.main.run_actions import RunActionsPage
from tests.cockpit.test_screens import SCENES, with_other_runs
from tests.support.cockpit import seated
from tests.support.runs import NOW
from tests.support.world import World

OPENINGS = {name: (arrange, keys) for name, (arrange, keys, _) in SCENES.items() if "main-" not in name} | {
    "wall": (None, "w"),
    "timeline": (None, "t"),
    "scrollback": (None, "s"),
    "contention": (None, "c"),
    "themes": (None, "T"),
    "other-run": (with_other_runs, "G j"),
    "new-session": (None, "n"),
    "allowed": (None, "Y"),
    "orphaned": (lambda desk: desk.asking("orphaned", "was built on types"), "space"),
    "pull-request": (
        lambda desk: desk.change("head", pull_requests=("https://x.test/a/b/pull/1",)),
        "P",
    ),
}
EVENTS = 90
LEAVING = {"quit", "suspend"}
PASTES = ["", "two\nlines\r\n", "[bold]x[/]", "\x1b[2J\x1b]0;x\x07", "日本語 👩‍💻", "word " * 400, "\0\t"]
SIZES = [(80, 24), (160, 48), (100, 30), (40, 12), (20, 5), (3, 2), (200, 8)]


class Beneath(World):
    """Changes the desk's run by the real rules, with random reports, outcomes and requests."""

    def __init__(self, desk, draw):
        super().__init__()
        self.desk, self.draw = desk, draw
        self.now, self.ids, self.unanswered, self.awaited = NOW, itertools.count(), set(), {}

    def apply(self, event):
        draft = step(self.run, event, self.now)
        self.run = self.desk.run = draft.run
        return draft.replies.get(getattr(event, "id", None))

    def change(self):
        self.run, number, which = self.desk.run, self.draw.randrange(20), self.draw.randrange(20)
        changes = [lambda: self.steer(number, which)]
        if self.run.jobs:
            changes += [lambda: self.end_job(number, self.draw.choice([0, 0, 0, 1, 2]))] * 3
        if self.speakers():
            changes += [lambda: self.report(number, which), lambda: self.finish(number, False)]
        self.draw.choice(changes)()


@pytest.fixture
def confined(desk, tmp_path, monkeypatch):
    """Whatever is pressed, no program but git can start, and a plan is saved only in the repository."""
    (programs := tmp_path / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.chdir(desk.repo.root)
    save = RunActionsPage._save
    monkeypatch.setattr(RunActionsPage, "_save", lambda page, name: save(page, Path(name).name))
    for action in LEAVING:
        monkeypatch.setattr(Page, f"action_{action}", lambda page: None)
    return desk


def send_something(seat, draw, every_key):
    app, kind = seat.app, draw.random()
    if kind < 0.5:  # Most keys are the page's own, or it would soon be left.
        own = [key for action in app.screen.ACTIONS.all for key in action.keys.split()]
        seat.post(draw.choice(own))
    elif kind < 0.75:
        seat.post(draw.choice(every_key))
    elif kind < 0.8:
        app.post_message(events.Paste(draw.choice(PASTES)))
    elif kind < 0.95:
        x, y = draw.randrange(app.size.width), draw.randrange(app.size.height)
        clicks = [events.MouseDown, events.MouseUp] * draw.choice([1, 2])
        for event in draw.choice([clicks, clicks, [events.MouseScrollDown], [events.MouseScrollUp]]):
            app.post_message(event(None, x, y, 0, 0, 1, False, False, False, x, y))
    else:
        size = Size(*draw.choice(SIZES))
        app._driver._size = size
        app.post_message(events.Resize(size, size))


@pytest.mark.parametrize("seed", range(int(os.environ.get("DAGMUX_SEEDS", "1"))))
@pytest.mark.parametrize("scene", OPENINGS)
async def test_nothing_crashes(confined, scene, seed):
    (arrange, keys), draw = OPENINGS[scene], random.Random(f"{scene} {seed}")
    every_key = sorted({key for page in action_sets() for action in page.all for key in action.keys.split()})
    every_key += ["backspace", "delete", "f5", "é", "語"]
    if arrange:
        arrange(confined)
    beneath = Beneath(confined, draw)
    async with seated(confined) as seat:
        seat.post(*keys.split())
        for _ in range(EVENTS):
            if seat.app.crash:
                break
            send_something(seat, draw, every_key)
            if draw.random() < 0.15:
                beneath.change()
                seat.app.watcher.refresh()
                seat.app.call_later(seat.app.catch_up)
            await asyncio.sleep(0)
            if draw.random() < 0.3:  # The keys that follow are drawn for the page that these have led to.
                await taken(seat.app)
        await taken(seat.app)
        assert seat.app.crash is None


async def taken(app):
    """Wait until the app has taken what was sent, though it may have painted and loaded none of it."""
    done = asyncio.Event()
    app.call_later(done.set)
    async with asyncio.timeout(30):
        while not (done.is_set() or app.crash):
            await asyncio.sleep(0.001)


async def test_every_page_has_a_scene(desk):
    reached = set()
    for arrange, keys in OPENINGS.values():
        run, locks = desk.run, desk.locks
        if arrange:
            arrange(desk)
        async with seated(desk) as seat:
            await seat.press(*keys.split())
            reached |= {type(page) for page in seat.app.pages()}
        desk.run, desk.locks, desk.others = run, locks, []
    assert set(map(page_class, PageName)) - reached == set()
