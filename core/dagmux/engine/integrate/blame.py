"""The search for the tasks that fail the gates. It only decides: the caller builds commits and runs gates.

A pass is believed at once, and a failure never is, since a test can flake and a service can be down.
A task is blamed only when its failure comes back right after the gates have passed without it.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from dagmux.host.model import GateFailure
from dagmux.run.jobs import MergeResult

Build = Callable[[str, str], MergeResult]
"""Takes a commit and a task, and makes the commit that adds the task to it."""


class GateRunner(Protocol):
    def run(self, commit: str, tasks: Sequence[str] = ()) -> GateFailure | None:
        """Run the gates, unless they have passed on this content before."""

    def run_again(
        self, commit: str, tasks: Sequence[str] = (), *, new_set_up: bool = False
    ) -> GateFailure | None:
        """Run the gates, unless their very last run passed on this content."""


class Integrated(NamedTuple):
    tip: str
    """The old tip, or a commit that has passed the gates."""
    results: tuple[MergeResult, ...]


def integrate(tip: str, tasks: Sequence[str], build: Build, gates: GateRunner) -> Integrated:
    """Add to `tip`, in order, those of the tasks that pass, and say what became of each task."""
    search = _Search(tip, list(tasks), build, gates)
    while search.waiting:  # Each round settles at least one task.
        search.next_round()
    return Integrated(search.tip, tuple(search.results))


class _Search:
    def __init__(self, tip: str, waiting: list[str], build: Build, gates: GateRunner) -> None:
        self.tip = tip
        self.waiting = waiting
        self.build = build
        self.gates = gates
        self.results: list[MergeResult] = []

    def next_round(self) -> None:
        chain = self._build_chain()
        built = [result for result in chain if result.commit]
        failure = self._run(built) if built else None
        if failure is None:
            self._settle(chain)
            return
        if len(built) > 1 and (outage := self._tip_failure()):
            self._look_for_mend(outage)
            return
        suspect, failure = self._bisect(built, failure)
        # What follows the suspect was built on it, so the next round builds that again.
        self._settle(chain[: chain.index(suspect)])
        self._confirm(suspect, failure)

    def _build_chain(self) -> list[MergeResult]:
        onto, chain = self.tip, []
        for task in self.waiting:
            chain.append(self.build(onto, task))
            onto = chain[-1].commit or onto
        return chain

    def _bisect(self, built: list[MergeResult], failure: GateFailure) -> tuple[MergeResult, GateFailure]:
        """The commit that has failed although its parent has not, with its failure."""
        passing, failing = 0, len(built)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if found := self._run(built[:middle]):
                failing, failure = middle, found
            else:
                passing = middle
        return built[failing - 1], failure

    def _confirm(self, suspect: MergeResult, first: GateFailure) -> None:
        """Gate the tip and the suspect in turn, until the suspect passes or its failure has repeated.

        Two failures that differ may be one flake and one outage, so it then takes a third.
        """
        latest = first
        for _ in range(2):
            if outage := self._tip_failure():
                self._look_for_mend(outage, has_failed=suspect.task)
                return
            failure = self.gates.run_again(suspect.commit or "", [suspect.task])
            if failure is None:
                self._settle([suspect])
                return
            latest = failure
            if _is_repeat(first, latest):
                break
        self._settle([MergeResult(suspect.task, "red", detail=latest.text)])

    def _tip_failure(self) -> GateFailure | None:
        """The tip's failure, if it fails twice. The second run rules out what an earlier set-up left."""
        return self.gates.run_again(self.tip) and self.gates.run_again(self.tip, new_set_up=True)

    def _look_for_mend(self, outage: GateFailure, has_failed: str | None = None) -> None:
        """The tip fails, so gate each task alone. One that passes merges; if none does, all of them wait."""
        for task in [task for task in self.waiting if task != has_failed]:
            result = self.build(self.tip, task)
            if not result.commit:
                self._settle([result])
            elif self._run([result]) is None:
                self._settle([result])
                return
        self._settle([MergeResult(task, "outage", detail=outage.text) for task in self.waiting])

    def _run(self, built: Sequence[MergeResult]) -> GateFailure | None:
        return self.gates.run(built[-1].commit or "", [result.task for result in built])

    def _settle(self, results: Sequence[MergeResult]) -> None:
        for result in results:
            self.results.append(result)
            self.waiting.remove(result.task)
            self.tip = result.commit or self.tip


def _is_repeat(first: GateFailure, second: GateFailure) -> bool:
    """Whether one gate printed the same both times, but for numbers such as times and ports."""
    words = [re.sub(r"\d+", "0", failure.text) for failure in (first, second)]
    return first.has_output and words[0] == words[1]
