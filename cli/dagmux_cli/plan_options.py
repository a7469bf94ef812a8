"""The options of the commands that read a plan. They need no run, so this imports no client."""

import click

chain_option = click.option(
    "--chain", is_flag=True, help="Let one worker take each run of consecutive tasks."
)
format_option = click.option(
    "--format", metavar="NAME", help="Read the plan with this reader, such as checklist or steps."
)
