"""What in a change must be seen by a person, even where review is automatic."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from dagmux.base.text import listing
from dagmux.config.model import EscalateConfig
from dagmux.git.command import LARGE_BYTES, Git
from dagmux.git.trees import LITERAL, Difference

SECRET_NAMES = (".env*", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.p12", "*.pfx", "*.jks")
PRIVATE_KEY = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----|^PuTTY-User-Key-File-"
"""git and Python read this pattern alike."""
LINK_MODE = "120000"
MAX_LINKS_FOLLOWED = 40
PATHS_PER_COMMAND = 500
MAX_SEARCHED_BYTES = 25_000_000
"""git holds a whole file in memory to search it, so a larger one is not searched for a private key."""


class Entry(NamedTuple):
    mode: str
    size: int


def hazards(
    git: Git, limits: EscalateConfig, base: str, commit: str, found: Sequence[Difference]
) -> list[str]:
    """One flag for the reviewer for each kind of hazard in `found`, which leads from `base` to `commit`."""
    written = [one for one in found if one.status != "D" and not one.is_repository]
    # Most changes are small text alone, whose exact sizes cannot matter.
    is_limit_low = 0 < limits.megabytes * 10**6 < LARGE_BYTES
    small = {one.path: Entry("", 0) for one in written if one.is_small_text and not is_limit_low}
    entries = small | _entries(git, commit, [one.path for one in written if one.path not in small])
    flags = []
    if limits.deletions and len(found) - len(written) > limits.deletions:
        # A file that has only moved is not lost.
        gone = git.fields("diff-tree", "-r", "-z", "--name-only", "-M", "--diff-filter=D", base, commit)
        if len(gone) > limits.deletions:
            flags.append(f"deletes {len(gone)} files: {listing(gone)}")
    if limits.megabytes and (large := _large(git, base, entries, limits.megabytes * 10**6)):
        flags.append(f"over {limits.megabytes:g} MB: {listing(large)}")
    if limits.links and (links := _links_out(git, commit, entries)):
        flags.append(f"links out of the repository: {listing(links)}")
    if limits.secrets and (secrets := _secrets(git, base, commit, written, entries)):
        flags.append(f"looks like a secret: {listing(secrets)}")
    return flags


def leaves_repository(path: str, links: Mapping[str, str]) -> bool:
    """Whether following `path` through `links` ever leads above the root, or into git's own folder."""
    place: list[str] = []
    ahead, followed = path.split("/"), 0
    while ahead and followed <= MAX_LINKS_FOLLOWED:
        part = ahead.pop(0)
        if part.lower() == ".git" or (part == ".." and not place):
            return True
        if part == "..":
            place.pop()
        elif (target := links.get("/".join([*place, part]))) is not None:
            if target.startswith("/"):
                return True
            ahead, followed = [*target.split("/"), *ahead], followed + 1
        elif part not in ("", "."):
            place.append(part)
    return False


def _large(git: Git, base: str, entries: Mapping[str, Entry], limit: float) -> list[str]:
    """A file that was over the limit already counts only where it grows by as much again."""
    sizes = {path: entry.size for path, entry in entries.items() if entry.size > limit}
    before = {
        path: entry.size for path, entry in _entries(git, base, list(sizes)).items() if entry.size > limit
    }
    return [
        f"{path} ({size / 10**6:.1f} MB)"
        for path, size in sizes.items()
        if size - before.get(path, 0) > limit
    ]


def _links_out(git: Git, commit: str, entries: Mapping[str, Entry]) -> list[str]:
    changed = [path for path, entry in entries.items() if entry.mode == LINK_MODE]
    if not changed:
        return []
    rows = git.fields("ls-tree", "-rz", commit)
    paths = [row.partition("\t")[2] for row in rows if row.split(" ", 1)[0] == LINK_MODE]
    links = {path: os.fsdecode(git.read(commit, path) or b"") for path in paths}
    return [f"{path} -> {links[path]}" for path in changed if leaves_repository(path, links)]


def _secrets(
    git: Git, base: str, commit: str, written: Sequence[Difference], entries: Mapping[str, Entry]
) -> list[str]:
    """New files with a secret's name, and files into which a private key was put."""
    names = {one.path: PurePosixPath(one.path).name.lower() for one in written if one.status == "A"}
    named = [path for path, name in names.items() if any(fnmatchcase(name, glob) for glob in SECRET_NAMES)]
    keys = []
    for paths in _in_chunks([path for path, entry in entries.items() if entry.size <= MAX_SEARCHED_BYTES]):
        options = ("-lzIE", "--no-color", "--no-recurse-submodules", "-e", PRIVATE_KEY)
        matches = git.run("grep", *options, commit, "--", *paths, env=LITERAL).text.split("\0")
        keys += [match.removeprefix(f"{commit}:") for match in matches if match]
    pattern = re.compile(PRIVATE_KEY.encode(), re.MULTILINE)
    new_keys = [path for path in keys if not pattern.search(git.read(base, path) or b"")]
    return list(dict.fromkeys([*named, *new_keys]))


def _entries(git: Git, tree: str, paths: Sequence[str]) -> dict[str, Entry]:
    entries = {}
    for chunk in _in_chunks(paths):
        for row in git.fields("ls-tree", "-lz", tree, "--", *chunk, env=LITERAL):
            details, _, path = row.partition("\t")
            mode, kind, _, size = details.split()
            if kind == "blob":
                entries[path] = Entry(mode, int(size))
    return entries


def _in_chunks(paths: Sequence[str]) -> Iterator[Sequence[str]]:
    return (paths[start : start + PATHS_PER_COMMAND] for start in range(0, len(paths), PATHS_PER_COMMAND))
