import subprocess

import pytest

from dagmux.git.command import Git
from dagmux.git.trees import diff_text
from dagmux_tui.widgets import diff_syntax
from dagmux_tui.widgets.diff import DiffView
from dagmux_tui.widgets.diff_model import Diff
from tests.support.snapshots import assert_snapshot, screen_escapes, screen_text

SAME = "".join(f"line {number}\n" for number in range(20))
BEFORE = {
    "app.py": 'import os\n\n\ndef greet(name):\n    return "hi " + name  # short\n',
    "gone.txt": "-- a/fake\n",
    "old name.txt": SAME,
}
AFTER = {
    "app.py": 'import os\n\n\ndef greet(name: str) -> str:\n\treturn f"こんにちは {name}"\n',
    'b/odd "é" b/x.txt': "++ b/fake\ndiff --git a/x b/x\nform\x0cfeed \x1b[31mred \u202eevil\r\nno end",
    "logo.png": "\0\1\2",
    "new name.txt": SAME,
}


@pytest.fixture
def change(home):
    """A real diff, with every kind of file in it."""

    def git(*args):
        done = subprocess.run(["git", "-C", home, *args], check=True, capture_output=True, text=True)
        return done.stdout.strip()

    git("init")
    trees = []
    for files in (BEFORE, AFTER):
        git("read-tree", "--empty")
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(text.encode())
        git("add", "--", *files)
        trees.append(git("write-tree"))
    return diff_text(Git(home), *trees)


def test_files_are_found_whatever_their_names_and_contents(change):
    assert [(file.path, file.status, file.added, file.removed) for file in Diff(change).files] == [
        ("app.py", "M", 2, 2),
        ('b/odd "é" b/x.txt', "A", 4, 0),
        ("gone.txt", "D", 0, 1),
        ("logo.png", "A", 0, 0),
        ("new name.txt", "R", 0, 0),
    ]


async def test_snapshot_with_a_comment_and_control_characters_spelled_out(alone, change):
    async with alone(view := DiffView(), (80, 30)) as pilot:
        view.show(change)
        view.set_comments({("app.py", 5): "Why Japanese?"})
        await pilot.pause()
        assert "form<0C>feed <1B>[31mred <202E>evil\n" in screen_text(pilot.app)
        assert_snapshot(pilot.app, "diffview")


async def test_the_cursor_knows_its_place_in_the_old_and_the_new_file(alone, change):
    async with alone(view := DiffView()) as pilot:
        view.show(change)
        await pilot.pause()
        view.next_hunk()
        places = []
        for _ in range(5):
            view.move("down")
            places.append(view.location.line)
        assert places == [2, 3, -4, -5, 4]
        assert view.location == ("app.py", 4, "def greet(name: str) -> str:")
        view.next_file()
        assert view.location == ('b/odd "é" b/x.txt', 0, "")
        view.jump_to("new name.txt")
        view.next_file(-1)
        assert view.location.path == "logo.png"
        await pilot.click(offset=(5, 2))
        assert view.location.path == "app.py"


async def test_code_is_highlighted_and_only_where_it_is_looked_at(alone, monkeypatch):
    lexed, lex = [], diff_syntax._lexed
    monkeypatch.setattr(diff_syntax, "_lexed", lambda lexer, lines: lexed.extend(lines) or lex(lexer, lines))
    body = "".join(f"+return {number}\n" for number in range(50_000))
    async with alone(view := DiffView()) as pilot:
        view.show(f"diff --git a/a.py b/a.py\n@@ -0,0 +1,50000 @@\n{body}")
        await pilot.pause()
        view.move("last")
        await pilot.pause()
        assert screen_text(pilot.app).splitlines()[-1].startswith(" 50000 + return 49999")
        keyword = ";".join(map(str, pilot.app.theme_styles.style("keyword").color.triplet))
        assert keyword in screen_escapes(pilot.app)[0]
        assert len(lexed) <= 3 * diff_syntax.BLOCK


@pytest.mark.parametrize(
    ("name", "language"),
    [("a.py", "Python"), ("a.ts", "TypeScript"), ("a.h", "C"), ("Makefile", "Makefile"), ("a.rs", "Rust")],
)
def test_the_language_comes_from_the_name(name, language):
    assert diff_syntax._lexer(name).name == language


async def test_scrolling_sideways_shows_stops_at_the_last_end_and_is_undone_by_a_jump(alone):
    part = "diff --git a/{0} b/{0}\n@@ -0,0 +1,2 @@\n+short\n+{1}END\n"
    async with alone(view := DiffView()) as pilot:
        view.show(part.format("a.txt", "語" * 60) + part.format("b.txt", ""))
        await pilot.pause()
        for _ in range(30):
            view.move("right")
            await pilot.pause()
        assert "語" * 30 + "END" in screen_text(pilot.app)
        assert "1 +…" in screen_text(pilot.app)
        view.next_file()
        await pilot.pause()
        assert "1 + short" in screen_text(pilot.app)
