"""`dagmux report`: what a run achieved, and where its time went."""

import shutil
import time
from itertools import groupby

import click
import msgspec

from dagmux.base.columns import cells, padded, shortened
from dagmux.errors import Usage
from dagmux.report.chart import GLYPHS, row
from dagmux.report.figures import Report, measure
from dagmux.report.markdown import markdown
from dagmux.report.words import length, summary, tables
from dagmux_cli.lookup import find_run
from dagmux_cli.options import json_option, run_option
from dagmux_cli.terminal import COLOURS, heading, print_json, say, styled, table

_KIND_COLOURS = {"working": "cyan", "checking": "blue", "merging": "green", "lock": "magenta"}
_KIND_COLOURS |= {"operator": "yellow", "limit": "red"}


@click.command("report")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown, with Mermaid diagrams.")
@json_option
@run_option
def report_command(as_markdown: bool, as_json: bool, name: str | None) -> None:
    """Sum up a run: results, speed-up, waits and a diagram."""
    if as_markdown and as_json:
        raise Usage("--markdown and --json are two forms of the report.", "Pass one of them.")
    handle = find_run(name)
    run = handle.load()
    report = measure(run, handle.events(), time.time())
    if as_json:
        print_json(msgspec.to_builtins(report))
    elif as_markdown:
        say(markdown(report))
    else:
        print_report(report, ascii=run.config.ui.ascii)


def print_report(report: Report, *, ascii: bool) -> None:
    click.echo(f"{styled(report.run, bold=True)}: {styled(report.state, COLOURS.get(report.state))}\n")
    table((styled(label, dim=True), text) for label, text in summary(report).items())
    if report.elapsed:
        heading("The run")
        _print_chart(report, ascii)
    for title, (header, *rows) in tables(report).items():
        heading(title)
        table([[styled(cell, dim=True) for cell in header], *([styled(cell) for cell in r] for r in rows)])


def _print_chart(report: Report, ascii: bool) -> None:
    glyphs = {kind: pair[1] if ascii else pair[0] for kind, pair in GLYPHS.items()}
    rule = "-" if ascii else "─"
    width = min(max(shutil.get_terminal_size().columns, 50), 120)
    started = sorted((task for task in report.tasks if task.spans), key=lambda task: task.spans[0].start)
    labels = [shortened(task.id, width // 4) for task in started]
    margin = max(map(cells, labels)) + 2
    columns = width - margin - 3
    for task, label in zip(started, labels, strict=True):
        bars = (
            styled((glyphs[kind] if kind else " ") * len([*same]), _KIND_COLOURS.get(kind or ""))
            for kind, same in groupby(row(task.spans, report.elapsed, columns))
        )
        click.echo(f"  {padded(label, margin)}{''.join(bars)}".rstrip())
    end = length(report.elapsed)
    say(f"  {'':{margin}}0 {rule * (columns - len(end) - 3)} {end}", dim=True)
    legend = (f"{styled(glyph, _KIND_COLOURS.get(kind))} {kind}" for kind, glyph in glyphs.items())
    click.echo("  " + "  ".join(legend))
