"""Whether a run's gates and set-up are still those of dagmux.toml. A run reads that file only when asked."""

import os
from pathlib import Path

from dagmux.config.model import REPOSITORY_FILE
from dagmux.errors import DagmuxError
from dagmux.run.state import Run, Setup

_known: dict[tuple[str, str], tuple[Setup, int, bool]] = {}


def notice(run: Run, prefix: str = "dagmux") -> str:
    """Say that the run has drifted, and how to end that. `prefix` begins a command for a plan's run."""
    what = "session" if run.is_session else "run"
    command = f"dagmux resume {run.name}" if run.is_session else f"{prefix} resume"
    return (
        f"{REPOSITORY_FILE} has other gates or set-up than the {what}, "
        f"which keeps those that it started with. `{command}` reads it."
    )


def has_drifted(run: Run) -> bool:
    """Whether `resume` would give the run other gates, or worktrees that are prepared otherwise."""
    is_closed = run.head.session and run.head.session.closed
    if is_closed or run.head.started is None or run.state in ("landed", "aborted"):
        return False
    try:
        changed = os.stat(Path(run.setup.root, REPOSITORY_FILE)).st_mtime_ns
    except OSError:
        return False
    # Scripts and the cockpit ask all the time, so the file is read only once it has been written.
    if changed / 1e9 < run.head.created:
        return False
    key = (run.setup.root, run.name)
    if _known.get(key, ())[:2] != (run.setup, changed):
        _known[key] = (run.setup, changed, _differs(run.setup))
    return _known[key][2]


def _differs(setup: Setup) -> bool:
    from dagmux.config.load import load_config
    from dagmux.config.pins import keep_pinned
    from dagmux.plan.model import Plan

    layer = Plan(setup.name, setup.source, setup.format, (), config=setup.plan_config)
    try:
        config = load_config(Path(setup.root), layer, setup.flags)
    except DagmuxError:
        return False  # The file may be half edited, and `resume` would refuse it.
    config = keep_pinned(config, setup.config, setup.pinned, started=True)
    return (config.gates, config.worktree) != (setup.config.gates, setup.config.worktree)
