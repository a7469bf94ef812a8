"""`dagmux diff`: a task's change, or the whole run's."""

import click

from dagmux.errors import Usage
from dagmux_cli.lookup import find_run
from dagmux_cli.options import run_option, task_ids
from dagmux_cli.terminal import print_diff, say


@click.command("diff")
@click.argument("task", required=False, shell_complete=task_ids)
@click.option("--since-review", is_flag=True, help="Only what has changed since your last review of TASK.")
@click.option(
    "--whole", is_flag=True, help="After a conflict, all of TASK's change, not the resolution alone."
)
@run_option
def diff_command(task: str | None, since_review: bool, whole: bool, name: str | None) -> None:
    """Print a task's change, or all that `land` would add.

    A task at work shows its worktree as it stands. From review on, it shows the commit that was checked.
    """
    handle = find_run(name, "read", task)
    run = handle.load()
    if task is None and run.is_session:
        task = run.name
    if task is None and (since_review or whole):
        raise Usage("--since-review and --whole are about one task.", "Name it: `dagmux diff TASK`.")
    if task is None:
        diff = handle.landing_diff(run)
    else:
        diff = handle.task_diff(run, task, since_review=since_review, whole=whole)
    print_diff(diff)
    if not diff:
        say("No changes.", dim=True, err=True)
