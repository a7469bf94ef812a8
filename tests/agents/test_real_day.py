"""The day that docs/sessions.md tells: five sessions beside a plan, by keys alone, with Claude Code."""

import pytest

from tests.support.console import Console
from tests.support.github import GitHub
from tests.support.pulls import host_repository
from tests.support.rig import until
from tests.support.sessions import approve
from tests.support.wires import Say, Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]

JOBS = {
    "fix-login-test": "Fix the login test",
    "update-changelog": "Update the changelog",
    "add-health-check": "Add a health check",
    "try-faster-parser": "Try a faster parser",
    "explain-cache": "Explain the cache",
}
KEYS = 42
"""The keys of the day, besides the letters of its prompts and messages."""


class Day:
    def __init__(self, real):
        self.real, self.keys = real, 0
        self.open_cockpit()

    def open_cockpit(self):
        self.console = Console(self.real.rig, (160, 48))
        self.console.run("dagmux")
        self.console.sees("plan ·")

    def press(self, *keys, then=()):
        self.keys += len(keys)
        self.console.press(*keys)
        self.console.sees(*then)

    def say(self, key, heading, text):
        self.press(key, then=[heading])
        self.console.type(text)
        self.press("Enter")

    def go_to(self, name, key):
        """Press the key until the cursor is on the session."""
        while f"› {name} ·" not in (before := self.console.text.partition("·")[0] + "·"):
            self.press(key)
            until(lambda: not self.console.text.startswith(before), self.real.describe)

    def land(self, key):
        self.press(key, then=["check it"])
        self.press("Enter")
        self.keys += 1
        approve(self.console)

    def wait_for_turn(self, name, count):
        def has_ended():
            return self.real.client.load(name).head.session.turns >= count

        until(has_ended, lambda: f"{name}\n{self.console.text}", 300)


def test_a_day_of_sessions(rig, real):
    model = real.model
    for name, prompt in JOBS.items():
        model.when(prompt, Shell(f"echo {name} > {name}.txt"), Say(f"Done with {name}."))
    model.when("Cover logout too", Shell("echo logout > logout.txt"), Say("Logout is covered."))
    model.when("FAILED test_health", Shell("echo mended > add-health-check.txt"), Say("It is mended."))
    model.when("Where were we", Say("At the parser."))
    settings = {"claude": {"permission_mode": "acceptEdits", "args": ["--allowedTools", "Bash(echo:*)"]}}
    rig.configure(agents=settings, gates={"tests": "true"}, pull_requests={"poll_seconds": 1})

    with GitHub() as github:
        pulls = host_repository(rig, github)
        rig.env["NO_PROXY"] = rig.env["no_proxy"] = "127.0.0.1"
        rig.start({"id": "long", "run": "sleep 900"}, flags=["--slots", "1"])
        day = Day(real)
        for name, prompt in JOBS.items():
            day.say("n", "New session", prompt)
            day.console.sees(f"› {name} ·")
        for name in JOBS:
            day.wait_for_turn(name, 1)
        until(lambda: day.console.text.count("your turn") >= len(JOBS))

        day.go_to("fix-login-test", "N")
        day.land("L")
        until((rig.repo / "fix-login-test.txt").exists)
        day.go_to("update-changelog", "N")
        day.land("L")
        until((rig.repo / "update-changelog.txt").exists)
        day.go_to("fix-login-test", "k")
        day.say("m", "Message to", "Cover logout too")
        day.wait_for_turn("fix-login-test", 2)
        day.land("L")
        until((rig.repo / "logout.txt").exists)
        subjects = ["Follow up: Fix the login test", "Update the changelog", "Fix the login test"]
        assert rig.git("log", "-3", "--format=%s").splitlines() == subjects
        assert rig.git("show", "--format=", "--name-only") == "logout.txt"

        day.go_to("add-health-check", "j")
        day.land("M")
        pull = until(lambda: pulls and pulls[0])
        pulls.set_check(pull, "tests", "FAILURE", "FAILED test_health")
        day.console.sees("failing")
        day.press("B")
        day.wait_for_turn("add-health-check", 2)
        day.land("M")
        until(lambda: rig.git("show", "add-health-check:add-health-check.txt", cwd=pulls.remote) == "mended")
        day.console.sees("landed 2 times")

        day.go_to("try-faster-parser", "j")
        day.press("x", then=["Close try-faster-parser?"])
        day.press("y")
        until(lambda: real.client.load("try-faster-parser").state == "closed")

        rig.kill_all()
        day.open_cockpit()
        until(lambda: day.console.text.count("stopped") >= len(JOBS) - 1, lambda: day.console.text)
        day.press("H", then=["Closed sessions"])
        day.press("G", "Enter", then=["› try-faster-parser ·", "r resume"])
        day.press("r", then=["› try-faster-parser · your turn"])
        day.say("m", "Message to", "Where were we?")
        day.wait_for_turn("try-faster-parser", 2)
        assert "Try a faster parser" in model.latest("Where were we")
        worktree = real.client.load("try-faster-parser").worker_of("try-faster-parser").worktree
        assert rig.git("status", "--short", cwd=worktree) == "?? try-faster-parser.txt"
        assert real.client.load("explain-cache").state == "stopped"
        assert (day.keys, rig.faults()) == (KEYS, "")
