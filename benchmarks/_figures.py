"""Keeping the figures of several runs of a benchmark, for their median and range."""

import json
import os
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

VARIABLE = "DAGMUX_BENCH_FIGURES"
"""This names the file to which a benchmark's process adds its figures."""


def keep(what: str, value: float, baseline: float, unit: str) -> None:
    if path := os.environ.get(VARIABLE):
        with open(path, "a") as file:
            print(json.dumps([what, unit, value, baseline]), file=file)


def summary(runs: Sequence[Path]) -> Iterator[str]:
    """Yield a line for each figure. Every run gives the same figures in the same order."""
    figures = ([json.loads(line) for line in run.read_text().splitlines()] for run in runs)
    for same in zip(*figures, strict=True):
        (what, *_), (unit, *_), values, baselines = zip(*same, strict=True)
        ratios = [value / baseline for value, baseline in zip(values, baselines, strict=True) if baseline]
        ratio = f": {_spread(ratios, '.2f', 'x')}" if ratios else ""
        ours, theirs = (_spread(each, ".4g", f" {unit}") for each in (values, baselines))
        yield f"{what}: {ours}, against {theirs}{ratio}"


def _spread(values: Sequence[float], form: str, unit: str) -> str:
    return f"{statistics.median(values):{form}}{unit} ({min(values):{form}} to {max(values):{form}})"
