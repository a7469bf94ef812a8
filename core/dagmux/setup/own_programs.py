"""Telling the user's own programs from the repository's, which must not run before consent."""

import os
from collections.abc import Mapping
from pathlib import Path


def is_in_checkout(path: Path, root: Path) -> bool:
    """Say whether `path` lies in the checkout or links into it. A home folder under git does not count."""
    if Path.home().resolve().is_relative_to(root):
        return False
    return any(one.is_relative_to(root) for one in (path.parent.resolve() / path.name, path.resolve()))


def outside_checkout(env: Mapping[str, str], root: Path | None) -> dict[str, str]:
    """Return `env` with no folder of the checkout on its PATH."""
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    kept = [one for one in folders if os.path.isabs(one) and not (root and is_in_checkout(Path(one), root))]
    return {**env, "PATH": os.pathsep.join(kept)}
