"""Printing to the operator and asking them. Outside text passes through here, and comes out plain."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import click

from dagmux.columns import cells, padded
from dagmux.text import plain

COLOURS = {
    **dict.fromkeys(("running", "checking", "approved"), "cyan"),
    **dict.fromkeys(("plan_ready", "review", "proposed", "waiting", "paused"), "yellow"),
    **dict.fromkeys(("merged", "complete", "landed"), "green"),
    **dict.fromkeys(("failed", "blocked", "partial", "deadlocked", "aborted"), "red"),
}
"""By the state of a task or a run."""
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_WIDEST_COLUMN = 32


def interactive() -> bool:
    """Whether a person is there to see a question and answer it."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    if not (text and (colour or bold or dim)) or os.environ.get("NO_COLOR"):
        return plain(text)
    return click.style(plain(text), fg=colour, bold=bold or None, dim=dim or None)


def say(text: str, colour: str | None = None, *, dim: bool = False, err: bool = False) -> None:
    """Print `text`, if there is any."""
    if text:
        click.echo(styled(text, colour, dim=dim), err=err)


def print_json(value: object) -> None:
    """One line of JSON, in ASCII, so that no control character in it reaches a terminal."""
    click.echo(json.dumps(value))


def heading(text: str) -> None:
    click.echo("\n" + styled(text, bold=True))


def indented(text: str, by: int = 2) -> None:
    say(textwrap.indent(plain(text).strip("\n"), " " * by))


def paragraph(text: str, indent: int = 0) -> None:
    """Print prose, wrapped on a terminal."""
    width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else sys.maxsize
    for line in plain(text).splitlines():
        wrapped = textwrap.fill(line, max(width - indent, 20), break_long_words=False, break_on_hyphens=False)
        click.echo(textwrap.indent(wrapped, " " * indent))


def table(rows: Iterable[Sequence[str]]) -> None:
    """Print indented columns of cells that `styled` made. A very long cell widens only its own row."""
    cells_by_row = list(rows)
    widths = [
        min(max(cells(plain(cell)) for cell in column), _WIDEST_COLUMN)
        for column in zip(*cells_by_row, strict=True)
    ]
    lines = (
        "  ".join(
            padded(cell, width + len(cell) - len(plain(cell)))
            for cell, width in zip(row, widths, strict=True)
        )
        for row in cells_by_row
    )
    if cells_by_row:
        click.echo("\n".join(f"  {line}".rstrip() for line in lines))


def print_diff(diff: str, *, pager: bool = True) -> None:
    """Print a diff: in colour and through the pager on a terminal, and as a patch elsewhere."""
    if not sys.stdout.isatty():
        click.echo("\r\n".join(map(plain, diff.split("\r\n"))), nl=False)
        return
    lines = plain(diff).removesuffix("\n").split("\n")
    text = "\n".join(
        styled(line, bold=True) if line.startswith("diff ") else styled(line, _DIFF_COLOURS.get(line[:1]))
        for line in lines
    )
    if pager and interactive() and len(lines) >= shutil.get_terminal_size().lines:
        click.echo_via_pager(text)
    elif diff:
        click.echo(text)
