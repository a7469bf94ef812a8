"""Remembering, recalling, searching and forgetting."""

import hashlib
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Self

from msgspec.structs import replace

from dagmux.base.text import one_line, plain
from dagmux.errors import DagmuxError, Invalid
from dagmux.memory import relevance
from dagmux.memory.database import Database
from dagmux.memory.model import Entry, Kind
from dagmux.plan.model import Task

MAX_TEXT = 4000
"""An entry holds this many characters at most."""
MAX_SYMBOLS = 200
MAX_FILES = 100
RECALLED = 8
RECALLED_SYMBOLS = 4
RECALLED_TEXT = 600

_SYMBOL = re.compile(
    r"(?P<path>.+?): [^(:={<\[]*?(?P<name>[^\s(:={<\[]+)(?: extends .*| implements .*)? ?(?:[(:={<\[]|$)"
)


class Memory:
    """This is a repository's memory. Each thread or process opens its own."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Store the changes of this block in one transaction, since each waits for the disk."""
        with self._database.transaction(write=True):
            yield

    def remember(
        self,
        run: str,
        task: Task,
        *,
        summary: str,
        notes: Sequence[str],
        feedback: Sequence[str],
        symbols: Sequence[str],
        files: Sequence[str],
        minutes: float,
    ) -> None:
        """Keep what a merged task taught. A repeat changes nothing; other content replaces the earlier."""
        said: list[tuple[Kind, Sequence[str]]] = [
            ("summary", [summary]),
            ("note", notes),
            ("feedback", feedback),
            ("symbol", symbols[:MAX_SYMBOLS]),
        ]
        digest, key = _digest([list(texts) for _, texts in said], list(files)), (plain(run), plain(task.id))
        with self._database.transaction(write=True) as db:
            if db.execute(
                "SELECT 1 FROM tasks WHERE run = ? AND task = ? AND digest = ?", (*key, digest)
            ).fetchone():
                return
            db.execute("DELETE FROM tasks WHERE run = ? AND task = ?", key)
            row = db.execute(
                "INSERT INTO tasks (run, task, digest, work, title, is_command, minutes)"
                " VALUES (?,?,?,?,?,?,?)",
                (
                    *key,
                    digest,
                    _work(task),
                    plain(task.title),
                    bool(task.run),
                    minutes if minutes > 0 else None,
                ),
            ).lastrowid
            for kind, texts in said:
                for text in filter(None, dict.fromkeys(plain(text).strip()[:MAX_TEXT] for text in texts)):
                    _insert(db, row, kind, text, files, "" if kind == "symbol" else f"{task.id} {task.title}")

    def retract(self, run: str, task_id: str) -> None:
        """Forget all of a task, as when its work is reverted."""
        with self._database.transaction(write=True) as db:
            db.execute("DELETE FROM tasks WHERE run = ? AND task = ?", (plain(run), plain(task_id)))

    def add(self, text: str, files: Sequence[str] = ()) -> Entry:
        """Keep a fact from the operator. `files` are the paths, folders or globs that it concerns."""
        text = plain(text).strip()
        if not text:
            raise Invalid("There is nothing to remember: the text is empty.", "Give the fact in a sentence.")
        if len(text) > MAX_TEXT:
            raise Invalid(
                f"The text is longer than {MAX_TEXT:,} characters.", "Add it as several short facts."
            )
        if len(files) > MAX_FILES:
            raise Invalid(f"A fact can name {MAX_FILES} files at most.", "Name their folder, or a glob.")
        with self._database.transaction(write=True) as db:
            return _entry(db, _insert(db, None, "fact", text, files, ""))

    def forget(self, ids: Iterable[int]) -> list[Entry]:
        """Remove entries and return them. Where one of them does not exist, none is removed."""
        with self._database.transaction(write=True) as db:
            entries = [_entry(db, number) for number in dict.fromkeys(ids)]
            db.executemany("DELETE FROM entries WHERE id = ?", [(entry.id,) for entry in entries])
        return entries

    def search(self, query: str, limit: int = 20) -> list[Entry]:
        """Return the entries that hold every word of `query`, best first; with no query, the newest."""
        match = " ".join(f'"{word}"' for word in relevance.words(query))
        with self._database.transaction() as db:
            found = []
            if match:
                best = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 3, 1) LIMIT ?"
                found = db.execute(best, (match, limit)).fetchall()
            # The index cannot find a symbol such as `=>`, nor a word in a script that has no spaces.
            if not found and not (match and query.isascii()):
                newest = "SELECT id FROM entries WHERE instr(text, ?) ORDER BY id DESC LIMIT ?"
                found = db.execute(newest, (plain(query).strip(), limit)).fetchall()
            return [_entry(db, number) for (number,) in found]

    def recall(self, task: Task, limit_bytes: int, run: str = "") -> list[str]:
        """Return the few entries that bear on `task`, as lines that fit `limit_bytes` in a Markdown list.

        What its dependencies in `run` reported is left out, as its brief has a section for that.
        """
        told = {(run, need) for need in task.needs}
        lines: dict[str, str] = {}
        symbols = 0
        with self._database.transaction() as db:
            for number in relevance.ranked(db, task)[:500] if limit_bytes > 0 else ():
                entry = _entry(db, number)
                if (entry.run, entry.task) in told and entry.kind != "feedback":
                    continue
                line = f"{one_line(entry.text, RECALLED_TEXT)} ({one_line(entry.source)})"
                size = len(f"- {line}\n".encode())
                if size > limit_bytes or entry.text in lines:
                    continue
                if entry.kind == "symbol" and (symbols == RECALLED_SYMBOLS or _is_outdated(db, number)):
                    continue
                if entry.kind == "symbol" and not relevance.is_near(task, entry.text):
                    continue
                lines[entry.text] = line
                limit_bytes -= size
                symbols += entry.kind == "symbol"
                if len(lines) == RECALLED:
                    break
        return list(lines.values())

    def signatures(self, run: str, task_ids: Iterable[str]) -> dict[str, list[str]]:
        """Return the symbols that each of these tasks added or changed; a task with none is left out."""
        query = """SELECT text FROM entries JOIN tasks ON tasks.id = entries.task
                   WHERE run = ? AND tasks.task = ? AND kind = 'symbol' ORDER BY entries.id"""
        with self._database.transaction() as db:
            found = {
                task: [text for (text,) in db.execute(query, (plain(run), plain(task)))] for task in task_ids
            }
        return {task: symbols for task, symbols in found.items() if symbols}

    def estimate(self, tasks: Sequence[Task]) -> dict[str, float]:
        """Return minutes for the tasks that state none: the median of the most similar past tasks."""
        with self._database.transaction() as db:

            def typical(column: str, value: object) -> float | None:
                query = f"SELECT minutes FROM tasks WHERE {column} = ? AND minutes ORDER BY id DESC LIMIT 100"
                past = [minutes for (minutes,) in db.execute(query, (value,))]
                return median(past) if past else None

            by_sort = [typical("is_command", is_command) for is_command in (False, True)]
            found = {
                task.id: typical("work", _work(task))
                or typical("title", plain(task.title) or None)
                or by_sort[bool(task.run)]
                for task in tasks
                if task.minutes is None
            }
        return {task: minutes for task, minutes in found.items() if minutes}


