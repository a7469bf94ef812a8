"""The keys of a TOML plan, with the types in which they may be written."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, defstruct

from dagmux.config.model import Amount, Config, Count, Positive
from dagmux.plan.model import Review

Texts = tuple[str, ...] | str
"""A lone text counts as a list of one."""
Id = str | int


class Table(Struct, frozen=True, kw_only=True):
    """A table of the plan file."""


class LinesTable(Table, frozen=True, kw_only=True):
    lines_of: Id
    file: str = ""
    max_items: Positive = 50


class PickTable(Table, frozen=True, kw_only=True):
    among: tuple[Id, ...]
    keep: Positive = 1
    merge: bool = False
    at_least: Count = 1


class OriginTable(Table, frozen=True, kw_only=True):
    format: str
    path: str
    key: str = ""
    repo: str = ""


class Defaults(Table, frozen=True, kw_only=True):
    """The keys that `[defaults]` and a task have in common."""

    title: str = ""
    prompt: str = ""
    prompt_file: str = ""
    run: str = ""
    commit_message: str = ""
    deps: tuple[Id, ...] | Id = ()
    external: Texts = ()
    files: Texts = ()
    outputs: Texts = ()
    consumes: Texts = ()
    verify: Texts = ()
    must_contain: dict[str, Texts] = {}
    review: Review | None = None
    checkpoint: bool = False
    plan_first: bool = False
    locks: Texts = ()
    minutes: Annotated[float, Meta(ge=0)] | None = None
    wave: Count | None = None
    agent: str | None = None
    model: str | None = None
    host: str | None = None
    timeout: Amount | None = None
    allow_empty: bool = False
    max_rework: Count | None = None
    max_lines: Positive | None = None
    min_lines: dict[str, Positive] = {}
    done: bool = False
    skip: str = ""
    origin: OriginTable | None = None
    follows: Id | None = None
    group: str = ""
    until: str = ""
    max_rounds: Positive = 5
    result: str = ""
    candidate: bool = False
    pick: PickTable | None = None
    isolated: bool = False
    ahead: bool = True
    for_each: tuple[Id, ...] | str | LinesTable | None = None
    pattern: Literal["tournament", "filter", "hypotheses", "mechanical"] | None = None
    attempts: Positive | tuple[str, ...] = 3
    keep: Positive = 1
    criteria: str = ""
    judge: str | None = None


class TaskTable(Defaults, frozen=True, kw_only=True):
    id: Id


class PlanTable(Table, frozen=True, kw_only=True):
    name: str = ""
    goal: str = ""
    base: str | None = None
    slots: Positive | None = None
    previous_deps: dict[str, tuple[str, ...]] = {}
    defaults: Defaults = Defaults()
    task: tuple[TaskTable, ...] = ()


PlanFile: type[PlanTable] = defstruct(  # type: ignore[assignment]
    "PlanFile", [(key, Any, None) for key in Config.__struct_fields__], bases=(PlanTable,), kw_only=True
)
"""A whole file: the plan's own keys, and those of the configuration, which is checked by itself."""
