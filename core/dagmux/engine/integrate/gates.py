"""Running the `[gates]` on a commit, in a worktree of their own."""

import time
from collections.abc import Sequence

from dagmux.engine.job import RunJob
from dagmux.host.model import SetupFailed
from dagmux.run.jobs import GateRun


class Gates:
    """The gates for the length of one job, in which no content is tested twice."""

    def __init__(self, job: RunJob) -> None:
        self.job = job
        self.runs: list[GateRun] = []
        self._failures: dict[str | None, str] = {}
        if job.run.config.gates and (green := job.run.head.green):
            self._failures[self._tree(green)] = ""

    def failure(self, commit: str, tasks: Sequence[str] = ()) -> str:
        """Which gate fails on `commit`, with its output; empty where all pass."""
        if not self.job.run.config.gates:
            return ""
        if (tree := self._tree(commit)) not in self._failures:
            began = time.monotonic()
            self._failures[tree] = self._run(commit)
            self.runs.append(GateRun(tuple(tasks), not self._failures[tree], time.monotonic() - began))
        return self._failures[tree]

    def _tree(self, commit: str) -> str | None:
        return self.job.git.resolve(f"{commit}^{{tree}}")

    def _run(self, commit: str) -> str:
        try:
            self.job.hosts.gates.prepare_gates(self.job.run_spec, commit, set_up=True)
        except SetupFailed as error:
            return error.message
        for name, command in self.job.run.config.gates.items():
            if not (result := self.job.hosts.gates.run_command(self.job.run_spec, command)).passed:
                return f"The gate `{name}` (`{command}`) failed:\n{result.output}"
        return ""
