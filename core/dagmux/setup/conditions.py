"""Every condition that Gate 1 and `doctor` both name."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from dagmux.base.text import one_line
from dagmux.config.load import (
    commands,
    ignored_settings,
    lowered_by_plan,
    lowered_settings,
    repository_config,
    user_config_path,
)
from dagmux.config.model import REPOSITORY_FILE, Config
from dagmux.plan.model import Finding, Plan
from dagmux.repo import Repo
from dagmux.setup import git_conditions, project_conditions
from dagmux.setup.condition import Condition


def find(repo: Repo, config: Config, env: Mapping[str, str], subfolder: str) -> list[Condition]:
    return [
        *_of_settings(repo.root, config, env),
        *git_conditions.find(repo, config, env),
        *project_conditions.find(repo, config, env, subfolder),
    ]


def findings(repo: Repo, config: Config, env: Mapping[str, str], subfolder: str) -> list[Finding]:
    """Return the conditions as Gate 1 shows them."""
    found = find(repo, config, env, subfolder)
    return [Finding(one.level, one.kind, (), f"{one.message} {one.remedy}") for one in found]


def of_plan(root: Path, plan: Plan, env: Mapping[str, str]) -> list[Finding]:
    """A plan may come with the repository, or from an agent, so what it lowers is shown too."""
    return [
        Finding("warning", "lowered_supervision", (), f"The plan lowers supervision with `{setting}`.")
        for setting in lowered_by_plan(root, plan, env)
    ]


def _of_settings(root: Path, config: Config, env: Mapping[str, str]) -> Iterator[Condition]:
    """A yes at Gate 1 covers the whole of the repository's file, so nothing in that may go unshown."""
    for setting in lowered_settings(root, env):
        message = f"{REPOSITORY_FILE} lowers supervision with `{setting}`."
        if setting.name == "worktree.caches":  # `init` proposes this one, so people meet it first.
            message += " Those files outlast a run of the gates, which is right for a tool's cache."
        yield Condition("lowered_supervision", message, "Starting a run agrees to that.")
    in_force = {command for _, command in commands(config)}
    for label, command in commands(repository_config(root)):
        # An agent's line may also hold the user's own wrapper and arguments.
        if command.strip() and not any(f" {command} " in f" {other} " for other in in_force):
            message = f"{REPOSITORY_FILE} has a command that this run replaces ({label}): `{command}`."
            yield Condition(
                "replaced_command", message, "Starting this run agrees to it for later ones.", "info"
            )
    if warning := ignored_settings(root):
        yield Condition("ignored_keys", warning, f"Move it to {one_line(str(user_config_path(env)))}.")
