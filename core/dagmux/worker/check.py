"""`dagmux worker check`: the task's checks and the gates, run by the worker before it reports done.

The engine only names the commands and says what it finds in the diff. The commands run as children of
this process, so an agent's sandbox holds for them.
"""

import hashlib
import os
import subprocess
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FAILED = 3
NESTED = "DAGMUX_CHECKING"
"""This variable is set in the commands that `check` runs."""
PATHS_SHOWN = 20


def run(checklist: "dict[str, Any]", worktree: str) -> int:
    """Run all that the engine's `checklist` names, print each result, and return the exit code."""
    first = files = Uncommitted(worktree)
    results = [(found["name"], found["passed"]) for found in checklist["findings"]]
    for found in checklist["findings"]:
        if not found["passed"]:
            print(f"== {found['name']}\n{found['output']}\n")
    for check in checklist["commands"]:
        label = f"{check['name']}: {check['command']}"
        print(f"== {label}", flush=True)
        if code := _run_command(check["command"], worktree):
            print(f"Exit code {code}.")
        before, files = files, Uncommitted(worktree)
        if rewritten := files.rewritten_since(before) if check["is_gate"] else []:
            print(
                f"A gate fails if it changes a file, and this one changed tracked files: {_list(rewritten)}."
            )
            print("Keep its changes, and check again.")
        print()
        results.append((label, not (code or rewritten)))

    for label, passed in results:
        print(f"{'pass' if passed else 'FAIL'}  {label}")
    for flag in checklist["flags"]:
        print(f"The reviewer will be warned: {flag}")
    if written := [path for path, digest in files.digests.items() if first.digests.get(path) != digest]:
        print(f"These files changed during the checks, and are now part of your change: {_list(written)}.")
        print("Remove or restore those that do not belong in it.")
    if failures := sum(not passed for _, passed in results):
        if checklist.get("set_up") and (inputs := checklist["set_up_inputs"]):
            print(f"If you have changed {_list(inputs)}, set-up runs again before the real checks.")
            print(f"It has not run for these. To run it yourself: {' && '.join(checklist['set_up'])}")
        print(f"{failures} of {len(results)} checks failed. This has cost you no rework round.")
        return FAILED
    print("All checks pass.")
    return 0


class Uncommitted:
    """The files that differ from HEAD at one moment. git writes nothing for this, so a sandbox allows it."""

    def __init__(self, worktree: str) -> None:
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
        command = ["git", "--no-optional-locks", "status", *options]
        output = subprocess.run(command, cwd=worktree, capture_output=True, check=False).stdout
        rows = [os.fsdecode(row) for row in output.split(b"\0") if row]
        self.digests = {row[3:]: _digest(os.path.join(worktree, row[3:])) for row in rows}
        self.untracked = {row[3:] for row in rows if row[:2] == "??"}

    def rewritten_since(self, before: "Uncommitted") -> "list[str]":
        """The changed files that a commit made at `before` would have held."""
        paths = (self.digests.keys() - self.untracked) | before.digests.keys()
        return sorted(path for path in paths if self.digests.get(path) != before.digests.get(path))


def _run_command(command: str, worktree: str) -> int:
    env = {**os.environ, "PWD": worktree, NESTED: "1"}
    argv = ["/bin/sh", "-c", command]
    return subprocess.call(argv, cwd=worktree, env=env, stdin=subprocess.DEVNULL, stderr=sys.stdout)


def _digest(path: str) -> bytes:
    if os.path.islink(path):
        return os.fsencode(os.readlink(path))
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return b""


def _list(paths: "list[str]") -> str:
    shown = os.fsencode(", ".join(paths[:PATHS_SHOWN])).decode(errors="replace")
    return shown if len(paths) <= PATHS_SHOWN else f"{shown} and {len(paths) - PATHS_SHOWN} more"
