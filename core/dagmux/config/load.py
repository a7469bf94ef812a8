"""The layers of configuration, combined: the user's file, the repository's, the plan, and flags."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dagmux.base.text import one_line
from dagmux.base.toml_schema import Document
from dagmux.config.consent import Setting, lowered
from dagmux.config.layer import check_layer, user_only
from dagmux.config.model import REPOSITORY_FILE, Config
from dagmux.errors import Invalid
from dagmux.git.locate import ignores_case
from dagmux.plan.model import Plan

SLOT_VARIABLES = ("DAGMUX_MAX_SLOTS", "LO_MAX_SESSIONS")


def load_config(
    root: Path | None,
    plan: Plan | None = None,
    flags: Mapping[str, object] = {},
    env: Mapping[str, str] = os.environ,
) -> Config:
    """Return the settings in force. A later layer wins key by key, but the lowest `max_slots` counts.

    `flags` may hold a whole command line's options: those that are unset or are no setting are passed over.
    """
    given = {
        key: value for key, value in flags.items() if value is not None and key in Config.__struct_fields__
    }
    user = _read(user_config_path(env))
    layers = [user]
    if root:
        layers.append(_repository_layer(root))
    if plan:
        layers.append(Document(plan.source, plan.config))
    layers.append(Document("the command line", given))
    layers += [Document(v, {"max_slots": positive(env[v], v)}) for v in SLOT_VARIABLES if env.get(v)]
    config = _combined(layers)
    if plan and plan.protected:
        config = replace(config, protected=tuple(dict.fromkeys([*config.protected, *plan.protected])))
    if root and root.is_dir() and not any("ignore_case" in layer.tables for layer in layers):
        config = replace(config, ignore_case=ignores_case(root))
    return config


def user_config_path(env: Mapping[str, str] = os.environ) -> Path:
    """Return where the user's own file is, or would be."""
    folder = Path(env.get("XDG_CONFIG_HOME", ""))
    if not folder.is_absolute():
        folder = Path(env.get("HOME") or Path.home()) / ".config"
    return folder / "dagmux" / "config.toml"


def commands(config: Config) -> list[tuple[str, str]]:
    """Return every command that `config` can run, each with a label that says when."""
    found = [("set-up", command) for command in config.worktree.setup]
    found += [(f"gate {name}", command) for name, command in config.gates.items()]
    found += [(f"regenerate {glob}", command) for glob, command in config.merge.regenerate.items()]
    found += [("tear-down", command) for command in config.worktree.teardown]
    for name, agent in config.agents.items():
        programs = [program for program in (agent.command, agent.acp) if program]
        if programs or agent.wrap or agent.args:
            found += [
                (f"agent {name}", shlex.join([*agent.wrap, *program, *agent.args]))
                for program in programs or [(name,)]
            ]
    if config.alerts.command:
        found.append(("alert", shlex.join(config.alerts.command)))
    return found


def consent_digest(root: Path, env: Mapping[str, str] = os.environ) -> str:
    """Return a digest of all in the repository's file that needs consent, or "" where nothing does."""
    import hashlib

    # A contract file can name commands too, so pointing at another one needs consent again.
    config = repository_config(root)
    found = commands(config) + [("contracts", pattern) for pattern in config.contracts]
    found += [("lowers", str(setting)) for setting in lowered_settings(root, env)]
    return hashlib.sha256(msgspec.json.encode(found)).hexdigest() if found else ""


def repository_config(root: Path) -> Config:
    """Return what the repository's file says by itself."""
    layer = _repository_layer(root)
    return layer.convert(layer.tables, Config)


def lowered_settings(root: Path, env: Mapping[str, str] = os.environ) -> list[Setting]:
    """Return each setting by which the repository supervises less than the user would."""
    user = _read(user_config_path(env))
    return lowered(_combined([user]), _combined([user, _repository_layer(root)]))


def lowered_by_plan(root: Path, plan: Plan, env: Mapping[str, str] = os.environ) -> list[Setting]:
    """Return each setting by which the plan supervises less than the files below it would."""
    below = [_read(user_config_path(env)), _repository_layer(root)]
    # Gate 1 shows the review of each task already.
    own = {key: value for key, value in plan.config.items() if key != "review"}
    return lowered(_combined(below), _combined([*below, Document(plan.source, own)]))


def ignored_settings(root: Path) -> str:
    """Return a warning where the repository's file has a setting that is passed over, or else ""."""
    layer = _read(root / REPOSITORY_FILE)
    if "keys" not in layer.tables:
        return ""
    return f"{layer.place(('keys',))}: [keys] is ignored, since only your own file can rebind keys."


def positive(text: str, name: str) -> int:
    """Return the value of the variable or argument `name`, which must be a positive integer."""
    if not (text.isascii() and text.isdigit() and len(text) < 15 and int(text) > 0):
        raise Invalid(
            f"{name} must be a positive integer, not `{one_line(text, 40)}`", "Set it to 1 or more."
        )
    return int(text)


def _read(path: Path) -> Document:
    return Document.read(path) if os.path.lexists(path) else Document(str(path), {})


def _repository_layer(root: Path) -> Document:
    """The file's `[keys]` is left out. It could make the key that leaves Gate 1 pass it."""
    layer = _read(root / REPOSITORY_FILE)
    layer.tables.pop("keys", None)
    return layer


def _combined(layers: Sequence[Document]) -> Config:
    """Combine the layers, of which the first is the user's own."""
    user, tables = layers[0], dict[str, Any]()
    for layer in layers:
        check_layer(layer, layer.tables, trusted=layer is user)
        if layer is not user:
            _keep_wrappers(user, layer)
        tables = _merged(tables, layer.tables)
    tables["gates"] = {name: command for name, command in tables.get("gates", {}).items() if command.strip()}
    return msgspec.convert(tables, Config)


def _keep_wrappers(user: Document, layer: Document) -> None:
    """A sandbox that the user put around an agent stays there, whoever defines that agent's command."""
    for name, agent in layer.tables.get("agents", {}).items():
        if "wrap" in agent and "wrap" in user.tables.get("agents", {}).get(name, {}):
            raise user_only(layer, ("agents", name, "wrap"))


def _merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    tables = dict(earlier)
    for key, value in later.items():
        if isinstance(value, dict):
            value = _merged(tables.get(key, {}), value)
        elif key == "max_slots" and isinstance(value, int):
            value = min(value, tables.get(key, value))
        tables[key] = value
    return tables
