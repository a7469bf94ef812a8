"""Which key performs which action: the defaults, with the user's `[keys]` over them."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from textual.keys import Keys

from dagmux.base.text import nearest, one_line
from dagmux.errors import Invalid
from dagmux_tui import textual_private
from dagmux_tui.keys.actions import Action, ActionSet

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


class Keymap:
    """The keys in force: the defaults, with the user's `[keys]` over them."""

    def __init__(self, rebound: Mapping[str, str] = {}) -> None:
        self._rebound = rebound

    def keys(self, action: Action) -> list[str]:
        """The action's keys, as Textual names them."""
        return [key_name(word) for word in self._words(action)]

    def find(self, action_set: ActionSet, key: str) -> Action | None:
        return next((action for action in action_set.all if key in self.keys(action)), None)

    def shown(self, action: Action) -> list[str]:
        """The action's keys, as a person reads them."""
        return [_spelled(word) for word in self._words(action)]

    def check(self, known: Sequence[ActionSet]) -> None:
        """Raise `Invalid` for an unknown action, an unknown key, or one key with two meanings."""
        names = {action.name for action_set in known for action in action_set.actions}
        for name, keys in self._rebound.items():
            if name not in names:
                hint = nearest(name, names) or "docs/keys.md lists the names."
                raise Invalid(f"[keys]: there is no action `{one_line(name, 40)}`", hint)
            for key in keys.split():
                if not _is_key(key):
                    hint = nearest(key.lower(), _NAMED) or 'Write keys apart by spaces, like "j down ctrl+n".'
                    raise Invalid(f"[keys] {name}: `{one_line(key, 40)}` is not a key", hint)
        for action_set in known:
            taken: dict[str, str] = {}
            for action in action_set.all:
                for key in self._words(action):
                    if taken.setdefault(key, action.name) != action.name:
                        raise Invalid(
                            f"[keys]: `{key}` would be both `{taken[key]}` and"
                            f" `{action.name}` ({action_set.title})",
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
    return modifiers + (textual_private.character_key(key) if len(key) == 1 else key)


def _spelled(word: str) -> str:
    modifiers, key = _parts(word)
    prefix = modifiers.replace("ctrl+", "^").replace("alt+", "M-").replace("shift+", "S-")
    return prefix + (key if len(key) == 1 else _SHOWN.get(key, key.title()))
