"""The operator's shell in a pane beside a worker's."""

import os
import re
import shlex

from dagmux.base import atomic
from dagmux.base.marks import OPERATORS_SHELL
from dagmux.errors import Refused
from dagmux.host.local.worktree import WorkerTree
from dagmux.worker import pane

OPENED = "shell-opened"
"""This file in the worker's private folder spares the others a call to tmux when they are retired."""
START = '. "$0"; rm -f "$0"; exec "${SHELL:-/bin/sh}"'


def open_beside(tree: WorkerTree) -> None:
    """The variables go through a private file, since a command line is short and others can read it."""
    tmux, spec = tree.site.tmux, tree.spec
    own = tmux.find().workers.get(spec.id)
    if own is None or not tree.path.exists():
        raise Refused(f"`{spec.task}` has no window now.", "`dagmux resume` brings it back.")
    env = tree.env() | {"PWD": str(tree.start_folder), OPERATORS_SHELL: "1"}
    lines = (
        f"export {name}={shlex.quote(value)}\n"
        for name, value in env.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.encode() not in pane.PANE_VARIABLES
    )
    file = tree.private / f"shell-orders-{os.urandom(4).hex()}"
    atomic.write(str(file), os.fsencode("".join(f"command {line}" for line in lines)))
    (tree.private / OPENED).touch()
    tmux.open_beside(own.id, spec.id, ["/bin/sh", "-c", START, str(file)], tree.start_folder)


def close_all(tree: WorkerTree) -> None:
    if (tree.private / OPENED).exists():
        tree.site.tmux.close_beside(tree.spec.id)
