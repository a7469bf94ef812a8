"""`dagmux demo`: a whole run with scripted workers, in a scratch repository."""

from pathlib import Path

import click

from dagmux.plan.model import Review
from dagmux_cli.options import ChangingCommand, FiniteRange, no_tui_option


@click.command("demo", cls=ChangingCommand)
@click.option("-y", "--yes", is_flag=True, help="Pass Gate 1.")
@click.option(
    "--review", type=click.Choice(["human", "auto"]), help="Who decides on a task: you, or its checks."
)
@no_tui_option
@click.option("--no-guide", is_flag=True, help="Leave out the tips on what happens and what to press.")
@click.option(
    "--dir",
    "folder",
    metavar="FOLDER",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="An empty folder to play in, or that of a demo to go on with. "
    "Default: a temporary one, which is removed at the end.",
)
@click.option(
    "--pace",
    metavar="FACTOR",
    type=FiniteRange(0, 100),
    default=1.0,
    help="Scales the workers' pauses: 2 takes twice as long, and 0 is as fast as can be.",
)
def demo_command(
    yes: bool, review: Review | None, no_tui: bool, no_guide: bool, folder: Path | None, pace: float
) -> None:
    """Try a plan and a session, with no key and no network.

    Scripted workers build a small program in a minute or two, through the real engine. They work ahead of
    your reviews, and each task lands as one commit. Your repositories, configuration and tmux server play
    no part. Without a terminal, the demo takes your decisions itself.

    \b
    Unattended, to the landing:
      dagmux demo --no-tui --yes --review auto
    """
    from dagmux_cli.demo.play import play

    play(folder, yes=yes, review=review, no_tui=no_tui, guided=not no_guide, pace=pace)
