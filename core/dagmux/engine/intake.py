"""Taking requests out of mailboxes. Each counts once, and one that is damaged harms no other."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dagmux.base import atomic
from dagmux.errors import Invalid, Refused
from dagmux.run import reports
from dagmux.run.requests import Reply
from dagmux.storage.database import encode

TURN = 50
"""How many requests are taken from one mailbox before the others have their turn."""
BURST, PER_SECOND = 2000, 20
"""How many reports a worker may send at once, and in the long run, before the rest are refused."""
ABANDONED_SECONDS = 60

UNANSWERED = (reports.Received, reports.Exited, reports.Observed, reports.Lock)
"""Reports on which no command waits."""
VITAL = (reports.Received, reports.Exited, reports.Done)
"""Reports that count even in a flood, since a task would hang without them."""

_stuck: set["Letter"] = set()
"""Requests that were dealt with but cannot be deleted, and are passed over from then on."""


class Letter(NamedTuple):
    mailbox: Path
    id: str

    @property
    def key(self) -> str:
        """Its name in the store. Ids are the sender's own, so no worker can use up another's."""
        return f"{self.mailbox.parent.name}/{self.mailbox.name}/{self.id.encode(errors='replace').decode()}"

    def read(self, kind: Any, limit: int | None = None) -> Any:
        path = self.mailbox / "requests" / self.id
        try:
            # A pipe or a link in place of a file must not hang the engine or be read through.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                status = os.fstat(file.fileno())
                if not stat.S_ISREG(status.st_mode) or status.st_size > (limit or status.st_size):
                    raise Invalid(f"The request {path} is over 1 MB, or is not a file.")
                return msgspec.json.decode(file.read(), type=kind)
        except (OSError, ValueError, RecursionError) as error:
            # A validation error may quote the request, and that may hold an environment.
            cause = str(error).partition(" - at ")[0][:100]
            raise Invalid(f"The request {path} is damaged ({cause}).", "Send it again.") from None

    def close(self, reply: Reply | bytes | None) -> None:
        """Answer the request, then take it away: a crash between the two only repeats the answer."""
        if reply is not None:
            try:
                self._answer(reply if isinstance(reply, bytes) else encode(reply))
            except OSError as error:
                # A full disk is everyone's trouble, and passes. A broken mailbox is its owner's alone.
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
        try:
            (self.mailbox / "requests" / self.id).unlink(missing_ok=True)
        except OSError:
            _stuck.add(self)

    def _answer(self, content: bytes) -> None:
        folder = self.mailbox / "replies"
        if not folder.is_symlink():
            atomic.write(str(folder / self.id), content)


def letters(mailbox: Path) -> Iterator[Letter]:
    """The waiting requests, oldest first. A link in place of the folder leads to files that are not ours."""
    folder, ids = f"{mailbox}/requests", []
    with suppress(OSError):
        ids = atomic.names(folder)
    if ids and os.path.islink(folder):
        ids = []
    return (letter for id in ids if (letter := Letter(mailbox, id)) not in _stuck)


def abandoned(mailbox: Path) -> Iterator[Path]:
    """The requests whose senders died while they wrote them."""
    for draft in (mailbox / "requests").glob(".*"):
        with suppress(FileNotFoundError):
            if draft.is_file() and draft.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                yield draft


class Allowance:
    """How many more reports each worker may send."""

    def __init__(self) -> None:
        self._left: dict[Path, tuple[float, float]] = {}

    def spend(self, mailbox: Path) -> None:
        now = time.monotonic()
        left, then = self._left.get(mailbox, (BURST, now))
        left = min(BURST, left + (now - then) * PER_SECOND)
        self._left[mailbox] = (left - 1 if left >= 1 else left, now)
        if left < 1:
            raise Refused(f"Too many requests: a worker may send {PER_SECOND} a second.", "Slow down.")
