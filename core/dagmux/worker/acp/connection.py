"""JSON-RPC with the agent's process, one message a line. Nothing here waits for the agent."""

import json
import os
import subprocess
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

Json = dict[str, Any]
MAX_MESSAGE_MB = 64
READ_BYTES = 1 << 16


class Failure(Exception):
    """The conversation cannot go on. The message names the cause and the remedy."""


class Connection:
    def __init__(self, argv: list[str]) -> None:
        (their_input, self.input), (output, their_output), (errors, their_errors) = (
            os.pipe() for _ in range(3)
        )
        try:
            self.process = subprocess.Popen(argv, stdin=their_input, stdout=their_output, stderr=their_errors)
        except OSError as error:
            raise Failure(f"cannot start {argv[0]}: {error}") from None
        for descriptor in (their_input, their_output, their_errors):
            os.close(descriptor)
        os.set_blocking(self.input, False)
        self.unsent = bytearray()
        self.partial = {output: bytearray(), errors: bytearray()}
        """The unfinished line of each stream that is still open."""
        self.remarks: deque[str] = deque(maxlen=20)
        """The last lines that the agent printed outside the protocol."""
        self._output = output
        self._last_id = 0

    def request(self, method: str, params: Json) -> int:
        """Send a request, and return the id that its reply will have."""
        self._last_id += 1
        self.send({"id": self._last_id, "method": method, "params": params})
        return self._last_id

    def send(self, message: Json) -> None:
        self.unsent += json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        self.flush()

    def flush(self) -> None:
        """Write as much as the pipe takes. A full write could wait for an agent that waits for us."""
        try:
            del self.unsent[: os.write(self.input, self.unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.unsent.clear()

    def read(self, descriptor: int) -> Iterator[Json]:
        """The messages that have arrived on a stream which is ready."""
        data, partial = os.read(descriptor, READ_BYTES), self.partial[descriptor]
        if not data:
            del self.partial[descriptor]
            data = b"\n"
        partial += data
        if len(partial) > MAX_MESSAGE_MB * 10**6:
            raise Failure(f"the agent sent a line of over {MAX_MESSAGE_MB} MB, which is the limit.")
        if b"\n" not in data:
            return
        *lines, partial[:] = partial.split(b"\n")
        for line in filter(bytearray.strip, lines):
            text, message = line.decode("utf-8-sig", "replace"), None
            if descriptor == self._output:
                with suppress(ValueError, RecursionError):
                    message = json.loads(text)
            if isinstance(message, dict):
                yield message
            else:
                self.remarks.append(text[:1000])

    def close(self) -> None:
        """An agent ends when its input does. One that does not is killed."""
        os.close(self.input)
        try:
            self.process.wait(2)
        except subprocess.TimeoutExpired:
            self.process.kill()


def error_text(error: Json) -> str:
    """What a JSON-RPC error says. Agents put the real cause in its `data`."""
    data = error.get("data")
    if data and not isinstance(data, str):
        data = json.dumps(data, ensure_ascii=False)
    return ": ".join(str(part) for part in (error.get("message"), data) if part) or "an error with no text"
