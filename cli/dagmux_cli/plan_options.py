"""The options of the commands that read a plan. They need no run, so this imports no client."""

import click

chain_option = click.option(
    "--chain", is_flag=True, help="Let one worker take each run of consecutive tasks."
)