def with_estimates(path: Path, tasks: Sequence[Task]) -> tuple[Task, ...]:
    """Return `tasks` with `minutes` from the memory at `path`, if there is one, where they state none."""
    if not path.exists():
        return tuple(tasks)
    try:
        with Memory(path) as memory:
            minutes = memory.estimate(tasks)
    except DagmuxError:
        return tuple(tasks)
    return tuple(replace(task, minutes=minutes.get(task.id, task.minutes)) for task in tasks)


def _insert(
    db: sqlite3.Connection, task: int | None, kind: Kind, text: str, files: Sequence[str], about: str
) -> int:
    subject = None
    if kind == "symbol" and (symbol := _SYMBOL.match(text)):
        files, subject = [symbol["path"]], f"{symbol['path']} {symbol['name']}"
    paths = dict.fromkeys(plain(path).removeprefix("./") for path in files[:MAX_FILES])
    row = (task, kind, text, time.time(), subject)
    number = db.execute(
        "INSERT INTO entries (task, kind, text, at, subject) VALUES (?,?,?,?,?)", row
    ).lastrowid
    assert number is not None
    db.executemany("INSERT INTO places VALUES (?, ?)", [(number, path) for path in paths])
    about = " ".join([plain(about), relevance.camel_case_parts(text), *paths])
    db.execute("INSERT INTO words (rowid, text, about) VALUES (?, ?, ?)", (number, text, about))
    return number


def _entry(db: sqlite3.Connection, number: int) -> Entry:
    query = """SELECT kind, text, run, tasks.task, at FROM entries LEFT JOIN tasks ON tasks.id = entries.task
               WHERE entries.id = ?"""
    row = db.execute(query, (number,)).fetchone() if abs(number) < 2**63 else None
    if row is None:
        raise Invalid(f"The memory has no entry {number}.", "`dagmux memory search` shows the ids.")
    files = tuple(path for (path,) in db.execute("SELECT path FROM places WHERE entry = ?", (number,)))
    return Entry(number, row[0], row[1], files, row[2], row[3], row[4])


def _is_outdated(db: sqlite3.Connection, number: int) -> bool:
    """Say whether a later task changed this symbol again."""
    query = """SELECT 1 FROM entries old JOIN entries new USING (subject)
               WHERE old.id = ? AND new.id > old.id AND new.task != old.task"""
    return bool(db.execute(query, (number,)).fetchone())


def _work(task: Task) -> str:
    return _digest(task.run or task.prompt or task.title or task.id)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]
