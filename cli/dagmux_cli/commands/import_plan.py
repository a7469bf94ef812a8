"""`dagmux import`: any plan, written out as a TOML plan."""

from pathlib import Path

import click

from dagmux.base.columns import counted
from dagmux.errors import Refused
from dagmux_cli.findings import print_findings
from dagmux_cli.plan_options import chain_option, format_option
from dagmux_cli.terminal import say


@click.command("import")
@click.argument("source")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The plan file to write; - prints it.",
)
@chain_option
@format_option
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def import_command(source: str, output: Path, chain: bool, format: str | None, force: bool) -> None:
    """Write a plan of any format as a TOML plan to edit.

    SOURCE is a file, a folder or a `github:` query. `run` reads these as they are; import one to add
    territories, checks or estimates to it.
    """
    from dagmux.formats.native.writer import dump_plan
    from dagmux.plan.load import load_plan
    from dagmux.repo import find_root

    plan = load_plan(source, find_root(), chain=chain, format=format)
    data = dump_plan(plan, output.parent).encode(errors="replace")
    print_findings([finding for finding in plan.findings if finding.level == "warning"], err=True)
    if str(output) == "-":
        click.echo(data, nl=False)
        return
    if str(output.resolve()) == plan.source:
        raise Refused(f"{output} is the source itself.", "Choose another file with -o.")
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
    elif not force and output.stat().st_size and output.read_bytes() != data:
        raise Refused(f"{output} exists already.", "Choose another file with -o, or replace it with --force.")
    output.write_bytes(data)
    say(f"Wrote {counted(len(plan.tasks), 'task')} from {plan.format} to {output}.")
