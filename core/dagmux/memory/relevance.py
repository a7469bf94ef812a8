"""Which entries bear on a task: those that share its rarer words, or lie in its territory."""

import math
import re
import sqlite3
from collections import Counter, defaultdict

from dagmux.plan.model import Task
from dagmux.plan.territory import covers

MAX_TERMS = 80
_WORD = re.compile(r"[^\W_]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_COMMON = """
    about add added adds after all also and any are async been before but can change class const create def
    default does each ensure every export file files fix for from function has have how implement into its
    make more must need new not now only other our out over run same should some src task than that the their
    them then there these they this under update use used uses using was were what when where which while
    will with work write you your
"""
_STOP_WORDS = frozenset(_COMMON.split())


def words(text: str) -> list[str]:
    """Return the words of `text`, as the index splits them."""
    return _WORD.findall(text)


def camel_case_parts(text: str) -> str:
    """Return the parts of each camelCase name in `text`, so that `session` finds `createSession`."""
    return " ".join(
        _CAMEL_CASE_BOUNDARY.sub(" ", word) for word in words(text) if _CAMEL_CASE_BOUNDARY.search(word)
    )


def ranked(db: sqlite3.Connection, task: Task) -> list[int]:
    """Return the ids of the entries that bear on `task`, best and then newest first."""
    total = db.execute("SELECT count(*) FROM entries").fetchone()[0]
    score: defaultdict[int, float] = defaultdict(float)
    shared: Counter[int] = Counter()

    terms = _terms(task)
    for term in terms:
        found = db.execute("SELECT rowid FROM words WHERE words MATCH ?", (f'"{term}"',)).fetchall()
        if len(found) <= max(50, total // 5):
            for (entry,) in found:
                score[entry] += math.log(1 + total / len(found))
                shared[entry] += 1
    # In a long prompt, one word in common is chance.
    relevant = {entry for entry, count in shared.items() if count >= (1 if len(terms) <= 6 else 2)}

    nearness: dict[int, float] = {}
    for (path,) in db.execute("SELECT DISTINCT path FROM places").fetchall() if task.files else ():
        # The operator may have filed a fact under a folder or a glob.
        if covers(task.files, path) or any(covers([path], entry) for entry in task.files):
            found = db.execute("SELECT entry FROM places WHERE path = ?", (path,)).fetchall()
            for (entry,) in found:
                nearness[entry] = max(nearness.get(entry, 0), math.log(1 + total / len(found)))
    for entry, weight in nearness.items():
        score[entry] += weight
    return sorted(relevant | nearness.keys(), key=lambda entry: (-score[entry], -entry))


def is_near(task: Task, symbol: str) -> bool:
    """Whether a signature lies in or beside the task's files, or is named by the task."""
    path, _, signature = symbol.partition(": ")
    folder = path.rpartition("/")[0]
    if (
        not task.files
        or covers(task.files, path)
        or any(one.rpartition("/")[0] == folder for one in task.files)
    ):
        return True
    name = re.search(r"(\w+)\s*(?:[(<:=]|$)", signature)
    return name is not None and name[1] in " ".join((task.title, task.prompt, *task.consumes))


def _terms(task: Task) -> list[str]:
    text = " ".join((task.title, *task.consumes, *task.outputs, task.prompt[:20_000]))
    found = dict.fromkeys(word.lower() for word in words(f"{text} {camel_case_parts(text)}"))
    return [word for word in found if len(word) > 2 and word not in _STOP_WORDS][:MAX_TERMS]
