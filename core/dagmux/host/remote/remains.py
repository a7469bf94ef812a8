"""Unpacking a worker's log and ignored files, as `Folder.remains` packs them. The archive is untrusted."""

import shutil
import tarfile
from pathlib import Path
from typing import IO


def unpack(archive: IO[bytes], worker: str, folder: Path) -> None:
    """Write the worker's own plain files below the run's `folder`, and pass over everything else."""
    with archive, tarfile.open(fileobj=archive, mode="r:") as opened:
        for entry in opened:
            if entry.isfile() and not entry.issparse() and _is_own(entry.name, worker):
                path, content = folder / entry.name, opened.extractfile(entry)
                assert content
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(entry.mode & 0o755 | 0o600)


def _is_own(name: str, worker: str) -> bool:
    above, _, file = name.rpartition("/")
    is_log = above == f"workers/{worker}" and file.startswith("pane.log")
    return is_log or (name.startswith(f"ignored/{worker}/") and ".." not in name.split("/"))
