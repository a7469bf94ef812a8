"""`pkg install`: stands in for a package manager. It knows nothing of locks; dagmux's shim queues it."""

import os
import time
from pathlib import Path

from dagmux_cli.demo.effects import CYAN, GREEN, paint, pause

STEPS = 14
"""With its words, the bar fits a pane of 40 columns."""
COLD_CACHE_SECONDS = 5


def main() -> None:
    for step in range(STEPS + 1):
        bar = paint("━" * step, CYAN) + paint("━" * (STEPS - step), "90")
        print(f"\r  pretending {bar} {step / STEPS:4.0%}", end="", flush=True)
        pause(3.5 / STEPS)
    _let_a_queue_form()
    print(paint("  done", GREEN))


def _let_a_queue_form() -> None:
    """The first install lasts until somebody waits for it, so the demo shows a queue at any pace."""
    warm = Path(os.environ["DAGMUX_DEMO_FOLDER"], "cache")
    if warm.exists():
        return
    from dagmux.client.connection import Client

    client, deadline = Client.open(), time.monotonic() + COLD_CACHE_SECONDS
    while time.monotonic() < deadline and not any(lock.waiting for lock in client.locks()):
        time.sleep(0.05)
    warm.touch()


if __name__ == "__main__":
    main()
