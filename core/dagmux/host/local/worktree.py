"""One worktree on this machine for the length of a call: its folders, its environment and git in it."""

import threading
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dagmux.git.command import Git, Limit
from dagmux.git.settings import with_identity
from dagmux.git.worktrees import own_settings
from dagmux.host.model import Cancelled, JobSpec, WorkerSpec
from dagmux.locks import shims
from dagmux.locks.rules import rules
from dagmux.repo import Repo, RunPaths
from dagmux.storage import environment
from dagmux.tmux.server import Server
from dagmux.tmux.session import Session

_installing_shims = threading.Lock()


class Site(NamedTuple):
    """Where one run lies on this machine."""

    repo: Repo
    run: str
    checkout: Path
    """The checkout from which untracked files and submodules are copied."""
    socket: str
    session: str
    reader_lock: Path
    """Held for as long as some process reads the workers' reports."""
    users_worktree: Path | None = None
    """A session works in this worktree, which the user made."""

    @property
    def paths(self) -> RunPaths:
        return self.repo.run(self.run)

    @property
    def tmux(self) -> Session:
        return Session(Server(self.socket), self.session)

    def job_mark(self, job: str) -> str:
        """The value of DAGMUX_JOB in the job's commands, by which a later engine finds them too."""
        return f"{self.repo.common}:{self.run}:{job}"


class Worktree:
    """The gates' worktree, and all that a worker's has in common with it."""

    def __init__(self, site: Site, spec: JobSpec, cancelled: threading.Event) -> None:
        self.site = site
        self.spec = spec
        self.config = spec.config
        self.cancelled = cancelled
        self.paths = site.paths
        self.path = self.paths.gates
        self.port_file = self.paths.folder / "gates.port"
        self.job_mark = site.job_mark(spec.job)
        self.notices: list[str] = []
        """The operator is told these once the call has ended."""

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    @cached_property
    def caller_env(self) -> dict[str, str]:
        return environment.load(self.paths.env)

    @cached_property
    def repo_git(self) -> Git:
        """git on the repository itself, in no checkout. A later engine finds its hooks by the job's mark."""
        limit = Limit(self.config.command_minutes, self.cancelled)
        git = with_identity(self.site.repo.common, self.caller_env, limit)
        return git.with_env({"DAGMUX_JOB": self.job_mark})

    @property
    def git(self) -> Git:
        """git in this worktree."""
        return self.repo_git.at(self.path).with_env(own_settings(self.path, self.caller_env))

    @property
    def port(self) -> int:
        """The first of the worktree's ten ports."""
        try:
            return int(self.port_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return self.spec.port

    def env(self) -> dict[str, str]:
        """The environment of the commands that run here: the caller's, behind the shims."""
        path = self.caller_env.get("PATH", "/usr/bin:/bin")
        with _installing_shims:
            shims.install(self.paths.bin, rules(self.config.locks), path)
        return self.caller_env | {
            "PATH": f"{self.paths.bin}:{path}",
            "PWD": str(self.path),
            "DAGMUX_RUN": self.site.run,
            "DAGMUX_LOCKS": str(self.site.repo.locks),
            "DAGMUX_PORT": str(self.port),
            **own_settings(self.path, self.caller_env),
            **self._own_variables(),
        }

    def _own_variables(self) -> dict[str, str]:
        return {"DAGMUX_TASK": "gates", "DAGMUX_GATES": str(self.path)}


class WorkerTree(Worktree):
    """A worker's worktree, with the mailbox and the private folder that go with it."""

    spec: WorkerSpec

    def __init__(self, site: Site, spec: WorkerSpec, cancelled: threading.Event) -> None:
        super().__init__(site, spec, cancelled)
        users = site.users_worktree if spec.is_session else None
        self.is_users = users is not None
        self.path = users or self.paths.trees / spec.id
        self.mailbox = self.paths.mailbox(spec.id)
        self.private = self.paths.private(spec.id)
        self.port_file = self.paths.port_file(spec.id)

    @property
    def start_folder(self) -> Path:
        """A command starts at the root, and an agent in as much of its subfolder as this commit has."""
        wanted = self.path / self.spec.subfolder if self.spec.agent else self.path
        inside = (one for one in (wanted, *wanted.parents) if one.is_relative_to(self.path))
        return next((one for one in inside if one.is_dir() and one.resolve() == one), self.path)

    @property
    def brief(self) -> Path:
        return self.mailbox / "brief.md"

    @property
    def inputs(self) -> Path:
        return self.mailbox / "inputs"

    @property
    def result(self) -> Path:
        """Where the worker writes the file that its task hands in."""
        return self.mailbox / "result" / self.spec.result_name

    def _own_variables(self) -> dict[str, str]:
        variables = {
            "DAGMUX_TASK": self.spec.task,
            "DAGMUX_ATTEMPT": str(self.spec.attempt),
            "DAGMUX_ROUND": str(self.spec.round),
            "DAGMUX_WORKTREE": str(self.path),
            "DAGMUX_BRIEF": str(self.brief),
            "DAGMUX_MAILBOX": str(self.mailbox),
            "DAGMUX_ENGINE": str(self.site.reader_lock),
            "DAGMUX_INPUTS": str(self.inputs),
        }
        if self.spec.result_name:
            variables["DAGMUX_RESULT"] = str(self.result)
        return variables
