"""`for_each`: one task written once, and run for each of several items."""

import re
import shlex
import zlib
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from dagmux.plan.graph import MAX_ID_LENGTH
from dagmux.plan.model import Task

ITEM = "{item}"
_SHELL_TOKEN = re.compile(r"""(?<!\$)\{item\}|\$\(|[\\'"()#\n]""")
_CLOSERS = {"'": "'", '"': '"', "$(": ")", "(": ")", "#": "\n"}


def expand(template: Task, items: Sequence[str]) -> list[Task]:
    """One task for each distinct item, in the group of `template`'s id, with `{item}` filled in."""
    return [_instance(template, item) for item in dict.fromkeys(items)]


def fan_in(tasks: Sequence[Task], groups: Mapping[str, Sequence[str]]) -> list[Task]:
    """`tasks`, with each mention of a group replaced by the ids that it stands for."""

    def members(ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(member for id in ids for member in groups.get(id, (id,))))

    return [
        replace(
            task,
            deps=members(task.deps),
            implied=members(task.implied),
            pick=task.pick and replace(task.pick, among=members(task.pick.among)),
        )
        for task in tasks
    ]


def member_id(group: str, item: str) -> str:
    """`<group>:<item>`; where that is too long for an id, its middle gives way to a checksum."""
    id = f"{group}:{' '.join(item.split()) if not item.isprintable() else item}"
    if len(id) <= MAX_ID_LENGTH:
        return id
    return f"{id[:45]}~{zlib.crc32(id.encode(errors='replace')):08x}~{id[-45:]}"


def fill_command(command: str, item: str) -> str:
    """`command` with `item` as one shell word, also where `{item}` stands inside quotes."""
    pieces: list[str] = []
    opened = [""]
    copied = escaped_until = 0
    for token in _SHELL_TOKEN.finditer(command):
        mark, start, inside = token[0], token.start(), opened[-1]
        if start < escaped_until:
            continue
        if mark == ITEM:
            pieces += [command[copied:start], _quoted(item, inside)]
            copied = token.end()
        elif mark == _CLOSERS.get(inside):
            opened.pop()
        elif inside in ("'", "#"):
            continue
        elif mark == "\\":
            escaped_until = start + 2
        elif mark == "#" and command[start - 1 : start].strip():
            continue
        elif mark == "$(" or (inside != '"' and mark in _CLOSERS):
            opened.append(mark)
    return "".join([*pieces, command[copied:]])


def _quoted(item: str, inside: str) -> str:
    if inside == "'":
        return item.replace("'", "'\\''")
    if inside == '"':
        return re.sub(r'[$`"\\]', r"\\\g<0>", item)
    return ITEM if inside == "#" else shlex.quote(item)


def _instance(template: Task, item: str) -> Task:
    def text(value: str) -> str:
        return value.replace(ITEM, item)

    def texts(values: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(text, values))

    def task_id(value: str) -> str:
        return member_id(value.removesuffix(f":{ITEM}"), item) if value.endswith(f":{ITEM}") else text(value)

    return replace(
        template,
        id=member_id(template.id, item),
        group=template.group or template.id,
        lines=None,
        title=text(template.title),
        prompt=text(template.prompt),
        commit_message=text(template.commit_message),
        run=fill_command(template.run, item),
        until=fill_command(template.until, item),
        verify=tuple(fill_command(command, item) for command in template.verify),
        deps=tuple(map(task_id, template.deps)),
        pick=template.pick and replace(template.pick, among=tuple(map(task_id, template.pick.among))),
        follows=template.follows and task_id(template.follows),
        files=texts(template.files),
        outputs=texts(template.outputs),
        consumes=texts(template.consumes),
        locks=texts(template.locks),
        must_contain={text(path): texts(wanted) for path, wanted in template.must_contain.items()},
        min_lines={text(path): least for path, least in template.min_lines.items()},
        agent=template.agent and text(template.agent),
        model=template.model and text(template.model),
        result=text(template.result),
    )
