"""Sending the operator's requests off the UI thread, in order, and showing each reply."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from dagmux.errors import DagmuxError
from dagmux.run import requests
from dagmux.run.state import Decision, Run

if TYPE_CHECKING:
    from dagmux_tui.cockpit import Cockpit

_SLOW: dict[type[requests.Request], str] = {
    requests.Land: "landing",
    requests.Sync: "syncing",
    requests.Revert: "reverting",
    requests.Clean: "cleaning",
    requests.Stop: "stopping",
    requests.Abort: "aborting",
}
"""The requests that are answered only once their work is done. Others do not queue behind them."""


class Orders:
    def __init__(self, cockpit: "Cockpit") -> None:
        self._cockpit = cockpit
        self._in_turn = ThreadPoolExecutor(1, "orders")
        self._slow: list[threading.Thread] = []
        self.unanswered: list[tuple[requests.AnyRequest, Decision | None]] = []

    @property
    def under_way(self) -> list[str]:
        """A word for each slow request that awaits its reply."""
        return [_SLOW[type(request)] for request, _ in self.unanswered if type(request) in _SLOW]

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
        cockpit, follower, order = self._cockpit, self._cockpit.follower, (request, settles)
        assert follower is not None

        def ask() -> None:
            try:
                reply, agreed = cockpit.client.request(follower.name, request), True
            except (DagmuxError, OSError) as error:
                reply, agreed = str(error), False
            follower.look()
            cockpit.call_later(answered, reply, agreed)

        def answered(reply: str, agreed: bool) -> None:
            self.unanswered.remove(order)
            if reply and not (quiet and agreed):
                cockpit.say(reply, "information" if agreed else "error")
            cockpit.catch_up()
            if then and agreed:
                then()
                cockpit.redraw()

        self.unanswered.append(order)
        if type(request) in _SLOW:
            self._slow.append(threading.Thread(target=ask, daemon=True))
            self._slow[-1].start()
        else:
            self._in_turn.submit(ask)
        cockpit.redraw()

    def finish(self) -> None:
        """Let what was asked just before quitting reach the engine, which then needs us no more."""
        self._in_turn.shutdown()
        for thread in self._slow:
            thread.join(1)
