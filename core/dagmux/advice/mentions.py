"""A dependency that nobody declared: one task speaks of a file that another has yet to create."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from dagmux.advice.survey import Survey
from dagmux.base.text import listing
from dagmux.formats.shared.prompts import own_text
from dagmux.plan.globs import ANY, parse
from dagmux.plan.model import Finding, Task
from dagmux.plan.territory import covers

_PATH = re.compile(r"(?<![^\s`'\"<>,;:=|*])[^\s`'\"<>,;:=|*./]*+[./][^\s`'\"<>,;:=|*]++")


def of_unmade_files(survey: Survey, root: Path) -> Iterator[Finding]:
    """For each task, the missing files that it mentions and that a task beside it will make."""
    owners: dict[str, list[str]] = {}
    for glob, ids in survey.owners.items():
        if "*" not in (literal := glob.text.removesuffix(f"/{ANY}")):
            owners.setdefault(literal, []).extend(ids)
    for task in survey.tasks:
        for path in task.must_contain:
            owners.setdefault(parse(path).text, []).append(task.id)
    masks = cache(lambda name: survey.mask(owners[name]))
    exists = cache(lambda path: os.path.lexists(root / path))

    for task in survey.tasks:
        unmade: dict[str, list[str]] = {}
        for path in dict.fromkeys(_paths(task)):
            name = next((name for name in _enclosing(path) if name in owners), None)
            if name is None or survey.awaits(task.id, masks(name)) or covers(task.files, path):
                continue
            if (makers := survey.beside(task.id, masks(name))) and not exists(path):
                unmade.setdefault(next(survey.ids(makers)), []).append(path)
        for maker, paths in unmade.items():
            message = (
                f"`{task.id}` mentions {listing(paths)}, which `{maker}` creates, but does not wait for it."
                f" If it needs that work, add `{maker}` to its `deps`."
            )
            yield Finding("warning", "missing_dep", (task.id, maker), message)


def _paths(task: Task) -> Iterator[str]:
    text = "\n".join([task.title, own_text(task.prompt), task.run, task.until, *task.verify])
    for word in dict.fromkeys(_PATH.findall(text)):
        if len(word) < 300:
            path = word.rpartition("](")[2].lstrip("([@").rstrip(".!?)]").removeprefix("./")
            yield re.sub(r"(?<=\w)#[\w-]+$", "", path)


def _enclosing(path: str) -> Iterator[str]:
    """`path`, and the folders around it if it is a file's."""
    yield path
    if "." in path.rpartition("/")[2]:
        while path := path.rpartition("/")[0]:
            yield path
