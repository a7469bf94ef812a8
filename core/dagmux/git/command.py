"""Running one git command. Only GitPython's command wrapper is used: its objects are not thread-safe."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from dagmux.base.text import tail
from dagmux.errors import DagmuxError
from dagmux.git.locate import without_location

LOCK_TRIES = 8
"""How often a command is tried while another git process holds one of its lock files."""
SETTINGS = (
    *("-c", "safe.bareRepository=all"),  # Many commands run in the git folder itself.
    *("-c", "reftable.lockTimeout=10000"),  # A reftable has one lock for all the workers' branches.
    *("-c", "core.ignoreStat=false"),  # With it, a worker's changes to tracked files would go unseen.
)


class GitError(DagmuxError):
    """git refused; the message holds its own words."""


class Output(NamedTuple):
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).removesuffix("\n")


class Git:
    """git in one folder. `env` replaces the process's environment where it is given."""

    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None) -> None:
        self.cwd = cwd
        self.env = env

    def at(self, cwd: Path) -> "Git":
        return Git(cwd, self.env)

    def run(self, *args: str, env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> Output:
        """Run a command whose failure is an answer. `env` adds to the environment."""
        import git

        # GitPython would quietly run the command in the current folder instead.
        if not self.cwd.is_dir():
            raise GitError(f"The folder {self.cwd} is gone.")
        base = without_location(os.environ if self.env is None else self.env)
        variables = base | {
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_TERMINAL_PROMPT": "0",
            "LC_ALL": "C",
            **(env or {}),
        }
        # GitPython only adds to this process's environment, so `env` takes out what must not be there.
        unset = [f"-u{name}" for name in os.environ if name not in variables]
        command = [*(["env", *unset] if unset else []), "git", *SETTINGS, *args]
        for attempt in range(1, LOCK_TRIES + 1):
            with _as_file(stdin) as given:
                output = Output(
                    *git.Git(self.cwd).execute(
                        command,
                        istream=given,
                        env=variables,
                        with_extended_output=True,
                        with_exceptions=False,
                        stdout_as_string=False,
                        strip_newline_in_stdout=False,
                    )
                )
            if output.code == 0 or ".lock': File exists" not in output.stderr:
                break
            time.sleep(0.03 * attempt)
        return output

    def out(self, *args: str, env: Mapping[str, str] | None = None) -> str:
        """The output of a command that must succeed."""
        output = self.run(*args, env=env)
        if output.code:
            verb = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
            raise GitError(f"git {verb} failed: {tail(output.stderr or output.text, 2000)}")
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


@contextmanager
def _as_file(content: bytes | None) -> Iterator[BinaryIO | None]:
    if content is None:
        yield None
        return
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file
