"""Which files change together, from git's history."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from dagmux.git.command import Git

COMMITS = 2000
"""The history is read back for this many commits."""
MAX_FILES_PER_COMMIT = 30
"""A commit of more files is an import or a reformatting, and says nothing about them."""
MIN_TOGETHER = 2


class History:
    def __init__(self, commits: Iterable[Sequence[str]]) -> None:
        self._commits: dict[str, list[Sequence[str]]] = {}
        for paths in commits:
            for path in paths if len(paths) <= MAX_FILES_PER_COMMIT else ():
                self._commits.setdefault(path, []).append(paths)

    @classmethod
    def read(cls, git: Git) -> Self:
        """Read the current branch's history, without its first commit, which holds whatever there was."""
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

    def co_changed(self, path: str) -> set[str]:
        """Return the files that changed in most of the commits that changed `path`."""
        commits = self._commits.get(path, [])
        together = Counter(other for paths in commits for other in paths if other != path)
        return {
            other for other, count in together.items() if count >= MIN_TOGETHER and 2 * count > len(commits)
        }

    def mutually_co_changed(self, path: str) -> set[str]:
        """Return the files that change with `path`, and it with them. A changelog has no such file."""
        return {other for other in self.co_changed(path) if path in self.co_changed(other)}
