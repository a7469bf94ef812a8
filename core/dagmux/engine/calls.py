"""The queue of calls through which every other thread gets the engine's loop to act."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Calls:
    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    def on_loop(self, function: Callable[P, object]) -> Callable[P, None]:
        """`function` for any thread to call: the loop runs it later, in the order of the calls."""

        def enqueue(*args: P.args, **kwargs: P.kwargs) -> None:
            self._queue.put(partial(function, *args, **kwargs))

        return enqueue

    def off_loop(self, work: Callable[[], T], then: Callable[[Future[T]], object]) -> None:
        """Run `work` on a thread of its own, and then `then` on the loop, with its result or its error."""
        future: Future[T] = Future()

        def carry_out() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            self.on_loop(then)(future)

        threading.Thread(target=carry_out, daemon=True).start()

    def next(self, seconds: float) -> Callable[[], object] | None:
        try:
            return self._queue.get(timeout=max(0, seconds))
        except queue.Empty:
            return None
