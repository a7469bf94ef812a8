"""The user's Gemini CLI policies, carried over to commands that run under `dagmux lock`."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

SHELL_TOOL = "run_shell_command"
Rule = dict[str, Any]


class Policy(msgspec.Struct):
    rule: list[Rule] = []


def rules_under_locks(paths: list[str], prefixes: list[str]) -> list[Rule]:
    """Each rule in `paths` on a command's first words, once more for that command under a lock.

    A limit that is a regular expression cannot be carried over, and then no rule that allows is.
    """
    rules = _shell_rules(paths)
    limits = [rule for rule in rules if rule.get("decision") != "allow"]
    if any("commandRegex" in rule or "argsPattern" in rule for rule in limits):
        prefixes = []
    carried = []
    for rule in rules:
        rest = {key: value for key, value in rule.items() if key != "commandPrefix"}
        for command in _listed(rule.get("commandPrefix")):
            if rule in limits:
                carried.append(rest | {"commandRegex": rf'dagmux lock .* -- {re.escape(command)}[\s"]'})
            elif prefixes:
                carried.append(rest | {"commandPrefix": [prefix + command for prefix in prefixes]})
    return carried


def _shell_rules(paths: list[str]) -> list[Rule]:
    """Gemini CLI reports a broken policy file itself."""
    rules = []
    for path in map(Path, paths):
        for file in sorted(path.glob("*.toml")) if path.is_dir() else [path]:
            with suppress(OSError, ValueError, msgspec.ValidationError, RecursionError):
                rules += msgspec.convert(tomllib.loads(file.read_text(encoding="utf-8-sig")), Policy).rule
    return [rule for rule in rules if SHELL_TOOL in _listed(rule.get("toolName"))]


def _listed(value: object) -> list[str]:
    """A policy gives one text or a list of them."""
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]
