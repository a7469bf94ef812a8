"""Which of a repository's settings need the operator's consent.

Every setting stands in one of the groups below, and a test holds that. Until a new setting does, a
repository that changes it needs consent.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct, json
from msgspec.structs import asdict

from dagmux.base.text import one_line
from dagmux.config.hosts import HostConfig
from dagmux.config.model import Config, PermissionsConfig, PullRequestsConfig

Lowers = Callable[[Any, Any], bool]
"""This says whether the repository's value, the second, supervises less than the user's own, the first."""


def _later_in(*order: str) -> Lowers:
    return lambda own, theirs: order.index(theirs) > order.index(own)


def _adds(own: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    return not set(theirs) <= set(own)


def _drops(own: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    return not set(own) <= set(theirs)


def _raises_cap(own: float | None, theirs: float) -> bool:
    return own is not None and theirs > own


def _raises_or_lifts(own: float, theirs: float) -> bool:
    """A threshold of 0 is off."""
    return own > 0 and (theirs == 0 or theirs > own)


def _prunes_sooner(own: float | None, theirs: float) -> bool:
    return own is None or theirs < own


def _turns_off(own: bool, theirs: bool) -> bool:
    return own and not theirs


COMMANDS = frozenset({
    "gates", "merge.regenerate", "worktree.setup", "worktree.teardown",
    "agents.command", "agents.acp", "agents.args", "agents.wrap",
})  # fmt: skip
"""These settings name programs. `config.load.commands` lists them for Gate 1."""

SUPERVISION: dict[str, Lowers] = {
    "review": _later_in("human", "agent", "auto"),
    "splits": _later_in("ask", "accept"),
    "ahead": _raises_cap,
    "scope": _later_in("strict", "flag"),
    "protected": _drops,
    "contracts": _drops,
    "worktree.caches": _adds,
    "escalate.deletions": _raises_or_lifts,
    "escalate.megabytes": _raises_or_lifts,
    "escalate.links": _turns_off,
    "escalate.secrets": _turns_off,
    "budget.tokens": _raises_cap,
    "budget.cost": _raises_cap,
    "agents.starts_per_day": _raises_cap,
    "prune_days": _prunes_sooner,
}
"""These settings can lower supervision, as can the removal of a gate."""

USER_ONLY = frozenset(
    {
        *(f"hosts.{key}" for key in HostConfig.__struct_fields__),
        "keys",
        "gates_host",
        "alerts.command",
        "agents.permission_mode",
        *(f"permissions.{key}" for key in PermissionsConfig.__struct_fields__),
        *(f"pull_requests.{key}" for key in PullRequestsConfig.__struct_fields__),
    }
)
"""A repository cannot make these settings."""

HARMLESS = frozenset({
    "agent", "checker", "max_slots", "max_rework", "max_conflicts", "max_restarts", "silence_minutes",
    "command_minutes", "overlap", "ignore_case", "locks", "locks_on_all_hosts",
    "min_free_mb",
    "merge.shared", "merge.order", "merge.structural", "merge.batch", "merge.history",
    "merge.before_review",
    "worktree.copy", "worktree.link", "worktree.keep", "worktree.snapshot_seconds", "worktree.setup_inputs",
    "worktree.include", "worktree.subfolder", "worktree.snapshot_megabytes",
    "agents.interactive", "agents.model", "agents.max_slots", "agents.fallback", "agents.limit_tries",
    "agents.limit_minutes",
    "alerts.bell", "alerts.desktop", "memory.brief_bytes", "tmux.socket", "ui.theme", "ui.ascii",
    "ui.resize_panes", "ui.next_review", "ui.queue",
})  # fmt: skip
"""These settings run nothing, and leave every decision with the operator."""


class Setting(NamedTuple):
    name: str
    value: str
    """The value as TOML."""

    def __str__(self) -> str:
        return f"{self.name} = {self.value}"


def lowered(own: Config, combined: Config) -> list[Setting]:
    """Return each setting by which `combined` supervises less than the user's `own` settings."""
    found = [Setting(f"gates.{one_line(name, 60)}", '""') for name in own.gates if name not in combined.gates]
    for name, key, before, after in _changes(own, combined):
        if key not in COMMANDS | USER_ONLY | HARMLESS and SUPERVISION.get(key, _always)(before, after):
            found.append(Setting(name, json.encode(after).decode()))
    return found


def _always(own: object, theirs: object) -> bool:
    return True


def _changes(own: Config, combined: Config) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield each setting that differs: its name, that name without an agent's in it, and both values."""
    for key, after in asdict(combined).items():
        before = getattr(own, key)
        sections: Mapping[str, tuple[Any, Any]] = {}
        if key == "agents":
            sections = {f"agents.{name}": (own.agent_config(name), after[name]) for name in after}
        elif isinstance(after, Struct):
            sections = {key: (before, after)}
        elif before != after:
            yield key, key, before, after
        for section, (old, new) in sections.items():
            for inner, value in asdict(new).items():
                if value != getattr(old, inner):
                    yield f"{section}.{inner}", f"{key}.{inner}", getattr(old, inner), value
