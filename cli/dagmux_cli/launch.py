"""Starting a plan's run, and staying with it in the cockpit or with progress lines."""

from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.client.prepare import Options, prepare
from dagmux.plan.model import Plan
from dagmux_cli.findings import print_findings
from dagmux_cli.follow import follow
from dagmux_cli.overview import command_prefix
from dagmux_cli.terminal import interactive, say


def launch(client: Client, plan: Plan, options: Options, *, detach: bool, no_tui: bool) -> int:
    """Start or continue the plan's run, stay with it as asked, and return the exit code."""
    start = prepare(client, plan, options)
    handle = client.run(start.setup.name)
    after = handle.last_event()
    reply = handle.request(start)
    if options.yes:
        print_findings([finding for finding in start.setup.findings if finding.level == "warning"], err=True)
    if interactive() and not (detach or no_tui):
        _watch_in_cockpit(handle, edits=reply.rpartition("\n")[0])
        return 0
    say(reply)
    if detach:
        prefix = command_prefix(handle)
        say(f"`{prefix}` opens the cockpit, and `{prefix} status` says how the run stands.", dim=True)
        return 0
    if handle.load().state == "proposed":
        from dagmux_cli.prompts import ask_to_start

        ask_to_start(handle)
    try:
        return follow(handle, after)
    except KeyboardInterrupt:
        say(f"\nThe run goes on. `{command_prefix(handle)} wait` follows it again.", err=True)
        return 130


def _watch_in_cockpit(handle: RunHandle, edits: str) -> None:
    """Open the cockpit. What is printed is read only after it closes, so it must still be true then."""
    from dagmux_cli.cockpit import open_cockpit

    if edits:
        say(edits)
    open_cockpit(handle.name, edits)
    run = handle.load()
    say(f"The run `{run.name}` is {run.state}. `{command_prefix(handle)}` opens it again.", dim=True)
