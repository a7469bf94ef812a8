"""Runs one module of this package as `python -I -S entry.py MODULE ARG...`.

Skipping `site` saves a third of Python's start-up, and `-I` keeps the project's own modules and
PYTHON* variables out. The module's `main(arguments)` returns the exit code.
"""

import sys


def command(module: str) -> list[str]:
    """The argument list that runs `module` this way."""
    return [sys.executable, "-I", "-S", __file__, module]


if __name__ == "__main__":
    sys.path.append(__file__.rsplit("/", 3)[0])
    sys.exit(__import__(f"dagmux.worker.{sys.argv[1]}", fromlist=["main"]).main(sys.argv[2:]))
