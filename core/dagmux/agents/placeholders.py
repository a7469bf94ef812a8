"""The `{names}` in an agent's `command`, `args` and `wrap`. A value is never split or given to a shell."""

import re
from collections.abc import Callable, Iterable

from dagmux.base.text import nearest
from dagmux.errors import Invalid

NAMES = (
    "prompt",
    "prompt_file",
    "model",
    "worktree",
    "mailbox",
    "locks",
    "bin",
    "settings",
    "git_dir",
    "git_common_dir",
)
PATTERN = re.compile(r"\{\{([a-z_]+)\}\}|(?<!\$)\{([a-z_]+)\}")
"""`{{name}}` stands for the text `{name}`, and a shell's `${name}` is left alone."""


def check(words: Iterable[str], place: str) -> None:
    """Refuse a misspelt placeholder. Braces inside a script, which has blanks, are that script's own."""
    for word in words:
        for _, name in PATTERN.findall(word):
            if name and name not in NAMES and len(word.split()) == 1:
                known = [f"{{{each}}}" for each in NAMES]
                remedy = nearest(f"{{{name}}}", known) or f"The placeholders are {', '.join(known)}."
                raise Invalid(
                    f"{place} has an unknown placeholder {{{name}}}.",
                    f"{remedy} Write {{{{{name}}}}} for the text itself.",
                )


def fill(words: Iterable[str], value_of: Callable[[str], str]) -> list[str]:
    def replace(match: re.Match[str]) -> str:
        escaped, name = match.groups()
        if escaped:
            return f"{{{escaped}}}"
        return value_of(name) if name in NAMES else match[0]

    return [PATTERN.sub(replace, word) for word in words]
