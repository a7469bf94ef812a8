"""Pins: the settings of a run that keep their value when its configuration is read again.

A pin is the dotted name of a setting, and `Setup.pinned` lists a run's pins. The value itself lies in the
run's stored configuration, so no other code needs to know whether a setting is pinned.
"""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from msgspec.structs import replace

from dagmux.config.model import Config

RELEASE_0_1: dict[str, object] = {
    "escalate.deletions": 0,
    "escalate.megabytes": 0.0,
    "escalate.links": False,
    "escalate.secrets": False,
    "merge.history": "merge",
    "merge.before_review": False,
    "min_free_mb": 0,
    "permissions.checks": False,
    "pull_requests.follow": False,
    "ui.queue": "oldest",
    "worktree.snapshot_megabytes": 0.0,
    "worktree.caches": ("**",),
    "worktree.subfolder": False,
}
"""These settings have had a new default since release 0.1. Each value here behaves as 0.1 did."""

FIXED_AT_GATE_1 = ("merge.history", "gates_host")
"""These settings are pinned in every run once it has passed Gate 1."""


def with_settings(config: Config, settings: Mapping[str, object]) -> Config:
    """Return `config` with these values, each given by its dotted name."""
    for name, value in settings.items():
        if _get(config, name) != value:
            config = _set(config, name.split("."), value)
    return config


def keep_pinned(new: Config, stored: Config, pinned: Iterable[str], *, started: bool) -> Config:
    """Return the configuration `new`, with the run's pinned settings as they are in `stored`."""
    names = [*pinned, *FIXED_AT_GATE_1] if started else pinned
    return with_settings(new, {name: _get(stored, name) for name in names})


def overruled(new: Config, kept: Config) -> list[str]:
    """Say which of the operator's own choices in `new` a pin has set aside in `kept`, one sentence each."""
    from msgspec.json import encode

    return [
        f"`{name}` stays {encode(_get(kept, name)).decode()} for this run, as it was when the run began."
        for name in dict.fromkeys([*RELEASE_0_1, *FIXED_AT_GATE_1])
        if _get(new, name) not in (_get(kept, name), _get(Config(), name))
    ]


def _get(config: Config, name: str) -> object:
    return reduce(getattr, name.split("."), config)


def _set(section: Any, keys: list[str], value: object) -> Any:
    key, *inner = keys
    if inner:
        value = _set(getattr(section, key), inner, value)
    return replace(section, **{key: value})
