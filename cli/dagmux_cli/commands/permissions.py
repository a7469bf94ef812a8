"""`dagmux permissions`: what agents may run unasked, and revoking that."""

import click

from dagmux.base.columns import counted
from dagmux.errors import Usage
from dagmux.run.query import permissions
from dagmux.run.requests import Revoke
from dagmux_cli.lookup import find_run, send_request
from dagmux_cli.options import ChangingCommand, json_option, run_option
from dagmux_cli.terminal import print_json, say, styled, table


@click.command("permissions", cls=ChangingCommand)
@click.option("--revoke", metavar="RULE", help="Ask again for this, for the rest of the run.")
@json_option
@run_option
def permissions_command(revoke: str | None, as_json: bool, name: str | None) -> None:
    """List or revoke the commands that agents may run unasked.

    They come from `permissions.allow`, from `approve --always`, and from the run's checks and gates.
    """
    if revoke is not None:
        if as_json:
            raise Usage("--json lists the rules, and --revoke changes them.", "Leave one out.")
        send_request(name, Revoke(revoke))
        return
    handle = find_run(name, "steer")
    rules, uses = permissions.listed(handle.load()), permissions.uses(handle.events())
    if as_json:
        print_json([{"rule": one.rule, "by": one.by, "uses": uses[one]} for one in rules])
    elif rules:
        table(
            (styled(permissions.SOURCES[one.by], dim=True), counted(uses[one], "use"), styled(one.rule))
            for one in rules
        )
    else:
        say("No command is allowed unasked. `dagmux approve ID --always` allows one.")
