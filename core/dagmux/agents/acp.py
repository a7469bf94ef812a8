"""Any agent that speaks the Agent Client Protocol. The pane runs `worker/acp`, which starts the agent."""

import json
from typing import ClassVar

from msgspec.structs import replace

from dagmux.agents.adapter import Adapter, Command, Start
from dagmux.base import atomic
from dagmux.config.model import AgentConfig
from dagmux.worker import entry
from dagmux.worker.acp.settings import Settings


class Acp(Adapter):
    protocol_arguments: ClassVar[tuple[str, ...]] = ()
    """What makes a built-in agent's program speak the protocol."""
    has_model_flag: ClassVar[bool] = False
    """Whether `arguments` names the model. Otherwise the client chooses it among those that are offered."""

    # `Settings` explains these three.
    error_pattern: ClassVar[str] = ""
    has_token_totals: ClassVar[bool] = False
    has_input_as_content: ClassVar[bool] = False

    def __init__(self, name: str, config: AgentConfig) -> None:
        super().__init__(name, replace(config, command=config.acp or (name, *self.protocol_arguments)))

    def command(self, start: Start) -> Command:
        """The client stays outside `wrap`, which holds the agent alone."""
        agent, config = super().command(start), self.config
        names_model = self.has_model_flag or any("{model}" in word for word in config.acp + config.args)
        settings = Settings(
            name=self.name,
            argv=[*agent.argv],
            prompt=start.prompt,
            conversation=start.conversation,
            model=None if names_model else start.model or config.model,
            mode=config.permission_mode,
            folders=tuple(start.folders),
            approved=start.approved,
            silence_minutes=start.silence_minutes,
            error_pattern=self.error_pattern,
            has_token_totals=self.has_token_totals,
            has_input_as_content=self.has_input_as_content,
        )
        file = str(start.private / "acp.json")
        atomic.write(file, json.dumps(settings._asdict()).encode())
        # Node gives its children sockets as input. An outermost bash then reads .bashrc, which hides shims.
        return Command((*entry.command("acp"), file), {"SHLVL": "2", **agent.env})


ADAPTER = Acp
