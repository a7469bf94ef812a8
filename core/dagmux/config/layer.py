"""What one layer of configuration may say."""

from dagmux.base.text import nearest
from dagmux.base.toml_schema import Document, Keys, dotted
from dagmux.config import permissions
from dagmux.config.hosts import check_host
from dagmux.config.model import Config
from dagmux.config.paths import PATH_HINTS, check_path_key
from dagmux.errors import Invalid

SCREEN_AGENTS = ("claude", "codex", "gemini", "opencode")
"""These built-in agents draw their own screens."""
ACP_AGENTS = ("copilot", "qwen", "kimi")
"""These built-in agents speak the Agent Client Protocol. With a `command`, the name is any program's."""


def check_layer(layer: Document, tables: dict[str, object], *, trusted: bool) -> None:
    """Raise `Invalid` unless `tables`, from `layer`, are valid settings. Only the user's file is trusted."""
    config = layer.convert(tables, Config)
    for key in PATH_HINTS:
        try:
            check_path_key(config.worktree, key)
        except Invalid as error:
            raise layer.error(("worktree", key), error.message, error.hint) from None
    if config.locks:
        from dagmux.locks.rules import rules

        for name, commands in config.locks.items():
            try:
                rules({name: commands})
            except Invalid as error:
                raise layer.error(("locks", name), error.message, error.hint) from None
    for name, agent in config.agents.items():
        if (agent.model or "").startswith("-"):
            message = "a model's name cannot start with `-`, since the agent could take it for an option"
            raise layer.error(("agents", name, "model"), message, "Give the name of a model.")
    if trusted:
        _check_hosts(layer, config)
        _check_permissions(layer, config)
        return
    for key in ("hosts", "gates_host", "permissions", "pull_requests"):
        if key in layer.tables:
            raise user_only(layer, (key,))
    if "command" in layer.tables.get("alerts", {}):
        raise user_only(layer, ("alerts", "command"))
    for name, agent in config.agents.items():
        # Arguments can turn an agent's permissions off, and a wrapper can add them or lift a sandbox.
        own_program = name not in SCREEN_AGENTS and bool(agent.command or agent.acp)
        for key in ("permission_mode",) if own_program else ("permission_mode", "args", "wrap"):
            if key in layer.tables["agents"][name]:
                raise user_only(layer, ("agents", name, key))
        if name in SCREEN_AGENTS and len(agent.command) > 1:
            raise user_only(layer, ("agents", name, "command"))
        if name in SCREEN_AGENTS + ACP_AGENTS and agent.acp:
            raise user_only(layer, ("agents", name, "acp"))


def _check_permissions(layer: Document, config: Config) -> None:
    for rule in config.permissions.allow:
        try:
            permissions.parse(rule)
        except Invalid as error:
            raise layer.error(("permissions", "allow"), error.message, error.hint) from None


def _check_hosts(layer: Document, config: Config) -> None:
    for name, host in config.hosts.items():
        try:
            check_host(name, host, [*layer.tables["hosts"][name]])
        except Invalid as error:
            raise layer.error(("hosts", name), f"[hosts.{name}]: {error.message}", error.hint) from None
    if config.gates_host not in ("local", *config.hosts):
        hint = nearest(config.gates_host, config.hosts) or "Define it under `[hosts]`."
        raise layer.error(("gates_host",), f"there is no host `{config.gates_host}`", hint)


def user_only(layer: Document, keys: Keys) -> Invalid:
    """Return the error for a setting that a repository or a plan may not make."""
    return layer.error(
        keys,
        f"`{dotted(keys)}` can be set only in your own configuration file",
        "A repository or plan cannot choose an agent's permissions, what it is sent, a host"
        " or an alert command. Move the key to dagmux/config.toml under $XDG_CONFIG_HOME (~/.config).",
    )
