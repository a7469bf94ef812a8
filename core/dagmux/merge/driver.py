"""The structure-aware rungs as git merge drivers, selected for one call of `git merge-tree` alone.

`options` gives that call its settings; git then runs this module for each file that both sides changed.
"""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from dagmux.merge import line_lists, syntax
from dagmux.merge.languages import BY_NAME, BY_SUFFIX

MERGIRAF_SECONDS = 60


def options(
    folder: Path, env: Mapping[str, str], conflicted: Sequence[str] | None = None
) -> list[tuple[str, list[str]]]:
    """The rungs to try in order, each with the git options that select its driver.

    Given `conflicted`, the paths on which plain git failed, a driver sees no other file, and a rung
    that could help with none of them is left out. Git runs drivers in its working folder, and puts
    their temporary files there.
    """
    if conflicted is None:
        anything = ["*"]
        lists = (glob for kind in line_lists.LINE_LISTS for glob in kind.globs)
        parsed = [*(f"*{suffix}" for suffix in BY_SUFFIX), *BY_NAME, *lists]
    else:
        anything = [_pattern(path) for path in conflicted if not syntax.is_lock_file(path)]
        parsed = [_pattern(path) for path in conflicted if syntax.table(path) or line_lists.table(path)]
    found = shutil.which("mergiraf", path=env.get("PATH", ""))
    mergiraf, patterns = (os.path.abspath(found), anything) if found else ("", parsed)
    rungs = {"mergiraf": mergiraf and anything, "structural": parsed}
    return [(rung, _select(folder, env, rung, patterns, mergiraf)) for rung, helps in rungs.items() if helps]


def _select(
    folder: Path, env: Mapping[str, str], rung: str, patterns: Iterable[str], mergiraf: str
) -> list[str]:
    import hashlib
    import tempfile

    ours = "".join(f"{pattern} merge=dagmux\n" for pattern in patterns)
    content = os.fsencode(ours) + _own_attributes(folder, env)
    # Named by content and renamed into place, since the queue and the radar merge at the same time.
    attributes = folder.absolute() / f"{rung}-{hashlib.sha256(content).hexdigest()[:16]}.attributes"
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        file.write(content)
    os.replace(file.name, attributes)
    command = shlex.join([sys.executable, "-P", "-m", __name__, rung, mergiraf]).replace("%", "%%")
    return [
        *("-c", f"core.attributesFile={attributes}"),
        *("-c", f"merge.dagmux.driver={command} %O %A %B %L %P"),
        *("-c", "merge.dagmux.recursive=text"),
    ]


def _own_attributes(folder: Path, env: Mapping[str, str]) -> bytes:
    """The user's attributes file, which ours displaces for the call. Its lines come last, so they win."""
    folder.mkdir(parents=True, exist_ok=True)
    ask = ["git", "config", "--type=path", "--get", "core.attributesFile"]
    named = subprocess.run(ask, cwd=folder, env={"PATH": os.defpath, **env}, capture_output=True).stdout
    config = env.get("XDG_CONFIG_HOME") or os.path.join(env.get("HOME", "/"), ".config")
    path = Path(os.fsdecode(named.rstrip(b"\n")) or os.path.join(config, "git", "attributes"))
    return path.read_bytes() if path.is_file() else b""


def _pattern(path: str) -> str:
    """An attributes pattern that matches `path` alone: escaped as a glob, then quoted as C text."""
    glob = "".join(f"\\{char}" if char in "\\*?[" else char for char in path)
    return '"/' + "".join(f"\\{ord(c):03o}" if c in '\\"' or c < " " else c for c in glob) + '"'


def main(rung: str, mergiraf: str, base: str, ours: str, theirs: str, marker_size: str, path: str) -> int:
    """Merge one file into `ours`. On failure, leave git's own conflict there and return 1."""
    old, mine, other = (Path(name).read_bytes() for name in (base, ours, theirs))
    labels = ["-L", "ours", "-L", "base", "-L", "theirs"]
    by_lines = ["git", "merge-file", "-q", f"--marker-size={marker_size}", *labels, ours, base, theirs]
    if subprocess.run(by_lines).returncode == 0:
        return 0

    from dagmux.merge import structured

    merged = structured.merge(path, old, mine, other) if rung == "structural" else None
    # Each rung merges the commits anew, so the later one needs mergiraf for the files that only it can join.
    if merged is None and mergiraf and not syntax.is_lock_file(path):
        merged = _run_mergiraf(mergiraf, path, old, mine, other)
        if merged is not None and not _is_sound(path, merged, mine, other):
            merged = None
    if merged is None:
        return 1
    Path(ours).write_bytes(merged)
    return 0


def _run_mergiraf(program: str, path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("base", "ours", "theirs")]
        for file, content in zip(files, (base, ours, theirs), strict=True):
            file.write_bytes(content)
        command = [program, "merge", "--git", *map(str, files), "-p", f"./{path}" if path[0] == "-" else path]
        try:
            subprocess.run(command, check=True, stdout=sys.stderr, timeout=MERGIRAF_SECONDS)
        except (subprocess.SubprocessError, OSError):
            return None
        return files[1].read_bytes()


def _is_sound(path: str, merged: bytes, ours: bytes, theirs: bytes) -> bool:
    """Hold mergiraf's result to the built-in merge's promises. Some versions turn CRLF into LF."""
    from dagmux.merge.doubles import doubled
    from dagmux.merge.structured import still_parses

    return (
        (b"\r\n" in merged) in (b"\r\n" in ours, b"\r\n" in theirs)
        and still_parses(path, merged, ours, theirs)
        and not doubled(path, merged, ours, theirs)
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
