"""`dagmux incidents`: failing tests, written out as a plan."""

from pathlib import Path

import click

from dagmux.base.text import listing, plain
from dagmux.errors import Refused, Usage
from dagmux_cli.findings import print_findings

_SHOWN = 20


@click.command("incidents")
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The plan file to write. incidents.json and wave-plan.md go beside it.",
)
@click.option(
    "--command",
    metavar="TEXT",
    help="The command that proves a task; {files} stands for its failing files. Default: by test runner.",
)
@click.option("--force", is_flag=True, help="Replace files that exist.")
def incidents_command(reports: tuple[Path, ...], output: Path, command: str | None, force: bool) -> None:
    """Turn failing tests into a plan of tasks that cannot collide.

    A REPORT is JUnit XML, vitest's or jest's JSON, or an incidents.json. Failures are grouped into islands
    of files that change together in git's history, and each island becomes one task.
    """
    from dagmux.base.columns import counted
    from dagmux.formats.native.writer import dump_plan
    from dagmux.incidents.triage import incidents_json, triage, wave_plan
    from dagmux.repo import Repo

    inputs = {report.resolve() for report in reports}
    if output.resolve() in inputs or output.name in ("incidents.json", "wave-plan.md"):
        raise Usage(f"{output} cannot be the plan: it is a report.", "Choose another file with -o.")
    if str(output) == "-":
        raise Usage("The plan cannot be printed, since two more files go beside it.", "Name a file with -o.")
    result = triage(reports, Repo.find().root, output.stem, command)
    if not result.islands:
        click.echo("No failure is reported, so no plan was written.")
        return
    files = {
        output: dump_plan(result.plan).encode(errors="replace"),
        output.with_name("incidents.json"): incidents_json(result),
        output.with_name("wave-plan.md"): wave_plan(result).encode(errors="replace"),
    }
    # An incidents.json that was read stays as its author wrote it.
    files = {path: data for path, data in files.items() if path.resolve() not in inputs}
    _write(files, force)

    width = max(len(island.id) for island in result.islands[:_SHOWN])
    for island in result.islands[:_SHOWN]:
        failures = counted(island.count, "failure")
        click.echo(plain(f"{island.id:{width}}  {failures:12}  {listing(island.files, 3)}".rstrip()))
    print_findings(list(result.plan.findings), err=True)
    tasks = counted(len(result.islands), "task")
    beside = " and ".join(path.name for path in files if path != output)
    click.echo(plain(f"Wrote {tasks} to {output}, with {beside}. Next: dagmux run {output}"))


def _write(files: dict[Path, bytes], force: bool) -> None:
    """Write all of `files`, or none where one would replace something else."""
    taken = [
        str(path) for path, data in files.items() if path.exists() and path.read_bytes() not in (b"", data)
    ]
    if taken and not force:
        raise Refused(
            f"This would replace {listing(taken)}.", "Choose another folder with -o, or add --force."
        )
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
