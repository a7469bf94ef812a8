"""The queue of calls through which every other thread gets the engine's loop to act."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class _Batch:
    function: Callable[[list[Any]], object]
    items: list[Any]

    def __call__(self) -> None:
        self.function(self.items)


class Calls:
    def __init__(self) -> None:
        self._queue: deque[Callable[[], object]] = deque()
        self._changed = threading.Condition()

    def on_loop(self, function: Callable[P, object]) -> Callable[P, None]:
        """`function` for any thread to call: the loop runs it later, in the order of the calls."""

        def enqueue(*args: P.args, **kwargs: P.kwargs) -> None:
            with self._changed:
                self._queue.append(partial(function, *args, **kwargs))
                self._changed.notify()

        return enqueue

    def add_to_batch(self, function: Callable[[list[T]], object], item: T) -> None:
        """Have the loop call `function` once for all the items that wait with no other call between them."""
        with self._changed:
            last = self._queue[-1] if self._queue else None
            if isinstance(last, _Batch) and last.function == function:
                last.items.append(item)
            else:
                self._queue.append(_Batch(function, [item]))
                self._changed.notify()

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
        with self._changed:
            self._changed.wait_for(lambda: self._queue, max(0, seconds))
            return self._queue.popleft() if self._queue else None
