"""Running the `[gates]` on a commit, in a worktree of their own."""

import time
from collections.abc import Sequence

from dagmux.engine import workspace
from dagmux.engine.context import Context
from dagmux.engine.shell import run_command
from dagmux.run.jobs import GateRun


class Gates:
    """The gates for the length of one job, in which no content is tested twice."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.runs: list[GateRun] = []
        self._failures: dict[str | None, str] = {}
        if context.run.config.gates and (green := context.run.head.green):
            self._failures[self._tree(green)] = ""

    def failure(self, commit: str, tasks: Sequence[str] = ()) -> str:
        """Which gate fails on `commit`, with its output; empty where all pass."""
        if not self.context.run.config.gates:
            return ""
        if (tree := self._tree(commit)) not in self._failures:
            began = time.monotonic()
            self._failures[tree] = self._run(commit)
            self.runs.append(GateRun(tuple(tasks), not self._failures[tree], time.monotonic() - began))
        return self._failures[tree]

    def _tree(self, commit: str) -> str | None:
        return self.context.git.resolve(f"{commit}^{{tree}}")

    def _run(self, commit: str) -> str:
        try:
            folder = workspace.stage(self.context, commit)
        except workspace.SetupFailed as error:
            return error.message
        for name, command in self.context.run.config.gates.items():
            if not (result := run_command(self.context, command, folder)).passed:
                return f"The gate `{name}` (`{command}`) failed:\n{result.output}"
        return ""
