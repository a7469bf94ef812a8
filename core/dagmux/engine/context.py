"""What a job works with: the run as it stood when the job began, its files, its environment and git."""

import threading
from functools import cached_property, lru_cache
from pathlib import Path

from dagmux.git.command import Git
from dagmux.locks import shims
from dagmux.locks.rules import rules
from dagmux.plan.model import Task
from dagmux.repo import Repo
from dagmux.run.state import Progress, Run, Worker
from dagmux.storage import environment
from dagmux.tmux.server import Server

NOBODY = {
    "GIT_AUTHOR_NAME": "dagmux",
    "GIT_AUTHOR_EMAIL": "dagmux@localhost",
    "GIT_COMMITTER_NAME": "dagmux",
    "GIT_COMMITTER_EMAIL": "dagmux@localhost",
}
"""Who commits where git has been told no name."""

_once = threading.Lock()


class Cancelled(Exception):
    """The job has been called off, and nobody waits for its outcome."""


class Context:
    def __init__(self, repo: Repo, run: Run, lane: str = "", job: str = "") -> None:
        self.repo = repo
        self.run = run
        self.lane = lane
        self.mark = f"{repo.common}:{run.name}:{job}"
        """In the environment of the job's commands, so that a later engine can find what this one left."""
        self.paths = repo.run(run.name)
        self.root = Path(run.setup.root)
        self.cancelled = threading.Event()

    def go_on(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    @property
    def worker(self) -> Worker:
        return self.run.workers[self.lane]

    @property
    def task(self) -> Task:
        return self.run.tasks[self.worker.task]

    @property
    def progress(self) -> Progress:
        return self.run.progress[self.worker.task]

    @property
    def worktree(self) -> Path:
        return Path(self.worker.worktree)

    @property
    def mailbox(self) -> Path:
        return self.paths.mailbox(self.lane)

    @property
    def private(self) -> Path:
        return self.paths.private(self.lane)

    @property
    def tmux(self) -> Server:
        return Server(self.run.socket)

    @cached_property
    def caller_env(self) -> dict[str, str]:
        return environment.load(self.paths.env)

    @cached_property
    def git(self) -> Git:
        """git on the repository itself, in no checkout."""
        with _once:
            named = _has_identity(self.repo.common, tuple(self.caller_env.items()))
        env = self.caller_env if named else NOBODY | self.caller_env
        # A worker's job may be called off inside one of the repository's hooks, which is then ended.
        mark = {"DAGMUX_JOB": self.mark} if self.lane in self.run.workers else {}
        return Git(self.repo.common, env | mark)

    @property
    def local(self) -> Git:
        """git in the worker's worktree."""
        return self.git.at(self.worktree)

    def env(self) -> dict[str, str]:
        """The environment of the lane's commands: the caller's, behind the shims."""
        path = self.caller_env.get("PATH", "/usr/bin:/bin")
        with _once:
            shims.install(self.paths.bin, rules(self.run.config.locks), path)
        env = self.caller_env | {
            "PATH": f"{self.paths.bin}:{path}",
            "DAGMUX_RUN": self.run.name,
            "DAGMUX_TASK": "gates",
            "DAGMUX_LOCKS": str(self.repo.locks),
        }
        if self.lane not in self.run.workers:
            folder = str(self.paths.gates)
            return env | {"PWD": folder, "DAGMUX_GATES": folder, "DAGMUX_PORT": str(self.run.head.port)}
        result = self.task.result and not self.worker.checker
        return env | {
            "PWD": self.worker.worktree,
            "DAGMUX_TASK": self.task.id,
            "DAGMUX_ATTEMPT": str(self.progress.attempt),
            "DAGMUX_ROUND": str(self.progress.round),
            "DAGMUX_BRIEF": str(self.mailbox / "brief.md"),
            "DAGMUX_PORT": str(self.worker.port),
            "DAGMUX_MAILBOX": str(self.mailbox),
            "DAGMUX_ENGINE": str(self.repo.engine_lock),
            "DAGMUX_INPUTS": str(self.mailbox / "inputs"),
            **({"DAGMUX_RESULT": str(self.result)} if result else {}),
        }

    @property
    def result(self) -> Path:
        """Where the worker writes the file that its task hands in."""
        return self.mailbox / "result" / Path(self.task.result).name


@lru_cache(maxsize=16)
def _has_identity(common: Path, env: tuple[tuple[str, str], ...]) -> bool:
    return Git(common, dict(env)).run("var", "GIT_COMMITTER_IDENT").code == 0
