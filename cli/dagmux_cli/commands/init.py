"""`dagmux init`."""

import click

from dagmux.base.text import plain


@click.command("init")
@click.option("--dry-run", is_flag=True, help="Print the proposal and write nothing.")
def init_command(dry_run: bool) -> None:
    """Write a dagmux.toml for this repository.

    Proposes set-up commands and gates from the files of npm, pnpm, yarn, bun, uv, pip, cargo and go.
    Runs none of them, and never replaces a dagmux.toml that is there.
    """
    from dagmux.repo import Repo
    from dagmux.setup import scaffold

    root = Repo.find().root
    proposal = scaffold.propose(root)
    if dry_run:
        click.echo(plain(proposal.text), nl=False)
        return
    path = scaffold.write(root, proposal)
    if proposal.found:
        outcome = f"Wrote {path} for {', '.join(proposal.found)}. Check its commands, then commit it."
    else:
        outcome = f"Wrote {path}. No project files were recognised, so fill in `setup` and `[gates]`."
    click.echo(plain(f"{proposal.text}\n{outcome}"))
