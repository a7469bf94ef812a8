"""`doctor`'s checks of the engine, and of what runs have left behind."""

import time
from collections.abc import Iterator

from dagmux.client.connection import Client
from dagmux.client.repositories import known_repositories
from dagmux.config.model import Config
from dagmux.errors import DagmuxError
from dagmux.run.state import FINISHED
from dagmux.setup.doctor.checks import Check

OLD_DAYS, MANY_RUNS = 30, 20
"""From this many runs of this age on, `doctor` suggests `prune_days`."""


def check_all(client: Client | None, config: Config) -> Iterator[Check]:
    for gone in known_repositories()[1]:
        hint = f"{gone.remedy} Nothing deletes them but you."
        yield Check("state", "old folder", "warning", f"{gone.root} was {gone.problem}", hint)
    if client is None:
        return
    try:
        heads = client.heads().values()
    except DagmuxError as error:
        yield Check("state", "database", "warning", error.message, error.hint)
        return
    if stalled := client.why_engine_stalled():
        yield Check("engine", "stalled", "warning", stalled)
    elif any(head.state not in FINISHED for head in heads) and not client.engine_pid():
        yield Check("engine", "down", "warning", "it is down, and a run is live", "Run `dagmux resume`.")
    old = sum(head.ended < time.time() - OLD_DAYS * 24 * 3600 for head in heads if head.ended)
    if old >= MANY_RUNS and config.prune_days is None:
        hint = f"`prune_days = {OLD_DAYS}` forgets those whose work the base holds."
        yield Check("state", "old runs", "warning", f"{old} runs ended over {OLD_DAYS} days ago", hint)
