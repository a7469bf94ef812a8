"""GitHub Copilot CLI, through the Agent Client Protocol."""

from dagmux.agents.acp import Acp
from dagmux.agents.adapter import Command, Start, option


class Copilot(Acp):
    tested = "1.0.102"
    shell = "bash"
    modes = ("agent", "plan", "autopilot")
    protocol_arguments = ("--acp",)
    has_model_flag = True
    error_pattern = "Error: "
    has_token_totals = True

    def arguments(self, start: Start, model: str | None) -> Command:
        return Command((*option("--model", model), *(f"--add-dir={folder}" for folder in start.folders)))


ADAPTER = Copilot
