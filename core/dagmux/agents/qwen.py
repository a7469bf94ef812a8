"""Qwen Code, through the Agent Client Protocol."""

from dagmux.agents.acp import Acp
from dagmux.agents.adapter import Command, Start, option


class Qwen(Acp):
    tested = "0.24.4"
    shell = "bash"
    modes = ("default", "auto-edit", "auto", "plan", "yolo")
    protocol_arguments = ("--acp",)
    has_model_flag = True

    def arguments(self, start: Start, model: str | None) -> Command:
        folders = (f"--include-directories={folder}" for folder in start.folders)
        return Command((*option("--model", model), *folders))


ADAPTER = Qwen
