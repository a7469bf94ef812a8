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
    """The keys in force. A key that the user has bound displaces any default for it on the same page."""

    def __init__(self, rebound: Mapping[str, str] = {}, actions: Sequence[Action] = ()) -> None:
        self._rebound = rebound
        self._taken = {key_name(word) for action in actions for word in rebound.get(action.name, "").split()}
        self._by_key = {key: action for action in reversed(actions) for key in self.keys(action)}
        self._pages: dict[str, Keymap] = {}

    def on(self, action_set: ActionSet) -> "Keymap":
        """The keys in force on one page."""
        if action_set.title not in self._pages:
            self._pages[action_set.title] = Keymap(self._rebound, action_set.all)
        return self._pages[action_set.title]

    def keys(self, action: Action) -> list[str]:
        """The action's keys, as Textual names them."""
        return [key_name(word) for word in self._words(action)]

    def find(self, key: str) -> Action | None:
        return self._by_key.get(key)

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
            # A default gives way to the user's binding, and so can only clash with another default.
            bound = {key for action in action_set.all for key in self._rebound.get(action.name, "").split()}
            for action in action_set.all:
                for key in self._words(action):
                    if key in bound and action.name not in self._rebound:
                        continue
                    if taken.setdefault(key, action.name) != action.name:
                        raise Invalid(
                            f"[keys]: `{key}` would be both `{taken[key]}` and"
                            f" `{action.name}` ({action_set.title})",
                            'Give one of them another key, or none with "".',
                        )

    def _words(self, action: Action) -> list[str]:
        if action.name in self._rebound:
            return self._rebound[action.name].split()
        return [word for word in action.keys.split() if key_name(word) not in self._taken]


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
