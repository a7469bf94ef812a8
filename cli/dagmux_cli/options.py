"""What many commands share: `--run`, ids that the shell completes, and the way to the engine."""

import math
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

import click
from click.shell_completion import CompletionItem

from dagmux.base.text import listing, one_line
from dagmux.client.connection import Client
from dagmux.client.engine_link import refuse_inside_worker
from dagmux.errors import DagmuxError, Usage
from dagmux.run.requests import AnyRequest
from dagmux.run.state import FINISHED, Run
from dagmux_cli.terminal import say

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


class Changing(click.Command):
    """A command that changes a run. A worker is refused before its arguments are even looked at."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and not {"--dry-run", *ctx.help_option_names}.intersection(args):
            refuse_inside_worker()
        return super().parse_args(ctx, args)


class Amount(click.FloatRange):
    """A number in a range. click alone lets `nan` through, since no comparison holds for it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def meant(client: Client, name: str | None, *, to_change: bool = False) -> str:
    """The named run, or the newest. Where that one is finished and another is not, a reminder is printed."""
    picked, heads = client.pick(name, to_change=to_change), client.heads()
    live = [run for run, head in heads.items() if head.state not in FINISHED]
    if name is None and live and picked not in live:
        say(
            f"This is `{picked}`, the newest run. Also live: {listing(live)}; name one with --run.",
            "yellow",
            err=True,
        )
    return picked


def read(name: str | None) -> tuple[Client, Run]:
    """The run that a command looks at."""
    client = Client.open()
    return client, client.load(meant(client, name))


def change(name: str | None, request: AnyRequest) -> None:
    """Send a request to the run, and print the reply."""
    client = Client.open()
    say(client.request(meant(client, name, to_change=True), request))


def ids_in(values: Iterable[str], known: Collection[str]) -> tuple[str, ...]:
    """The ids in comma-separated `values`. An id that holds a comma is given by itself."""
    groups = ([value] if value in known else map(str.strip, value.split(",")) for value in values)
    return tuple(dict.fromkeys(id for group in groups for id in group if id))


def not_blank(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text is not None and not text.strip() and not ctx.resilient_parsing:
        raise Usage(f"{param.get_error_hint(ctx)} is empty.", "Say in words what the worker should know.")
    return text


def completer(choices: Callable[[Client, str | None], dict[str, str]]) -> Completer:
    """Completion from words and their descriptions. Where there is no run, there are none."""

    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        with suppress(DagmuxError, OSError):
            words = choices(Client.open(), ctx.params.get("name") or ctx.find_root().params.get("run"))
            return [CompletionItem(w, help=one_line(h, 60)) for w, h in words.items() if w.startswith(typed)]
        return []

    return complete


@completer
def run_names(client: Client, _: str | None) -> dict[str, str]:
    return {name: head.state for name, head in client.heads().items()}


@completer
def task_ids(client: Client, name: str | None) -> dict[str, str]:
    return {id: progress.state for id, progress in client.load(client.pick(name)).progress.items()}


@completer
def decision_ids(client: Client, name: str | None) -> dict[str, str]:
    return {one.id: f"{one.kind}: {one.summary}" for one in client.load(client.pick(name)).queue()}


run_option = click.option(
    "--run",
    "name",
    metavar="NAME",
    callback=lambda ctx, _, name: name or ctx.find_root().params.get("run"),
    shell_complete=run_names,
    help="The run that is meant. Default: the newest.",
)
task_argument = click.argument("task", shell_complete=task_ids)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
