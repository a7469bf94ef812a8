"""The folders through which a worker and the engine talk.

A mailbox holds `requests/` (to the engine), `replies/` (one for each request that wants one),
`inbox/` (messages that wait), `taken/` (messages that arrived) and `waits/` (who awaits which reply).
Every file appears by a rename, so a reader never sees half of one.
"""

import os
import time

from dagmux.base import atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MAX_REQUEST_BYTES = 1_000_000
FOLDERS = ("requests", "replies", "inbox", "taken", "waits")


def new_id() -> str:
    """A request id. Ids sort by time, which is the order in which the engine takes them."""
    return f"{time.time_ns():020}-{os.urandom(4).hex()}"


def post(mailbox: str, request: "dict[str, Any]", request_id: str = "") -> str:
    """Leave a request for the engine, and return its id."""
    import json  # It pulls in `re` and `enum`, which a lock's shim or an idle hook should not pay for.

    request_id = request_id or new_id()
    atomic.write(os.path.join(mailbox, "requests", request_id), json.dumps(request).encode())
    return request_id


def messages(mailbox: str, folder: str = "inbox") -> "Iterator[dict[str, Any]]":
    """The messages in one of the mailbox's folders, oldest first."""
    for name in atomic.names(os.path.join(mailbox, folder)):
        if message := atomic.read(os.path.join(mailbox, folder, name)):
            yield message


def unclaimed(mailbox: str) -> "Iterator[dict[str, Any]]":
    """The waiting messages that are not the reply which some live command is blocked on."""
    for message in messages(mailbox):
        reply_to = message.get("reply_to")
        if not (reply_to and atomic.is_held(os.path.join(mailbox, "waits", reply_to))):
            yield message


def take(mailbox: str, message_id: str) -> bool:
    """Claim a message and tell the engine that it arrived. Of several claimants, one gets True."""
    try:
        os.rename(os.path.join(mailbox, "inbox", message_id), os.path.join(mailbox, "taken", message_id))
    except FileNotFoundError:
        return False
    post(mailbox, receipt(message_id))
    return True


def receipt(message_id: str) -> "dict[str, Any]":
    return {"type": "received", "message": message_id}


def take_reply(mailbox: str, request_id: str) -> "dict[str, Any] | None":
    """The message that answers a request, if it has come, whoever may have read it since."""
    for folder in ("inbox", "taken"):
        for message in messages(mailbox, folder):
            if message.get("reply_to") == request_id:
                take(mailbox, message["id"])
                return message
    return None
