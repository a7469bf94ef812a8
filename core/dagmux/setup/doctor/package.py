"""This very dagmux, packed for a host. It is never fetched by name, since no package index has it."""

import hashlib
import json
import re
import tempfile
import zipfile
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from dagmux import __version__

PACKAGES = ("dagmux", "dagmux_cli", "dagmux_tui", "dagmux_themes")


def identity() -> str:
    """The version, and a digest of the code. Two checkouts can differ under one version."""
    digest = hashlib.sha256()
    for name, path in _own_files():
        if name.endswith(".py"):
            digest.update(name.encode() + b"\0" + path.read_bytes())
    return f"dagmux {__version__} {digest.hexdigest()[:12]}"


def pack(*, with_libraries: bool) -> IO[bytes]:
    """A zip file that installs dagmux when Python runs it. Without the libraries, pip has to fetch them."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.write(Path(__file__).with_name("installer.py"), "__main__.py")
        requirements = _requirements(metadata.distribution("dagmux"))
        archive.writestr("requirements.json", json.dumps([] if with_libraries else requirements))
        files = dict(_own_files()) | (dict(_library_files()) if with_libraries else {})
        for name, path in files.items():
            archive.write(path, f"site/{name}")
        # A host can then pack dagmux in its turn.
        lines = ["Metadata-Version: 2.1", "Name: dagmux", f"Version: {__version__}"]
        lines += [f"Requires-Dist: {requirement}" for requirement in requirements]
        archive.writestr(f"site/dagmux-{__version__}.dist-info/METADATA", "\n".join(lines) + "\n")
    file.seek(0)
    return file


def _own_files() -> Iterator[tuple[str, Path]]:
    """They are found as Python finds them, so an editable install gives its checkout's."""
    for package in PACKAGES:
        spec = find_spec(package)
        assert spec and spec.submodule_search_locations
        folder = Path(next(iter(spec.submodule_search_locations)))
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                yield f"{package}/{path.relative_to(folder)}", path


def _library_files() -> Iterator[tuple[str, Path]]:
    wanted, seen = _requirements(metadata.distribution("dagmux")), set()
    while wanted:
        name, _, extras = re.split(r"[^\w.,\[-]", wanted.pop())[0].partition("[")
        if (name, extras) in seen:
            continue
        seen.add((name, extras))
        try:
            library = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue  # It is required on another platform or Python only.
        wanted += _requirements(library, extras.split(","))
        for entry in library.files or ():
            path = Path(entry.locate())
            if {"..", "__pycache__"}.isdisjoint(entry.parts) and path.is_file():
                yield str(entry), path


def _requirements(library: metadata.Distribution, extras: list[str] | None = None) -> list[str]:
    def is_wanted(requirement: str) -> bool:
        extra = re.search(r"""extra *== *["']([^"']+)""", requirement)
        return not extra or extra[1] in (extras or ())

    return list(filter(is_wanted, library.requires or ()))
