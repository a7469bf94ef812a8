"""Checking the hosts that a new run is to use, and what the operator must agree to before one is used."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path

from dagmux.base.text import listing, nearest
from dagmux.client.connection import Client
from dagmux.config.hosts import HostConfig
from dagmux.config.model import Config
from dagmux.errors import Invalid, Refused
from dagmux.plan.model import Finding, Task
from dagmux.repo import Repo
from dagmux.run.places import LOCAL
from dagmux.run.query import placement
from dagmux.run.state import Setup


def host_folder(repo: Repo) -> str:
    """Two machines that have the repository at the same path must not share its folder on a host."""
    machine = zlib.crc32(os.fsencode(os.uname().nodename)) % 0x10000
    return f".local/state/dagmux/hosts/{repo.home.name}-{machine:04x}"


def others(setup: Setup) -> list[str]:
    """The other machines to which the run sends anything."""
    return [host for host in dict.fromkeys((*setup.hosts, setup.config.gates_host)) if host != LOCAL]


def check(setup: Setup, tasks: Sequence[Task]) -> None:
    config = setup.config
    for host in setup.hosts:
        if host != LOCAL and host not in config.hosts:
            hint = (
                nearest(host, [LOCAL, *config.hosts]) or f"Define `[hosts.{host}]` in your own config.toml."
            )
            raise Invalid(f"--host: there is no host `{host}`.", hint)
    for task in tasks:
        if not (task.done or placement.is_chosen(setup, task.host)):
            raise placement.not_chosen(setup, task)
    if config.worktree.link and others(setup):
        raise Invalid(
            f"`[worktree] link` names files of this machine, which {listing(others(setup))} cannot reach.",
            "Use `copy` or `setup` for them, or keep the work and the gates on `local`.",
        )


def total_slots(config: Config, hosts: Sequence[str], proposed: int) -> int:
    """The sum of the hosts' slots. One that sets none counts for as many as would be used locally."""
    return sum((config.hosts[host].slots if host in config.hosts else None) or proposed for host in hosts)


def unused(client: Client, setup: Setup) -> list[str]:
    """The run's hosts that no run of this repository has used under that name and address."""
    if not others(setup):
        return []
    earlier = [other for other, head in client.records() if head.started]
    used = {_address(other, host) for other in earlier for host in others(other)}
    return [host for host in others(setup) if _address(setup, host) not in used]


def first_use(client: Client, setup: Setup) -> list[Finding]:
    """For Gate 1: all that would be sent to each host that this repository has not used."""
    if not (hosts := unused(client, setup)):
        return []
    from dagmux.host.remote.supplies import copied_files

    files = listing(copied_files(Path(setup.root), setup.config.worktree), 50) or "none"
    findings = []
    for name in hosts:
        host = setup.config.hosts[name]
        where = " ".join(filter(None, [host.kind, host.target, host.context, host.namespace]))
        text = (
            f"This is the repository's first use of the host `{name}` ({where}). It gets the history of "
            f"{setup.base}, the git hooks, and your git name and email. "
            f"Untracked files that are copied there: {files}. "
            f"Variables that are sent: {listing(host.env, 50) or 'none'}."
        )
        findings.append(Finding("warning", "host", (), text))
    return findings


def require_consent(client: Client, setup: Setup) -> None:
    """A run that is past Gate 1 does not come there again, so a new host needs a yes now."""
    if client.heads()[setup.name].started and (new := first_use(client, setup)):
        raise Refused("\n".join(finding.message for finding in new), "Pass --yes to agree.")


def _address(setup: Setup, name: str) -> tuple[str, ...]:
    host = setup.config.hosts.get(name) or HostConfig()
    return name, host.kind, host.target, host.context, host.namespace
