"""The page of keys, written from the registry: `python -m dagmux_tui.keys_doc > docs/keys.md`."""

from collections.abc import Iterable

from dagmux_tui.keys.actions import BACK, LEFT, RIGHT, SCROLLING, Action
from dagmux_tui.pages import action_sets

_MOVING = (*SCROLLING, LEFT, RIGHT, BACK)
_OPENING = """\
# Keys

`?` lists the keys of the screen that is open, and `:` finds an action by name. A key that is unavailable
says why when it is pressed. Whatever destroys anything is on a capital letter, and asks first.

To rebind an action, give its name in the `[keys]` table of your [configuration](configuration.md):

```toml
[keys]
decide = "space ctrl+o"   # several keys, apart by spaces
abort = ""                # no key; the palette still has it
```

A key is a character, or a name as in the tables below, after any of `ctrl+`, `alt+` and `shift+`. A name is
rebound on every screen that has it. Your key displaces any default for it on the same screen, and that
action stays in the palette. An unknown name, or one key that you give two meanings on a screen, is an error
when dagmux opens.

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
