"""The demo from its start to the finished program."""

import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from dagmux.client.prepare import Options, prepare
from dagmux.plan.load import load_plan
from dagmux.plan.model import Review
from dagmux.setup import scratch
from dagmux_cli.demo import guide
from dagmux_cli.demo.at_prompt import AtPrompt
from dagmux_cli.demo.sandbox import sandbox
from dagmux_cli.terminal import heading, indented, interactive, say

_ROWS_FOR_A_LARGE_PICTURE = 32


def play(
    folder: Path | None, *, yes: bool, review: Review | None, no_tui: bool, guided: bool, pace: float
) -> None:
    with sandbox(folder, pace) as client:
        root = client.repo.root
        say(f"The demo plays in {root}. Its workers are scripts, and the engine is the real one.")
        start = prepare(client, load_plan("plan.toml", root), Options(yes=yes, review=review))
        handle = client.run(start.setup.name)
        after = handle.last_event()
        handle.request(start)
        try:
            if interactive() and not no_tui:
                from dagmux_tui.app import open_app

                open_app(client, handle.name, guide=partial(guide.tip, client) if guided else None)
            else:
                AtPrompt(client, unattended=yes and review == "auto", guided=guided).play(handle, after)
        finally:
            landed = handle.load().state == "landed"
            again = f"`dagmux demo --dir {shlex.quote(str(root.parent))}`"
            if not landed:
                say(f"\nThe demo has stopped, with its workers. {again} goes on from here.")
        has_session = guide.has_landed_a_session(client)
    if landed:
        _show_result(root)
        if not has_session:
            say(f"The demo's last part is a session. {again} goes on with it.")


def _show_result(root: Path) -> None:
    heading("This is the program that the workers built:")
    sys.stdout.flush()
    columns, rows = shutil.get_terminal_size((80, 50))
    # On a low terminal a small picture leaves room for the history.
    width = min(62 if rows >= _ROWS_FOR_A_LARGE_PICTURE else 36, columns - 2)
    subprocess.run([sys.executable, "fractal.py", "--width", str(width)], cwd=root)
    heading("This has landed on main, as one commit for each piece of work:")
    indented(scratch.history(root))
    say(f"It is in {root}. Try `dagmux report` there.")
    say('In your own repository, begin with `dagmux new "A JOB"` or `dagmux run PLAN`.')
