"""One door to every plan format. Each reader is a module here with `read(path, root) -> Plan`."""

import os
from importlib import import_module
from pathlib import Path

from msgspec.structs import replace

from dagmux.errors import Invalid
from dagmux.formats.discovery import only_plan_in
from dagmux.formats.recognise import format_of
from dagmux.formats.registry import MODULES
from dagmux.plan.chain import chained
from dagmux.plan.model import Plan


def read(source: str, root: Path | None, *, chain: bool = False) -> Plan:
    """The plan at `source`: a file, a folder, `FILE#TAG` for Task Master, or a `github:` query.

    `root` is the repository, where there is one. With `chain`, one worker takes each linear run of tasks.
    The graph is not validated here.
    """
    plan = _read(source, root)
    return replace(plan, tasks=chained(plan.tasks)) if chain else plan


def _read(source: str, root: Path | None) -> Plan:
    if source.startswith("github:"):
        from dagmux.formats.github import reader

        return reader.read_query(source, root)
    path, tag = _locate(source)
    format = format_of(path)
    if format is None:
        path = only_plan_in(path)
        format = format_of(path)
    if tag:
        if format != "taskmaster":
            raise Invalid(f"{source}: only a Task Master file has tags", f"Leave out `#{tag}`.")
        from dagmux.formats.trackers import taskmaster

        return taskmaster.read(path, root, tag)
    plan: Plan = import_module(MODULES[str(format)]).read(path, root)
    return plan


def _locate(source: str) -> tuple[Path, str]:
    """The path that `source` names, and the tag after its `#` where that is no part of the name."""
    file, _, tag = source.rpartition("#")
    if file and not os.path.exists(source) and os.path.exists(file):
        return Path(file), tag
    return Path(os.path.expanduser(source)), ""
