"""Taking requests out of mailboxes. Each counts once, and one that is damaged harms no other."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dagmux.errors import Invalid, Refused
from dagmux.run import reports
from dagmux.run.requests import Reply
from dagmux.worker import mail

TURN = 50
"""How many requests are taken from one mailbox before the others have their turn."""
BURST, PER_SECOND = 2000, 20
"""How many reports a worker may send at once, and in the long run, before the rest are refused."""

UNANSWERED = (reports.Received, reports.Exited, reports.Observed, reports.Lock)
"""Reports on which no command waits."""
VITAL = (reports.Received, reports.Exited, reports.Done)
"""Reports that count even in a flood, since a task would hang without them."""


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
        """Answer the request and take it away, in that order: a crash between the two only repeats the answer."""
        if reply is not None:
            with suppress(FileNotFoundError, NotADirectoryError):
                content = reply if isinstance(reply, bytes) else msgspec.json.encode(reply)
                mail.write(str(self.mailbox / "replies" / self.id), content)
        path = self.mailbox / "requests" / self.id
        with suppress(FileNotFoundError):
            path.rename(
                path.with_name(f".{self.id}")
            ) if path.is_dir() and not path.is_symlink() else path.unlink()


def letters(mailbox: Path) -> Iterator[Letter]:
    return (Letter(mailbox, id) for id in mail.names(f"{mailbox}/requests"))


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
