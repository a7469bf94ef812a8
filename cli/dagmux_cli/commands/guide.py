"""`dagmux guide`: instructions for the operator's own agent."""

from importlib.resources import files

import click


@click.command("guide")
def guide_command() -> None:
    """Print a guide that lets your own agent write and watch a plan.

    It leaves approving and landing to you. Save it where your agent reads instructions, such as
    .claude/skills/dagmux/SKILL.md, or tell the agent to run this command.
    """
    click.echo(files(__package__).joinpath("guide.md").read_text("utf-8"), nl=False)
