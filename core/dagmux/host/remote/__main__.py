"""Serves one run on standard input and output, with the current folder as the host's clone."""

import os
import sys
from pathlib import Path

from dagmux.errors import DagmuxError
from dagmux.host.remote.server import Server


def main() -> int:
    # The frames get descriptors of their own, so that no child process reads or writes among them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        Server(Path.cwd(), incoming, outgoing).serve()
    except EOFError:
        return 0
    except (DagmuxError, OSError, ValueError) as error:
        print(error, file=sys.stderr, flush=True)
    return 1


if __name__ == "__main__":
    os._exit(main())  # The calls under way end at once, as in a crash. The next engine repeats them.
