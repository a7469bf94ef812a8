"""How busy a place on another machine is. The engine keeps its latest word in a file, for the front ends."""

import msgspec
from msgspec import Struct

from dagmux.base import atomic
from dagmux.base.text import one_line
from dagmux.locks.survey import LockView
from dagmux.repo import RunPaths


class Load(Struct, frozen=True, omit_defaults=True):
    average: float = 0
    cores: int = 0
    locks: tuple[LockView, ...] = ()


def save(paths: RunPaths, place: str, load: Load) -> None:
    locks = tuple(_as_plain_text(lock) for lock in load.locks)
    atomic.write(str(paths.place(place) / "load"), msgspec.json.encode(Load(load.average, load.cores, locks)))


def last(paths: RunPaths, place: str) -> Load | None:
    try:
        return msgspec.json.decode((paths.place(place) / "load").read_bytes(), type=Load)
    except FileNotFoundError:
        return None


def _as_plain_text(lock: LockView) -> LockView:
    holder, waiting = lock.holder and one_line(lock.holder), tuple(map(one_line, lock.waiting))
    return LockView(one_line(lock.name), holder, waiting, one_line(lock.command), lock.since)
