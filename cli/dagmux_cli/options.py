"""What many commands share: `--run`, other options, and the ids that the shell completes."""

import math
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any

import click
from click.shell_completion import CompletionItem

from dagmux.base.text import one_line
from dagmux.client.connection import Client
from dagmux.client.engine_link import refuse_inside_worker
from dagmux.errors import DagmuxError, Usage

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


class ChangingCommand(click.Command):
    """A command that changes a run. A worker is refused before its arguments are even looked at."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and not {"--dry-run", *ctx.help_option_names}.intersection(args):
            refuse_inside_worker()
        ctx.allow_extra_args = True
        rest = super().parse_args(ctx, args)
        if rest and not ctx.resilient_parsing:
            hint = "A text of several words needs quotes around it, and a setting needs its option."
            ctx.fail(f"There is no place for `{one_line(' '.join(rest), 60)}`. {hint}")
        return rest


class FiniteRange(click.FloatRange):
    """A number in a range. click alone lets `nan` through, since no comparison holds for it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def parse_ids(values: Iterable[str], known: Collection[str]) -> tuple[str, ...]:
    """The ids in comma-separated `values`. An id that holds a comma is given by itself."""
    groups = ([value] if value in known else map(str.strip, value.split(",")) for value in values)
    return tuple(dict.fromkeys(id for group in groups for id in group if id))


def not_blank(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text is not None and not text.strip() and not ctx.resilient_parsing:
        raise Usage(f"{param.get_error_hint(ctx)} is empty.", "Say in words what the worker should know.")
    return text


def completer(choices: Callable[[Client, str], dict[str, str]]) -> Completer:
    """Complete from the words that `choices` finds in a run. Where there is no run, there are none."""

    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        with suppress(DagmuxError, OSError):
            client, name = Client.open(), ctx.params.get("name") or ctx.find_root().params.get("run")
            if name is None and isinstance(ctx.command, ChangingCommand):
                name = client.current()
            return _completions(choices(client, client.pick(name)), typed)
        return []

    return complete


def run_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    with suppress(DagmuxError, OSError):
        return _completions({name: head.state for name, head in Client.open().heads().items()}, typed)
    return []


def _completions(words: dict[str, str], typed: str) -> list[CompletionItem]:
    return [
        CompletionItem(word, help=one_line(text, 60))
        for word, text in words.items()
        if word.startswith(typed)
    ]


@completer
def task_ids(client: Client, name: str) -> dict[str, str]:
    return {id: progress.state for id, progress in client.load(name).progress.items()}


@completer
def decision_ids(client: Client, name: str) -> dict[str, str]:
    return {one.id: f"{one.kind}: {one.summary}" for one in client.load(name).queue()}


def run_name(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    """The value of `--run`, whether it stands after the command or before it."""
    name = ctx.find_root().params.get("run") if name is None else name
    # An unset shell variable must not turn `abort --run "$RUN"` on the default run.
    if name is not None and not name.strip() and not ctx.resilient_parsing:
        raise Usage("--run is empty.", "Give a run's name; `dagmux runs` lists them.")
    return name


def new_run_name(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    name = ctx.find_root().params.get("run") if name is None else name
    if name is not None and (not name or name != one_line(name, 100)) and not ctx.resilient_parsing:
        raise Usage("--run cannot name a run so.", "Give a name of one line, and 100 characters at most.")
    return name


run_option = click.option(
    "--run",
    "name",
    metavar="NAME",
    callback=run_name,
    shell_complete=run_names,
    help="The run that is meant. Default: the live one to steer, else the newest.",
)


def run_argument(*, required: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Let a command that acts on a whole run take its name as an argument, as well as by `--run`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_one_name(argument: str | None, name: str | None, **others: Any) -> None:
            if argument is not None and not argument.strip():
                raise Usage("NAME is empty.", "Give a run's name; `dagmux runs` lists them.")
            if argument and name and argument != name:
                raise Usage(f"`{argument}` and `--run {name}` name two runs.", "Give one of them.")
            if required and not (argument or name):
                raise Usage("The session's NAME is missing.", "`dagmux status` lists the sessions.")
            command(name=argument or name, **others)

        metavar = "NAME" if required else "[NAME]"
        declare = click.argument("argument", metavar=metavar, required=False, shell_complete=run_names)
        return declare(run_option(with_one_name))

    return decorate


new_run_option = click.option(
    "--run", "name", metavar="NAME", callback=new_run_name, help="The name of a new run. Default: the plan's."
)
host_option = click.option(
    "--host",
    "hosts",
    metavar="NAME",
    multiple=True,
    help="Run workers on this host from your own configuration. Repeatable; `local` is a name too.",
)
no_tui_option = click.option(
    "--no-tui", is_flag=True, help="Print progress lines instead of opening the cockpit."
)
task_argument = click.argument("task", shell_complete=task_ids)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
