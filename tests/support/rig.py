"""A scratch repository, HOME and tmux server in which to use dagmux as its users do."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil
import tomli_w

from dagmux.client.connection import Client
from dagmux.repo import Repo

PATIENCE = 120
"""Seconds that a test waits for a condition. Only a failing test waits that long."""
SLOW_SIDE = os.environ.get("DAGMUX_TEST_SLOW")
"""`engine` or `operator`: see `slow/sitecustomize.py`. A slow operator also looks at conditions late."""


def until(condition, what="", seconds=PATIENCE):
    """Wait for `condition()` to be true, and return its value."""
    deadline, pause = time.monotonic() + seconds, 0.01
    if SLOW_SIDE == "operator":
        time.sleep(random.random())
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)
    return value


def _read_status(repo):
    client = Client(repo)
    status = client.run(client.pick()).status()
    return json.loads(json.dumps(status.as_json(client.engine_pid(), client.why_engine_stalled())))


class Rig:
    """`rig.repo` has one commit on main. `rig.out` (also `$OUT`) is for what workers tell the test."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.repo, self.home, self.out = (self.folder / name for name in ("repo", "home", "out"))
        for path in (self.repo, self.home, self.out):
            path.mkdir(parents=True)
        # A socket's path must be short, which pytest's folders are not.
        self._sockets = Path(tempfile.mkdtemp(prefix="dm")).resolve()
        self.socket = self._sockets / f"tmux-{os.getuid()}" / "default"
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_STATE_HOME": str(self.home / ".local/state"),
            "TMUX_TMPDIR": str(self._sockets),
            "OUT": str(self.out),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/sh",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        if SLOW_SIDE:
            self.env |= {"DAGMUX_TEST_SLOW": SLOW_SIDE, "PYTHONPATH": str(Path(__file__).with_name("slow"))}
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.git("init", "-q", "-b", "main")
        self.commit({"README.md": "# scratch\n"})
        # Naming a default keeps dagmux from picking an agent program that this machine happens to have.
        self._config = {"agent": "script", "agents": {"script": {"command": ["true"]}}}
        self.configure()

    def git(self, *args, cwd=None, check=True):
        done = subprocess.run(
            ["git", *args], cwd=cwd or self.repo, env=self.env, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def tmux(self, *args):
        self.socket.parent.mkdir(mode=0o700, exist_ok=True)
        command = ["tmux", "-u", "-S", self.socket, *args]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def write(self, files):
        for name, content in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(content)

    def commit(self, files, message="A commit"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-qm", message)

    def configure(self, **keys):
        """Add keys to the user's configuration."""
        self._config |= keys
        path = self.home / ".config/dagmux/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(tomli_w.dumps(self._config))

    def agent(self, script, name="script", **keys):
        """Configure an agent that is this sh script. The one named `script` is the default."""
        path = self.folder / f"agent-{name}.sh"
        path.write_text(textwrap.dedent(script))
        self.configure(agents=self._config["agents"] | {name: {"command": ["sh", str(path)], **keys}})

    def plan(self, *tasks, file="plan.toml", **keys):
        """Write a plan outside the repository, and return its path."""
        path = self.folder / file
        path.write_text(tomli_w.dumps({**keys, "task": list(tasks)}))
        return str(path)

    def dagmux(self, *args, code=0, cwd=None, env=None, input=""):
        """Run a command, and insist on its exit code unless that is None."""
        done = subprocess.run(
            ["dagmux", *map(str, args)],
            cwd=cwd or self.repo,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), (
            f"{args}: exit {done.returncode}\n{done.stdout}{done.stderr}{self.faults()}"
        )
        return done

    def start(self, *tasks, flags=(), **keys):
        """Start a plan in the background, past Gate 1."""
        return self.dagmux("run", self.plan(*tasks, **keys), "--yes", "--detach", *flags)

    def run(self, *tasks, code=0, flags=(), **keys):
        """Run a plan under automatic review, until it is complete or stuck."""
        plan = self.plan(*tasks, **keys)
        return self.dagmux("run", plan, "--yes", "--no-tui", "--review", "auto", *flags, code=code)

    def status(self, *args):
        """What `dagmux status --json` prints."""
        return json.loads(self.dagmux("status", "--json", *args).stdout)

    def peek(self):
        """The same as `status()`, but read in this process, which costs far less than starting a command."""
        return _read_status(Repo.find(self.repo))

    def handle(self):
        client = Client.open(self.repo)
        return client.run(client.pick())

    @contextmanager
    def as_operator(self):
        """The run's handle, while this process has the rig's environment."""
        with mock.patch.dict(os.environ, self.env, clear=True):
            yield self.handle()

    def task(self, id):
        return next(task for task in self.peek()["tasks"] if task["id"] == id)

    def states(self):
        return {task["id"]: task["state"] for task in self.peek()["tasks"]}

    def until(self, condition):
        """Wait for a condition on the run's status, and return its value."""
        repo = Repo.find(self.repo)
        return until(lambda: condition(_read_status(repo)), lambda: f"{self.status()}{self.faults()}")

    def wait_task(self, id, state, **keys):
        wanted = {"id": id, "state": state, **keys}.items()
        return self.until(lambda status: next((t for t in status["tasks"] if wanted <= t.items()), None))

    def wait_decision(self, id, kind, **keys):
        wanted = {"id": id, "kind": kind, **keys}.items()
        return self.until(lambda status: next((d for d in status["decisions"] if wanted <= d.items()), None))

    def wait_run(self, state):
        return self.until(lambda status: status["state"] == state and status)

    def wait_file(self, name):
        """The content of a file in `$OUT`, once there is some."""
        path = self.out / name
        return until(
            lambda: path.exists() and path.read_text(), lambda: f"{name}: {self.status()}{self.faults()}"
        )

    def merged(self, path):
        """A file's content on the integration branch."""
        return self.git("show", f"{self.peek()['integration_branch']}:{path}")

    def faults(self):
        """What the engine has logged, which is nothing unless something went wrong."""
        logs = self.folder.glob("*/.git/dagmux/engine.log")
        return "".join(log.read_text(errors="replace") for log in logs)

    def processes(self):
        """Every process that was started from this rig."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                if (process := psutil.Process(pid)).environ().get("TMUX_TMPDIR") == str(self._sockets):
                    found.append(process)
        return found

    def kill_all(self):
        """As a power cut would: nothing gets to react to another's death."""
        while found := self.processes():
            for act in (psutil.Process.suspend, psutil.Process.kill):
                for process in found:
                    with suppress(psutil.Error):
                        act(process)

    def close(self):
        self.kill_all()
        shutil.rmtree(self._sockets, ignore_errors=True)
