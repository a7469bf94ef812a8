"""Running `doctor`'s commands on a host."""

import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from dagmux.base.text import one_line, tail
from dagmux.config.hosts import HostConfig
from dagmux.host.model import NoAnswer
from dagmux.host.remote.places.protocol import Address, Place
from dagmux.host.remote.places.registry import open_place
from dagmux.run import places

QUEUE_SECONDS, ANSWER_SECONDS = 60, 120
MAX_OUTPUT_BYTES = 1_000_000
NOT_FOUND = 127

Route = Callable[[Sequence[str]], list[str]]
"""This gives the command that runs another on the host."""


class Result(NamedTuple):
    code: int
    printed: str


@contextmanager
def place_on(host: HostConfig, env: Mapping[str, str]) -> Iterator[tuple[Place, Address]]:
    """A place such as a worker gets. A cluster's is given back afterwards."""
    with tempfile.TemporaryDirectory(prefix="dagmux-doctor-") as folder:
        address = Address(
            "dagmux-doctor", host, Path(folder, "place"), env, Path(folder, "host"), is_probe=True
        )
        place = open_place(address)
        try:
            place.request()
            deadline = time.monotonic() + QUEUE_SECONDS
            while why := place.standing():
                if isinstance(why, places.Ended) or time.monotonic() > deadline:
                    raise NoAnswer(why)
                time.sleep(0.5)
            yield place, address
        finally:
            if place.is_requested():
                place.release()


def run_all(route: Route, env: Mapping[str, str], scripts: Mapping[str, str]) -> dict[str, Result]:
    """Run each line of sh, over one connection and with a login's PATH."""
    script = "; ".join(
        f'echo; echo "<{number}>"; ({line}) </dev/null 2>&1; printf "\\n</{number} %s>\\n" $?'
        for number, line in enumerate(scripts.values())
    )
    done = run(route(["sh", "-lc", f"cd /; {script}"]), env)
    results = {}
    for number, name in enumerate(scripts):
        found = re.search(rf"^<{number}>\n(.*?)\n</{number} (\d{{1,3}})>$", done.printed, re.M | re.S)
        if not found:
            raise NoAnswer(places.Unreachable(one_line(tail(done.printed, 300), 301) or "it gave no answer"))
        results[name] = Result(int(found[2]), found[1].strip())
    return results


def run(
    command: Sequence[str],
    env: Mapping[str, str],
    given: IO[bytes] | None = None,
    seconds: int = ANSWER_SECONDS,
) -> Result:
    with tempfile.TemporaryFile() as output:
        try:
            # As in the engine, ssh has no terminal on which to ask for a password.
            code = subprocess.run(
                command,
                env=env,
                stdin=given or subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=seconds,
                start_new_session=True,
            ).returncode
        except subprocess.TimeoutExpired:
            raise NoAnswer(places.Unreachable(f"no answer in {seconds} s")) from None
        except OSError as error:
            raise NoAnswer(places.Unreachable(f"{shlex.quote(command[0])}: {error.strerror}")) from None
        output.seek(max(0, output.seek(0, 2) - MAX_OUTPUT_BYTES))
        return Result(code, output.read().decode(errors="replace"))
