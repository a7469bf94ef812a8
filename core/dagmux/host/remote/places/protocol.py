"""What dagmux needs of ssh, Slurm or Kubernetes: a place, and a way to run a command in it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from dagmux import __version__
from dagmux.config.hosts import HostConfig
from dagmux.run import places

INSTALLED = f".local/share/dagmux/{__version__}"
"""The folder, below a host's home, in which `doctor --fix` installs this version."""
HOLDER = "DAGMUX_HOLDER"
"""In a step of a Slurm job, this variable names the socket of the job's holder."""


class Address(NamedTuple):
    """All that tells one place from another. The engine and a front end make the same one."""

    label: str
    """A name for the job or pod: lower-case letters, digits and `-`, at most 56, and unique to the place."""
    host: HostConfig
    record: Path
    """A file on this machine in which the place may keep what it must remember, such as a job's id."""
    env: Mapping[str, str]
    """The operator's environment, for `ssh` and `kubectl` themselves."""
    host_record: Path
    """A file like `record`, which all of the run's places on this host share."""
    folder: str = ""
    """The place's folder, relative to the user's home there."""
    is_probe: bool = False
    """`doctor` wants the place for a few commands, and dagmux may be missing there."""


class Place(Protocol):
    """Every call is safe to repeat, ends within a minute, and raises `NoAnswer` where it gets none."""

    def is_requested(self) -> bool:
        """Whether the place has been asked for and not released. This reads only the record."""

    def request(self) -> None:
        """Ask for the place. Raises `DagmuxError`, with the cluster's words, where that is refused."""

    def standing(self, since: float = 0) -> places.Queued | places.Ended | None:
        """Why commands cannot run in the requested place, or None where they can.

        The answer is no older than the time `since`.
        """

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        """The command on this machine that runs `argv` in the place, with its input and output."""

    def reopen(self) -> bool:
        """Ask for a new way to the files of a place that has ended. False where they went with it."""

    def release(self) -> None:
        """Give the place back, with every process in it."""


def dagmux_command(host: HostConfig, *arguments: str) -> list[str]:
    """The command that starts dagmux on a host, with the PATH that a login there has."""
    script = (
        'program=$1; shift; case $program in "~/"*) program=$HOME/${program#??};; esac; '
        f'test -n "$program" || {{ program=$HOME/{INSTALLED}/bin/dagmux; '
        'test -x "$program" || program=dagmux; }; '
        'exec "$program" "$@"'
    )
    return ["sh", "-lc", script, "sh", host.program, *arguments]
