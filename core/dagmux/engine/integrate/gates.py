"""Running the `[gates]` on commits, and keeping count of the runs."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from dagmux.engine.job import RunJob
from dagmux.host.model import GateFailure
from dagmux.run.jobs import GateRun


class Gates:
    """The gates for the length of one job. They remember what has passed, and never what has failed."""

    def __init__(self, job: RunJob, passed: Sequence[str] = ()) -> None:
        """`passed` holds trees that an earlier job has seen pass."""
        self.job = job
        self.runs: list[GateRun] = []
        self._trees_run: list[str] = []
        self._passed = set(passed)
        self._tree_of: dict[str, str] = {}
        if job.run.config.gates and (green := job.run.head.green):
            self._passed.add(self.tree(green))

    def run(self, commit: str, tasks: Sequence[str] = ()) -> GateFailure | None:
        if not self.job.run.config.gates or self.tree(commit) in self._passed:
            return None
        return self.run_again(commit, tasks)

    def run_again(
        self, commit: str, tasks: Sequence[str] = (), *, new_set_up: bool = False
    ) -> GateFailure | None:
        tree = self.tree(commit)
        if self.runs and self.runs[-1].passed and self._trees_run[-1] == tree:
            return None
        began = time.monotonic()
        failure = self.job.hosts.gates.run_gates(self.job.run_spec, commit, new_set_up)
        gate = failure.gate if failure else ""
        self.runs.append(GateRun(tuple(tasks), failure is None, time.monotonic() - began, gate))
        self._trees_run.append(tree)
        if failure is None:
            self._note_pass(tree)
        return failure

    def failure(self, commit: str) -> str:
        """Which gate fails twice on `commit`, with its output; empty where all pass."""
        failure = self.run(commit) and self.run_again(commit, new_set_up=True)
        return failure.text if failure else ""

    def tree(self, commit: str) -> str:
        if commit not in self._tree_of:
            self._tree_of[commit] = self.job.git.resolve(f"{commit}^{{tree}}") or commit
        return self._tree_of[commit]

    def _note_pass(self, tree: str) -> None:
        """Every failure on content that has now passed was flaky."""
        self._passed.add(tree)
        for index, run in enumerate(self.runs):
            if not run.passed and self._trees_run[index] == tree:
                self.runs[index] = replace(run, flaky=True)
