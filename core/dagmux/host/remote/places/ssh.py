"""A host that the user's own `ssh` reaches. It is always there, and all of a run's workers share it."""

import shlex
from collections.abc import Sequence

from dagmux.host.remote.places.protocol import Address


def over_ssh(target: str, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
    """ssh hands its command to the user's shell on the host as one line, so each word is quoted."""
    return ["ssh", "-t" if terminal else "-T", target, shlex.join(argv)]


class SshPlace:
    def __init__(self, address: Address) -> None:
        self._target = address.host.target
        self._record = address.record

    def is_requested(self) -> bool:
        return self._record.exists()

    def request(self) -> None:
        self._record.touch()

    def standing(self, since: float = 0) -> None:
        return None

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        return over_ssh(self._target, argv, terminal=terminal)

    def reopen(self) -> bool:
        return True

    def release(self) -> None:
        self._record.unlink(missing_ok=True)
