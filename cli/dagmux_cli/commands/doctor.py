"""`dagmux doctor`."""

import json
import os
from typing import TYPE_CHECKING

import click

from dagmux.base.text import one_line, plain
from dagmux.errors import DagmuxError, Invalid

if TYPE_CHECKING:
    from dagmux.setup.doctor.checks import Check

SIGNS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red"), "absent": ("·", None)}


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the checks as JSON.")
@click.option(
    "--fix",
    is_flag=True,
    help="Take the one-time steps that the checks offer, such as installing dagmux on a host.",
)
@click.pass_context
def doctor_command(ctx: click.Context, as_json: bool, fix: bool) -> None:
    """Check git, tmux, the settings, the machine, agents and hosts.

    Calls no model, and changes nothing without --fix. A cluster is checked in a short job or pod.
    Exits 1 where something needed is missing, and 4 where the configuration is invalid.
    """
    from dagmux.client import health
    from dagmux.client.connection import Client
    from dagmux.repo import Repo, find_root
    from dagmux.setup.doctor import agents, checks, hosts, machine, repository
    from dagmux.setup.doctor.steps import STEPS

    root, env = find_root(), os.environ
    config, of_config = checks.settings(root, env)
    of_agents = agents.check_all(root, config, env)
    if fix and (steps := [check.step for check in of_agents if check.step]):
        for step in steps:
            STEPS[step](config, env)
        of_agents = agents.check_all(root, config, env)
    of_repository = repository.check_all(Repo.find(), config, env) if root and of_config.level == "ok" else []
    found = [checks.tool("git", env), checks.tool("tmux", env), of_config, *of_repository, *of_agents]
    repo = Repo.find() if root else None
    found += [*machine.check_all(repo, config, env), *health.check_all(repo and Client(repo), config)]
    found += hosts.check_all(config, env, fix=fix)
    failed = any(check.level == "error" for check in found)
    if as_json:
        click.echo(json.dumps({"ok": not failed, "checks": [check._asdict() for check in found]}, indent=2))
    else:
        _show(found)
    if failed:
        ctx.exit(Invalid.exit_code if of_config.level == "error" else DagmuxError.exit_code)


def _is_detail(check: "Check") -> bool:
    """Whether the check is shown beneath the first of its subject."""
    is_of_host = check.subject.partition(" ")[0] == "host"
    return check.name in ("hooks", "shims") or (is_of_host and check.name != "reachable")


def _show(found: "list[Check]") -> None:
    labels = [f"  {one_line(c.name, 28)}" if _is_detail(c) else one_line(c.subject, 30) for c in found]
    width = max(map(len, labels))
    for check, label in zip(found, labels, strict=True):
        sign, colour = SIGNS[check.level]
        click.echo(f"{click.style(sign, fg=colour)} {label:{width}}  {plain(check.message)}")
        if check.hint:
            click.echo(f"  {'':{width}}  {plain(check.hint)}")
