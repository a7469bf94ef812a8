import asyncio
import inspect
import shlex
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
from textual.app import App

from dagmux.client.handle import RunHandle
from dagmux.config.model import UiConfig
from dagmux.errors import DagmuxError
from dagmux.repo import Repo
from dagmux.tmux.server import Server
from dagmux.tmux.session import Session
from dagmux_tui.cockpit import Cockpit
from dagmux_tui.framework.page import Page
from dagmux_tui.live.follower import RunView
from dagmux_tui.theme.manager import ThemeManager
from tests.support.runs import auth_events


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run a test that is a coroutine."""
    if inspect.iscoroutinefunction(test := pyfuncitem.obj):
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
        return True
    return None


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "NO_COLOR", "TMUX"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def until():
    async def wait(condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, f"never came true: {inspect.getsource(condition)}"
            await asyncio.sleep(0.02)

    return wait


class Panes(Server):
    """A private tmux server whose panes run shell scripts."""

    def start(self, tag, script, log):
        log.parent.mkdir(parents=True, exist_ok=True)
        session = Session(self, "test")
        pane = session.open_window(session.find().session, tag)
        session.start(pane, tag, ["sh", "-c", f"{script}\nexec cat"], log.parent, log)
        return pane

    def printing(self, tag, text, log):
        return self.start(tag, f"printf %s {shlex.quote(text)}", log)


@pytest.fixture
def tmux(home):
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder:
        server = Panes(f"{folder}/tmux")
        session = Session(server, "test")
        session.open(session.find(), "", home)
        yield server
        with suppress(DagmuxError):
            server.cmd("kill-server")


@pytest.fixture
def alone():
    """Shows one widget in an app of its own."""

    @asynccontextmanager
    async def show(widget, size=(80, 24), **ui):
        class Host(App):
            def __init__(self):
                super().__init__()
                self.theme_manager = ThemeManager(self, UiConfig(**ui))

            def compose(self):
                yield widget

        async with Host().run_test(size=size, notifications=True) as pilot:
            yield pilot
            pilot.app.theme_manager.close()

    return show


class StoredRun:
    """What a page asks of the client and of the database, answered from a run built by hand."""

    def __init__(self, folder):
        self.repo = Repo(folder, folder / ".git", folder / "state")
        self.entries = auth_events()
        self.status = None

    def run(self, name):
        return RunHandle(name, self.repo, self, None)

    def heads(self):
        return {}

    def change_stamp(self):
        return None

    def load(self, name):
        return self.status.run

    def events(self, name, after=0):
        return [entry for entry in self.entries if entry.seq > after]


@pytest.fixture
def client(home):
    # The screens show the repository's name, and that of pytest's folder depends on the order of the tests.
    (folder := home / "shop").mkdir()
    return StoredRun(folder)


@pytest.fixture
def cockpit(client):
    """Opens one screen of the real app on a moment of a run."""

    class Bare(Cockpit):
        CSS_PATH = Path(inspect.getfile(Cockpit)).with_name(Cockpit.CSS_PATH)

        def show(self, status):
            self.live.view = RunView(status)
            self.redraw()

        def catch_up(self):
            """The test alone says what is shown."""

        async def _open_first_pages(self):
            await self.push_screen(Page())

    @asynccontextmanager
    async def show(status, screen, size=(80, 24), **ui):
        client.status = status
        app = Bare(client, status.run.name, ui=UiConfig(**ui))
        async with app.run_test(size=size, notifications=True) as pilot:
            app.show(status)
            await app.push_screen(screen(app.live))
            await pilot.pause()
            while app.fetching:
                await pilot.pause()
            await pilot.pause()
            yield pilot

    return show
