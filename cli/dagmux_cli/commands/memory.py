"""`dagmux memory`: see and correct what later briefs are told."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

import click

from dagmux.base.text import plain
from dagmux.memory import Entry, Memory
from dagmux.repo import Repo

json_option = click.option("--json", "as_json", is_flag=True, help="Print the entries as JSON.")


@click.group("memory")
def memory_command() -> None:
    """Search and correct what dagmux remembers between runs."""


@memory_command.command()
@click.argument("words", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True, help="Most to show.")
@json_option
def search(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show the entries that hold all of WORDS, or else the newest."""
    path, entries = Repo.find().memory, []
    if path.exists():
        with Memory(path) as memory:
            entries = memory.search(" ".join(words), limit)
    if not entries and not as_json:
        empty = "Nothing is remembered yet. Merged tasks add to the memory, and so does `dagmux memory add`."
        click.echo("No entry holds all of those words." if words else empty, err=True)
    _show(entries, as_json)


@memory_command.command()
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--files", multiple=True, metavar="GLOB", help="A path that it concerns, from the root. Repeatable."
)
@json_option
def add(text: tuple[str, ...], files: tuple[str, ...], as_json: bool) -> None:
    """Remember a fact for the tasks that it bears on."""
    with Memory(Repo.find().create().memory) as memory:
        _show([memory.add(" ".join(text), files)], as_json, "Remembered:")


@memory_command.command()
@click.argument("ids", nargs=-1, type=int, required=True, metavar="ID...")
@json_option
def forget(ids: tuple[int, ...], as_json: bool) -> None:
    """Remove entries, by the ids that `search` shows."""
    with Memory(Repo.find().create().memory) as memory:
        _show(memory.forget(ids), as_json, "Forgotten:")


def _show(entries: Sequence[Entry], as_json: bool, heading: str = "") -> None:
    times = [datetime.fromtimestamp(entry.at, UTC) for entry in entries]
    if as_json:
        rows = zip(entries, times, strict=True)
        click.echo(
            json.dumps([e._asdict() | {"at": at.isoformat(timespec="seconds")} for e, at in rows], indent=2)
        )
        return
    if heading:
        click.echo(heading)
    width = max((len(str(entry.id)) for entry in entries), default=0)
    indent = " " * (width + 2)
    for entry, at in zip(entries, times, strict=True):
        click.echo(f"{entry.id:>{width}}  " + plain(entry.text).replace("\n", f"\n{indent}"))
        click.secho(f"{indent}{plain(entry.source)}, {at.astimezone():%Y-%m-%d}", dim=True)
