"""Each of a run's hosts at a glance."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from dagmux.run import places
from dagmux.run.query import placement
from dagmux.run.state import Run


class HostView(NamedTuple):
    name: str
    kind: str
    state: Literal["ready", "queued", "unreachable"]
    """A cluster is `queued` or `unreachable` while any of its places is."""
    reason: str
    used: int
    slots: int | None
    load: float | None
    """The load average for each core, on the busiest of its machines."""

    def describe(self) -> str:
        load = "" if self.load is None else f"load {self.load:.0%}"
        state = "" if self.state == "ready" else f"{self.state}: {self.reason}"
        return ", ".join(filter(None, [f"{self.used}/{self.slots or '∞'} slots", load, state]))


def uses_hosts(run: Run) -> bool:
    return bool(run.setup.hosts) or run.config.gates_host != places.LOCAL


def host_views(run: Run, loads: Mapping[str, tuple[float, int]] = {}) -> list[HostView]:
    """`loads` has the load average and the number of cores of the places that have told them."""
    if not uses_hosts(run):
        return []
    used, views = Counter(worker.host for worker in run.slot_holders()), []
    gates = () if run.config.gates_host == places.LOCAL else (run.config.gates_host,)
    for host in dict.fromkeys((*(run.setup.hosts or (places.LOCAL,)), *gates)):
        whys = [one.why for place, one in run.head.absent.items() if places.host_of(place) == host]
        why = max(whys, key=lambda why: isinstance(why, places.Unreachable), default=None)
        shares = [
            average / cores
            for place, (average, cores) in loads.items()
            if places.host_of(place) == host and cores
        ]
        settings = placement.settings(run, host)
        views.append(
            HostView(
                host,
                settings.kind,
                state_of(why) if why else "ready",
                why.reason if why else "",
                used[host],
                settings.slots,
                max(shares, default=None),
            )
        )
    return views


def state_of(why: places.Queued | places.Unreachable) -> Literal["queued", "unreachable"]:
    return "queued" if isinstance(why, places.Queued) else "unreachable"
