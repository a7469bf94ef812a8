"""When the operator last looked at a run. The cockpit and `status` share this mark."""

from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, json

from dagmux.base import atomic
from dagmux.repo import Repo
from dagmux.run.query.since import Look, look_at
from dagmux.run.state import Run


def last_look(repo: Repo, run: Run) -> Look | None:
    try:
        look = json.decode(_path(repo, run).read_bytes(), type=Look)
    except (OSError, DecodeError):
        return None
    return look if look.time >= run.head.created else None


def note_look(repo: Repo, run: Run, now: float) -> Look:
    look = look_at(run, now)
    with suppress(OSError):  # A look must work on a full disk, and at a run whose folder was cleaned.
        atomic.write(str(_path(repo, run)), json.encode(look))
    return look


def _path(repo: Repo, run: Run) -> Path:
    return repo.run(run.name).folder / "looked"
