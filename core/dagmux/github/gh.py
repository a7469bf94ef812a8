"""Running `gh`, and reading from its answers when GitHub may be asked again."""

import os
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from dagmux.base.text import duration, tail
from dagmux.errors import DagmuxError

SECONDS = 120
NEEDS_LOGIN = 4
"""The exit code of `gh` when it has no token."""
RESERVE = 0.2
"""This share of the hourly limit is left for the user's other programs."""
LEAST_PAUSE_SECONDS = 60
"""GitHub asks for this pause after a refusal that names no time."""
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
_RAW = "--allow-escape-sequences"
_FORCING_A_TERMINAL = ("GH_FORCE_TTY", "CLICOLOR_FORCE")


class RateLimited(DagmuxError):
    def __init__(self, until: float) -> None:
        super().__init__("GitHub's rate limit is reached.", f"Try again in {duration(until - time.time())}.")
        self.until = until


class Response(NamedTuple):
    body: str
    not_before: float
    """When the hourly limit is renewed, if little of it is left; else 0."""


class Gh:
    def __init__(self, cwd: Path, env: Mapping[str, str] | None = None) -> None:
        given = os.environ if env is None else env
        self._cwd = cwd
        self.env = {name: value for name, value in given.items() if name not in _FORCING_A_TERMINAL} | _QUIET

    def out(self, *args: str, hint: str = "") -> str:
        """What `gh` prints. `hint` is the remedy for a failure that has no better one."""
        done = self._run(*args)
        if done.returncode:
            raise _failure(done, hint)
        return done.stdout.decode(errors="replace").strip()

    def api(self, host: str, *args: str) -> Response:
        """Call the API. A GraphQL answer that has data is returned even where it lists errors too."""
        done = self._run("api", "--include", "--hostname", host, *args)
        if done.returncode and _RAW.encode() in done.stderr:
            # A newer gh prints a coloured log only with this flag, which an older one does not know.
            done = self._run("api", "--include", "--hostname", host, _RAW, *args)
        top, _, body = done.stdout.decode(errors="replace").partition("\r\n\r\n")
        fields = (line.partition(":") for line in top.splitlines()[1:])
        numbers = {name.lower(): int(value) for name, _, value in fields if value.strip().isdecimal()}
        remaining, reset = numbers.get("x-ratelimit-remaining"), numbers.get("x-ratelimit-reset", 0)
        if done.returncode and "retry-after" in numbers:
            raise RateLimited(time.time() + numbers["retry-after"])
        if done.returncode and (remaining == 0 or b"rate limit" in done.stderr.lower()):
            raise RateLimited(max(reset if remaining == 0 else 0, time.time() + LEAST_PAUSE_SECONDS))
        if done.returncode and not body.startswith('{"data":'):
            raise _failure(done, "Check the network, and `gh auth status`.")
        is_low = remaining is not None and remaining < RESERVE * numbers.get("x-ratelimit-limit", 0)
        return Response(body, reset if is_low else 0)

    def _run(self, *args: str) -> "subprocess.CompletedProcess[bytes]":
        try:
            return subprocess.run(
                ["gh", *args], cwd=self._cwd, env=self.env, input=b"", capture_output=True, timeout=SECONDS
            )
        except FileNotFoundError as error:
            if error.filename != "gh":
                raise
            hint = "Install it from https://cli.github.com, then run `gh auth login`."
            raise DagmuxError("Pull requests need gh, which is not on PATH.", hint) from None
        except subprocess.TimeoutExpired:
            raise DagmuxError(f"gh did not answer within {SECONDS} s.", "Check the network.") from None


def _failure(done: "subprocess.CompletedProcess[bytes]", hint: str) -> DagmuxError:
    if done.returncode == NEEDS_LOGIN:
        return DagmuxError("gh is not logged in to GitHub.", "Run `gh auth login`.")
    said = tail(done.stderr.decode(errors="replace"), 2000)
    return DagmuxError(f"gh failed: {said}", "Run `gh auth login`." if "HTTP 401" in said else hint)
