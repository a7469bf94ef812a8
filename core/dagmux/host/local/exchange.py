"""The files that pass through a worker's mailbox: its brief, inputs and messages, and its result."""

from collections.abc import Sequence

import msgspec

from dagmux.base import atomic
from dagmux.errors import Invalid
from dagmux.host.local.worktree import WorkerTree
from dagmux.host.model import ENTRIES, INPUTS, PORTS, RESULT, Brief
from dagmux.run.state import Message
from dagmux.worker import mail
from dagmux.worker.hooks import conversation, relay

MAX_RESULT_MB = 100


def make_mailbox(tree: WorkerTree) -> None:
    for name in (*mail.FOLDERS, "result", "inputs", "scratch"):
        (tree.mailbox / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write(str(tree.mailbox / "task"), tree.spec.task.encode())


def put_input(tree: WorkerTree, name: str, content: bytes) -> None:
    (tree.inputs / name).parent.mkdir(parents=True, exist_ok=True)
    atomic.write(str(tree.inputs / name), content)


def write_brief(tree: WorkerTree, brief: Brief) -> None:
    tree.inputs.mkdir(exist_ok=True)
    if brief.entries is not None:
        (tree.inputs / ENTRIES).mkdir(exist_ok=True)
        for entry in (tree.inputs / ENTRIES).iterdir():
            if entry.name not in brief.entries:
                entry.unlink()
    text = brief.text.replace(INPUTS, str(tree.inputs)).replace(RESULT, str(tree.result))
    text = text.replace(PORTS, f"{tree.port} to {tree.port + 9}")
    (tree.mailbox / "scratch").mkdir(exist_ok=True)
    atomic.write(str(tree.brief), text.encode(errors="replace"))
    if brief.title:
        mailbox = str(tree.mailbox)
        relay.note(mailbox, conversation.ORIENTATION, conversation.orientation(mailbox, brief.title))


def messages(tree: WorkerTree) -> tuple[Message, ...]:
    # A message moves from the first folder to the second, so in this order none is missed.
    found = {m["id"]: m for folder in ("inbox", "taken") for m in mail.messages(str(tree.mailbox), folder)}
    return tuple(msgspec.convert(found[id], Message) for id in sorted(found))


def deliver(tree: WorkerTree, message: Message, brief: Brief | None) -> None:
    if not any((tree.mailbox / folder / message.id).exists() for folder in ("inbox", "taken")):
        if brief:
            write_brief(tree, brief)
        put_in_inbox(tree, message)


def put_back(tree: WorkerTree, undelivered: Sequence[str]) -> None:
    """Return to the inbox each message that a program took and was killed before it could confirm."""
    taken = [id for id in undelivered if (tree.mailbox / "taken" / id).exists()]
    unread_reports = list(mail.messages(str(tree.mailbox), "requests")) if taken else []
    for id in taken:
        if mail.receipt(id) not in unread_reports:
            (tree.mailbox / "taken" / id).rename(tree.mailbox / "inbox" / id)


def put_in_inbox(tree: WorkerTree, message: Message) -> None:
    """The worker's commands know no defaults, so every field is written."""
    fields = msgspec.structs.asdict(message)
    atomic.write(str(tree.mailbox / "inbox" / message.id), msgspec.json.encode(fields))


def read_result(tree: WorkerTree, *, may_be_empty: bool) -> bytes:
    source = tree.result
    if not source.is_file():
        raise Invalid("Your result is missing.", f"Write it to {source} ($DAGMUX_RESULT).")
    size = source.stat().st_size
    if not (size or may_be_empty):
        raise Invalid("Your result is empty.", f"Write it to {source} ($DAGMUX_RESULT).")
    if size > MAX_RESULT_MB * 10**6:
        raise Invalid(f"Your result is larger than {MAX_RESULT_MB} MB.", f"Shorten {source}.")
    return source.read_bytes()
