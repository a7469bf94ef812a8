"""Which files change together, from git's history."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from dagmux.git.command import Git

COMMITS = 2000
"""How far back the history is read."""
SWEEP = 30
"""A commit of more files is an import or a reformatting, and says nothing about them."""
MIN_TOGETHER = 2


class History:
    def __init__(self, commits: Iterable[Sequence[str]]) -> None:
        self._commits: dict[str, list[Sequence[str]]] = {}
        for paths in commits:
            for path in paths if len(paths) <= SWEEP else ():
                self._commits.setdefault(path, []).append(paths)

    @classmethod
    def read(cls, git: Git) -> Self:
        """The history of the current branch. Its first commit is left out: it holds whatever there was."""
        if not git.resolve("HEAD"):
            return cls([])
        options = (
            "--min-parents=1",
            "--no-merges",
            "--no-renames",
            "--no-show-signature",
            "--name-only",
            "-z",
        )
        log = git.out("log", f"--max-count={COMMITS}", "--format=%x01", *options, "HEAD", "--")
        return cls(
            [path.lstrip("\n") for path in one.split("\0") if path.strip()] for one in log.split("\x01")
        )

    def companions(self, path: str) -> set[str]:
        """The files that changed in most of the commits that changed `path`."""
        commits = self._commits.get(path, [])
        together = Counter(other for paths in commits for other in paths if other != path)
        return {
            other for other, count in together.items() if count >= MIN_TOGETHER and 2 * count > len(commits)
        }

    def partners(self, path: str) -> set[str]:
        """The companions of which `path` is one in turn. A changelog follows everything, and has none."""
        return {other for other in self.companions(path) if path in self.companions(other)}
