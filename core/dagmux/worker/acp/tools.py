"""An agent's tool calls: what each would do, in the operator's words, and which need no permission."""

import difflib
import json
import os
import shlex
from collections.abc import Iterable
from contextlib import suppress

from dagmux.worker import command_line
from dagmux.worker.acp.connection import Json

HARMLESS_INPUT = frozenset({
    "command", "commands", "description", "timeout", "disable_timeout", "initial_wait",
    "is_background", "run_in_background", "mode", "shellId",
})  # fmt: skip
"""These arguments of a shell tool change neither what runs, nor where, nor with which rights."""
FOLDER_INPUT = ("cwd", "directory", "workdir")


class ToolCall:
    """One call, as far as its updates have described it."""

    def __init__(self) -> None:
        self.fields: Json = {}
        self.is_shown = False

    def update(self, fields: Json, *, has_input_as_content: bool = False) -> None:
        kind, arguments = self.fields.get("kind"), self.input
        self.fields |= {key: value for key, value in fields.items() if value is not None}
        # A request for permission may say less of a call than is known already.
        if kind and fields.get("kind") == "other":
            self.fields["kind"] = kind
        if kind == "execute":
            self.fields["rawInput"] = arguments | self.input
        if has_input_as_content and "content" in fields and "rawInput" not in fields and not self.has_ended:
            self.fields["rawInput"] = None
            with suppress(ValueError, RecursionError):
                self.fields["rawInput"] = json.loads(self.output)

    @property
    def has_ended(self) -> bool:
        return self.fields.get("status") in ("completed", "failed")

    @property
    def input(self) -> Json:
        given = self.fields.get("rawInput")
        return given if isinstance(given, dict) else {}

    @property
    def title(self) -> str:
        if self._line:
            return f"$ {self._line}"
        title = str(self.fields.get("title") or "A tool call")
        paths = (str(place["path"]) for place in self.fields.get("locations") or ())
        return " ".join([title, *(path for path in paths if os.path.basename(path) not in title)])

    @property
    def is_described(self) -> bool:
        """Whether the call says what it does. Agents announce a call before the model has spelt it out."""
        names_file = self.fields.get("locations") and self.fields.get("kind") != "execute"
        return bool(self._line or names_file or self.fields.get("status") == "in_progress")

    @property
    def command(self) -> str:
        """The command line, where the agent gives it as such and it is all that there is to know."""
        return "" if self._unusual_input() else self._line

    @property
    def output(self) -> str:
        """The call's content as text, with each change to a file as a diff."""
        return "\n".join(filter(None, map(_content_text, self.fields.get("content") or ())))

    def describe(self) -> str:
        """All that the operator should read before allowing the call."""
        if self._line:
            return "\n".join([self._line, *_listed(self._unusual_input())])
        has_diff = any(part.get("type") == "diff" for part in self.fields.get("content") or ())
        details = [self.output] if has_diff or not self.input else _listed(self.input)
        return "\n".join([self.title, *details]).strip()

    def is_approved(self, commands: Iterable[str], mailbox: str) -> bool:
        """Whether it runs one of `commands` and nothing else, or only reads the worker's own mailbox."""
        if self.fields.get("kind") == "read":
            paths = [os.path.realpath(place["path"]) for place in self.fields.get("locations") or ()]
            own = os.path.realpath(mailbox)
            return bool(paths) and all(os.path.commonpath([own, path]) == own for path in paths)
        words = command_line.words(self.command) or []
        return any(words[: len(first)] == first for first in map(str.split, commands))

    @property
    def _line(self) -> str:
        given = self.input.get("command") if self.fields.get("kind") == "execute" else None
        if isinstance(given, list):
            return shlex.join(map(str, given))
        return given if isinstance(given, str) else ""

    def _unusual_input(self) -> Json:
        return {
            key: value
            for key, value in self.input.items()
            if value and key not in HARMLESS_INPUT and not (key in FOLDER_INPUT and value == os.getcwd())
        }


def block_text(block: Json) -> str:
    """A content block as text. A picture or a file is only named."""
    if block["type"] == "text":
        return str(block["text"])
    return f"[{block.get('uri') or block['type']}]"


def _content_text(part: Json) -> str:
    if part.get("type") == "content":
        return block_text(part["content"])
    if part.get("type") != "diff":
        return ""
    old, new = (str(part.get(key) or "").splitlines() for key in ("oldText", "newText"))
    return "\n".join([str(part["path"]), *list(difflib.unified_diff(old, new, lineterm=""))[2:]])


def _listed(values: Json) -> list[str]:
    return [
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
    ]
