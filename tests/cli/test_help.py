"""Help and shell completion agree with the commands."""

import re
import shutil

import click
import pytest
from click.testing import CliRunner

from dagmux_cli.app import MODULES, dagmux
from tests.support.shell import Shell

SHELLS = {
    "bash": (("bash", "--norc"), 'eval "$(dagmux completion bash)"'),
    "zsh": (("zsh", "-f"), 'autoload -U compinit; compinit -u; eval "$(dagmux completion zsh)"'),
    "fish": (("fish", "--no-config"), "dagmux completion fish | source"),
}


def test_help_lists_every_command_with_a_whole_sentence():
    done = CliRunner().invoke(dagmux, ["--help"])
    assert done.exit_code == 0
    for name in MODULES:
        assert re.search(rf"^  {name} +[A-Z].*[^.]\.$", done.stdout, re.MULTILINE), name


@pytest.mark.parametrize(("typed", "meant"), [("aprove", "approve"), ("list", "status"), ("merge", "land")])
def test_a_misspelt_command_gets_the_nearest(typed, meant):
    done = CliRunner().invoke(dagmux, [typed])
    assert done.exit_code == 2 and f"`{meant}`" in done.stderr


@pytest.mark.parametrize("name", MODULES)
def test_every_flag_has_help(name):
    command = dagmux.get_command(click.Context(dagmux), name)
    for option in (param for param in command.params if isinstance(param, click.Option)):
        assert option.help


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_tasks_decisions_and_runs(rig, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    rig.start(
        {"id": "sign-in", "run": "true"}, {"id": "sign-out", "run": "true", "deps": ["sign-in"]}, name="auth"
    )
    rig.wait_decision("sign-in", "review")
    program, setup = SHELLS[shell]
    terminal = Shell(rig, program=program)
    terminal.type(f"{setup}; echo ready | tr a-z A-Z")
    terminal.shows("READY")
    for typed, rest in [("appr", "ove"), ("approve si", "gn-in"), ("logs sign-o", "ut"), ("--run a", "uth")]:
        terminal.press("C-u", f"dagmux {typed}", "Tab")
        terminal.shows(f"dagmux {typed}{rest}")
