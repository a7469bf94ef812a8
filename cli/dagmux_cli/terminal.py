"""Printing to the operator and asking them. Outside text passes through here, and comes out plain."""

import json
import os
import sys
import textwrap
from collections.abc import Iterable, Sequence

import click

from dagmux.base.columns import cells
from dagmux.base.text import plain

COLOURS = {
    **dict.fromkeys(("running", "working", "checking", "approved"), "cyan"),
    **dict.fromkeys(
        ("plan_ready", "review", "proposed", "waiting", "paused", "stopped", "your turn"), "yellow"
    ),
    **dict.fromkeys(("merged", "complete", "landed"), "green"),
    **dict.fromkeys(("failed", "blocked", "partial", "deadlocked", "aborted"), "red"),
}
"""Each state of a task or a run has one colour."""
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
    if text:
        click.echo(" " * indent + _hanging(plain(text), indent, _width()))


def table(rows: Iterable[Sequence[str]]) -> None:
    """Print indented columns of cells that `styled` made. The last one wraps under itself."""
    listed, width, lines = list(rows), _width(), []
    columns = list(zip(*listed, strict=True))[:-1]
    widths = [min(max(cells(plain(cell)) for cell in column), _WIDEST_COLUMN) for column in columns]
    for *leading, last in listed:
        gaps = (" " * (room - cells(plain(cell))) for cell, room in zip(leading, widths, strict=True))
        start = "  " + "".join(f"{cell}{gap}  " for cell, gap in zip(leading, gaps, strict=True))
        lines.append((start + _hanging(last, cells(plain(start)), width)).rstrip())
    if lines:
        click.echo("\n".join(lines))


def _width() -> int:
    return _size().columns if sys.stdout.isatty() else sys.maxsize


def _size() -> os.terminal_size:
    import shutil  # It loads three compression libraries, which a script that polls has no use for.

    return shutil.get_terminal_size()


def _hanging(text: str, indent: int, width: int) -> str:
    """`text` for a line that has reached column `indent`. Where it has to wrap, it loses its colours."""
    room, lines = max(width - indent, 30), text.split("\n")
    if any(len(plain(line)) > room for line in lines):
        wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
        lines = [part for line in lines for part in wrapper.wrap(plain(line))]
    return ("\n" + " " * indent).join(lines)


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
    if pager and interactive() and len(lines) >= _size().lines:
        click.echo_via_pager(text)
    elif diff:
        click.echo(text)
