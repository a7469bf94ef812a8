"""The registry, and what it feeds."""

from collections import defaultdict
from pathlib import Path

import pytest

from dagmux.errors import Invalid
from dagmux.run import requests
from dagmux_tui.framework.page import Page
from dagmux_tui.keys.keymap import Keymap
from dagmux_tui.keys_doc import keys_doc
from dagmux_tui.pages import action_sets
from dagmux_tui.pages.type_in_pane import tmux_key
from tests.support.cockpit import seated


def pages(base=Page):
    for page in base.__subclasses__():
        yield page
        yield from pages(page)


def test_the_defaults_do_not_clash_and_a_name_has_one_set_of_keys():
    Keymap().check(action_sets())
    keys = defaultdict(set)
    for action_set in action_sets():
        for action in action_set.actions:
            keys[action.name].add(action.keys)
    assert {name: several for name, several in keys.items() if len(several) > 1} == {}


def test_every_action_has_its_method():
    action_sets()
    missing = [(p, a.name) for p in pages() for a in p.ACTIONS.all if not hasattr(p, f"action_{a.name}")]
    assert missing == []


def test_the_page_of_keys_is_current():
    page = Path(__file__).parents[2] / "docs" / "keys.md"
    assert page.read_text() == keys_doc(), "python -m dagmux_tui.keys_doc > docs/keys.md"


def test_the_page_of_keys_explains_every_action_and_the_shared_ones_once():
    page = keys_doc()
    for action_set in action_sets():
        for action in action_set.actions:
            assert f"| {action.help} | `{action.name}` |" in page
    assert page.count("| Move down | `down` |") == page.count("| Attach to the worker's tmux pane |") == 1


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"atach": "a"}, "Did you mean `attach`?"),
        ({"attach": "entr"}, "Did you mean `enter`?"),
        ({"attach": "a,b"}, "`a,b` is not a key"),
        ({"diff": "m", "message": "m"}, "`m` would be both"),
        ({"quit": "y", "accept": "y"}, "`y` would be both `accept` and `quit`"),
    ],
)
def test_a_bad_binding_names_its_fault(keys, said):
    with pytest.raises(Invalid) as error:
        Keymap(keys).check(action_sets())
    assert said in str(error.value)


async def test_a_users_binding_displaces_the_default_for_that_key_on_that_page_alone(desk):
    async with seated(desk, (160, 48), keys={"pause": "N"}) as seat:
        assert "N pause" in seat.text
        assert "next waiting" not in seat.text
        await seat.press("N")
        assert desk.sent == [requests.Pause()]
        await seat.press(":", *"next_waiting", "enter")
        assert seat.app.screen.subject == "ui"
        await seat.press("s", "N")
        assert seat.toasts == ["Search for something first."]


async def test_a_rebound_key_works_and_shows_and_the_old_one_is_free(desk):
    async with seated(desk, keys={"decide": "ctrl+o", "pause": ""}) as seat:
        assert "^o decide" in seat.text
        assert "2 need you (^o)" in seat.text
        await seat.press("space", "p")
        assert (seat.screen, desk.sent) == ("MainPage", [])
        await seat.press(":", *"pause", "enter", "ctrl+o")
        assert (seat.screen, desk.sent) == ("FailurePage", [requests.Pause()])


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ("r", "Cannot retry `api` while its state is running."),
        ("a", "Only a merged task can be amended, and `api` is running."),
        ("? r", "Cannot retry `api` while its state is running."),
        ("U", "Only a merged task can be reverted, and `api` is running."),
        ("l enter", "`oauth` has not started."),
    ],
)
async def test_an_unavailable_key_says_why(desk, keys, why):
    async with seated(desk) as seat:
        await seat.press(*keys.split())
        assert (seat.toasts, seat.screen, desk.sent) == ([why], "MainPage", [])


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("enter", "Enter"),
        ("backspace", "BSpace"),
        ("ctrl+c", "C-c"),
        ("alt+left", "M-Left"),
        ("shift+tab", "BTab"),
        ("f5", "F5"),
        ("a", ""),
        ("at", ""),
        ("semicolon", ""),
    ],
)
def test_keys_are_named_as_tmux_names_them(key, name):
    assert tmux_key(key) == name
