"""What the watch over one pane makes of recorded screens, on a clock that the test moves."""

import threading
from types import SimpleNamespace

import msgspec
import pytest

from dagmux.agents.activity import AtQuotaDialog, Untested
from dagmux.agents.claude import Claude
from dagmux.config.model import Config
from dagmux.host.local.terminal import pane
from dagmux.host.local.terminal.version import VersionProbe
from dagmux.host.model import Watched
from tests.agents.test_screens import CLAUDE

AT_REST = CLAUDE.format("✻ Worked for 9s", "")


class Watch:
    """A Claude Code worker whose engine believes whatever the watch says."""

    def __init__(self, folder, monkeypatch, activity, version=Claude.tested):
        self.now, self.screen = 1_800_000_000.0, ""
        monkeypatch.setattr(pane, "time", SimpleNamespace(time=lambda: self.now))
        monkeypatch.setattr(pane, "environment", SimpleNamespace(load=lambda file: {}))
        program = ["/bin/sh", "-c", f"echo {version} '(Claude Code)'", "claude"]
        self.config = msgspec.convert({"agents": {"claude": {"command": program}}}, Config)
        known = {"id": "api", "launch": 1, "agent": "claude", "interactive": True, "activity": activity}
        blank = {"detail": "", "substate": None, "permission": "", "conversation": None, "has_mail": False}
        self.worker = Watched(**known, **blank, since=self.now, task_since=self.now)
        site = SimpleNamespace(
            tmux=SimpleNamespace(server=SimpleNamespace(capture=lambda id, colour: self.screen.split("\n"))),
            repo=SimpleNamespace(locks=folder / "locks"),
            paths=SimpleNamespace(mailbox=lambda id: folder, env=None),
        )
        self.watch = pane.PaneWatch(site, self.config, self.worker, self.believe)

    def believe(self, incoming):
        said = {name: getattr(incoming.report, name) for name in ("activity", "detail", "substate")}
        self.worker = msgspec.structs.replace(self.worker, **said, since=self.now)

    def show(self, screen, seconds):
        self.screen = screen
        for _ in range(seconds):
            self.now += 1
            self.watch.update(self.config, self.worker, SimpleNamespace(id="%1", active_at=int(self.now)))
            self.watch.capture()
            self.watch.report()
            for thread in threading.enumerate():
                if isinstance(thread, VersionProbe):
                    thread.join()
        return self.worker.activity


def test_a_screen_that_stands_still_with_no_input_box_is_a_dialog_whatever_it_says(tmp_path, monkeypatch):
    watch = Watch(tmp_path, monkeypatch, "working")
    assert {watch.show(f"A spinner of a new kind, {n} s", 1) for n in range(15)} == {"working"}
    assert watch.show("Something new!\nTab picks one", 12) == "dialog"
    assert "Something new!" in watch.worker.detail
    assert watch.show(CLAUDE.format("✶ Testing… (9s)", ""), 4) == "working"


def test_a_limits_menu_is_seen_although_a_hook_has_told_of_the_limit(tmp_path, monkeypatch):
    watch = Watch(tmp_path, monkeypatch, "limited")
    watch.show("Session limit · resets 3am\n ❯ 1. Stop and wait for limit to reset\n   2. Upgrade", 4)
    assert watch.worker.substate == AtQuotaDialog(
        "Stop and wait for limit to reset Session limit · resets 3am"
    )


def test_a_newer_version_is_unknown_for_as_long_as_its_hooks_are_silent(tmp_path, monkeypatch):
    watch = Watch(tmp_path, monkeypatch, "starting", version="10.0.0")
    assert watch.show(AT_REST, 60) == "unknown"
    assert watch.worker.substate == Untested("10.0.0", Claude.tested)
    assert watch.show("Trust this folder?\n❯ 1. Yes", 4) == "dialog"
    assert watch.show(AT_REST, 4) == "unknown"
    (tmp_path / "heard").write_text("1")
    assert watch.show(AT_REST, 5) == "idle"


@pytest.mark.parametrize(("version", "heard"), [(Claude.tested, ""), ("nonsense", ""), ("10.0.0", "1")])
def test_any_other_is_read_off_its_screen(tmp_path, monkeypatch, version, heard):
    (tmp_path / "heard").write_text(heard)
    assert Watch(tmp_path, monkeypatch, "starting", version).show(AT_REST, 60) == "idle"
