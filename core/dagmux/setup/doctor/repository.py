"""The checks of the repository: its settings, its hooks and filters, and what a worktree would lack."""

import re
import shutil
from collections.abc import Iterator, Mapping

from dagmux.config.model import Config
from dagmux.repo import Repo
from dagmux.setup import conditions, git_conditions, preflight, project_conditions
from dagmux.setup.doctor.checks import Check, Level

LEVELS: dict[str, Level] = {"error": "error", "warning": "warning", "info": "ok"}
INSTALLER = re.compile(r"(?:^|&&)\s*(npm|pnpm|yarn|bun|uv|python3|cargo|go)\s")
"""These are the programs that `init` writes into `[worktree] setup`."""


def check_all(repo: Repo, config: Config, env: Mapping[str, str]) -> list[Check]:
    found = conditions.find(repo, config, env, project_conditions.subfolder_here(repo.root))
    if blocking := git_conditions.blocking_branch(repo.root):
        found.insert(0, blocking)
    checks = [Check("repository", one.kind, LEVELS[one.level], one.message, one.remedy) for one in found]
    # Uncommitted changes are the ordinary state of a checkout.
    warnings = (one for one in preflight.warnings(repo.root, env) if one.kind != "uncommitted")
    checks += [Check("repository", one.kind, "warning", one.message) for one in warnings]
    checks += missing_installers(config, env)
    return checks or [Check("repository", "set-up", "ok", "nothing is in the way of worktrees")]


def missing_installers(config: Config, env: Mapping[str, str]) -> Iterator[Check]:
    """This only warns, since an earlier set-up command may install the program."""
    names = (name for command in config.worktree.setup for name in INSTALLER.findall(command))
    for name in dict.fromkeys(names):
        if not shutil.which(name, path=env.get("PATH")):
            message = f"Set-up runs `{name}`, which is not on PATH."
            yield Check("repository", name, "warning", message, "Install it, or change `[worktree] setup`.")
