"""`dagmux worker`: each command leaves a report in the worker's mailbox, and prints the engine's reply."""

import json
import os
import sys

from dagmux.base import atomic
from dagmux.worker import mail
from dagmux.worker.arguments import USAGE, Mistake, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REPLY_SECONDS = 30
"""How long a command waits for a live engine to confirm its report, which stays in the mailbox anyway."""
CHECKLIST_SECONDS = 300
"""How long `check` waits for a live engine to read the worktree's diff."""
UNCONFIRMED = "Recorded. The engine is not answering now; it will act on this when it is back."


def main(arguments: "list[str]") -> int:
    if arguments[:1] == ["hook"]:
        from dagmux.worker.hooks import events

        return events.main(arguments[1:])
    if not arguments or not {"-h", "--help"}.isdisjoint(arguments[:2]):
        print(USAGE, end="")
        return 0 if arguments else 2
    try:
        return _run(arguments[0], parse(arguments[0], arguments[1:]))
    except (Mistake, OSError) as error:
        print(f"dagmux worker: {error}", file=sys.stderr)
        return error.code if isinstance(error, Mistake) else 1
    except KeyboardInterrupt:
        return 130


def _run(command: str, given: "dict[str, list[str]]") -> int:
    mailbox = os.environ.get("DAGMUX_MAILBOX")
    if not mailbox:
        raise Mistake("This works only inside a worker that dagmux started.", 3)
    if command == "next":
        message = _next(mailbox)
        print(json.dumps({key: message[key] for key in ("kind", "task", "text")}))
        return 0
    if command == "check":
        return _check(mailbox)
    # An agent's rule for `plan --local` may also match a file name that begins so.
    if command == "plan" and ("--local" in given or given["FILE"][0].startswith("--local")):
        _require_own_file(given["FILE"][0], mailbox)
    report = {"type": command, **_fields(command, given)}
    if len(json.dumps(report)) > mail.MAX_REQUEST_BYTES:
        raise Mistake("The report is over 1 MB. Shorten it, or put the rest in a file and name that.", 4)
    if "--wait" in given:
        return _wait(mailbox, report)
    reply = _confirmed(mailbox, mail.post(mailbox, report))
    print(UNCONFIRMED if reply is None else reply)
    return 0


def _check(mailbox: str) -> int:
    from dagmux.worker import check

    if os.environ.get(check.NESTED):
        raise Mistake("`check` cannot be one of the checks that it runs.")
    request = mail.post(mailbox, {"type": "check"})
    if (reply := _confirmed(mailbox, request, CHECKLIST_SECONDS)) is None:
        raise Mistake("The engine is not answering, so nothing was run. Your brief lists the checks.", 1)
    return check.run(json.loads(reply), _worktree())


def _worktree() -> str:
    """A worker that release 0.1 started has no such variable."""
    return os.environ.get("DAGMUX_WORKTREE") or os.getcwd()


def _require_own_file(name: str, mailbox: str) -> None:
    """An agent may run `plan --local` unasked, so that must not read any other file for it."""
    own = [os.path.realpath(folder) for folder in (mailbox, os.environ.get("DAGMUX_WORKTREE")) if folder]
    if not any(os.path.commonpath([folder, os.path.realpath(name)]) == folder for folder in own):
        raise Mistake(
            f"{name!r} is outside your worktree and mailbox. Write the plan to {mailbox}/plan.md.", 4
        )


def _fields(command: str, given: "dict[str, list[str]]") -> "dict[str, Any]":
    def text(name: str, between: str = " ") -> str:
        return os.fsencode(between.join(given.get(name, ()))).decode(errors="replace")

    match command:
        case "done":
            return {
                "summary": text("-m", "\n\n"),
                "commit_message": text("--commit-message", "\n\n"),
                "checkpoint": "--checkpoint" in given,
            }
        case "plan":
            try:
                with open(given["FILE"][0], encoding="utf-8-sig") as file:
                    return {"text": file.read(mail.MAX_REQUEST_BYTES + 1), "file": text("FILE")}
            except (OSError, UnicodeError) as error:
                raise Mistake(f"{text('FILE')} cannot be read as UTF-8 text: {error}", 4) from None
        case "split":
            lists = {key: given.get(f"--{key}", []) for key in ("files", "outputs")}
            return {
                "id": text("--id"),
                "prompt": text("--prompt"),
                "handover": "--handover" in given,
                **lists,
            }
        case "verdict":
            if text("pass|fail") not in ("pass", "fail"):
                raise Mistake("A verdict is `pass` or `fail`.")
            return {"passed": text("pass|fail") == "pass", "text": text("-m", "\n\n")}
    return {"text": text("TEXT") or text("-m", "\n\n")}


def _confirmed(mailbox: str, request: str, seconds: float = REPLY_SECONDS) -> "str | None":
    """The engine's reply to a report, or None where it gives none. Its refusal is raised."""
    path, engine = os.path.join(mailbox, "replies", request), os.environ.get("DAGMUX_ENGINE", "")

    def look() -> "dict[str, Any] | None":
        reply = atomic.read(path)
        return {} if reply is None and not atomic.is_held(engine) else reply

    atomic.poll(look, seconds)
    if (reply := atomic.read(path)) is None:
        return None
    os.unlink(path)
    if reply.get("code"):
        raise Mistake(f"{reply.get('text')} {reply.get('hint', '')}".strip(), reply["code"])
    return str(reply.get("text", ""))


def _wait(mailbox: str, report: "dict[str, Any]") -> int:
    """Block for the operator's reply. A note in `waits/` lets the same call, repeated, go on waiting."""
    import fcntl
    import zlib

    content = json.dumps(report).encode()
    note = os.path.join(mailbox, "waits", f"call-{zlib.crc32(content):08x}-{len(content)}")
    request = (atomic.read(note) or {"id": mail.new_id()})["id"]
    atomic.write(note, json.dumps({"id": request}).encode())
    # The claim is made before the report, since a refusal or an automatic yes comes at once.
    with open(os.path.join(mailbox, "waits", request), "ab") as claim:
        fcntl.flock(claim, fcntl.LOCK_EX)
        try:
            _confirmed(mailbox, mail.post(mailbox, report, request))
        except Mistake:
            os.unlink(note)
            raise
        reply = atomic.poll(lambda: mail.take_reply(mailbox, request), float("inf")) or {}
    print(reply["text"], flush=True)
    os.unlink(note)
    return 0 if reply["ok"] else 3


def _next(mailbox: str) -> "dict[str, Any]":
    import fcntl

    def look() -> "dict[str, Any] | None":
        waiting = (message for message in mail.unclaimed(mailbox) if message["kind"] != "permission")
        return next((message for message in waiting if mail.take(mailbox, message["id"])), None)

    with open(os.path.join(mailbox, "waits", "next"), "ab") as claim:
        fcntl.flock(claim, fcntl.LOCK_EX)
        return atomic.poll(look, float("inf")) or {}
