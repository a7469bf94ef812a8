"""The checks of the machine and the configuration."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from dagmux.base.text import one_line
from dagmux.config.load import load_config, user_config_path
from dagmux.config.model import REPOSITORY_FILE, Config
from dagmux.errors import Invalid

Level = Literal["ok", "warning", "error", "absent"]
MINIMUM_VERSIONS = {"git": ("--version", (2, 38)), "tmux": ("-V", (3, 2))}
TIMEOUT_SECONDS = 120


class Check(NamedTuple):
    subject: str
    """git, tmux, config, an agent's name, or `host NAME`."""
    name: str
    level: Level
    message: str
    hint: str = ""
    step: str = ""
    """The one-time step that `doctor --fix` can take."""


def tool(name: str, env: Mapping[str, str]) -> Check:
    if not shutil.which(name, path=env.get("PATH")):
        return judge_tool(name, False, None)
    return judge_tool(name, *output([name, MINIMUM_VERSIONS[name][0]], env))


def judge_tool(name: str, succeeded: bool, printed: str | None) -> Check:
    """`printed` is what git or tmux said of its version, or None where it was not found."""
    _, least = MINIMUM_VERSIONS[name]
    hint = f"Install {name} {least[0]}.{least[1]} or newer, with your system's package manager."
    if printed is None:
        return Check(name, "version", "error", "not on PATH", hint)
    number = version(printed)
    if not succeeded:
        return Check(name, "version", "error", f"does not run: {one_line(printed)}", hint)
    if number and tuple(map(int, number.split(".")[:2])) < least:
        return Check(name, "version", "error", f"{number} is too old", hint)
    return Check(name, "version", "ok", number or one_line(printed))


def settings(root: Path | None, env: Mapping[str, str]) -> tuple[Config, Check]:
    """The configuration in force, or the defaults where it cannot be read."""
    try:
        config = load_config(root, env=env)
    except Invalid as error:
        return Config(), Check("config", "files", "error", error.message, error.hint)
    files = [user_config_path(env), *([root / REPOSITORY_FILE] if root else [])]
    found = ", ".join(str(file) for file in files if os.path.exists(file))
    return config, Check("config", "files", "ok", found or "no file, so the defaults hold")


def version(printed: str) -> str:
    found = re.search(r"\d+\.\d+(\.\d+)?", printed)
    return found[0] if found else ""


def output(command: Sequence[str], env: Mapping[str, str], given: str = "") -> tuple[bool, str]:
    """Whether a command succeeded, and what it said."""
    try:
        # In the checkout, a version manager or a shell's start-up file could run what the repository names.
        done = subprocess.run(
            command,
            cwd="/",
            env=env,
            input=given,
            capture_output=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False, f"no answer in {TIMEOUT_SECONDS} s"
    except OSError as error:
        return False, str(error)
    return (True, done.stdout.strip()) if done.returncode == 0 else (False, done.stderr or done.stdout)
