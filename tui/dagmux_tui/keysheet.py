"""The page of keys, written from the registry: `python -m dagmux_tui.keysheet > docs/keys.md`."""

from dagmux_tui.actions import Action, contexts

_FIRST = ("Everywhere", "The main screen", "Gate 1", "A review", "Gate 2")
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
rebound on every screen that has it. An unknown name, or one key with two meanings on a screen, is an error
when dagmux opens.

<!-- Written by `python -m dagmux_tui.keysheet > docs/keys.md`. -->
"""


def keysheet() -> str:
    parts = [_OPENING]
    for context in sorted(contexts(), key=lambda one: (*_FIRST, one.title).index(one.title)):
        parts.append(f"## {context.title}\n")
        for topic, actions in context.by_topic().items():
            table = ["| keys | action | name |", "|---|---|---|", *map(_row, actions)]
            parts += [f"### {topic}\n"] * bool(topic) + ["\n".join(table) + "\n"]
    return "\n".join(parts)


def _row(action: Action) -> str:
    keys = " ".join(f"`{key}`" for key in action.keys.replace("|", "\\|").split())
    return f"| {keys} | {action.help} | `{action.name}` |"


if __name__ == "__main__":
    print(keysheet(), end="")
