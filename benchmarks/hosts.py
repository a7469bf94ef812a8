"""Workers on ssh hosts: the hand-off beside a local one, and what 200 quiet workers cost the engine.

The hosts are on this machine, behind the real ssh and sshd, so they compete with the engine for its cores.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks._common import row
from benchmarks.handoff import LINKS, TASK
from tests.support.rig import Rig, until
from tests.support.ssh_host import SshHost

WORKERS, HOSTS = 200, 4
SETTLE_SECONDS, QUIET_SECONDS = 45, 30


@contextmanager
def machines(count: int, delay: float = 0) -> Iterator[tuple[Rig, list[SshHost]]]:
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder, "rig"))
        hosts = [SshHost(rig, f"host{number}", delay) for number in range(count)]
        try:
            rig.commit({f"src/{n // 100}/{n}.txt": f"{n:>63}\n" * 32 for n in range(200)})
            yield rig, hosts
        finally:
            for machine in (rig, *hosts):
                machine.close()


def flags(hosts: list[SshHost]) -> list[str]:
    return [word for host in hosts for word in ("--host", host.name)]


def handoff_ms(count: int, delay: float = 0) -> float:
    with machines(count, delay) as (rig, hosts):
        names = [f"t{n}" for n in range(LINKS)]
        tasks = [
            {"id": name, "run": TASK.format(name=name, rest=0.5), "deps": names[:n][-1:]}
            for n, name in enumerate(names)
        ]
        rig.run(*tasks, flags=flags(hosts))
        out = (hosts[0] if hosts else rig).out
        gaps = (
            (out / f"{b}.began").stat().st_mtime - (out / f"{a}.ended").stat().st_mtime
            for a, b in pairwise(names)
        )
        return 1000 * statistics.median(gaps)


def quiet_fleet() -> None:
    with machines(HOSTS) as (rig, hosts):
        for host in hosts:
            host.define(slots=WORKERS // HOSTS)
        script = 'echo 1 > "$DAGMUX_TASK"; : > "$OUT/up-$DAGMUX_TASK"; exec sleep 3600'
        rig.start(*({"id": f"t{n}", "run": script} for n in range(WORKERS)), flags=flags(hosts))
        engine, sizes = psutil.Process(rig.peek()["engine_pid"]), []

        def all_are_up() -> bool:
            sizes.append(engine.memory_info().rss)
            return sum(len(list(host.out.glob("up-*"))) for host in hosts) == WORKERS

        until(all_are_up, "200 workers", 900)
        time.sleep(SETTLE_SECONDS)
        before = sum(engine.cpu_times()[:4])
        time.sleep(QUIET_SECONDS)
        share = (sum(engine.cpu_times()[:4]) - before) / QUIET_SECONDS
        size = max(*sizes, engine.memory_info().rss) / 1e6
        figures = f"{share:.1%} of a core (goal: 5%), {size:.0f} MB (goal: 150 MB)"
        print(f"{WORKERS} quiet workers on {HOSTS} hosts: {figures}")


def main() -> None:
    local = handoff_ms(0)
    row("hand-off on an ssh host", handoff_ms(1), local, "ms", "a local one", "2x")
    row("the same, with 100 ms of delay each way", handoff_ms(1, 0.1), local, "ms", "a local one", "usable")
    quiet_fleet()


if __name__ == "__main__":
    main()
