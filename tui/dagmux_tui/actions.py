"""The one registry of actions. It feeds the keys, the footer, `?`, the palette, `[keys]` and the docs.

A screen declares a `Context` as its `ACTIONS`, and has a method `action_NAME` for each action in it.
A name means one thing and has one set of keys wherever it appears, so `[keys]` rebinds it everywhere.
"""

import pkgutil
import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import NamedTuple

from textual.keys import Keys, _character_to_key

from dagmux.base.text import nearest, one_line
from dagmux.errors import Invalid


class Action(NamedTuple):
    name: str
    keys: str
    """The default keys, apart by spaces: characters (`j`, `+`), or names (`down`, `ctrl+d`, `space`)."""
    label: str
    """A word or two, for the footer."""
    help: str
    """What it does, for `?`, the palette and the docs."""
    footer: bool = False
    """Whether the footer shows it, while it is available and there is room."""
    typing: bool = False
    """Whether it also works in a text field, by those of its keys that print nothing."""
    topic: str = ""
    """Its heading, where a screen has too many actions for one list."""

    def saying(self, label: str = "", help: str = "", *, footer: bool = True) -> "Action":
        """The same action in one screen's own words, and by default in its footer."""
        return self._replace(label=label or self.label, help=help or self.help, footer=footer)


class Context(NamedTuple):
    """The actions of one screen, in the order of its footer."""

    title: str
    actions: tuple[Action, ...]
    common: bool = True
    """Whether the actions of `EVERYWHERE` work there too."""

    @property
    def all(self) -> tuple[Action, ...]:
        own = {action.name for action in self.actions}
        return self.actions + tuple(a for a in EVERYWHERE.actions if self.common and a.name not in own)

    def by_topic(self) -> dict[str, list[Action]]:
        topics: dict[str, list[Action]] = {}
        for action in self.actions:
            topics.setdefault(action.topic, []).append(action)
        return topics


def under(topic: str, *actions: Action) -> list[Action]:
    return [action._replace(topic=topic) for action in actions]


UP = Action("up", "k up", "up", "Move up")
DOWN = Action("down", "j down", "down", "Move down")
LEFT = Action("left", "h left", "left", "Move left")
RIGHT = Action("right", "l right", "right", "Move right")
PAGE_UP = Action("page_up", "pageup ctrl+u", "page up", "Move a page up")
PAGE_DOWN = Action("page_down", "pagedown ctrl+d", "page down", "Move a page down")
TOP = Action("top", "g home", "top", "Go to the top")
BOTTOM = Action("bottom", "G end", "bottom", "Go to the bottom")
SCROLLING = (DOWN, UP, PAGE_DOWN, PAGE_UP, TOP, BOTTOM)
BACK = Action("back", "escape", "back", "Go back", footer=True, typing=True)
CHOOSE = Action("choose", "enter", "choose", "Take what is under the cursor", footer=True, typing=True)
FILTER = Action("filter", "/", "filter", "Filter or search")
ATTACH = Action("attach", "enter", "attach", "Attach to the worker's tmux pane", footer=True)
NEXT_TAB = Action("next_tab", "tab", "next tab", "Show the next tab")
THEMES = Action("themes", "T", "themes", "Choose a theme")
DECIDE = Action("decide", "space", "decide", "Open the oldest decision", footer=True)
QUIT = Action("quit", "q ctrl+c", "quit", "Leave dagmux; the run goes on", footer=True)

EVERYWHERE = Context(
    "Everywhere",
    (
        Action("palette", ": ctrl+p", "commands", "Find an action by its name"),
        Action("help", "?", "help", "List this screen's keys", footer=True),
        Action("suspend", "ctrl+z", "suspend", "Suspend to the shell; `fg` comes back"),
        QUIT,
    ),
    common=False,
)

_NAMED = {key.value for key in Keys} | {"space", "backspace"}
_MODIFIED = re.compile(r"((?:(?:alt|ctrl|shift)\+)+)(.+)")
_SHOWN = {
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
}


def contexts() -> list[Context]:
    """Every screen's actions. This imports all screens, so it stays off the way to the first frame."""
    from dagmux_tui import screens

    found = [EVERYWHERE]
    for module in pkgutil.walk_packages(screens.__path__, f"{screens.__name__}."):
        for value in vars(import_module(module.name)).values():
            context = vars(value).get("ACTIONS") if isinstance(value, type) else None
            if isinstance(context, Context) and context.actions and context not in found:
                found.append(context)
    return found


class Keymap:
    """The keys in force: the defaults, with the user's `[keys]` over them."""

    def __init__(self, rebound: Mapping[str, str] = {}) -> None:
        self._rebound = rebound
        if rebound:
            self.check()

    def keys(self, action: Action) -> list[str]:
        """The action's keys, as Textual names them."""
        return [key_name(word) for word in self._words(action)]

    def find(self, context: Context, key: str) -> Action | None:
        return next((action for action in context.all if key in self.keys(action)), None)

    def shown(self, action: Action) -> list[str]:
        """The action's keys, as a person reads them."""
        return [_spelled(word) for word in self._words(action)]

    def check(self) -> None:
        """Raise `Invalid` for an unknown action, an unknown key, or one key with two meanings."""
        known = contexts()
        names = {action.name for context in known for action in context.actions}
        for name, keys in self._rebound.items():
            if name not in names:
                hint = nearest(name, names) or "docs/keys.md lists the names."
                raise Invalid(f"[keys]: there is no action `{one_line(name, 40)}`", hint)
            for key in keys.split():
                if not _is_key(key):
                    hint = nearest(key.lower(), _NAMED) or 'Write keys apart by spaces, like "j down ctrl+n".'
                    raise Invalid(f"[keys] {name}: `{one_line(key, 40)}` is not a key", hint)
        for context in known:
            taken: dict[str, str] = {}
            for action in context.all:
                for key in self._words(action):
                    if taken.setdefault(key, action.name) != action.name:
                        raise Invalid(
                            f"[keys]: `{key}` would be both `{taken[key]}` and"
                            f" `{action.name}` ({context.title})",
                            'Give one of them another key, or none with "".',
                        )

    def _words(self, action: Action) -> list[str]:
        return self._rebound.get(action.name, action.keys).split()


def _parts(word: str) -> tuple[str, str]:
    """A key's modifiers, such as `ctrl+`, and the key itself."""
    modified = _MODIFIED.fullmatch(word)
    return (modified[1], modified[2]) if modified else ("", word)


def _is_key(word: str) -> bool:
    _, key = _parts(word)
    return key in _NAMED or (len(key) == 1 and key.isprintable())


@cache
def key_name(word: str) -> str:
    """Textual's name for a key as `[keys]` writes it."""
    modifiers, key = _parts(word)
    return modifiers + (_character_to_key(key) if len(key) == 1 else key)


def _spelled(word: str) -> str:
    modifiers, key = _parts(word)
    prefix = modifiers.replace("ctrl+", "^").replace("alt+", "M-").replace("shift+", "S-")
    return prefix + (key if len(key) == 1 else _SHOWN.get(key, key.title()))
