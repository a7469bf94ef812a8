"""The demo from its start to the finished program."""

import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from dagmux.client.handle import RunHandle
from dagmux.client.prepare import Options, prepare
from dagmux.errors import Refused
from dagmux.plan.load import load_plan
from dagmux.plan.model import Review
from dagmux.run.requests import Answer, AnyRequest, Approve, Land
from dagmux.run.state import Decision, Run
from dagmux_cli.cockpit import open_cockpit
from dagmux_cli.demo.sandbox import sandbox
from dagmux_cli.details import print_decision
from dagmux_cli.follow import print_entries, updates
from dagmux_cli.landing import land
from dagmux_cli.prompts import ask_for_decision, ask_to_start
from dagmux_cli.terminal import heading, interactive, say


def play(folder: Path | None, *, yes: bool, review: Review | None, no_tui: bool, pace: float) -> None:
    with sandbox(folder, pace) as client:
        root = client.repo.root
        say(f"The demo plays in {root}. Its workers are scripts, and the engine is the real one.")
        start = prepare(client, load_plan("plan.toml", root), Options(yes=yes, review=review))
        handle = client.run(start.setup.name)
        after = handle.last_event()
        handle.request(start)
        try:
            if interactive() and not no_tui:
                open_cockpit(handle.name)
            else:
                _follow(handle, after, unattended=yes and review == "auto")
        finally:
            landed = handle.load().state == "landed"
            if not landed:
                again = f"dagmux demo --dir {shlex.quote(str(root.parent))}"
                say(f"\nThe demo has stopped, with its workers. `{again}` goes on from here.")
    if landed:
        _show_result(root)


def _follow(handle: RunHandle, after: int, *, unattended: bool) -> None:
    """Print progress and settle each decision, until the run has landed."""
    if handle.load().state == "proposed":
        ask_to_start(handle)
    with closing(updates(handle, after)) as steps:
        for run, entries in steps:
            print_entries(run, entries)
            if run.state in ("landed", "aborted"):
                return
            if run.decisions:
                _decide(handle, run, run.queue()[0], unattended)


def _decide(handle: RunHandle, run: Run, decision: Decision, unattended: bool) -> None:
    if unattended and (action := _unattended_action(run, decision)):
        what, request = action
        say(f"Unattended, so the demo itself {what}.", "magenta")
        handle.request(request)
    elif decision.kind == "land":
        land(handle, Land(), yes=False)
    elif interactive():
        ask_for_decision(handle, run, decision)
    else:
        print_decision(handle, run, decision, with_commands=False)
        hint = "Run it on a terminal, or unattended with `--no-tui --yes --review auto`."
        raise Refused("The demo needs a decision, and there is no terminal to ask on.", hint)


def _unattended_action(run: Run, decision: Decision) -> tuple[str, AnyRequest] | None:
    """What the demo does in the operator's place. Trouble is never waved through."""
    id = decision.id
    actions: dict[str, tuple[str, AnyRequest]] = {
        "review": (f"approves the checkpoint `{id}`", Approve(id, rev=decision.rev)),
        "split": (f"accepts the {decision.mode} split `{id}`", Approve(id)),
        "question": (f"answers `{id}` with: fire", Answer(id, "fire")),
        "land": (f"lands the result on {run.setup.base}", Land(run.head.tip)),
    }
    return actions.get(decision.kind)


def _show_result(root: Path) -> None:
    heading("Landed. This is the program that the workers built:")
    sys.stdout.flush()
    subprocess.run([sys.executable, "fractal.py"], cwd=root)
    say(f"It is in {root}")
    say("There, try `python3 fractal.py julia`, `git log --graph` and `dagmux report`.")
    say("In a repository of your own, begin with `dagmux init` and `dagmux run PLAN`.")
