"""`dagmux logs`: what a task's pane has shown."""

import time

import click

from dagmux.client.logs import LogFollower, transcript
from dagmux.errors import DagmuxError
from dagmux_cli.lookup import find_run
from dagmux_cli.options import run_option, task_argument


@click.command("logs")
@task_argument
@click.option("-f", "--follow", "following", is_flag=True, help="Go on printing while the task runs.")
@run_option
def logs_command(task: str, following: bool, name: str | None) -> None:
    """Print what a task's pane has shown, as plain text.

    The log outlives the window and the worktree. Past 20 MB it keeps its end.
    """
    handle = find_run(name, "read", task)
    worker = handle.started_worker(handle.load(), task)
    log = LogFollower(handle.log_path(worker))
    unfinished_line = b""
    while True:
        following = following and handle.load().progress[task].state in ("running", "plan_ready")
        run = handle.load()
        try:
            handle.fetch_log(run, run.workers.get(worker.id) or run.former[worker.id])
        except DagmuxError as error:
            click.echo(f"dagmux: {error.message} This is the log as it was last fetched.", err=True)
            following = False
        data = unfinished_line + log.read()
        end = data.rfind(b"\n") + 1 if following else len(data)
        click.echo(transcript(data[:end]), nl=False)
        unfinished_line = data[end:]
        if not following:
            break
        time.sleep(0.2)
