"""The checks of the repository: its settings, its hooks and filters, and what a worktree would lack."""

from collections.abc import Mapping

from dagmux.config.model import Config
from dagmux.repo import Repo
from dagmux.setup import conditions, git_conditions, preflight, project_conditions
from dagmux.setup.doctor.checks import Check, Level

LEVELS: dict[str, Level] = {"error": "error", "warning": "warning", "info": "ok"}


def check_all(repo: Repo, config: Config, env: Mapping[str, str]) -> list[Check]:
    found = conditions.find(repo, config, env, project_conditions.subfolder_here(repo.root))
    if blocking := git_conditions.blocking_branch(repo.root):
        found.insert(0, blocking)
    checks = [Check("repository", one.kind, LEVELS[one.level], one.message, one.remedy) for one in found]
    # Uncommitted changes are the ordinary state of a checkout.
    warnings = (one for one in preflight.warnings(repo.root, env) if one.kind != "uncommitted")
    checks += [Check("repository", one.kind, "warning", one.message) for one in warnings]
    return checks or [Check("repository", "set-up", "ok", "nothing is in the way of worktrees")]
