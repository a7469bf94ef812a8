"""Writes the folder that leads each worker's PATH: a shim for each locked program, and `dagmux` itself."""

import os
import shlex
import shutil
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from dagmux.locks.rules import BUILT_IN
from dagmux.worker import entry

MARKER = ".dagmux-shims"
"""A shim looks for the real program in the folders that lack this file."""
RUNNER = "npx"
"""npx goes straight to node_modules/.bin, past the shim of the program that it runs."""


def install(folder: Path, rules: Mapping[str, Sequence[str]], path: str | None = None) -> None:
    """Make `folder` hold exactly the shims for `rules`. Workers may be using it meanwhile.

    Given the workers' `path`, a built-in program that is not on it gets no shim, so that
    `command -v pnpm` still tells the truth.
    """
    scripts = dict(_scripts(tuple((name, tuple(commands)) for name, commands in rules.items())))
    if path is not None:
        folders = [each for each in path.split(os.pathsep) if not os.path.exists(os.path.join(each, MARKER))]
        for program in scripts.keys() & _built_in_programs():
            if not shutil.which(program, path=os.pathsep.join(folders)):
                del scripts[program]
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / MARKER).touch()
    for name, script in scripts.items():
        _replace(folder / name, script)
    for file in folder.iterdir():
        if file.name not in scripts and not file.name.startswith("."):
            file.unlink(missing_ok=True)


@lru_cache(maxsize=8)
def _scripts(rules: tuple[tuple[str, tuple[str, ...]], ...]) -> dict[str, bytes]:
    shared = Path(__file__).with_name("shim.sh").read_text(encoding="utf-8")
    texts = {name: f"{shared}\n{_shim(name, locks)}" for name, locks in _by_program(dict(rules)).items()}
    texts["dagmux"] = _dagmux()
    return {name: f"#!/bin/sh\n{text}".encode(errors="surrogateescape") for name, text in texts.items()}


@cache
def _built_in_programs() -> frozenset[str]:
    return frozenset(_by_program(BUILT_IN))


def _by_program(rules: Mapping[str, Sequence[str]]) -> dict[str, dict[str, list[list[str]]]]:
    """Return, for each program and each lock, the words that follow the program in each rule."""
    programs: dict[str, dict[str, list[list[str]]]] = defaultdict(lambda: defaultdict(list))
    for name, commands in rules.items():
        for program, *words in map(str.split, commands):
            programs[program][name].append(words)
            if program != RUNNER:
                programs[RUNNER][name].append([program, *words])
    return programs


def _shim(program: str, locks: Mapping[str, Sequence[Sequence[str]]]) -> str:
    lines = [f'locate {shlex.quote(program)} "$@"']
    for number, (name, patterns) in enumerate(locks.items()):
        words = " ".join(shlex.quote("".join(f"{word} " for word in pattern)) for pattern in patterns)
        lines += [
            f"_lock{number}=",
            f"for _rule in {words}; do",
            f'    matches "$_rule" "$@" && _lock{number}={shlex.quote(name)} && break',
            "done",
        ]
    matched = "".join(f"$_lock{number}" for number in range(len(locks)))
    names = " ".join(f'${{_lock{number}:+"$_lock{number}"}}' for number in range(len(locks)))
    lines += [
        f'[ -n "{matched}" ] && can_lock &&',
        f'    exec {shlex.join(entry.command("lock"))} {names} -- "$DAGMUX_REAL" "$@"',
        'exec "$DAGMUX_REAL" "$@"\n',
    ]
    return "\n".join(lines)


def _dagmux() -> str:
    return f"""case $1 in
    worker) shift; exec {shlex.join(entry.command("commands"))} "$@" ;;
    lock) [ -n "$DAGMUX_LOCKS" ] && shift && exec {shlex.join(entry.command("lock"))} "$@" ;;
esac
exec {shlex.quote(sys.executable)} -P -m dagmux_cli "$@"
"""


def _replace(file: Path, script: bytes) -> None:
    """Put a script in place by a rename, so that a shell which is reading the old one can finish."""
    if os.access(file, os.X_OK) and file.read_bytes() == script:
        return
    partial = file.with_name(f".{file.name}.{os.urandom(4).hex()}")
    partial.write_bytes(script)
    partial.chmod(0o700)
    partial.replace(file)
