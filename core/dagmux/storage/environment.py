"""The caller's environment as a run stores it. It holds secrets, so it lives in one private file."""

import os
from collections.abc import Mapping
from pathlib import Path

from dagmux.git.locate import without_location


def pack(env: Mapping[str, str]) -> bytes:
    """Return `env` in the kernel's own form, which holds any bytes."""
    return b"\0".join(os.fsencode(f"{name}={value}") for name, value in without_location(env).items())


def unpack(packed: bytes) -> dict[str, str]:
    pairs = (os.fsdecode(pair).partition("=") for pair in packed.split(b"\0"))
    return {name: value for name, _, value in pairs if name}


def load(path: Path) -> dict[str, str]:
    """Return a run's environment, or this process's own once the file has gone with a finished run."""
    try:
        return unpack(path.read_bytes())
    except FileNotFoundError:
        return without_location(os.environ)
