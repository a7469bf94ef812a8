"""A rig whose agents are the real programs, and whose model is the mock."""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from dagmux.client.connection import Client
from dagmux.repo import Repo
from tests.support.homes import PROGRAMS, furnish
from tests.support.model import Model
from tests.support.rig import until

AGENTS = ("claude", "codex", "gemini", "opencode")
ACP_AGENTS = ("copilot", "qwen", "kimi")
PATIENCE = 300
"""opencode can take over a minute to start on a busy machine."""


class Real:
    def __init__(self, rig):
        up = [name for name, link in psutil.net_if_stats().items() if link.isup]
        assert up == ["lo"] and PROGRAMS.is_dir(), "Run these tests with `make test-agents`."
        self.rig, self.model = rig, Model()
        self._answered = set()
        self.client = Client(Repo.find(rig.repo))
        folders = (PROGRAMS, Path(sys.executable).parent, Path(shutil.which("npm")).parent)
        rig.env |= {"PATH": ":".join(map(str, (*folders, "/usr/bin", "/bin"))), "SHELL": "/bin/bash"}
        # As a version manager does, the user's shell puts the real npm first.
        (rig.home / ".bashrc").write_text(f'export PATH="{folders[2]}:$PATH"\n')
        self.furnish()
        agents = {name: {"limit_minutes": 0.1} for name in AGENTS + ACP_AGENTS}
        agents["claude"]["permission_mode"] = "manual"
        agents["qwen"]["permission_mode"] = "default"
        rig.configure(agent="claude", agents=agents)
        package = {"name": "shop", "version": "1.0.0", "dependencies": {"left": "file:left"}}
        rig.commit(
            {
                "package.json": json.dumps(package),
                "left/package.json": '{"name": "left", "version": "1.0.0"}',
                ".gitignore": "node_modules\npackage-lock.json\n",
            }
        )

    def furnish(self, **settings):
        self.rig.env |= furnish(self.rig.home, self.rig.repo, self.model.url, **settings)

    def run(self):
        return self.client.load(self.client.pick(None))

    def worker(self, task):
        return self.run().worker_of(task)

    def events(self, kind):
        return [entry for entry in self.client.events(self.client.pick(None), 0) if entry.kind == kind]

    def screen(self, task):
        return self.rig.tmux("capture-pane", "-p", "-t", self.worker(task).pane or "none")

    def press(self, task, *keys):
        self.rig.tmux("send-keys", "-t", self.worker(task).pane, *keys)

    def until(self, condition, *, allow=True):
        """Wait for a condition on the run, as an operator who meanwhile says yes to each dialog."""

        def look():
            run = self.run()
            if found := condition(run):
                return found
            for decision in run.queue():
                if decision.cause == "dialog" or (decision.cause == "permission" and allow):
                    self.say_yes(decision)
            return None

        return until(look, self.describe, PATIENCE)

    def decision(self, id, kind, cause="", **options):
        def found(run):
            decision = run.decisions.get(id)
            return decision if decision and (decision.kind, decision.cause) == (kind, cause) else None

        return self.until(found, **options)

    def say_yes(self, decision):
        if (decision.id, decision.rev) in self._answered:
            return
        if self.worker(decision.id).permission:
            self.rig.dagmux("approve", decision.id, "--rev", decision.rev)
        elif "Hooks need review" in self.screen(decision.id):
            self.press(decision.id, "2", "Enter")
        elif any(words in self.screen(decision.id) for words in ("Allow execution", "Would you like to run")):
            self.press(decision.id, "Enter")
        else:
            return
        self._answered.add((decision.id, decision.rev))

    def kill(self, task):
        """Kill the worker's agent, and leave the pane's wrapper to find that out."""
        wrapper = int(self.rig.tmux("display-message", "-p", "-t", self.worker(task).pane, "#{pane_pid}"))
        program = psutil.Process(wrapper).children()[0]
        is_client = "acp" in program.cmdline() and program.cmdline()[1:3] == ["-I", "-S"]
        (program.children()[0] if is_client else program).kill()

    def is_running(self, *command):
        for process in self.rig.processes():
            with suppress(psutil.Error):
                if process.cmdline() == list(command):
                    return True
        return False

    def describe(self):
        run = self.run()
        screens = [f"{worker}\n{self.screen(worker.task)}" for worker in run.workers.values()]
        heard = [talk.told[-2:] for talk in self.model.talks[-1:]]
        log = self.rig.dagmux("events").stdout
        return "\n".join(["", log, *screens, f"The model last heard {heard!s:.3000}", self.rig.faults()])

    def close(self):
        self.model.shutdown()
        self.model.server_close()
