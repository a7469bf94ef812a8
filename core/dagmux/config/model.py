"""Every configuration key, with its type and default. `config.example.toml` explains them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from dagmux.config.hosts import HostConfig
from dagmux.plan.model import Review

REPOSITORY_FILE = "dagmux.toml"

Positive = Annotated[int, Meta(ge=1)]
Count = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(gt=0)]


class Section(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A table of the configuration file.

    A stored run leaves out the defaults, so a default that changes needs a pin in `config.pins`.
    """


class AgentConfig(Section, frozen=True):
    command: tuple[str, ...] = ()
    interactive: bool | None = None
    model: str | None = None
    args: tuple[str, ...] = ()
    permission_mode: str | None = None
    wrap: tuple[str, ...] = ()
    max_slots: Positive | None = None
    starts_per_day: Positive | None = None
    fallback: str | None = None
    limit_tries: Count = 6
    limit_minutes: Amount = 15
    acp: tuple[str, ...] = ()


class MergeConfig(Section, frozen=True):
    shared: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    regenerate: dict[str, str] = {}
    structural: bool = True
    batch: Positive = 32
    before_review: bool = True
    history: Literal["linear", "merge"] = "linear"


class WorktreeConfig(Section, frozen=True):
    copy: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    teardown: tuple[str, ...] = ()
    keep: bool = False
    snapshot_seconds: Amount = 15
    snapshot_megabytes: Annotated[float, Meta(ge=0)] = 5
    caches: tuple[str, ...] = ()
    setup_inputs: tuple[str, ...] = ()
    subfolder: bool = True
    include: bool = True
    """Whether the files that `.worktreeinclude` names are copied."""


class EscalateConfig(Section, frozen=True):
    deletions: Count = 10
    megabytes: Annotated[float, Meta(ge=0)] = 5
    links: bool = True
    secrets: bool = True


class BudgetConfig(Section, frozen=True):
    tokens: Positive | None = None
    cost: Amount | None = None


class AlertsConfig(Section, frozen=True):
    bell: bool = True
    desktop: bool = True
    command: tuple[str, ...] = ()


class PermissionsConfig(Section, frozen=True):
    allow: tuple[str, ...] = ()
    checks: bool = True


class PullRequestsConfig(Section, frozen=True):
    follow: bool = True
    poll_seconds: Annotated[float, Meta(ge=1)] = 20
    send: tuple[Literal["checks", "comments"], ...] = ()
    rounds: Positive = 3


class MemoryConfig(Section, frozen=True):
    brief_bytes: Count = 4000


class TmuxConfig(Section, frozen=True):
    socket: str | None = None


class UiConfig(Section, frozen=True):
    theme: str | None = None
    ascii: bool = False
    resize_panes: bool = True
    next_review: bool = True
    queue: Literal["frees", "oldest"] = "frees"


class Config(Section, frozen=True):
    agent: str | None = None
    review: Review = "human"
    checker: str | None = None
    splits: Literal["ask", "accept"] = "ask"
    max_slots: Positive | None = None
    max_rework: Count = 3
    max_conflicts: Count = 3
    max_restarts: Count = 3
    silence_minutes: Amount = 15
    command_minutes: Amount = 60
    scope: Literal["flag", "strict"] = "flag"
    overlap: Literal["exclusive", "optimistic"] = "exclusive"
    protected: tuple[str, ...] = ()
    contracts: tuple[str, ...] = ()
    gates: dict[str, str] = {}
    locks: dict[str, tuple[str, ...]] = {}
    merge: MergeConfig = MergeConfig()
    worktree: WorktreeConfig = WorktreeConfig()
    agents: dict[str, AgentConfig] = {}
    budget: BudgetConfig = BudgetConfig()
    alerts: AlertsConfig = AlertsConfig()
    memory: MemoryConfig = MemoryConfig()
    tmux: TmuxConfig = TmuxConfig()
    ui: UiConfig = UiConfig()
    keys: dict[str, str] = {}
    ahead: Count = 0
    min_free_mb: Count = 500
    prune_days: Annotated[float, Meta(ge=0)] | None = None
    ignore_case: bool = False
    """Where no layer sets this, `load_config` takes git's `core.ignoreCase`."""
    hosts: dict[str, HostConfig] = {}
    locks_on_all_hosts: tuple[str, ...] = ()
    gates_host: str = "local"
    escalate: EscalateConfig = EscalateConfig()
    permissions: PermissionsConfig = PermissionsConfig()
    pull_requests: PullRequestsConfig = PullRequestsConfig()

    def agent_config(self, name: str) -> AgentConfig:
        """Return the settings of the agent `name`; a built-in agent needs none."""
        return self.agents.get(name) or AgentConfig()
