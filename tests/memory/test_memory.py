import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.errors import DagmuxError, Invalid
from dagmux.memory import Memory
from dagmux.plan.model import Task

API = Task("api", title="Session endpoints", prompt="Add the endpoints.")


@pytest.fixture
def memory(tmp_path):
    with Memory(tmp_path / "memory.db") as opened:
        yield opened


def remember(memory, task=API, run="auth", **given):
    nothing = {"summary": "", "notes": [], "feedback": [], "symbols": [], "files": [], "minutes": 0}
    memory.remember(run, task, **nothing | given)


def texts(entries):
    return [entry.text for entry in entries]


def test_search_finds_stems_parts_of_names_paths_and_any_script(memory):
    symbol = "src/api.ts: function createSession(user)"
    remember(
        memory, summary="Cookies are signed", notes=["日本語の設定"], symbols=[symbol], files=["db/keys.sql"]
    )
    assert texts(memory.search("signing cookie")) == ["Cookies are signed"]
    assert texts(memory.search("create session")) == texts(memory.search("createSession(")) == [symbol]
    assert texts(memory.search("設定")) == ["日本語の設定"]
    assert len(memory.search("db/keys.sql")) == 2
    assert memory.search("cookies bicycle") == []
    assert texts(memory.search("", limit=1)) == [symbol]


def test_any_text_is_a_valid_query_and_a_valid_task(memory):
    @given(st.text(st.characters() | st.sampled_from('"*-:^()\0\udcff')))
    def check(text):
        task = Task(text, title=text, prompt=text, files=(text,))
        remember(memory, task, text, summary=f"needle {text}", symbols=[text], files=[text], minutes=1)
        assert len(memory.search(f"needle AND {text} NEAR(", limit=3)) <= 3
        assert memory.estimate([task]) == {text: 1}
        assert len(memory.recall(task, 4000)) <= 8
        memory.retract(text, text)
        assert memory.search("needle") == []

    check()


def test_a_repeat_adds_nothing_and_brings_nothing_back(memory):
    remember(memory, summary="one", notes=["two"], minutes=1)
    memory.forget([memory.search("two")[0].id])
    remember(memory, summary="one", notes=["two"], minutes=2)
    assert texts(memory.search("")) == ["one"]
    remember(memory, summary="done anew")
    assert texts(memory.search("")) == ["done anew"] and memory.search("one") == []


def test_forget_is_all_or_nothing_and_ids_are_never_reused(memory):
    entry = memory.add("Use pnpm")
    with pytest.raises(Invalid, match="no entry"):
        memory.forget([entry.id, 10**30])
    assert memory.forget([entry.id]) == [entry]
    assert memory.add("Use bun").id != entry.id


def test_recall_goes_by_words_and_territory(memory):
    remember(memory, Task("a"), feedback=["Round invoice totals to whole cents"], files=["billing/sum.py"])
    remember(memory, Task("b"), notes=["The parser is generated"], files=["lang/parse.py"])
    memory.add("Never edit an old migration", files=["db/**"])
    by_words = Task(
        "t", prompt="Show the total of each invoice on the customer's page, in a generated table."
    )
    assert memory.recall(by_words, 4000) == [
        "Round invoice totals to whole cents (feedback on task a, run auth)"
    ]
    assert memory.recall(Task("t", files=("lang/",)), 4000) == [
        "The parser is generated (note of task b, run auth)"
    ]
    assert memory.recall(Task("t", files=("db/0002.sql",)), 4000) == [
        "Never edit an old migration (from the operator on db/**)"
    ]
    assert memory.recall(Task("t", prompt="Add the logo", files=("web/",)), 4000) == []


@pytest.mark.parametrize(("limit", "count"), [(0, 0), (300, 1), (100_000, 8)])
def test_recall_is_few_and_within_its_size(memory, limit, count):
    remember(memory, notes=[f"{number} {'é' * 100}" for number in range(30)], files=["a.py"])
    lines = memory.recall(Task("t", files=("a.py",)), limit)
    assert len(lines) == count
    assert len("".join(f"- {line}\n" for line in lines).encode()) <= limit


def test_signatures_are_per_task_and_recall_gives_only_the_newest(memory):
    old = ["a.py: def load(path)", "a.py: class Store(Base)"]
    remember(memory, symbols=old)
    remember(memory, Task("later"), symbols=["a.py: async def load(path, mode)"])
    assert memory.signatures("auth", ["api", "none"]) == {"api": old}
    assert memory.signatures("other", ["api"]) == {}
    recalled = memory.recall(Task("t", files=("a.py",)), 4000)
    assert [line.partition(" (")[0] for line in recalled] == ["a.py: async def load(path, mode)", old[1]]


def test_estimates_come_from_the_most_similar_past(memory):
    assert memory.estimate([API]) == {}
    for number, minutes in enumerate((2, 4, 90)):
        remember(memory, Task(f"t{number}", prompt=f"Job {number}"), minutes=minutes)
    remember(memory, API, minutes=20)
    tasks = [
        API,
        Task("same", title=API.title, prompt="Reworded"),
        Task("new"),
        Task("set", minutes=1),
        Task("sh", run="make"),
    ]
    assert memory.estimate(tasks) == {"api": 20, "same": 20, "new": 12}


def test_many_may_create_and_write_at_once(tmp_path):
    def write(number):
        with Memory(tmp_path / "new" / "memory.db") as memory:
            remember(memory, Task(str(number % 8)), summary="done")

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(16)))
    with Memory(tmp_path / "new" / "memory.db") as memory:
        assert len(memory.search("done")) == 8
    assert (tmp_path / "new" / "memory.db").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        ("PRAGMA user_version = 99", "Upgrade"),
        ("PRAGMA application_id = 1", "not a dagmux"),
        ("DROP TABLE words", "damaged"),
        (0, "damaged"),
        (5000, "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained_and_left_alone(tmp_path, harm, said):
    path = tmp_path / "memory.db"
    Memory(path).close()
    if isinstance(harm, int):
        path.write_bytes(path.read_bytes()[:harm] + b"rubbish" * 100)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.execute(harm)
    content = path.read_bytes()
    with pytest.raises(DagmuxError, match=said), Memory(path) as memory:
        memory.add("a fact")
    assert path.read_bytes() == content
