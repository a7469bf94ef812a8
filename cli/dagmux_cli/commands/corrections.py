"""Correcting a task that is not finished: `edit` and `drop`."""

import click

from dagmux.errors import Usage
from dagmux.run.requests import Drop, EditChecks
from dagmux_cli.lookup import send_request
from dagmux_cli.options import ChangingCommand, run_option, task_argument

LISTS = ("--verify", "--files")


class WithLists(ChangingCommand):
    """click gives an option one value. Here each word up to the next option is one more for a list."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        option = ""
        for index, word in enumerate(args):
            if word == "--":
                words += args[index:]
                break
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option in LISTS and words[-1] != option:
                words.append(option)
            words.append(word)
        return super().parse_args(ctx, words)


@click.command("edit", cls=WithLists, options_metavar="")
@task_argument
@click.option("--verify", metavar="COMMAND...", multiple=True, help="Its checks, in place of the old ones.")
@click.option("--files", metavar="GLOB...", multiple=True, help="Its territory, in place of the old one.")
@run_option
def edit_command(task: str, verify: tuple[str, ...], files: tuple[str, ...], name: str | None) -> None:
    """Correct the checks or the territory of an unfinished task.

    A worker that is at work is told. Finished work is checked again, and an approval is void.
    An empty value, as in --verify '', removes them all.

    \b
    Examples:
      dagmux edit api --verify "pytest tests/api" "mypy src"
      dagmux edit api --files 'src/api/**' docs/api.md
    """
    if not (verify or files):
        raise Usage("There is nothing to change.", "Give --verify COMMAND or --files GLOB.")
    send_request(name, EditChecks(task, verify or None, files or None), task)


@click.command("drop", cls=ChangingCommand)
@task_argument
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--rev", type=int, metavar="N", help="Refuse if the review has changed since this rev.")
@run_option
def drop_command(task: str, paths: tuple[str, ...], rev: int | None, name: str | None) -> None:
    """Take files out of the change of a task in review.

    Each PATH, given from the repository's root, becomes as it was before the task. The work is saved
    under a ref first. The task is then checked again, and comes back for review.
    """
    send_request(name, Drop(task, paths, rev), task)
