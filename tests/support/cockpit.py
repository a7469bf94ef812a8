"""The TUI on a run built by hand: a real repository for its diffs, a fixed clock, and no engine."""

import asyncio
import os
import subprocess
import time
from contextlib import asynccontextmanager

import pytest
from msgspec.structs import replace
from textual import events

from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.config.model import Config, WorktreeConfig
from dagmux.github.model import PullRequest
from dagmux.plan.model import Finding, Pick, Task
from dagmux.repo import Repo
from dagmux.run import causes, requests
from dagmux.run.evidence import Change, CheckResult
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Overlap, Progress, Proposal, Usage, Worker
from dagmux_tui.cockpit import Cockpit
from dagmux_tui.keys.keymap import key_name
from tests.support import runs
from tests.support.runs import NOW
from tests.support.snapshots import screen_text

FORM = """import { useState } from "react";
import { signIn } from "../api/session";

export function SignIn() {
  const [error, setError] = useState<string | null>(null);
  async function submit(form: FormData) {
    const result = await signIn(form.get("email"), form.get("password"));
    setError(result.ok ? null : "Wrong email or password");
  }
  return <Form action={submit} error={error} />;
}
"""
OUTPUT = (
    "\x1b[1m> Read the brief and implement the session endpoints.\x1b[0m\r\n\r\n"
    "\x1b[32m●\x1b[0m Write(src/api/session.ts)\r\n  \x1b[2mWrote 48 lines\x1b[0m\r\n\r\n"
    "\x1b[32m●\x1b[0m Bash(npm install jose)\r\n  \x1b[2madded 1 package in 2s\x1b[0m\r\n"
)


class DeskHandle(RunHandle):
    """The real handle, with the desk in place of the database, the engine and the locks."""

    def __init__(self, desk, name):
        super().__init__(name, desk.repo, desk, desk)
        self._desk = desk

    def locks(self):
        return self._desk.locks

    def look_at_pull_requests(self, number=None):
        return dict.fromkeys(self.load().head.pull_requests, PullRequest("open"))

    def status(self, now=None):
        return Status(self.load(), self.locks(), now)


class DeskClient(Client):
    """The real client, with the desk in place of the database and the engine."""

    def __init__(self, desk):
        self.repo = desk.repo
        self._desk = self._reader = self._engine = desk

    def run(self, name):
        return DeskHandle(self._desk, name)


