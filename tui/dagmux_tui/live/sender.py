"""Sending the operator's requests off the UI thread, in order, and showing each reply."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from textual.notifications import SeverityLevel

from dagmux.client.handle import RunHandle
from dagmux.errors import DagmuxError
from dagmux.run import requests
from dagmux.run.state import Decision, Run
from dagmux_tui.live.follower import Follower

_SLOW: dict[type[requests.Request], str] = {
    requests.Land: "landing",
    requests.Sync: "syncing",
    requests.Revert: "reverting",
    requests.Clean: "cleaning",
    requests.Stop: "stopping",
    requests.Close: "closing",
    requests.Abort: "aborting",
}
"""The requests that are answered only once their work is done. Others do not queue behind them."""


class Display(Protocol):
    """What the sender needs of the app."""

    def call_later(self, callback: Callable[..., object], *args: object) -> bool: ...
    def toast(self, text: str, severity: SeverityLevel = "information") -> None: ...
    def catch_up(self) -> None: ...
    def redraw(self) -> None: ...


class RequestSender:
    def __init__(self, handle: RunHandle, follower: Follower, display: Display) -> None:
        self._handle, self._follower, self._display = handle, follower, display
        self._executor = ThreadPoolExecutor(1, "requests")
        self._slow: list[threading.Thread] = []
        self.unanswered: list[tuple[requests.AnyRequest, Decision | None]] = []

    @property
    def under_way(self) -> list[str]:
        """A word for each slow request that awaits its reply."""
        return [_SLOW[type(request)] for request, _ in self.unanswered if type(request) in _SLOW]

    def awaits(self, kind: type[requests.Request]) -> bool:
        """Whether a request of this kind has had no reply yet."""
        return any(isinstance(request, kind) for request, _ in self.unanswered)

    def queue(self, run: Run) -> list[Decision]:
        """The open decisions, without those whose answer is on its way."""
        answered = {(decision.id, decision.rev) for _, decision in self.unanswered if decision}
        return [decision for decision in run.queue() if (decision.id, decision.rev) not in answered]

    def slots(self, run: Run) -> int:
        """The slot count as last asked for, so that `+` pressed twice adds two."""
        asked = [request.count for request, _ in self.unanswered if isinstance(request, requests.Slots)]
        return asked[-1] if asked else run.head.slots

    def send(
        self,
        request: requests.AnyRequest,
        *,
        settles: Decision | None = None,
        then: Callable[[], object] | None = None,
        quiet: bool = False,
    ) -> None:
        """Ask the engine. `then` is called if it agrees; `quiet` shows the reply only if it does not."""
        display, pending = self._display, (request, settles)

        def ask() -> None:
            try:
                reply, agreed = self._handle.request(request), True
            except (DagmuxError, OSError) as error:
                reply, agreed = str(error), False
            self._follower.refresh()
            display.call_later(answered, reply, agreed)

        def answered(reply: str, agreed: bool) -> None:
            self.unanswered.remove(pending)
            if reply and not (quiet and agreed):
                display.toast(reply, "information" if agreed else "error")
            display.catch_up()
            if then and agreed:
                then()
                display.redraw()

        self.unanswered.append(pending)
        # The approval of a session's review is its landing, and may run the gates again.
        if type(request) in _SLOW or (settles and self._follower.latest.status.run.is_session):
            self._slow.append(threading.Thread(target=ask, daemon=True))
            self._slow[-1].start()
        else:
            self._executor.submit(ask)
        display.redraw()

    def finish(self) -> None:
        """Wait until the requests made just before quitting have reached the engine."""
        self._executor.shutdown()
        for thread in self._slow:
            thread.join(1)
