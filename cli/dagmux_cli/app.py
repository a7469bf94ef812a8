"""The table of commands, and the one place where an error becomes a message and an exit code."""

import gc
import io
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from dagmux import __version__
from dagmux.base.text import nearest, plain
from dagmux.errors import DagmuxError, Invalid, remedy

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Each section of the help lists modules under `commands/`, with the commands of each.
# A module defines `NAME_command` for each of its commands.
SECTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "Get started": {"demo": ("demo",), "init": ("init",), "doctor": ("doctor",)},
    "Sessions": {"sessions": ("new", "close", "rename", "shell")},
    "Plan": {
        "check": ("check",),
        "simulate": ("simulate",),
        "import_plan": ("import",),
        "planner": ("plan",),
        "incidents": ("incidents",),
        "ready": ("ready",),
        "guide": ("guide",),
    },
    "Run and watch": {
        "run": ("run",),
        "status": ("status", "show", "runs"),
        "events": ("events",),
        "diff": ("diff",),
        "logs": ("logs",),
        "wait": ("wait",),
        "report": ("report",),
    },
    "Decide and steer": {
        "decisions": ("approve", "reject", "answer"),
        "permissions": ("permissions",),
        "send": ("send",),
        "attach": ("attach",),
        "add": ("add",),
        "corrections": ("edit", "drop"),
        "task_control": ("retry", "skip", "stop", "revert"),
        "run_control": ("slots", "ahead", "pause", "resume", "abort"),
    },
    "Finish": {"trial": ("try",), "land": ("land", "sync"), "pull_request": ("pr",), "clean": ("clean",)},
    "More": {"lock": ("lock",), "memory": ("memory",), "completion": ("completion",), "worker": ("worker",)},
}
MODULES = {
    name: module for modules in SECTIONS.values() for module, names in modules.items() for name in names
}

# The nearest spelling would lead these astray, as from `list` to `wait`.
OTHER_TOOLS_WORDS = {
    "list": "status",
    "ls": "status",
    "ps": "status",
    "create": "new",
    "start": "new",
    "open": "attach",
    "merge": "land",
    "kill": "stop",
    "delete": "close",
    "remove": "close",
    "rm": "close",
}


class LazyCommands(click.Group):
    """This group imports a command's module only when that command is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        module = import_module(f"dagmux_cli.commands.{MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in MODULES and not ctx.resilient_parsing:
            hint = nearest(OTHER_TOOLS_WORDS.get(args[0], args[0]), MODULES)
            ctx.fail(plain(f"There is no command `{args[0]}`. {hint}".strip()))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for names in modules.values() for name in names}
            with formatter.section(title):
                formatter.write_dl([(name, c.get_short_help_str(66)) for name, c in commands.items() if c])

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (KeyboardInterrupt, click.Abort) as interrupt:  # click raises the second at a prompt.
            click.echo(f"\n{interrupt}".rstrip(), err=True)
            ctx.exit(130)
        except UnicodeEncodeError as error:
            shown = ascii(error.object[max(0, error.start - 30) : error.end + 30])
            click.echo(f"dagmux: {shown} is not UTF-8 text.\nType it again, or rename the file.", err=True)
            ctx.exit(Invalid.exit_code)
        except (DagmuxError, OSError) as error:
            said = f"{error}\n{remedy(error)}".strip() if isinstance(error, OSError) else str(error)
            click.echo(f"dagmux: {plain(said)}", err=True)
            ctx.exit(error.exit_code if isinstance(error, DagmuxError) else 1)


def _run_names(ctx: click.Context, param: click.Parameter, typed: str) -> list["CompletionItem"]:
    from dagmux_cli.options import run_names

    return run_names(ctx, param, typed)


@click.group(
    cls=LazyCommands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, "--version", message="dagmux %(version)s")
@click.option("--run", metavar="NAME", shell_complete=_run_names, help="The run to open or act on.")
@click.option("--all", "everywhere", is_flag=True, help="Open the cockpit on all your repositories.")
@click.pass_context
def dagmux(ctx: click.Context, run: str | None, everywhere: bool) -> None:
    """Run coding agents, one by one or from a plan, each in its own tmux window and git worktree.

    With no command, opens the cockpit on the current run; outside a repository, on all of them.
    """
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
    if everywhere and (run is not None or ctx.invoked_subcommand):
        ctx.fail("--all opens the cockpit, with no run and no command. For a listing, use `status --all`.")
    if ctx.invoked_subcommand is None:
        from dagmux.repo import find_root
        from dagmux_cli import cockpit

        if everywhere or (run is None and find_root() is None):
            cockpit.open_all()
        else:
            cockpit.open_cockpit(run)
