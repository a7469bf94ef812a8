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
from dagmux_cli.demo.sandbox import sandbox, stage
from dagmux_cli.terminal import heading, indented, interactive, say

_ROWS_FOR_A_LARGE_PICTURE = 32
_TO_KEEP = "With `--dir FOLDER` it keeps its repository."


def play(
    folder: Path | None, *, yes: bool, review: Review | None, no_tui: bool, guided: bool, pace: float
) -> None:
    unattended = not interactive() or (yes and review == "auto")
    with stage(folder) as place:
        again = f"`dagmux demo --dir {shlex.quote(str(place))}`"
        with sandbox(place, pace) as client:
            root = client.repo.root
            where = root if folder else f"{root}, which it removes at the end"
            say(f"The demo plays in {where}. Its workers are scripts, and the engine is the real one.")
            if not interactive():
                say("There is no terminal to ask on, so the demo takes your decisions itself.")
            start = prepare(
                client, load_plan("plan.toml", root), Options(yes=yes or unattended, review=review)
            )
            handle = client.run(start.setup.name)
            after = handle.last_event()
            handle.request(start)
            try:
                if interactive() and not no_tui:
                    from dagmux_tui.app import open_app

                    open_app(client, handle.name, guide=partial(guide.tip, client) if guided else None)
                else:
                    AtPrompt(client, unattended=unattended, guided=guided).play(handle, after)
            finally:
                landed = handle.load().state == "landed"
                if not landed:
                    hint = f"{again} goes on from here." if folder else _TO_KEEP
                    say(f"\nThe demo has stopped, with its workers. {hint}")
            has_session = guide.has_landed_a_session(client)
        if not landed:
            return
        _show_result(root)
    say(f"It is in {root}. Try `dagmux report` there." if folder else f"The demo has cleaned up. {_TO_KEEP}")
    if folder and not has_session:
        say(f"The demo's last part is a session. {again} goes on with it.")
    say('In your own repository, begin with `dagmux new "A JOB"` or `dagmux run PLAN`.')


def _show_result(root: Path) -> None:
    heading("This is the program that the workers built:")
    sys.stdout.flush()
    columns, rows = shutil.get_terminal_size((80, 50))
    # On a low terminal a small picture leaves room for the history.
    width = min(62 if rows >= _ROWS_FOR_A_LARGE_PICTURE else 30, columns - 2)
    subprocess.run([sys.executable, "fractal.py", "--width", str(width)], cwd=root)
    heading("This has landed on main, as one commit for each piece of work:")
    indented(scratch.history(root))
