"""The demo from its start to the finished program."""

import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from dagmux.client.connection import Client
from dagmux.client.prepare import Options, prepare
from dagmux.errors import Refused
from dagmux.plan.load import load_plan
from dagmux.plan.model import Review
from dagmux.run.requests import Answer, AnyRequest, Approve, Land
from dagmux.run.state import Decision, Run
from dagmux_cli.asking import ask_about, pass_gate
from dagmux_cli.cockpit import open_cockpit
from dagmux_cli.commands.finish import land
from dagmux_cli.demo.stage import stage
from dagmux_cli.details import print_decision
from dagmux_cli.follow import last_entry, print_entries, updates
from dagmux_cli.terminal import heading, interactive, say


def play(folder: Path | None, *, yes: bool, review: Review | None, no_tui: bool, pace: float) -> None:
    with stage(folder, pace) as client:
        root = client.repo.root
        say(f"The demo plays in {root}. Its workers are scripts, and the engine is the real one.")
        start = prepare(client, load_plan("plan.toml", root), Options(yes=yes, review=review))
        name = start.setup.name
        after = last_entry(client, name)
        client.request(name, start)
        try:
            if interactive() and not no_tui:
                open_cockpit(name)
            else:
                _narrate(client, name, after, unattended=yes and review == "auto")
        finally:
            landed = client.load(name).state == "landed"
            if not landed:
                again = f"dagmux demo --dir {shlex.quote(str(root.parent))}"
                say(f"\nThe demo has stopped, with its workers. `{again}` goes on from here.")
    if landed:
        _present(root)


def _narrate(client: Client, name: str, after: int, *, unattended: bool) -> None:
    """Print progress and settle each decision, until the run has landed."""
    if client.load(name).state == "proposed":
        pass_gate(client, name)
    with closing(updates(client, name, after)) as steps:
        for run, entries in steps:
            print_entries(run, entries)
            if run.state in ("landed", "aborted"):
                return
            if run.decisions:
                _settle(client, run, run.queue()[0], unattended)


def _settle(client: Client, run: Run, decision: Decision, unattended: bool) -> None:
    if unattended and (part := _stand_in(run, decision)):
        what, request = part
        say(f"Unattended, so the demo itself {what}.", "magenta")
        client.request(run.name, request)
    elif decision.kind == "land":
        land(client, run.name, Land(), yes=False)
    elif interactive():
        ask_about(client, run, decision)
    else:
        print_decision(client, run, decision, with_commands=False)
        hint = "Run it on a terminal, or unattended with `--no-tui --yes --review auto`."
        raise Refused("The demo needs a decision, and there is no terminal to ask on.", hint)


def _stand_in(run: Run, decision: Decision) -> tuple[str, AnyRequest] | None:
    """What the demo does in the operator's place. Trouble is never waved through."""
    id = decision.id
    parts: dict[str, tuple[str, AnyRequest]] = {
        "review": (f"approves the checkpoint `{id}`", Approve(id, rev=decision.rev)),
        "split": (f"accepts the {decision.mode} split `{id}`", Approve(id)),
        "question": (f"answers `{id}` with: fire", Answer(id, "fire")),
        "land": (f"lands the result on {run.setup.base}", Land(run.head.tip)),
    }
    return parts.get(decision.kind)


def _present(root: Path) -> None:
    heading("Landed. This is the program that the workers built:")
    sys.stdout.flush()
    subprocess.run([sys.executable, "fractal.py"], cwd=root)
    say(f"It is in {root}")
    say("There, try `python3 fractal.py julia`, `git log --graph` and `dagmux report`.")
    say("In a repository of your own, begin with `dagmux init` and `dagmux run PLAN`.")
