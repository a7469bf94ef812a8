"""The place that a run's name for it stands for."""

import re
import zlib
from collections.abc import Mapping

from dagmux.config.hosts import HostConfig
from dagmux.errors import DagmuxError
from dagmux.host.remote.places.protocol import Address, Place
from dagmux.host.remote.places.ssh import SshPlace
from dagmux.repo import RunPaths
from dagmux.run.state import Setup


def place_of(setup: Setup, paths: RunPaths, name: str, host: HostConfig, env: Mapping[str, str]) -> Place:
    words = re.sub(r"[^a-z0-9]+", "-", f"{setup.name}-{name.partition('/')[2]}".lower())[:40].strip("-")
    unique = zlib.crc32(f"{setup.host_folder}:{setup.name}:{name}".encode(errors="replace"))
    record = paths.place(name) / "place"
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return open_place(Address(f"dagmux-{words}-{unique:08x}", host, record, env))


def open_place(address: Address) -> Place:
    if address.host.kind == "ssh":
        return SshPlace(address)
    raise DagmuxError(f"dagmux cannot use a host of the kind `{address.host.kind}`.")
