"""Making a merge in memory obey a commit's `.gitattributes`.

`git merge-tree` reads them from a working folder, and before git 2.41 from nowhere else. So they are
copied into a scratch folder that holds nothing more, and the merge runs there.
"""

import hashlib
import os
import re
from pathlib import Path, PurePosixPath

from dagmux.base import atomic
from dagmux.git.command import Git

_ENTRY = re.compile(rb"(?:^|\0)100\d{3} blob (\w+)\t((?:[^\0]*/)?\.gitattributes)(?=\0)")


def obeying(git: Git, commit: str, scratch: Path) -> tuple[Git, tuple[str, ...]]:
    """Return where to run a merge into `commit`, and the options to give git. `git` is in the git folder."""
    entries = _ENTRY.findall(git.run("ls-tree", "-rz", commit).stdout)
    if not entries:
        return git, ()
    folder = scratch / f"attributes-{hashlib.sha256(repr(entries).encode()).hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    for blob, name in entries:
        path = PurePosixPath(os.fsdecode(name))
        if not (path.is_absolute() or ".." in path.parts or (folder / path).exists()):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            atomic.write(str(folder / path), git.run("cat-file", "blob", blob.decode()).stdout)
    return git.at(folder), (f"--git-dir={git.cwd}", f"--work-tree={folder}")
