"""Holding a task's diff to the contracts. A task answers for what it adds, never for what it found."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from dagmux.base.text import one_line
from dagmux.contracts import libraries
from dagmux.contracts.hits import Hit, added
from dagmux.contracts.model import Contract, FileChange, Library, Pattern, RequiredFile
from dagmux.contracts.scope import matcher, may_touch, must_deliver
from dagmux.plan.model import Task
from dagmux.plan.territory import covers

__all__ = ["FileChange", "undelivered", "violations"]

Read = Callable[[str], bytes | None]

SEARCH_SECONDS = 20
"""All the patterns of one check together get this much time."""
MAX_SHOWN = 50


class TooSlow(Exception):
    """The time for searching ran out. A check that could not run has failed."""


def violations(
    contracts: Sequence[Contract],
    task: Task,
    changes: Sequence[FileChange],
    read: Read,
    tracked: Iterable[str] = (),
    others: Sequence[Task] = (),
) -> list[str]:
    """Return each way in which `changes` break a contract, as `file:line: reason`.

    `read` gives a file of the task's result and `tracked` lists them all, so that a required pattern
    counts wherever it stands. `others` are the run's unfinished tasks, which may owe a required file.
    """
    check = Check(changes, read, tracked, {contract.path for contract in contracts})
    found: list[str] = []
    try:
        for contract in contracts:
            for problem in check.problems(contract, task, others):
                found.append(f"{problem} [{contract.id}]")
    except TooSlow as error:
        found.insert(0, str(error))
    found = list(dict.fromkeys(found))
    rest = len(found) - MAX_SHOWN
    return [*found[:MAX_SHOWN], f"and {rest} more"] if rest > 0 else found


def undelivered(contracts: Sequence[Contract], read: Read, tracked: Iterable[str] = ()) -> list[str]:
    """Return the required files that a whole run's result still lacks, whoever should have written them."""
    check = Check((), read, tracked, set())
    return [
        f"{problem} [{contract.id}]"
        for contract in contracts
        for file in contract.required_files
        for problem in check.lacking(file)
    ]


