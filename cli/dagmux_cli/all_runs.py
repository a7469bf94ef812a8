"""`status --all`: the runs of every repository, for a person, a script or a status line."""

from typing import NamedTuple

import click

from dagmux.base.text import one_line
from dagmux.client.connection import Client
from dagmux.client.repositories import Unreadable, known_repositories, open_runs, short_path
from dagmux.errors import DagmuxError
from dagmux.repo import Repo
from dagmux.run.query import sessions
from dagmux.run.query.status import Status
from dagmux.run.state import FINISHED, Run
from dagmux_cli.overview import headline
from dagmux_cli.terminal import indented, print_json, say, styled, table


class Repository(NamedTuple):
    repo: Repo
    runs: list[Status]
    engine_pid: int | None
    engine_trouble: str = ""

    @property
    def needs(self) -> int:
        """How many decisions are open, and how many sessions wait for the operator's next words."""
        return sum(len(one.run.decisions) or _turn(one.run) == "your turn" for one in self.runs)


def read_all() -> tuple[list[Repository], list[Unreadable]]:
    """The repositories that have an open run, with those that need a person first."""
    repos, unreadable = known_repositories()
    found = []
    for repo in repos:
        try:
            client = Client(repo)
            if runs := [client.run(name).status() for name in open_runs(client)]:
                found.append(Repository(repo, runs, client.engine_pid(), client.why_engine_stalled()))
        except (DagmuxError, OSError) as error:
            unreadable.append(Unreadable(repo.root, "cannot be read", str(error)))
    return sorted(found, key=lambda one: (not one.needs, one.repo.root.name)), unreadable


def print_all_json() -> None:
    found, unreadable = read_all()
    print_json(
        [
            status.as_json(one.engine_pid, one.engine_trouble) | {"repo": str(one.repo.root)}
            for one in found
            for status in one.runs
        ]
    )
    for root, problem, remedy in unreadable:
        say(f"dagmux: {root}: {problem}. {remedy}", err=True)


def print_all() -> None:
    found, unreadable = read_all()
    for one in found:
        click.echo(f"{styled(one.repo.root.name, bold=True)}  {styled(short_path(one.repo.root), dim=True)}")
        for run in (status.run for status in one.runs):
            session = f"{styled(run.name, bold=True)} · session · {_turn(run)}"
            click.echo(f"  {session if run.is_session else headline(run)} · onto {styled(run.setup.base)}")
            table(
                ("", styled(each.id, bold=True), styled(each.kind, "yellow"), one_line(each.summary))
                for each in run.queue()
            )
        if _is_stopped(one):
            command = "dagmux resume" if len(one.runs) == 1 else "dagmux resume NAME"
            say(f"  Its engine is stopped. `{command}` there brings it back.", "red")
        elif one.engine_trouble:
            say(f"  {one.engine_trouble}", "red")
        click.echo()
    for root, problem, remedy in unreadable:
        click.echo(f"{styled(root.name, bold=True)}  {styled(short_path(root))}  {styled(problem, 'red')}")
        indented(remedy)
    if not found:
        say("No agent is running in any repository.")


def short_form(found: list[Repository]) -> str:
    """One line of counts, such as `2 need you, 5 working`. It holds no name, so tmux expands nothing."""
    needs = sum(one.needs for one in found)
    runs = [status.run for one in found if not _stands_still(one) for status in one.runs]
    working = sum(
        progress.state in ("running", "checking") and id not in run.decisions and _turn(run) == "working"
        for run in runs
        for id, progress in run.progress.items()
    )
    counts = {
        "needs you" if needs == 1 else "need you": needs,
        "working": working,
        "stopped": sum(
            _stands_still(one) or _turn(each.run) == "stopped" for one in found for each in one.runs
        ),
    }
    return ", ".join(f"{count} {words}" for words, count in counts.items() if count)


def _turn(run: Run) -> sessions.Turn:
    return sessions.turn(run) if run.is_session else "working"


def _is_stopped(one: Repository) -> bool:
    return not one.engine_pid and any(status.run.state not in FINISHED for status in one.runs)


def _stands_still(one: Repository) -> bool:
    return _is_stopped(one) or bool(one.engine_trouble)
