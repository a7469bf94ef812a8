"""Printing what `check` has found in a plan."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from dagmux.base.text import plain
from dagmux_cli.terminal import styled

if TYPE_CHECKING:
    from dagmux.plan.model import Finding

COLOURS = {"error": "red", "warning": "yellow", "info": "cyan"}


def print_findings(found: Sequence["Finding"], *, err: bool = False) -> None:
    """Print each finding under its level, wrapped on a terminal and on one line elsewhere."""
    from dagmux.advice.overlaps import REMEDIES

    terminal = (sys.stderr if err else sys.stdout).isatty()
    width = max(40, shutil.get_terminal_size().columns - 9) if terminal else sys.maxsize
    last_overlap = next((finding for finding in reversed(found) if finding.message.endswith(REMEDIES)), None)
    for finding in found:
        message = finding.message if finding is last_overlap else finding.message.removesuffix(REMEDIES)
        lines = textwrap.wrap(plain(message), width, break_long_words=False, break_on_hyphens=False)
        label = styled(f"{finding.level:<8}", COLOURS[finding.level], bold=True)
        click.echo(label + f"\n{'':8}".join(lines), err=err)
