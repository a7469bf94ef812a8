"""Going through many reviews: from one to the next, viewed and folded files, and changed words."""

import pytest
from msgspec.structs import replace

from dagmux.config.model import UiConfig
from dagmux.run import log
from dagmux.run.requests import Approve, Reject
from dagmux.run.state import Decision, Entry
from dagmux_tui.framework.decision import UNSEEN_SECONDS
from dagmux_tui.widgets.ansi import parse
from dagmux_tui.widgets.diff_model import Diff
from dagmux_tui.widgets.diff_words import ChangedWords
from tests.support.cockpit import seated
from tests.support.runs import NOW
from tests.support.snapshots import screen_escapes

REVIEWED = ("ui", "api", "docs")


@pytest.fixture
def reviews(desk):
    desk.change("setup", config=replace(desk.run.config, ui=UiConfig(queue="oldest")))
    for id in REVIEWED:
        desk.change("progress", id, state="review", base=desk.base, commit=desk.second)
    waiting = [Decision(id, "review", id, "+1", opened=NOW - 90 + at) for at, id in enumerate(REVIEWED)]
    desk.only(*waiting, Decision("seed", "failure", "seed", "failed", opened=NOW - 89.5))
    return desk


def reviewing(desk, files):
    desk.git("checkout", "-q", "--detach", desk.base)
    desk.change("progress", "ui", commit=desk.commit(files), reviewed=None)
    desk.git("checkout", "-q", "main")
    desk.only(Decision("ui", "review", "ui", "+1"))


async def test_each_ruling_leads_to_the_next_review_and_the_last_leads_back(reviews):
    now = [NOW]
    async with seated(reviews, clock=lambda: now[0]) as seat:
        await seat.press("space")
        for keys in (["y"], ["n", "x", "enter"], ["y"]):
            assert seat.screen == "ReviewPage"
            await seat.press(*keys)
            now[0] += UNSEEN_SECONDS + 0.1
        assert reviews.sent == [Approve("ui", rev=1), Reject("api", "x", 1), Approve("docs", rev=1)]
        assert seat.screen == "MainPage"


async def test_a_key_that_repeats_approves_nothing_unseen(reviews):
    async with seated(reviews) as seat:
        seat.post("space", *"yyyy")
        await seat.sees("Session endpoints")
        await seat.settle()
        assert reviews.sent == [Approve("ui", rev=1)]
        await seat.press("space", "y")
        assert reviews.sent[1:] == [Approve("api", rev=1)], "`Space` `y` still takes the next one"


async def test_a_setting_leads_back_to_the_main_screen(reviews):
    async with seated(reviews, ui=UiConfig(next_review=False)) as seat:
        await seat.press("space", "y")
        assert seat.screen == "MainPage"


async def test_a_file_is_viewed_once_all_of_it_was_on_show_and_stays_so_until_it_changes(desk):
    files = {"a.txt": "short\n", "b.txt": "long\n" * 60, "c.txt": "long too\n" * 60}
    reviewing(desk, files)
    async with seated(desk) as seat:
        await seat.press("space")
        await seat.sees("1 of 3 viewed")
        await seat.press("]", "]", "G")
        assert "1 of 3 viewed" in seat.text, "jumping over rows does not view them"
        await seat.press("x")
        await seat.sees("✓A c.txt")
    reviewing(desk, files | {"a.txt": "changed\n" * 60})
    async with seated(desk) as seat:
        await seat.press("space")
        await seat.sees("✓A c.txt")
        assert "1 of 3 viewed" in seat.text


async def test_lock_files_and_generated_files_start_folded(desk):
    (desk.repo.root / ".git/info/attributes").write_text(
        "api/*.ts linguist-generated\nuv.lock -linguist-generated\n"
    )
    reviewing(
        desk,
        {
            ".gitattributes": "own.py linguist-generated\n",
            "api/client.ts": "GENERATED\n",
            "own.py": "NOT_HIDDEN\n",
            "uv.lock": "WANTED\n",
            "web/package-lock.json": "LOCKED\n",
        },
    )
    async with seated(desk, (160, 48)) as seat:
        await seat.press("space")
        await seat.sees("NOT_HIDDEN")
        shown = [word for word in ("GENERATED", "WANTED", "LOCKED") if word in seat.text]
        assert (shown, seat.text.count("generated, folded")) == (["WANTED"], 2)
        await seat.press("]")
        assert "z unfold" in seat.text
        await seat.press("z")
        assert "GENERATED" in seat.text


@pytest.mark.parametrize(
    ("lines", "marked"),
    [
        (["-total = price * 2", "+total = cost * 2"], ["price", "cost"]),
        (["-call(a)", "+# Why", "+call(a, b)"], [", b"]),
        (["-import os", "+def other(thing): pass"], []),
        (["-\tname = '日本'", "+\tname = '東京'"], ["日本", "東京"]),
    ],
)
def test_the_changed_words_of_a_line_are_found(lines, marked):
    diff = Diff("diff --git a/a b/a\n@@ -1,1 +1,1 @@\n" + "\n".join(lines))
    words = ChangedWords(diff)
    found = [row[1].expandtabs(4)[a:b] for at, row in enumerate(diff.rows) for a, b in words.of(at)]
    assert found == marked


@pytest.mark.parametrize("theme", ["midnight", "terminal"])
async def test_changed_words_stand_out(desk, theme):
    async with seated(desk, ui=UiConfig(theme=theme)) as seat:
        await seat.press("space", "space")
        await seat.sees('"/sign-in"')
        (line,) = (
            line
            for line in parse(screen_escapes(seat.app))
            if "sign-in" in str(line) and "export" in str(line)
        )
        changed, same = (next(s for text, s in line if word in text) for word in ("sign", "export"))
        assert changed.underline or changed.bgcolor != same.bgcolor


async def test_the_talk_tab_shows_what_was_said_beside_what_was_answered(desk):
    turns = [
        (log.MessageSent("1", "message"), "Use cookies"),
        (log.Said(), "Cookies it is"),
        (log.SentBack("review"), "No"),
        (log.MessageSent("2", "rework"), "Sign them"),
        (log.MessageSent("3", "rework"), "The check failed"),
    ]
    entries = [
        Entry(NOW, log.encode(event)[0], event.describe(text), "api", log.encode(event)[1], seq)
        for seq, (event, text) in enumerate(turns, 1)
    ]
    desk.events = lambda name, after: entries[after:]
    async with seated(desk, (160, 48)) as seat:
        await seat.sees("You: Sign them")
        await seat.press("shift+tab", "shift+tab")
        said = [row.split("│")[-2].strip() for row in seat.text.splitlines() if "││" in row]
        speakers = {text: said[said.index(text) - 1].split()[0] for _, text in turns if text != "No"}
        assert list(speakers.values()) == ["You", "Agent", "You", "dagmux"]
