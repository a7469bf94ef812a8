"""The place that a run's name for it stands for."""

import re
import zlib
from collections.abc import Mapping

from dagmux.config.hosts import HostConfig
from dagmux.host.remote.places.protocol import Address, Place
from dagmux.host.remote.places.ssh import SshPlace
from dagmux.repo import RunPaths
from dagmux.run import places
from dagmux.run.query import placement
from dagmux.run.state import Setup


def place_of(setup: Setup, paths: RunPaths, name: str, host: HostConfig, env: Mapping[str, str]) -> Place:
    words = re.sub(r"[^a-z0-9]+", "-", f"{setup.name}-{name.partition('/')[2]}".lower())[:40].strip("-")
    unique = zlib.crc32(f"{setup.host_folder}:{setup.name}:{name}".encode(errors="replace"))
    record = paths.place(name) / "place"
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    host_record = paths.place(places.host_of(name)) / "host"
    label = f"dagmux-{words or 'run'}-{unique:08x}"
    return open_place(Address(label, host, record, env, host_record, placement.folder(setup, name)))


def open_place(address: Address) -> Place:
    if address.host.kind == "slurm":
        from dagmux.host.remote.places.slurm import SlurmPlace

        return SlurmPlace(address)
    if address.host.kind == "kubernetes":
        from dagmux.host.remote.places.kubernetes import KubernetesPlace

        return KubernetesPlace(address)
    return SshPlace(address)
