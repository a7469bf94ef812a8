"""Commands that fight over a cache, a port or a database when several workers run them at once."""

import re
from collections.abc import Iterator, Sequence

from dagmux.advice.survey import Survey
from dagmux.base.text import listing
from dagmux.config.model import Config
from dagmux.locks.rules import rules
from dagmux.plan.model import Finding, Task

CONTENDED = (
    "alembic upgrade",
    "apt install",
    "apt-get install",
    "brew install",
    "docker compose up",
    "docker-compose up",
    "drizzle-kit push",
    "manage.py migrate",
    "prisma db push",
    "prisma migrate",
    "rails db:migrate",
    "supabase db reset",
    "terraform apply",
)
"""Commands that no built-in lock covers, and that change something which all worktrees share."""


def lock_prone(survey: Survey, config: Config) -> Iterator[Finding]:
    """Which tasks will queue for a lock, and which would collide for want of one."""
    texts = [(task, "\n".join([task.prompt, task.run, task.until, *task.verify])) for task in survey.tasks]
    locks = rules(config.locks)
    for name, commands in locks.items():
        if users := _users(texts, commands):
            ids = tuple(dict.fromkeys(task.id for tasks in users.values() for task in tasks))
            named = listing([f"`{command}`" for command in users])
            message = f"The lock `{name}` lets one task at a time run {named} ({listing(ids)})."
            yield Finding("info", "lock_prone", ids, message)
    covered = _pattern([command for commands in locks.values() for command in commands])
    for command, tasks in _users(texts, [c for c in CONTENDED if not covered.search(c)]).items():
        ids = tuple(task.id for task in tasks if not task.locks)
        mask = survey.mask(ids)
        if any(survey.beside(id, mask) for id in ids):
            message = (
                f"{listing(ids)} could run `{command}` at the same time, and no lock covers it."
                " Add it under [locks], or give these tasks the same name in `locks`."
            )
            yield Finding("warning", "lock_prone", ids, message)


def _users(texts: Sequence[tuple[Task, str]], commands: Sequence[str]) -> dict[str, list[Task]]:
    """For each of `commands` that occurs, the tasks whose text holds it."""
    pattern, users = _pattern(commands), dict[str, list[Task]]()
    for task, text in texts:
        # Looking behind a match here lets the search skip ahead by its first letter, many times faster.
        found = (m[0] for m in pattern.finditer(text) if not text[m.start() - 1 : m.start()].isalnum())
        for command in dict.fromkeys(" ".join(words.split()) for words in found):
            users.setdefault(command, []).append(task)
    return users


def _pattern(commands: Sequence[str]) -> re.Pattern[str]:
    def word(text: str) -> str:
        if text == "$":
            return r"(?= *(?:[;&|`\n]|\Z))"
        return r"(?: +-\S{1,80}){0,5} +" + (r"\S+" if text == "*" else re.escape(text))

    each = (re.escape(program) + "".join(map(word, rest)) for program, *rest in map(str.split, commands))
    return re.compile(f"(?:{'|'.join(each) or '(?!)'})(?![\\w-])")