class Check:
    """A check looks at one diff, with the rest of the result behind it."""

    def __init__(
        self, changes: Sequence[FileChange], read: Read, tracked: Iterable[str], exempt: set[str]
    ) -> None:
        self._changes = changes
        # A contract spells out the very things that it forbids.
        self._searched = [change for change in changes if change.path not in exempt]
        self._after = {change.path: change.after for change in changes}
        self._paths = [path for path in dict.fromkeys([*self._after, *tracked]) if path not in exempt]
        self._read = read
        self._seconds_left: float = SEARCH_SECONDS

    def problems(self, contract: Contract, task: Task, others: Sequence[Task]) -> Iterator[str]:
        for shared in contract.consolidation:
            for change in self._changes:
                if matcher((shared.path,))(change.path) and not may_touch(task, shared, change.path):
                    problem = "only a task that names this file in its `files` may change it"
                    yield _report(
                        change.path, _first_changed_line(change), problem, shared.reason, shared.instead
                    )
        if contract.libraries:
            yield from self._new_libraries(contract.libraries)
        for file in contract.required_files:
            if must_deliver(task, file, others) or self._broke(file):
                yield from self.lacking(file)
        for pattern in contract.forbidden:
            yield from self._new_matches(pattern)
        for pattern in contract.required:
            yield from self._missing_match(pattern)

    def lacking(self, file: RequiredFile) -> Iterator[str]:
        paths = [path for path in self._paths if covers([file.path], path)] or [file.path]
        contents = {path: content for path in paths if (content := self._content(path)) is not None}
        if not contents:
            yield _report(file.path, 1, "this required file does not exist")
        for text in file.must_contain if contents else ():
            if not any(text in _text(content) for content in contents.values()):
                yield _report(next(iter(contents)), 1, f"this required file must contain `{text}`")

    def _broke(self, file: RequiredFile) -> bool:
        """Say whether the diff deletes `file`, or takes a required text out of it."""
        return any(
            after is None
            or any(text in _text(before) and text not in _text(after) for text in file.must_contain)
            for path, before, after in self._changes
            if before is not None and covers([file.path], path)
        )

    def _new_libraries(self, forbidden: Sequence[Library]) -> Iterator[str]:
        def hits(path: str, source: bytes) -> Iterator[Hit]:
            for line, module in libraries.used(path, source):
                for index, library in enumerate(forbidden):
                    if libraries.is_library(library, module):
                        yield Hit(path, line, index, (module, libraries.is_manifest(path)))

        for hit in added(self._searched, hits):
            library = forbidden[hit.rule]
            problem = f"uses the forbidden library `{library.name}`"
            yield _report(hit.path, hit.line, problem, library.reason, library.instead)

    def _new_matches(self, pattern: Pattern) -> Iterator[str]:
        def hits(path: str, source: bytes) -> Iterator[Hit]:
            text = _text(source)
            lines, line, at = text.split("\n"), 1, 0
            for start, end in self._search(pattern, path, text):
                line, at = line + text.count("\n", at, start), start
                what = " ".join(text[start:end].split()), lines[line - 1].strip()[:500]
                yield Hit(
                    path, line, 0, what, "".join(near[:200] for near in lines[max(0, line - 2) : line + 1])
                )

        applies = matcher(pattern.scope)
        for hit in added([change for change in self._searched if applies(change.path)], hits):
            # The match itself is left out: some patterns are there to catch secrets.
            problem = f"adds the forbidden pattern `{pattern.written}`"
            yield _report(hit.path, hit.line, problem, pattern.why, pattern.instead)

    def _missing_match(self, pattern: Pattern) -> Iterator[str]:
        """One file in scope must match. A task answers for adding a file there, or removing the match."""
        applies = matcher(pattern.scope)
        places = []
        for path, before, after in self._searched:
            if applies(path) and before is None and after is not None:
                places.append((path, 1))
            elif applies(path) and (spans := self._search(pattern, path, text := _text(before))):
                places.insert(0, (path, text.count("\n", 0, spans[0][0]) + 1))
        if places:
            paths = filter(applies, dict.fromkeys([*self._paths, *pattern.scope]))
            if not any(self._search(pattern, path, _text(self._content(path))) for path in paths):
                where = ", ".join(pattern.scope) or "the repository"
                problem = f"no file in {where} has the required pattern `{pattern.written}`"
                yield _report(*places[0], problem, pattern.why, pattern.instead)

    def _content(self, path: str) -> bytes | None:
        if path in self._after:
            return self._after[path]
        return None if "*" in path or "{" in path else self._read(path)

    def _search(self, pattern: Pattern, path: str, text: str) -> list[tuple[int, int]]:
        import regex

        if not text:
            return []
        started = time.monotonic()
        try:
            if self._seconds_left <= 0:
                raise TimeoutError
            matches = regex.finditer(pattern.regex, text, timeout=self._seconds_left, concurrent=True)
            return [match.span() for match in matches]
        except (TimeoutError, MemoryError):
            problem = f"could not be checked within {SEARCH_SECONDS} s for the pattern `{pattern.written}`"
            raise TooSlow(_report(path, 1, problem, "Simplify the pattern, or narrow its scope")) from None
        finally:
            self._seconds_left -= time.monotonic() - started


def _text(source: bytes | None) -> str:
    """Return a file's text. A binary file has none."""
    if not source or b"\0" in source[:8000]:
        return ""
    return source.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _first_changed_line(change: FileChange) -> int:
    before, after = (_text(source).splitlines() for source in (change.before, change.after))
    same = (index for index, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    return next(same, min(len(before), len(after))) + 1


def _report(path: str, line: int, problem: str, reason: str = "", instead: str = "") -> str:
    sentences = (f"{path}:{line}: {problem}", reason, instead and f"Instead: {instead}")
    return one_line(". ".join(sentence.removesuffix(".") for sentence in sentences if sentence), 1000)
