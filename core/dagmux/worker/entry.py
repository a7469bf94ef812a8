"""Runs one program of this package as `python -I -S entry.py PROGRAM ARG...`.

Skipping `site` saves a third of Python's start-up, and `-I` keeps the project's own modules and
PYTHON* variables out. The module's `main(arguments)` returns the exit code.
"""

import sys

MODULES = {
    "acp": "dagmux.worker.acp.client",
    "commands": "dagmux.worker.commands",
    "hook": "dagmux.worker.hooks.events",
    "lock": "dagmux.worker.locks.command",
    "lockkeeper": "dagmux.worker.locks.keeper",
    "pane": "dagmux.worker.pane",
}
"""The module of each program. Live workers' shims call these names and this file, so neither may change."""


def command(program: str) -> list[str]:
    """The argument list that runs `program` this way."""
    return [sys.executable, "-I", "-S", __file__, program]


if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 3)[0])
    sys.exit(__import__(MODULES[sys.argv[1]], fromlist=["main"]).main(sys.argv[2:]))
