"""The page of keys, written from the registry: `python -m dagmux_tui.keys_doc > docs/keys.md`."""

from collections.abc import Iterable

from dagmux_tui.keys.actions import BACK, LEFT, RIGHT, SCROLLING, Action
from dagmux_tui.pages import action_sets

_MOVING = (*SCROLLING, LEFT, RIGHT, BACK)
_OPENING = """\
# Keys

This page lists every key of the [cockpit](cockpit.md). You need not learn them: `?` lists the keys of the
screen that is open, and `:` opens the palette, which finds any action by name. A key that cannot be used just
now says why when you press it. Whatever destroys anything is on a capital letter, and asks first.

To change a key, find the action's name in the tables below. Set it under `[keys]` in your own
[configuration](configuration.md) file:

```toml
[keys]
decide = "space ctrl+o"   # several keys, separated by spaces
abort = ""                # no key; the palette still has it
```

A key is a character or a key's name, such as `space`, after any of `ctrl+`, `alt+` and `shift+`. Your key
holds on every screen that has the action. If another action had that key on the same screen, it loses the key
and stays in the palette. An unknown action, or one key that you give two meanings on a screen, is an error
when the cockpit opens.

<!-- Written by `python -m dagmux_tui.keys_doc > docs/keys.md`. -->
"""


def keys_doc() -> str:
    """Each action is explained once. A later screen that has it too only names its key."""
    everywhere, main, *others = action_sets()
    told = {(action.name, action.help) for action in (*_MOVING, *main.actions)}
    parts = [
        _OPENING,
        _section("## Everywhere", map(_cells, everywhere.actions)),
        _section("## Moving, wherever there is something to move through", map(_cells, _MOVING)),
        "## The main screen\n",
    ]
    for topic, own in main.by_topic().items():
        parts.append(_section(f"### {topic}", (_cells(action) for action in own if not _moves(action))))
    rows = []
    for action_set in others:
        own = [action for action in action_set.actions if not _moves(action)]
        shared = [action for action in own if (action.name, action.help) in told]
        cells = [_cells(action) for action in own if action not in shared]
        if shared:
            cells.append([" ".join(f"`{action.keys.split()[0]}`" for action in shared), "As above", ""])
        rows += [[f"**{action_set.title}**" if at == 0 else "", *row] for at, row in enumerate(cells)]
        told |= {(action.name, action.help) for action in own}
    return "\n".join([*parts, _section("## The other screens", rows, "screen")])


def _moves(action: Action) -> bool:
    return any((action.name, action.help) == (plain.name, plain.help) for plain in _MOVING)


def _cells(action: Action) -> list[str]:
    keys = " ".join(f"`{key}`" for key in action.keys.replace("|", "\\|").split())
    return [keys, action.help, f"`{action.name}`"]


def _section(heading: str, rows: Iterable[list[str]], *columns: str) -> str:
    names = [*columns, "keys", "action", "name"]
    table = [f"| {' | '.join(row)} |" for row in (names, ["---"] * len(names), *rows)]
    return "\n".join([heading, "", *table, ""])


if __name__ == "__main__":
    print(keys_doc(), end="")
