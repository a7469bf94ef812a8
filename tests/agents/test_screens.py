"""Reading the agents' screens. The samples are shortened from captures of the real programs."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.agents import registry
from dagmux.agents.resets import reset_time
from dagmux.agents.screen import Screen
from dagmux.agents.transcript import Transcript
from dagmux.config.model import Config
from dagmux.host.local.terminal.line_typist import Terminal, has_taken

RULE = "─" * 40
CLAUDE = f"❯ an old prompt\n{{}}\n{RULE}\n❯\xa0{{}}\n{RULE}\n  manual mode on"
CODEX = f"› an old prompt\n{{}}\n{RULE}\n\x1b[1m›\x1b[0m {{}}\n{RULE}\n  mock default"
GEMINI = f" > an old prompt\n{{}}\n{RULE}\n Shift+Tab to accept edits\n\n > {{}}\n\n workspace (/directory)"
HINT = "  Type your message or @path/to/file"
AUTO_KEYS = "  enter to stay in auto mode · shift+tab to leave for accept edits mode and stop · esc to cancel"

SCREENS = [
    ("claude", CLAUDE.format("✻ Worked for 9s", "\x1b[7m \x1b[0m"), "idle", ""),
    ("claude", CLAUDE.format("", '\x1b[7mT\x1b[0;2mry "fix lint"\x1b[0m'), "idle", ""),
    ("claude", CLAUDE.format("", "\x1b[7mx\x1b[0m"), "idle", "x"),
    ("claude", CLAUDE.format("", "\x1b[38;5;2mhalf\x1b[38;2;2;2;2m typed"), "idle", "half typed"),
    ("claude", CLAUDE.format("", "\n  second line"), "idle", "second line"),
    ("claude", CLAUDE.format("✽ Transfiguring… (4s · ↓ 150 tokens)", ""), "working", ""),
    ("claude", CLAUDE.format("✻ 429 Rate limit reached. · retrying in 1s · attempt 3/10", ""), "limited", ""),
    ("claude", f"❯ old\n{RULE}\n touch x\n Do you want to proceed?\n ❯ 1. Yes\n   2. No", "permission", None),
    ("claude", f"{RULE}\n Make auto mode your default?\n ❯ Yes\n   No\n enter to confirm", "dialog", None),
    ("claude", CLAUDE.format("✶ Testing… (9s)" + "\n  ◻ a step" * 8, ""), "working", ""),
    ("claude", "", None, None),
    ("claude", f"{RULE}\n Auto mode can't check actions in this session\n{AUTO_KEYS}", "dialog", None),
    ("claude", f"{RULE}\n ❯ 1. Stop and wait for limit to reset\n   2. Upgrade your plan", "limited", None),
    (
        "codex",
        f"  Approaching rate limits\n{RULE}\n› 1. Switch\n  2. Keep current model\n{RULE}",
        "dialog",
        None,
    ),
    ("codex", CODEX.format("", "\x1b[2mAsk Codex to do anything\x1b[0m"), "idle", ""),
    ("codex", CODEX.format("", "half typed"), "idle", "half typed"),
    ("codex", CODEX.format("◦ Working (5s • esc to interrupt)", ""), "working", ""),
    ("codex", "  Hooks need review\n› 1. Review hooks\n  2. Trust all\n  enter confirm", "dialog", None),
    ("codex", "› old\n  Would you like to run the following command?\n› 1. Yes", "permission", None),
    ("gemini", GEMINI.format("", HINT), "idle", ""),
    ("gemini", GEMINI.format("", "half typed"), "idle", "half typed"),
    ("gemini", GEMINI.format(" ⠸ Thinking... (esc to cancel, 2s)", HINT), "working", ""),
    ("gemini", GEMINI.format(" ⠋ Rate limit reached. Retrying in 9s (Attempt 3/10)", HINT), "limited", ""),
    ("gemini", " > old\n│ Allow execution of [Shell]? │\n│ ● 1. Allow once │", "permission", None),
    ("gemini", " > old\n│ Usage limit reached for flash. │\n│ ● 1. Keep trying │", "limited", None),
    ("opencode", "  ┃  △ Permission required\n  ┃  Allow once  Reject  enter confirm", "permission", None),
    ("opencode", "  ┃  Build\n  ╹▀▀▀▀\n  ⬝⬝■■  esc interrupt", "working", ""),
]


@pytest.mark.parametrize(("agent", "text", "activity", "draft"), SCREENS)
def test_a_screen_is_read(agent, text, activity, draft):
    sight = registry.adapter(agent, Config()).read(Screen.parse(text.split("\n")))
    assert (sight.activity, sight.draft) == (activity, draft)


@given(
    st.sampled_from(list(registry.BUILT_IN)),
    st.lists(st.sampled_from(sorted({line for _, text, *_ in SCREENS for line in text.split("\n")}))),
)
def test_a_box_to_type_in_is_never_seen_above_a_menu(agent, lines):
    adapter = registry.adapter(agent, Config())
    adapter.read(Screen.parse(lines))
    sight = adapter.read(Screen.parse([*lines, "Go on?", "❯ 1. Yes", "  2. No", "enter to confirm"]))
    assert sight.draft is None


@pytest.mark.parametrize(
    ("screen", "safe"),
    [
        ("Done.\n", True),
        ("Done.\n> ", True),
        ("architect> ", True),
        (">>> ", True),
        ("> half typed", False),
        ("Run `rm -rf x`? (Y)es/(N)o [Yes]: ", False),
        ("Overwrite it? [y/N]\n> ", False),
        ("Shall I go on?\n", False),
        ("Password:\n", False),
        ("This drops the database.\nType yes to confirm\n> ", False),
        ("Run the tests to confirm.\n> ", True),
        ("Press Enter to continue\n", False),
        ("1) No, exit\n2) Carry on\n> ", False),
        ("❯ 1. No, exit\n  2. Carry on\n\nv1.2\n", False),
    ],
)
def test_a_configured_program_is_typed_to_at_an_empty_prompt_alone(screen, safe):
    assert terminal(screen).is_at_empty_prompt() == safe


def terminal(screen, **modes):
    return Terminal.of(Screen.parse(screen.split("\n")), screen.count("\n"), **modes)


def boxed(above, draft):
    """A program that reads keys, and draws its own cursor in an input box."""
    return terminal(CLAUDE.format(above, draft) + "\n", is_raw=True, has_cursor=False)


@pytest.mark.parametrize("has_cursor", [True, False])
@pytest.mark.parametrize(
    "menu",
    [
        " ❯ No, exit\n   Yes, I trust this folder\n\n Enter to confirm · Esc to cancel\n",
        "Pick one\n→ No, exit\n  Carry on\n  Ask me later\n",
        "No, exit\nCarry on\n",
        "○ Exit\n● Stay\n> ",
        "  Continue\n▌ No, exit\n  2/2 ─────\n> ",
    ],
)
def test_a_program_that_reads_keys_is_not_typed_to_at_any_menu(menu, has_cursor):
    assert not terminal(menu, is_raw=True, has_cursor=has_cursor).is_at_empty_prompt()


def test_an_input_box_is_typed_in_only_while_it_is_empty():
    assert boxed("Done.", "\x1b[2mTry something\x1b[0m").is_at_empty_prompt()
    assert not boxed("Done.", "half typed").is_at_empty_prompt()
    assert not terminal("Token\n", hides_input=True).is_at_empty_prompt()


@pytest.mark.parametrize(
    ("above", "draft", "taken"),
    [
        ("", "Use UTC in all\n  of the logs.", False),
        ("", "Use UTC in all\n  of the logs.\n", False),
        ("> Use UTC in all of the logs.", "", True),
        ("Thinking", "", True),
    ],
)
def test_a_line_that_stays_in_the_input_box_is_not_taken(above, draft, taken):
    line = "Use UTC in all of the logs."
    assert has_taken(line, boxed("", "Use UTC in all\n  of the logs."), boxed(above, draft)) == taken


NOON = datetime(2026, 12, 25, 12).timestamp()


@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("You’ve hit your usage limit. Try again at 2:16 PM.", datetime(2026, 12, 25, 14, 17)),
        ("Try again at Jan 2nd, 2027 9:05 AM.", datetime(2027, 1, 2, 9, 6)),
        ("Session limit · resets 3am", datetime(2026, 12, 26, 3, 1)),
        ("resets Dec 28 at 12am (Asia/Tokyo)", datetime(2026, 12, 28, 0, 1, tzinfo=ZoneInfo("Asia/Tokyo"))),
        ("Access resets at 18:30 UTC.", datetime(2026, 12, 25, 18, 31)),
        ("Try again in 2 hours 5 minutes.", datetime(2026, 12, 25, 14, 5)),
        ("Your quota will reset after 1h2m3s.", datetime(2026, 12, 25, 13, 2, 3)),
        ("Try again later.", None),
        ("resets Feb 31, 99:00", None),
    ],
)
def test_the_end_of_a_limit_is_read_from_its_words(words, moment):
    assert reset_time(words, NOON) == (moment and moment.timestamp())


def test_a_transcript_is_read_as_it_grows_and_counts_each_reply_once(tmp_path):
    adapter, file = registry.adapter("claude", Config()), tmp_path / "log.jsonl"
    reply = (
        '{"type": "assistant", "message": {"id": "%s", "usage": {"input_tokens": 7, "output_tokens": 3}}}\n'
    )
    text = reply % "a" + reply % "a" + '{"usage": nonsense\n["usage"]\n' + reply % "b"
    transcript = Transcript(adapter.digest, adapter.marks)
    for length, tokens in [(len(text) - 9, 10), (len(text), 20)]:
        file.write_text(text[:length])
        transcript.catch_up([file, tmp_path / "gone", tmp_path])
        assert sum(transcript.tokens.values()) == tokens
