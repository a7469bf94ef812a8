"""`dagmux try`: run a result before it lands."""

import click

from dagmux.errors import Usage
from dagmux_cli.lookup import find_run
from dagmux_cli.options import ChangingCommand, run_option, task_ids
from dagmux_cli.terminal import say


class WithCommand(ChangingCommand):
    """click drops `--`, and would take the command's first word for the task."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        divide = args.index("--") if "--" in args else len(args)
        if divide == len(args) - 1 and not ctx.resilient_parsing:
            raise Usage("No command follows `--`.", "Leave it out for a shell.")
        rest = super().parse_args(ctx, args[:divide])
        ctx.params["command"] = tuple(args[divide + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command("try", cls=WithCommand)
@click.argument("task", required=False, shell_complete=task_ids)
@run_option
def try_command(task: str | None, command: tuple[str, ...], name: str | None) -> None:
    """Open a shell on the integrated result, or on one task's.

    The worktree is new and set up as a worker's is. With COMMAND, that runs there in place of the shell,
    and gives the exit code. Nothing done there lands: changes are saved under a ref, and the worktree goes.

    \b
    Examples:
      dagmux try
      dagmux try api -- npm run dev
    """
    handle = find_run(name, "finish", task)
    raise SystemExit(handle.try_out(task, command, lambda text: say(text, err=True)))
