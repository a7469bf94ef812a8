"""Which files a rule applies to, and which task answers for a file."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from dagmux.contracts.model import Consolidation, RequiredFile
from dagmux.plan.model import Task
from dagmux.plan.territory import covers

PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")


@cache
def matcher(scope: tuple[str, ...]) -> Callable[[str], bool]:
    """Return the test for a scope's globs: `*`, `**` and `{a,b}` are wild, and a leading `!` excludes."""
    import bracex

    try:
        globs = [glob for written in scope for glob in bracex.expand(written, limit=1000)]
    except (bracex.ExpansionLimitException, RecursionError):
        raise ValueError("a glob stands for more than 1,000 others") from None
    wanted = [glob for glob in globs if not glob.startswith("!")]
    unwanted = [glob[1:] for glob in globs if glob.startswith("!")]

    def applies(path: str) -> bool:
        inside = covers(wanted, path) if wanted else not path.lower().endswith(PROSE)
        return inside and not covers(unwanted, path)

    return applies


def names_file(task: Task, path: str) -> bool:
    """Say whether `task` spells out `path` in its territory; a folder or glob around it is not enough."""
    return any(entry.removeprefix("./") == path for entry in task.files)


def may_touch(task: Task, shared: Consolidation, path: str) -> bool:
    """Say whether `task` names the consolidation file `path`, by itself or by the contract's own glob."""
    return names_file(task, path) or names_file(task, shared.path)


def must_deliver(task: Task, file: RequiredFile, others: Sequence[Task]) -> bool:
    """Say whether delivering `file` is the job of `task`, given the `others` that are still to finish."""

    def claim(one: Task) -> int:
        if one.result:
            return 0
        if names_file(one, file.path):
            return 2
        if one.files:
            return int(covers(one.files, file.path))
        return int(
            bool(re.search(rf"(?<![\w/]){re.escape(file.path)}(?![\w/])", f"{one.title} {one.prompt}"))
        )

    mine = claim(task)
    # Of two tasks that both name the file, one may be written to complete what the other begins.
    rivals = (other for other in others if other.id != task.id and (mine < 2 or task.id in other.needs))
    return mine > 0 and all(claim(other) < mine for other in rivals)
