"""Giving each worktree ten ports that nothing else uses.

A server may start long after its worktree was made, so a block of ports is also claimed, by a file in a
folder that all the user's repositories share. A claim counts while the worktree that it names exists.
"""

import errno
import os
import socket
from pathlib import Path

from dagmux.base import atomic
from dagmux.base.file_lock import locked
from dagmux.errors import DagmuxError
from dagmux.host.local.worktree import Worktree
from dagmux.run.rules.workers import FIRST_PORT, PORT_BLOCKS

BLOCK = 10


def assign(tree: Worktree, *, renew: bool = False) -> None:
    """Give the worktree a free block. With `renew`, the block that it has must be free too."""
    claims = tree.site.repo.home.parent / ".ports"
    claims.mkdir(mode=0o700, exist_ok=True)
    with locked(claims / "lock"):
        if _claimant(claims / str(tree.port)) == tree.path:
            if not renew or is_free(tree.port):
                return
            (claims / str(tree.port)).unlink()
        start = (tree.spec.port - FIRST_PORT) // BLOCK
        for step in range(PORT_BLOCKS):
            port = FIRST_PORT + (start + step) % PORT_BLOCKS * BLOCK
            if _claimant(claims / str(port)) in (None, tree.path) and is_free(port):
                atomic.write(str(claims / str(port)), bytes(tree.path))
                atomic.write(str(tree.port_file), str(port).encode())
                return
    last = FIRST_PORT + PORT_BLOCKS * BLOCK - 1
    hint = "End some servers, or remove old worktrees with `dagmux clean --all`."
    raise DagmuxError(f"No ten ports in a row are free from {FIRST_PORT} to {last}.", hint)


def is_free(first_port: int) -> bool:
    """Whether no program has bound any TCP port of the block, at any address."""
    for port in range(first_port, first_port + BLOCK):
        for family in (socket.AF_INET, socket.AF_INET6):
            try:
                with socket.socket(family) as probe:
                    probe.bind(("", port))
            except OSError as error:  # Any other error means that the system lacks this family.
                if error.errno == errno.EADDRINUSE:
                    return False
    return True


def _claimant(claim: Path) -> Path | None:
    try:
        worktree = Path(os.fsdecode(claim.read_bytes()))
    except FileNotFoundError:
        return None
    return worktree if worktree.exists() else None
