"""Running one git command."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from dagmux.base.text import tail
from dagmux.errors import Cancelled, DagmuxError
from dagmux.git import process
from dagmux.git.locate import NOT_INSTALLED, without_location

LOCK_TRIES = 8
"""How often a command is tried while another git process holds a lock file or removes a folder of refs."""
LOCK_FILE = re.compile(r"/(?:index|\w*HEAD|config|packed-refs|shallow|tables\.list|refs/\S+)\.lock\b")
"""git names the lock file that is in its way, in whatever language it speaks."""
CONFIG_LOCKED = "could not lock config file"
"""`git config` does not name its lock file, so that refusal is known only in English."""
REF_FOLDER_GONE = "unable to create directory for"
"""git says this, untranslated, when another git process removes an empty folder of refs as it makes one."""
HOOK_COMMANDS = frozenset({"checkout", "commit", "hook", "merge", "push", "rebase", "submodule", "switch"})
"""These commands run the repository's hooks, which get the caller's environment as it is."""
LARGE_BYTES = 5_000_000
"""git streams a file over this size, and takes it for binary, so that it never has to fit in memory."""
SETTINGS = (
    *("-c", f"core.bigFileThreshold={LARGE_BYTES}"),
    *("-c", "safe.bareRepository=all"),  # Many commands run in the git folder itself.
    *("-c", "reftable.lockTimeout=10000"),  # A reftable has one lock for all the workers' branches.
    *("-c", "core.ignoreStat=false"),  # With it, a worker's changes to tracked files would go unseen.
)

Input = bytes | IO[bytes] | None


class GitError(DagmuxError):
    """git refused; the message holds its own words."""


class GitTimeout(DagmuxError):
    """git was ended at its time limit. It is no `GitError`, since no retry and no worker can mend it."""


class Limit(NamedTuple):
    """Each git command of a job is ended after `minutes`, or as soon as the job is `cancelled`."""

    minutes: float
    cancelled: threading.Event


class Output(NamedTuple):
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).removesuffix("\n")


class Git:
    """git in one folder. `env` replaces the process's environment where it is given."""

    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None, limit: Limit | None = None) -> None:
        self.cwd = cwd
        self.env = env
        self.limit = limit

    def at(self, cwd: Path) -> "Git":
        return Git(cwd, self.env, self.limit)

    def with_env(self, added: Mapping[str, str]) -> "Git":
        return Git(self.cwd, {**(os.environ if self.env is None else self.env), **added}, self.limit)

    def run(self, *args: str, env: Mapping[str, str] | None = None, stdin: Input = None) -> Output:
        """Run a command whose failure is an answer. `env` adds to the environment.

        With a `limit`, this raises `GitTimeout` or `Cancelled`, once git and all that it started have ended.
        """
        variables = without_location(os.environ if self.env is None else self.env)
        if _verb(args) not in HOOK_COMMANDS:
            variables["GIT_OPTIONAL_LOCKS"] = "0"
        variables |= {"GIT_TERMINAL_PROMPT": "0", **(env or {})}
        for attempt in range(1, LOCK_TRIES + 1):
            output = self._run_once(args, variables, stdin)
            if output.code == 0 or not _met_another_git(output.stderr):
                break
            time.sleep(0.03 * attempt)
        return output

    def _run_once(self, args: Sequence[str], env: dict[str, str], stdin: Input) -> Output:
        limit, began = self.limit, time.monotonic()

        def must_stop() -> bool:
            if limit is None:
                return False
            return limit.cancelled.is_set() or time.monotonic() - began > limit.minutes * 60

        if limit and limit.cancelled.is_set():
            raise Cancelled
        with self._start(args, env, stdin) as git:
            stdout, stderr = process.collect(git, must_stop)
            said = stderr.decode(errors="replace").removesuffix("\n")
            if limit and git.returncode is None:
                process.end_group(git)
                if not limit.cancelled.is_set():
                    raise GitTimeout(
                        f"`git {_verb(args)}` was ended after {limit.minutes:g} min (command_minutes).\n"
                        f"{tail(said, 2000)}".strip(),
                        "A hook, a filter or a signer may be waiting for input, and it has no terminal here. "
                        "Mend that or unlock the key, then try again.",
                    )
                # git may have succeeded just before it was ended, and its output must then be whole.
                stdout += process.collect(git, must_stop)[0]
        if limit and git.returncode and limit.cancelled.is_set():
            raise Cancelled
        return Output(git.returncode, stdout, said)

    def _start(self, args: Sequence[str], env: dict[str, str], stdin: Input) -> subprocess.Popen[bytes]:
        try:
            with _as_file(stdin) as given:
                return subprocess.Popen(
                    ["git", *SETTINGS, *args],
                    bufsize=0,
                    cwd=self.cwd,
                    env=env,
                    stdin=given or subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=self.limit is not None,
                )
        except (FileNotFoundError, NotADirectoryError):
            if not self.cwd.is_dir():
                raise GitError(f"The folder {self.cwd} is gone.") from None
            raise DagmuxError(*NOT_INSTALLED) from None

    def out(self, *args: str, env: Mapping[str, str] | None = None, stdin: Input = None) -> str:
        """The output of a command that must succeed."""
        output = self.run(*args, env=env, stdin=stdin)
        if output.code:
            raise GitError(f"git {_verb(args)} failed: {tail(output.stderr or output.text, 2000)}")
        return output.text

    def fields(self, *args: str, env: Mapping[str, str] | None = None) -> list[str]:
        """The NUL-separated output of a command that was given `-z`."""
        return [field for field in self.out(*args, env=env).split("\0") if field]

    def resolve(self, ref: str) -> str | None:
        """The object that `ref` names, if any."""
        output = self.run("rev-parse", "--quiet", "--verify", "--end-of-options", ref)
        return None if output.code else output.text

    def base_commit(self, branch: str) -> str:
        """The commit of a run's base branch, which must still exist."""
        if commit := self.resolve(f"refs/heads/{branch}"):
            return commit
        hint = f"Bring it back with `git branch {branch} COMMIT`."
        raise DagmuxError(f"The base branch `{branch}` is gone.", hint)

    def contains(self, commit: str, ancestor: str) -> bool:
        """Whether `ancestor` is in the history of `commit`."""
        return commit == ancestor or self.run("merge-base", "--is-ancestor", ancestor, commit).code == 0

    def read(self, revision: str, path: str) -> bytes | None:
        """The file at `path` in a commit or tree, if there is one."""
        output = self.run("cat-file", "blob", f"{revision}:{path}")
        return None if output.code else output.stdout


def _verb(args: Sequence[str]) -> str:
    return next((arg for arg in args if not arg.startswith("-") and "=" not in arg), "")


@contextmanager
def _as_file(content: Input) -> Iterator[IO[bytes] | None]:
    if not isinstance(content, bytes):
        yield content
        return
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file


def _met_another_git(said: str) -> bool:
    return bool(LOCK_FILE.search(said)) or CONFIG_LOCKED in said or REF_FOLDER_GONE in said
