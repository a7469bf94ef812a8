"""Keys of one `[[task]]` table that are each well typed, but wrong together."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from dagmux.base.text import one_line
from dagmux.formats.native.schema import LinesTable, TaskTable

MAX_ATTEMPTS = 100
WORK = ("prompt", "prompt_file", "run")

_PATTERN_KEYS = {
    "tournament": ("attempts", "criteria", "judge"),
    "filter": ("attempts", "keep", "criteria", "judge"),
    "hypotheses": ("for_each", "criteria", "judge"),
    "mechanical": ("for_each", "criteria", "judge"),
}
_SET_BY_PATTERNS = ("run", "pick", "candidate", "follows")


class Fault(NamedTuple):
    key: str
    message: str
    """What follows the task's name."""
    hint: str


def faults(table: TaskTable, written: Collection[str]) -> Iterator[Fault]:
    """`written` are the table's own keys; one from `[defaults]` may be meant for other tasks."""
    work = [key for key in WORK if getattr(table, key)]
    if len(work) > 1:
        hint = "Keep one: an agent follows a prompt, and `run` is a command in its place."
        yield Fault(work[1], f"has both `{work[0]}` and `{work[1]}`", hint)
    for key in ("files", "locks", "outputs", "consumes", "verify"):
        if not all(text.strip() for text in texts(getattr(table, key))):
            yield Fault(key, f"has an empty item in `{key}`", "Remove it.")
    if isinstance(table.files, str) and ", " in table.files:
        yield Fault("files", "has several paths in one text", 'Write them as a list: ["a.py", "b.py"].')
    listed = [table.for_each.file] if isinstance(table.for_each, LinesTable) else []
    for key, paths in (
        ("must_contain", table.must_contain),
        ("min_lines", table.min_lines),
        ("result", [table.result]),
        ("for_each", listed),
    ):
        for path in paths:
            if path.startswith(("/", "~/")) or ".." in path.split("/"):
                hint = "Give a path from the repository's root, without `..`."
                yield Fault(key, f"names `{one_line(path)}`, which is outside its worktree", hint)
    if "max_rounds" in written and not table.until:
        yield Fault("max_rounds", "has `max_rounds` but no `until`", "Add the command that ends the loop.")
    yield from _misplaced(table, written)
    if table.pattern:
        yield from _of_pattern(table, table.pattern)


def texts(value: Sequence[str | int] | str | int) -> tuple[str, ...]:
    return (str(value),) if isinstance(value, str | int) else tuple(map(str, value))


def _misplaced(table: TaskTable, written: Collection[str]) -> Iterator[Fault]:
    for key in written:
        users = [f'"{name}"' for name, keys in _PATTERN_KEYS.items() if key in keys]
        if not users or key in _PATTERN_KEYS.get(table.pattern or "", ("for_each",)):
            continue
        place = f'pattern = "{table.pattern}"' if table.pattern else "a task without a `pattern`"
        hint = f"Remove it, or set `pattern` to {' or '.join(users)}."
        yield Fault(key, f"has `{key}`, which means nothing to {place}", hint)


def _of_pattern(table: TaskTable, pattern: str) -> Iterator[Fault]:
    for key in (*_SET_BY_PATTERNS, "result") if pattern == "mechanical" else _SET_BY_PATTERNS:
        if getattr(table, key):
            hint = (
                "A pattern's tasks are done by agents: give it a `prompt`." if key == "run" else "Remove it."
            )
            yield Fault(key, f'has `{key}`, which does not go with pattern = "{pattern}"', hint)
    if not (table.prompt.strip() or table.prompt_file):
        yield Fault("pattern", "has a `pattern` but no `prompt`", "Say what is to be done.")
    if "attempts" in _PATTERN_KEYS[pattern]:
        yield from _of_attempts(table)
    elif table.for_each is None:
        what = "sources of evidence" if pattern == "hypotheses" else "things to change"
        yield Fault("pattern", "has no `for_each`", f"List the {what} in it, or give a glob.")
    elif pattern == "hypotheses" and isinstance(table.for_each, LinesTable):
        hint = "Give `for_each` a list or a glob."
        yield Fault("for_each", "needs its sources of evidence before the run starts", hint)


def _of_attempts(table: TaskTable) -> Iterator[Fault]:
    agents = () if isinstance(table.attempts, int) else table.attempts
    count = table.attempts if isinstance(table.attempts, int) else len(agents)
    if not 2 <= count <= MAX_ATTEMPTS or not all(map(str.strip, agents)):
        hint = 'Give a number, or an agent for each attempt: ["claude", "codex"].'
        yield Fault("attempts", f"needs 2 to {MAX_ATTEMPTS} `attempts`", hint)
    if table.pattern == "filter" and table.keep > count:
        yield Fault("keep", f"cannot keep {table.keep} of {count} attempts", "Lower it, or raise `attempts`.")
    if table.model and len(set(agents)) > 1:
        hint = "Remove it, and set each agent's `model` under [agents] in the configuration."
        yield Fault("model", "has one `model` for several agents", hint)
