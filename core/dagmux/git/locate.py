"""Finding the repository. Every command starts here, so this does without GitPython's slow import."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from dagmux.errors import DagmuxError

# Set inside git hooks and aliases; they would point every later call at the caller's checkout.
LOCAL_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def without_location(env: Mapping[str, str]) -> dict[str, str]:
    """`env` without the variables that tie git to one checkout."""
    return {name: value for name, value in env.items() if name not in LOCAL_VARIABLES}


def locate(folder: Path) -> tuple[Path, Path]:
    """The checkout that holds `folder`, and its git common folder. A bare repository is both."""
    try:
        done = subprocess.run(
            ["git", "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel"],
            cwd=folder,
            capture_output=True,
        )
    except FileNotFoundError:
        raise DagmuxError("git is not on PATH.", "Install git 2.38 or newer.") from None
    lines = os.fsdecode(done.stdout).splitlines()
    if not lines:
        said = os.fsdecode(done.stderr).strip().removeprefix("fatal: ")
        raise DagmuxError(f"{folder}: {said}", "Run dagmux inside a git repository, or try `dagmux demo`.")
    return Path(lines[-1]).resolve(), Path(lines[0]).resolve()
