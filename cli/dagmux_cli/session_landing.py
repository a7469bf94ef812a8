"""Landing a session at a prompt: check and gate its work, show that, ask, and land it."""

import click
from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.client.handle import RunHandle
from dagmux.errors import Invalid, Refused
from dagmux.run.query import commit_messages, sessions
from dagmux.run.requests import Approve, Land, Reject
from dagmux.run.state import Run
from dagmux.setup import drift
from dagmux_cli.terminal import heading, indented, interactive, print_diff, say

INTERRUPTED_SECONDS = 60
"""`land` waits this long for interrupted work, and then asks the operator to try again."""


def land_session(handle: RunHandle, run: Run, how: Land, *, yes: bool) -> None:
    name, run = run.name, _after_interruption(handle, run)
    how = replace(how, review=True, accept_dirty=True, message=how.message or handle.suggested_message(run))
    if refusal := handle.why_unavailable(run, how):
        raise refusal
    if dirty := handle.dirty_from_before(run):
        say(f"Uncommitted since before the session began, and part of this: {listing(dirty, 50)}.", "yellow")
        if not (yes or (interactive() and click.confirm("Commit those too?"))):
            raise Refused("Nothing was committed.", "Commit or stash them yourself, or pass --yes to agree.")
    if run.config.gates:
        say(f"Checking `{name}` and running the gates.", dim=True)
    outdated = drift.notice(run) if drift.has_drifted(run) else ""
    try:
        handle.request(how)
    except Refused as refusal:
        raise Refused(refusal.message, f"{refusal.hint}\n{outdated}".strip()) from None
    run = handle.load()
    if (decision := run.decisions.get(name)) is None or decision.kind != "review":
        raise Refused(f"`{name}` has gone back to work, so nothing has landed.", "Land it after its turn.")
    print_diff(handle.task_diff(run, name), pager=not yes)
    say(decision.detail)
    for flag in run.progress[name].flags:
        say(flag, "yellow")
    say(outdated, "yellow")
    if yes:
        say(handle.request(Approve(name, rev=decision.rev)))
    else:
        _ask(handle, run, decision.rev)


def _after_interruption(handle: RunHandle, run: Run) -> Run:
    """Finish the set-up or the landing that an engine left when it died, since it refuses a new landing."""
    if not (run.jobs and handle.revive()):
        return run
    say(f"`{run.name}` was interrupted. Finishing what was under way.", dim=True)
    return handle.load_when_idle(INTERRUPTED_SECONDS)


def _ask(handle: RunHandle, run: Run, rev: int) -> None:
    name, action = run.name, sessions.describe_landing(run)
    message = given = commit_messages.of_task(run, name)
    question = f"{action[0].upper()}{action[1:]}?"
    while interactive():
        heading("Message")
        indented(message)
        keys = click.Choice(["y", "n", "e"], case_sensitive=False)
        key = click.prompt(
            f"\n{question} [y]es, [n]o, [e]dit the message", "n", type=keys, show_choices=False
        )
        if key == "n":
            break
        if key == "e":
            message = commit_messages.cleaned(click.edit(message) or "") or message
            continue
        try:
            say(handle.request(Approve(name, rev=rev, commit_message="" if message == given else message)))
            return
        except (Refused, Invalid) as refusal:
            still_open = handle.load().decisions.get(name)
            if not still_open or still_open.rev != rev:
                raise
            say(str(refusal), "red", err=True)
    handle.request(Reject(name, "", rev))
    if interactive():
        raise Refused("Nothing was landed.")
    raise Refused(
        f"{question} There is no terminal to ask on, so nothing was landed.", "Pass --yes to agree."
    )
