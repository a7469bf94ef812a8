"""The claims of a round, proven from git, the workers' ledgers and the operator's record.

Nothing here asks dagmux what has happened.
"""

import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from tests.chaos import project
from tests.chaos.changes import changes
from tests.support.rig import Rig


@dataclass
class Audit:
    rig: Rig
    start: str
    """The base's commit before the round."""
    tasks: list
    ledgers: dict
    """The lines of each machine's ledger, split into words. This machine is `local`."""
    approved: list

    def check(self):
        self.history_is_linear()
        self.nothing_landed_twice()
        self.all_that_landed_was_approved()
        self.no_work_is_lost()
        self.each_tip_is_green_in_a_fresh_clone()
        self.no_program_started_without_cause()
        self.repository_is_sound()

    @cached_property
    def landed(self):
        """The change of each commit that the base has gained."""
        commits = self.rig.git("rev-list", f"{self.start}..main").split()
        return {one: changes(self.rig.git("diff", "--no-renames", f"{one}^", one)) for one in commits}

    @cached_property
    def tips(self):
        """Each commit that the base has been at since the start, from git's own log of that branch."""
        moves = (self.rig.repo / ".git/logs/refs/heads/main").read_text().splitlines()
        held = [*(move.split()[0] for move in moves), self.rig.git("rev-parse", "main")]
        return [tip for tip in dict.fromkeys(held[held.index(self.start) :]) if tip != self.start]

    def notes(self, verb):
        return [
            (name, *line[1:]) for name, lines in self.ledgers.items() for line in lines if line[0] == verb
        ]

    def history_is_linear(self):
        assert not (merges := self.rig.git("rev-list", "--merges", "main")), f"not linear: {merges}"
        assert not (dropped := set(self.tips) - set(self.landed)), f"not linear: the base dropped {dropped}"

    def nothing_landed_twice(self):
        """No two lines that are written in a round are alike, and each task writes in a folder of its own.

        A task that mends a sync may delete a file of another's that the gates now refuse.
        """
        added, commits = Counter(), Counter()
        for commit, change in self.landed.items():
            assert change, f"landed twice: {commit} is empty"
            added.update({(path, line): count for path, line, count in change if count > 0})
            commits.update({path.partition("/")[0] for path, _, count in change if count > 0})
        assert not (again := [one for one, count in added.items() if count > 1]), f"landed twice: {again}"
        assert not (again := [task for task in self.tasks if commits[task] > 1]), f"landed twice: {again}"

    def all_that_landed_was_approved(self):
        for commit, change in self.landed.items():
            assert change in self.approved, f"never approved: {commit}, {sorted(change)}"

    def no_work_is_lost(self):
        """Each line is on the base, unless its writer removed it, or has cause to leave it under another ref.

        That is a session, which ends with work on its branch, and a task on a host, which may have moved.
        """
        on_base, folders = self._lines("main"), self.rig.git("ls-tree", "--name-only", "main").split()
        assert not (missing := set(self.tasks) - set(folders)), f"lost: {missing} never landed"
        refs = self.rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue").split()
        rescued = set().union(*map(self._lines, refs))
        branches = {name: self._lines(name) for name in project.SESSIONS}
        removed = {path for _, path in self.notes("removed")}
        for machine, task, path, line in self.notes("wrote"):
            places = (on_base, branches.get(task, ()), () if machine == "local" else rescued)
            verdict = "lost, but for a rescue ref" if (path, line) in rescued else "lost"
            assert path in removed or any((path, line) in place for place in places), (
                f"{verdict}: {path}: {line}, written on {machine}"
            )

    def each_tip_is_green_in_a_fresh_clone(self):
        for tip in self.tips:
            with tempfile.TemporaryDirectory(dir=self.rig.folder) as clone:
                self.rig.git("clone", "--no-local", "--single-branch", "--no-checkout", ".", clone)
                self.rig.git("checkout", "--detach", tip, cwd=clone)
                done = project.run_unharmed(
                    self.rig, "sh", "-c", f"{project.SETUP} && {project.GATE}", cwd=clone
                )
                assert done.returncode == 0, f"red in a fresh clone: {tip}: {done.stdout}{done.stderr}"

    def no_program_started_without_cause(self):
        """An attempt starts again only after a fault hit its worker, and never once it has reported."""
        assert not (both := self.notes("twice")), f"started while it still ran: {both}"
        assert not (bare := self.notes("unprepared")), f"started before its set-up was current: {bare}"
        for lines in self.ledgers.values():
            starts, hits, finished = Counter(), Counter(), set()
            for verb, *words in lines:
                if verb == "hit":
                    hits[words[0]] += 1
                elif verb == "finished":
                    finished.add(tuple(words))
                elif verb == "start":
                    assert tuple(words) not in finished, f"started after it had finished: {words}"
                    starts[tuple(words)] += 1
            for (worker, task, _), count in starts.items():
                assert count <= 1 + hits[worker] + hits["*"], f"started {count} times: {task}"

    def repository_is_sound(self):
        self.rig.git("fsck", "--strict", "--no-dangling")
        assert not (left := self.rig.git("status", "--porcelain")), f"left in the checkout: {left}"

    def _lines(self, ref):
        found = self.rig.git("grep", "-e", "", ref, "--", check=False).splitlines()
        return {tuple(row.split(":", 2)[1:]) for row in found}
