"""`doctor --fix` for a host: installing this very dagmux in the user's home there."""

import platform
import shlex
import sys
import sysconfig
from collections.abc import Mapping

from dagmux.base.text import one_line, tail
from dagmux.errors import DagmuxError
from dagmux.host.remote.places.protocol import INSTALLED
from dagmux.setup.doctor import package, probe

INSTALL_SECONDS = 600
DESCRIBE = (
    "import platform, sys, sysconfig; assert sys.version_info >= (3, 11); "
    "print(sysconfig.get_config_var('SOABI'), platform.machine())"
)
"""Two Pythons for which this prints the same can load the same compiled libraries."""
UNPACK = (
    'mkdir -p "$(dirname "$HOME/$2")" && file=$(mktemp "$HOME/$2.XXXXXX") || exit; '
    'cat >"$file" && "$1" -I "$file" "$HOME/$2"; code=$?; rm -f "$file"; exit $code'
)


def install(route: probe.Route, env: Mapping[str, str]) -> None:
    """A Python like ours is sent our own libraries, and needs no package index. Any other uses pip."""
    names = [f"python3.{sys.version_info.minor}", "python3", *(f"python3.{n}" for n in range(11, 16))]
    found = probe.run_all(route, env, {name: shlex.join([name, "-c", DESCRIBE]) for name in names})
    pythons = {name: result.printed for name, result in found.items() if result.code == 0}
    if not pythons:
        raise DagmuxError(
            "it has no Python 3.11 or newer on a login's PATH",
            "Install one there, or load its module in ~/.profile.",
        )
    ours = f"{sysconfig.get_config_var('SOABI')} {platform.machine()}"
    alike = [name for name, description in pythons.items() if description == ours]
    # The copy can still fail to load, as on an older C library.
    if alike and not _send(route, env, alike[0], with_libraries=True):
        return
    if complaint := _send(route, env, next(iter(pythons)), with_libraries=False):
        raise DagmuxError(
            f"it could not be installed: {complaint}",
            f"The host needs a package index and Python's venv module, or a Python like this one ({ours}).",
        )


def _send(route: probe.Route, env: Mapping[str, str], python: str, *, with_libraries: bool) -> str:
    """What went wrong, if anything did."""
    with package.pack(with_libraries=with_libraries) as archive:
        done = probe.run(route(["sh", "-lc", UNPACK, "sh", python, INSTALLED]), env, archive, INSTALL_SECONDS)
    return one_line(tail(done.printed, 300), 301) or f"exit code {done.code}" if done.code else ""
