"""The agents that a run can name: the built-in ones, and those of the configuration."""

import os
import shutil
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from dagmux.agents import placeholders
from dagmux.base.text import nearest, one_line
from dagmux.config.layer import ACP_AGENTS, SCREEN_AGENTS
from dagmux.config.model import Config
from dagmux.errors import DagmuxError, Invalid

if TYPE_CHECKING:
    from dagmux.agents.adapter import Adapter

BUILT_IN = {
    "claude": "@anthropic-ai/claude-code",
    "codex": "@openai/codex",
    "gemini": "@google/gemini-cli",
    "opencode": "opencode-ai",
    "copilot": "@github/copilot",
    "qwen": "@qwen-code/qwen-code",
    "kimi": "@moonshot-ai/kimi-code",
}
"""Each name is also a program and a module of this package. The values are the makers' npm packages."""


def names(config: Config) -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *config.agents]))


def is_built_in(name: str, config: Config) -> bool:
    """Whether dagmux knows the program's ways.

    `interactive = false` gives the name to a plain command. So does the key for the other kind of program:
    `acp` where the built-in agent has its own screen, and `command` where it speaks the protocol.
    """
    agent = config.agent_config(name)
    other_program = agent.command if name in ACP_AGENTS else agent.acp
    return name in BUILT_IN and agent.interactive is not False and not other_program


def speaks_acp(name: str, config: Config) -> bool:
    """Whether the agent runs under dagmux's client of the Agent Client Protocol."""
    return bool(config.agent_config(name).acp) or (name in ACP_AGENTS and is_built_in(name, config))


def is_interactive(name: str, config: Config) -> bool:
    agent = config.agent_config(name)
    return is_built_in(name, config) or bool(agent.acp or agent.interactive)


def program(name: str, config: Config) -> str:
    agent = config.agent_config(name)
    return next(iter(agent.acp or agent.command), name)


def default_agent(config: Config, env: Mapping[str, str]) -> str | None:
    """The agent of a task that names none: a built-in one on PATH, or the only configured one."""
    if config.agent:
        return config.agent
    configured = [name for name, agent in config.agents.items() if agent.command or agent.acp]
    last_resorts = ACP_AGENTS if len(configured) != 1 else ()
    on_path = (name for name in (*SCREEN_AGENTS, *last_resorts) if _is_there(program(name, config), env))
    return next(on_path, configured[0] if len(configured) == 1 else None)


def require(name: str | None, config: Config, env: Mapping[str, str]) -> None:
    """Raise unless the agent, and its fallback, can be started."""
    if name is None:
        raise DagmuxError(
            f"No agent is chosen, and none of {', '.join(BUILT_IN)} is on PATH.",
            f"Install one (npm install -g {BUILT_IN['claude']}), or give your own a `command` under "
            "`[agents.NAME]` in dagmux.toml or in your config.toml.",
        )
    for each in filter(None, (name, config.agent_config(name).fallback)):
        _require_settings(each, config)
        _require_programs(each, config, env)


def adapter(name: str, config: Config) -> "Adapter":
    generic = "acp" if speaks_acp(name, config) else "configured"
    module = import_module(f"dagmux.agents.{name if is_built_in(name, config) else generic}")
    found: Adapter = module.ADAPTER(name, config.agent_config(name))
    return found


def _require_settings(name: str, config: Config) -> None:
    agent, shown = config.agent_config(name), one_line(name, 60)
    if name not in names(config):
        remedy = f"The agents are {', '.join(names(config))}. Add others under [agents.NAME]."
        raise Invalid(f"There is no agent `{shown}`.", nearest(name, names(config)) or remedy)
    if agent.acp and (agent.command or agent.interactive is False):
        other = "command" if agent.command else "interactive = false"
        remedy = "`acp` is the whole command of an agent that stays alive. Remove one of the two."
        raise Invalid(f"[agents.{shown}] has both `acp` and `{other}`.", remedy)
    if not (agent.command or agent.acp or is_built_in(name, config)):
        remedy = 'Give it one, such as command = ["my-agent", "{prompt_file}"], or `acp`.'
        if name in BUILT_IN:
            remedy = f"The built-in {name} is interactive. Remove `interactive = false`, or give a `command`."
        raise Invalid(f"[agents.{shown}] has no `command`.", remedy)
    for key in ("wrap", "command", "acp", "args"):
        placeholders.check(getattr(agent, key), f"[agents.{shown}] {key}")
    if agent.acp:
        return  # The agent names its modes once it runs.
    if agent.permission_mode and agent.permission_mode not in (modes := adapter(name, config).modes):
        raise Invalid(
            f"[agents.{shown}] has no permission_mode `{one_line(agent.permission_mode, 60)}`.",
            f"Use one of {', '.join(modes)}." if modes else "Put the program's own flags in `args`.",
        )


def _require_programs(name: str, config: Config, env: Mapping[str, str]) -> None:
    agent = config.agent_config(name)
    # A wrapper may bring the program along, as a container does.
    first = agent.wrap[0] if agent.wrap else program(name, config)
    if not _is_there(first, env):
        remedy = f"Install it, or correct [agents.{name}] in the configuration."
        if first in BUILT_IN:
            remedy = f"Install it (npm install -g {BUILT_IN[first]}), or set another `agent`."
        raise DagmuxError(
            f"Agent `{name}` needs the program `{one_line(first)}`, which is not found.", remedy
        )


def _is_there(program: str, env: Mapping[str, str]) -> bool:
    """A path into the worktree can only be tried once there is one."""
    if placeholders.PATTERN.search(program) or (os.sep in program and not os.path.isabs(program)):
        return True
    return shutil.which(program, path=env.get("PATH", os.defpath)) is not None
