"""Kimi Code CLI, through the Agent Client Protocol."""

from dagmux.agents.acp import Acp


class Kimi(Acp):
    tested = "2.1.0"
    shell = "bash"
    modes = ("default", "auto", "plan", "yolo")
    protocol_arguments = ("acp",)
    has_input_as_content = True


ADAPTER = Kimi
