"""How busy a place on another machine is. The engine keeps its latest word in a file, for the front ends."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from dagmux.base import atomic
from dagmux.base.text import one_line
from dagmux.locks.survey import LockView
from dagmux.repo import RunPaths


class Wanted(Struct, frozen=True):
    """A ticket on a host that wants, or has, the engine's permit for a lock of all hosts."""

    ticket: Annotated[str, Meta(pattern=r"\A[0-9a-f-]{1,40}\.ticket\Z")]
    worker: Annotated[str, Meta(pattern=r"\A[^./\0][^/\0]{0,200}\Z")]
    task: str
    names: tuple[str, ...]


class Load(Struct, frozen=True, omit_defaults=True):
    average: float = 0
    cores: int = 0
    locks: tuple[LockView, ...] = ()
    wanted: Annotated[tuple[Wanted, ...], Meta(max_length=200)] = ()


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
