"""`dagmux completion`: the script that makes a shell complete commands, tasks, decisions and runs."""

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(ctx: click.Context, shell: str) -> None:
    """Print the script for shell completion.

    It completes commands, flags, run names, task ids and decision ids. Add the line for your shell:

    \b
      ~/.bashrc                   eval "$(dagmux completion bash)"
      ~/.zshrc, after compinit    eval "$(dagmux completion zsh)"
      ~/.config/fish/config.fish  dagmux completion fish | source
    """
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(ctx.find_root().command, {}, "dagmux", "_DAGMUX_COMPLETE").source())
