"""The plan formats. To add one, write its module and list it in `FORMATS`.

A format's module is imported only when a source of its syntax is met. It defines:

- `recognise(source) -> Fit`: how well a file or folder matches the format.
- `read(path, root) -> Plan`: its tasks. The graph is validated afterwards.
- `mark(text, key, path) -> str`, if the format has a mark for finished tasks: the source's text with one task
  marked. It raises `KeyError` where the text lacks the task.

A few formats also define:

- `write_back(task, tree)`, in place of `mark`, where the marks are in other files than the source.
- `own_files(origin) -> list[Path]`: files that a worker may write beside those of its task.
- `find(root) -> list[Path]`, where globs cannot say which plans a repository holds.
"""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from dagmux.base.text import nearest
from dagmux.errors import Usage


class Format(NamedTuple):
    name: str
    """The name in `--format`, in JSON output and in stored runs."""
    title: str
    module: str
    """The module's path below `dagmux.formats`."""
    syntaxes: str
    """Which sources it is asked about, as words: `folder`, `toml`, `json`, `jsonl` or `text`."""
    unit: str
    """What becomes a task, and where the order comes from."""
    places: Sequence[str] = ()
    """Globs for where its tool keeps plans, from the repository's root."""

    def load(self) -> ModuleType:
        return import_module(f"dagmux.formats.{self.module}")


# Sources are offered to the formats in this order, so a specific format stands before a general one.
_ALL = (
    Format("toml", "dagmux's TOML", "native.reader", "toml", "each `[[task]]` is a task, ordered by `deps`"),
    Format(
        "gsd",
        "GSD",
        "gsd.reader",
        "folder text",
        "each PLAN.md is a task, ordered by `depends_on`, waves and the roadmap",
    ),
    Format(
        "backlog",
        "Backlog.md",
        "trackers.backlog",
        "folder text",
        "each task file is a task, ordered by `dependencies`",
        ("backlog/tasks", ".backlog/tasks"),
    ),
    Format(
        "bmad",
        "BMAD",
        "bmad.reader",
        "folder text",
        "each story is a task, in the order of the epics",
    ),
    Format(
        "cursor",
        "a Cursor plan",
        "markdown.cursor",
        "text",
        "each todo is a task, in the file's order or by its `dependencies`",
        (".cursor/plans/*.md",),
    ),
    Format(
        "conductor",
        "Conductor",
        "markdown.conductor",
        "text",
        "each `Task` is a task, in the file's order",
        ("conductor/tracks/*/plan.md",),
    ),
    Format(
        "openspec",
        "OpenSpec",
        "markdown.openspec",
        "text",
        "each numbered section is a task, in the file's order",
        ("openspec/changes/*/tasks.md",),
    ),
    Format(
        "superpowers",
        "superpowers",
        "markdown.superpowers",
        "text",
        "each `Task` is a task, in the file's order",
        ("docs/superpowers/plans/*.md",),
    ),
    Format(
        "speckit",
        "Spec Kit",
        "markdown.speckit",
        "text",
        "each id such as T001 is a task, ordered by phases and `[P]`",
        ("specs/*/tasks.md",),
    ),
    Format(
        "kiro",
        "Kiro",
        "markdown.kiro",
        "text",
        "each numbered box is a task, in the file's order or by its waves",
        (".kiro/specs/*/tasks.md",),
    ),
    Format(
        "steps",
        "numbered steps",
        "markdown.steps",
        "text",
        "each step or phase is a task, in the file's order",
        (
            *("docs/plans/*.md", "plans/*.md", ".claude/plans/*.md", ".agents/plans/*.md"),
            *(".claude/plan.md", "*[Pp][Ll][Aa][Nn].md", "docs/*[Pp][Ll][Aa][Nn].md"),
        ),
    ),
    Format(
        "checklist",
        "a checklist",
        "markdown.checklist",
        "text",
        "each box is a task, and they run side by side unless they share a file",
    ),
    Format(
        "ralph",
        "Ralph",
        "trackers.ralph",
        "json",
        "each story is a task, in the order of `priority` or of the file",
        ("prd.json", "ralph/prd.json", ".ralph/prd.json", "scripts/ralph/prd.json", "plans/prd.json"),
    ),
    Format(
        "gitcore",
        "GitCore",
        "trackers.gitcore",
        "json",
        "each feature is a task, ordered by `dependencies`",
        (".gitcore/features.json",),
    ),
    Format(
        "taskmaster",
        "Task Master",
        "trackers.taskmaster",
        "json",
        "each task with its subtasks is a task, ordered by `dependencies`",
        (".taskmaster/tasks/tasks.json", "tasks/tasks.json"),
    ),
    Format(
        "devloop",
        "dev-loop",
        "trackers.devloop",
        "json",
        "each node is a task, ordered by `deps` and `consumes`",
        (".orchestration/graph.json",),
    ),
    Format(
        "github",
        "GitHub issues",
        "github.reader",
        "json",
        "each issue is a task, after its blockers and its sub-issues",
    ),
    Format(
        "beads",
        "beads",
        "trackers.beads",
        "json jsonl",
        "each issue is a task, ordered by `dependencies`",
        (".beads/issues.jsonl",),
    ),
)
FORMATS = {format.name: format for format in _ALL}


def named(name: str) -> Format:
    """The format that `--format NAME` means."""
    if name.lower() not in FORMATS:
        hint = f"{nearest(name, FORMATS)} The formats: {', '.join(FORMATS)}."
        raise Usage(f"There is no plan format `{name}`.", hint.strip())
    return FORMATS[name.lower()]


def describe(name: str) -> str:
    """A sentence on how a plan of this format was read; nothing for a run that began without a plan."""
    format = FORMATS.get(name)
    return f"Read as {format.title}: {format.unit}." if format else ""
