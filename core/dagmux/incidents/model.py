"""A failure, and the group of files in which one worker mends it."""

from typing import Annotated

from msgspec import Meta, Struct


class Incident(Struct, frozen=True, kw_only=True):
    """An incident is one entry of `incidents.json`."""

    source: str = ""
    """This tool reported the incident."""
    file: str | None
    """The fault is most likely in this file. It is empty where the report names no file of the repository."""
    symbol: str | None = ""
    kind: str | None = ""
    count: Annotated[int, Meta(ge=0)] = 1
    suggested_island: str | int | None = ""
    """Incidents that suggest the same island stay together."""
    test_file: str = ""
    message: str = ""

    @property
    def files(self) -> list[str]:
        return [path for path in dict.fromkeys((self.file, self.test_file)) if path]


class Island(Struct, frozen=True):
    """An island holds incidents and the files that change with theirs. No file is in two islands."""

    id: str
    files: tuple[str, ...]
    incidents: tuple[Incident, ...]

    @property
    def count(self) -> int:
        return sum(incident.count for incident in self.incidents)