class Desk:
    """Stands in for the engine. It records requests, and closes the decision that one rules on."""

    def __init__(self, folder):
        root = folder / "shop"
        root.mkdir()
        self.repo = Repo(root, root / ".git", folder / "state")
        self.git("init", "-qb", "main")
        self.base = self.commit(
            {"src/routes.ts": 'export const routes = ["/"];\n', "src/old-login.ts": "// old\n"}
        )
        self.git("checkout", "-q", "--detach")
        self.first = self.commit({"src/ui/SignIn.tsx": FORM, "src/old-login.ts": None})
        self.second = self.commit({"src/routes.ts": 'export const routes = ["/", "/sign-in"];\n'})
        self.git("checkout", "-q", "main")
        self.sent, self.sent_to, self.refusal, self.others = [], [], None, []
        self.engine, self.revived = 4242, 0
        status = runs.auth()
        self.run, self.locks = status.run, status.locks
        self._fill_in()

    def git(self, *args):
        who = {"NAME": "Test", "EMAIL": "test@example.invalid", "DATE": "2027-01-15T08:00:00Z"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
        done = subprocess.run(
            ["git", *args],
            cwd=self.repo.root,
            env=os.environ | env,
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            path = self.repo.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")

    def change(self, part, key=None, **fields):
        """Change the run's `head` or `setup`, or one of its `tasks`, `progress`, `workers` or `decisions`."""
        old = getattr(self.run, part)
        new = replace(old, **fields) if key is None else old | {key: replace(old[key], **fields)}
        self.run = replace(self.run, **{part: new})

    def only(self, *decisions):
        self.run = replace(
            self.run, decisions={d.id: replace(d, opened=d.opened or NOW - 30) for d in decisions}
        )

    def heads(self):
        return {run.name: run.head for run in [*self.others, self.run] if run}

    def setups(self):
        return {run.name: run.setup for run in [*self.others, self.run] if run}

    def load(self, name):
        return next(run for run in [*self.others, self.run] if run.name == name)

    def events(self, name, after=0):
        return runs.auth_events()[after:]

    def watch(self, changed):
        return lambda: None

    def pid(self):
        return self.engine

    def why_stalled(self):
        return ""

    def revive(self):
        self.revived += 1
        return True

    def request(self, name, request):
        self.sent.append(request)
        self.sent_to.append(name)
        if self.refusal:
            raise self.refusal
        if isinstance(request, requests.Approve | requests.Reject | requests.Answer):
            self.only(*(decision for decision in self.run.queue() if decision.id != request.id))
        if isinstance(request, requests.Slots):
            self.change("head", slots=request.count)
        return "Done."

    def _fill_in(self):
        config = Config("claude", gates={"tests": "npm test"}, worktree=WorktreeConfig(setup=("npm ci",)))
        self.change("setup", config=config, goal="Add sign-in to the shop.", root=str(self.repo.root))
        self.change("head", tip=self.second, green=self.second)
        self.change("tasks", "oauth", prompt="Add the `/auth/github` callback.", files=("src/api/oauth/**",))
        self.change("tasks", "api", files=("src/api/**",), verify=("npm test -- api",))
        self.change("progress", "api", usage={"a": Usage(184_000, 1.42)}, base=self.base, commit=self.first)
        for id in ("types", "schema"):
            self.change("progress", id, merge=self.first, summary=f"Added the {id}.")
        self.change(
            "progress",
            "ui",
            base=self.base,
            commit=self.second,
            reviewed=self.first,
            attempt=2,
            summary="Added the sign-in form with its route, and removed the old login page.",
            checks=(CheckResult("scope", True), CheckResult("npm test -- ui", True, "12 passed")),
            changes=(Change("src/routes.ts", "M", 1, 1, outside=True), Change("src/ui/SignIn.tsx", "A", 11)),
            flags=("outside its territory: src/routes.ts", "deletes src/old-login.ts"),
            usage={"a": Usage(61_000, 0.48)},
        )
        seed = Worker("w5", "seed", "/trees/w5", 4050, "claude", pane="%5", activity="idle")
        self.run = replace(self.run, workers=self.run.workers | {"w5": seed})
        self.change("progress", "seed", worker="w5")
        output = "The check `pytest tests/seed` failed:\nE  KeyError: 'email'\n1 failed in 0.31s"
        self.change("decisions", "seed", summary=f"failed: {' '.join(output.split())}", detail=output)
        for worker in self.run.workers:
            log = self.repo.run("auth").log(worker)
            log.parent.mkdir(parents=True)
            log.write_text(OUTPUT)

    def at_gate(self):
        findings = (
            Finding("info", "chain", (), "`api`, `oauth` and `e2e` form the longest chain."),
            Finding("warning", "dirty", (), "Workers will not see the uncommitted changes in src/app.ts."),
        )
        reason = "3 slots take about 1h 07m, against 1h 42m on one. More would stand idle."
        self.change("setup", findings=findings, slots_reason=reason)
        self.change("head", state="proposed", started=None, tip=None)
        self.change("tasks", "e2e", until="npm run e2e")
        self.run, self.locks = (
            replace(self.run, progress=dict.fromkeys(self.run.tasks, Progress()), workers={}),
            [],
        )
        self.only(Decision("start", "start", None, "9 tasks on 3 slots", rev=7))

    def complete(self):
        done = Progress("merged", NOW - 60, merge=self.first)
        self.run, self.locks = replace(self.run, progress=dict.fromkeys(self.run.tasks, done), workers={}), []
        self.change("head", state="complete", ended=NOW)
        self.only(Decision("land", "land", None, "land 9 merged tasks on main"))

    def asking(self, kind, summary, detail=""):
        self.only(Decision("api", kind, "api", summary, detail, rev=3))

    def needing_attention(self, why, task="api"):
        self.only(replace(Decision.caused_by(task, "attention", task, why), rev=3))

    def asking_permission(self, relayed=True):
        self.change("workers", "w2", activity="permission", permission="p1" if relayed else "")
        self.needing_attention(causes.Permission("rm -rf dist"))

    def splitting(self):
        piece = Task(
            "refresh", prompt="Rotate session tokens before they expire.", files=("src/api/refresh.ts",)
        )
        self.run = replace(self.run, proposals={"refresh": Proposal(piece, "api", "w2", "r1")})
        overlap = (Overlap("src/api/refresh.ts", "api"),)
        self.only(
            Decision(
                "refresh",
                "split",
                "api",
                "refresh, next in the same worker",
                mode="sequential",
                overlap=overlap,
            )
        )

    def judging(self):
        self.change("tasks", "docs", title="Pick the better form", pick=Pick(("api", "ui"), merge=True))
        self.change("progress", "docs", state="review", winners=("ui",), summary="Only one adds the route.")
        for id in ("api", "ui"):
            self.change("progress", id, state="merged")
        self.only(Decision("docs", "review", "docs", "picks ui", rev=2))


@pytest.fixture
def desk(tmp_path, monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    desk = Desk(tmp_path)
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")
        time.tzset()
        yield desk
    time.tzset()


class Seat:
    """The operator's side of an app under test."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        return screen_text(self.app)

    @property
    def toasts(self):
        return [toast.message for toast in self.app._notifications]

    @property
    def screen(self):
        return type(self.app.screen).__name__

    def post(self, *keys):
        """Type ahead, without waiting for the screen."""
        for key in keys:
            character = key if len(key) == 1 else " " if key == "space" else None
            self.app.post_message(events.Key(key_name(key), character))

    async def press(self, *keys):
        for key in keys:
            self.post(key)
            await self.settle()

    async def settle(self):
        await self.until(
            lambda: not (self.app.fetching or any(live.sender.unanswered for live in self.app.runs))
        )
        for _ in range(2):  # A layout can lead to another.
            await self.pilot.pause(0)

    async def refresh(self):
        """Have the app see the run as the desk now has it."""
        self.app.watcher.refresh()
        self.app.call_later(self.app.catch_up)
        await self.settle()

    async def until(self, condition):
        deadline = time.monotonic() + 30
        await self.pilot.pause(0)
        while not condition():
            assert time.monotonic() < deadline, f"It did not happen. The screen:\n{self.text}"
            await asyncio.sleep(0.01)

    async def sees(self, text):
        await self.until(lambda: text in self.text)


@asynccontextmanager
async def seated(desk, size=(80, 24), run="auth", was_away=False, **options):
    app = Cockpit(DeskClient(desk), run, **{"clock": lambda: NOW, **options})
    if not was_away:
        app.absence.end(app.runs)
    async with app.run_test(size=size) as pilot:
        seat = Seat(pilot)
        await seat.refresh()
        yield seat
