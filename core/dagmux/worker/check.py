"""`dagmux worker check`: the task's checks and the gates, run by the worker before it reports done.

The engine only names the commands and says what it finds in the diff. The commands run as children of
this process, so an agent's sandbox holds for them.
"""

import os
import subprocess
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FAILED = 3
NESTED = "DAGMUX_CHECKING"
"""This variable is set in the commands that `check` runs."""


def run(checklist: "dict[str, Any]", worktree: str) -> int:
    """Run all that the engine's `checklist` names, print each result, and return the exit code."""
    before = _uncommitted(worktree)
    results = [(found["name"], found["passed"]) for found in checklist["findings"]]
    for found in checklist["findings"]:
        if not found["passed"]:
            print(f"== {found['name']}\n{found['output']}\n", flush=True)
    for check in checklist["commands"]:
        label = f"{check['name']}: {check['command']}"
        print(f"== {label}", flush=True)
        process = subprocess.run(
            ["/bin/sh", "-c", check["command"]],
            cwd=worktree,
            env={**os.environ, "PWD": worktree, NESTED: "1"},
            stdin=subprocess.DEVNULL,
            stderr=sys.stdout,
            check=False,
        )
        print(f"Exit code {process.returncode}.\n" if process.returncode else "", flush=True)
        results.append((label, process.returncode == 0))

    for label, passed in results:
        print(f"{'pass' if passed else 'FAIL'}  {label}")
    for flag in checklist["flags"]:
        print(f"The reviewer will be warned: {flag}")
    if written := [path for path, stamp in _uncommitted(worktree).items() if before.get(path) != stamp]:
        shown = ", ".join(written[:20]) + (f" and {len(written) - 20} more" if len(written) > 20 else "")
        print(f"These files changed during the checks, and are now part of your change: {shown}.")
        print("Remove or restore those that do not belong in it.")
    if failures := sum(not passed for _, passed in results):
        print(f"{failures} of {len(results)} checks failed. This has cost you no rework round.")
        return FAILED
    print("All checks pass.")
    return 0


def _uncommitted(worktree: str) -> "dict[str, int]":
    """When each file that differs from HEAD was last written. git writes nothing here, as in a sandbox."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    command = ["git", "--no-optional-locks", "status", *options]
    rows = subprocess.run(command, cwd=worktree, capture_output=True, check=False).stdout.split(b"\0")
    stamps = {}
    for path in (row[3:] for row in rows if row):
        file = os.path.join(os.fsencode(worktree), path)
        stamps[path.decode(errors="replace")] = os.lstat(file).st_mtime_ns if os.path.lexists(file) else 0
    return stamps
