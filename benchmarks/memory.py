"""Search and recall over 10,000 entries, beside reading them all and filtering in Python."""

import random
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import median

from dagmux.memory import Memory
from dagmux.plan.model import Task

TASKS, ENTRIES_EACH = 1000, 10
RANDOM = random.Random(1)
WORDS = ["".join(RANDOM.choices("bcdfghklmnprtvaeiou", k=7)) for _ in range(8000)]
ZIPF = list(accumulate(1 / rank for rank in range(20, len(WORDS) + 20)))


def prose(length: int) -> str:
    """Return words as frequent as in English, less its twenty commonest, which nobody searches for."""
    return " ".join(RANDOM.choices(WORDS, cum_weights=ZIPF, k=length))


def fill(memory: Memory) -> None:
    for number in range(TASKS):
        files = [f"src/{RANDOM.choice(WORDS[:50])}/{RANDOM.choice(WORDS[:60])}.py" for _ in range(3)]
        memory.remember(
            f"run-{number // 10}",
            Task(f"task-{number}", title=prose(4)),
            summary=prose(50),
            notes=[prose(20) for _ in range(3)],
            feedback=[prose(15)],
            symbols=[f"{files[0]}: def {prose(1)}_{n}({prose(1)})" for n in range(ENTRIES_EACH - 5)],
            files=files,
            minutes=5,
        )


def milliseconds(calls: Iterable[Callable[[], object]]) -> list[float]:
    times = []
    for call in calls:
        started = time.perf_counter()
        call()
        times.append((time.perf_counter() - started) * 1000)
    return sorted(times)


def scan(db: sqlite3.Connection, query: str) -> list[str]:
    words = query.split()
    return [text for (text,) in db.execute("SELECT text FROM entries") if all(w in text for w in words)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Memory(path := Path(folder, "memory.db")) as memory:
        fill(memory)
        queries = [prose(RANDOM.randint(1, 3)) for _ in range(200)]
        tasks = [Task("new", prompt=prose(150), files=(f"src/{word}/**",)) for word in WORDS[:20]]
        with closing(sqlite3.connect(path)) as db:
            print(f"{db.execute('SELECT count(*) FROM entries').fetchone()[0]:,} entries")
            baseline = milliseconds(partial(scan, db, query) for query in queries[:20])
        rows = {
            "scan (baseline)": baseline,
            "search": milliseconds(partial(memory.search, query) for query in queries),
            "search, commonest word": milliseconds([partial(memory.search, WORDS[0])] * 20),
            "recall for a brief": milliseconds(partial(memory.recall, task, 4000) for task in tasks),
        }
    print(f"{'':24}{'median ms':>10}{'p95 ms':>10}{'of baseline':>13}")
    for name, times in rows.items():
        p95 = times[len(times) * 95 // 100]
        print(f"{name:24}{median(times):10.2f}{p95:10.2f}{median(times) / median(baseline):12.2f}x")


if __name__ == "__main__":
    main()
