"""`dagmux try`: a shell or a command of the operator's, in a worktree that the engine prepares for it."""

import fcntl
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dagmux.errors import DagmuxError
from dagmux.git.locate import without_location
from dagmux.repo import Repo
from dagmux.run.requests import AnyRequest, EndTry, Try
from dagmux.run.state import Run

CANNOT_RUN, NOT_FOUND = 126, 127
"""The exit codes that a shell gives for a command that it cannot start."""


def run_trial(
    repo: Repo,
    load: Callable[[], Run],
    request: Callable[[AnyRequest], str],
    task: str | None,
    command: Sequence[str],
    tell: Callable[[str], object],
) -> int:
    """`RunHandle.try_out` describes this."""
    run, id = load(), f"try-{os.urandom(4).hex()}"
    paths = repo.run(run.name)
    paths.trial_lock(id).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        # The engine removes a trial's worktree only once this lock is free.
        with paths.trial_lock(id).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if run.config.worktree.setup:
                tell("Setting up a worktree…")
            request(Try(id, task))
            path, port = paths.trees / id, int(paths.port_file(id).read_bytes())
            env = without_location(os.environ) | {
                "PATH": f"{paths.bin}:{os.environ.get('PATH', os.defpath)}",
                "PWD": str(path),
                "DAGMUX_RUN": run.name,
                "DAGMUX_LOCKS": str(repo.locks),
                "DAGMUX_PORT": str(port),
            }
            if not command:
                subject = f"The result of `{task}`" if task else "The integrated result"
                tell(f"{subject} is in {path}. Ports {port} to {port + 9} are yours. `exit` removes it.")
            return _run(command or [env.get("SHELL") or "/bin/sh"], path, env, tell)
    finally:
        try:
            if id not in load().head.trials:
                paths.trial_lock(id).unlink(missing_ok=True)
            elif (note := request(EndTry(id))) or not command:
                tell(note or "The worktree is removed. Nothing was changed in it.")
        except DagmuxError as error:
            tell(f"The worktree stays until `dagmux clean`. {error}")


def _run(command: Sequence[str], path: Path, env: dict[str, str], tell: Callable[[str], object]) -> int:
    try:
        with _leaving_keys_to_the_child():
            code = subprocess.run(command, cwd=path, env=env, check=False).returncode
    except OSError as error:
        tell(f"`{command[0]}` cannot be run: {error.strerror}. For shell syntax, use `-- sh -c '...'`.")
        return NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN
    return code if code >= 0 else 128 - code


@contextmanager
def _leaving_keys_to_the_child() -> Iterator[None]:
    """Ctrl-C and Ctrl-\\ reach both processes. A child would inherit SIG_IGN, but not a handler."""
    before = {number: signal.signal(number, lambda *_: None) for number in (signal.SIGINT, signal.SIGQUIT)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
