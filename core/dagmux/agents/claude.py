"""Claude Code. Hooks and permissions come from a `--settings` file, which adds to the user's own."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dagmux.agents.adapter import (
    DAY_SECONDS,
    Adapter,
    Command,
    Obstacle,
    Start,
    home_of,
    hook_command,
    hook_groups,
    mentions,
    option,
)
from dagmux.agents.permissions import ANY_LOCK, lock_prefixes
from dagmux.agents.screen import Box, Screen
from dagmux.agents.transcript import Transcript

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "Notification",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "StopFailure",
)


class Permissions(msgspec.Struct):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []


class Settings(msgspec.Struct):
    """What dagmux has to know of one of the user's settings files."""

    permissions: Permissions = msgspec.field(default_factory=Permissions)


class Claude(Adapter):
    tested = "2.1.358"
    shell = "/bin/sh"  # it sets PATH again after the start-up files
    modes = ("manual", "default", "acceptEdits", "auto", "plan", "dontAsk", "bypassPermissions")
    marks = (b'"usage"',)
    reach = 14  # its list of steps stands between
    busy = r"· esc to interrupt|^[·✢✳✶✻✽*] \S[^…]*…( \(|$)"
    retrying = r"(?i)^[·✢✳✶✻✽*] .*(429|529|limit|overloaded).*retrying in"
    interrupted = r"Interrupted ·"
    asking = r"^Do you want to "
    dialog_top = "─{8}"
    out_of_quota = r"\d\. Stop and wait for limit to reset"

    def arguments(self, start: Start, model: str | None) -> Command:
        settings: dict[str, Any] = {
            "hooks": {event: hook_groups("claude", DAY_SECONDS) for event in EVENTS},
            "permissions": {**_rules(start), "additionalDirectories": start.folders},
        }
        # Only a status line is told the cost, and there is room for one.
        if not any(mentions(file, '"statusLine"') for file in _settings(start.cwd, start.env)):
            settings["statusLine"] = {"type": "command", "command": hook_command("claude")}
        file = start.private / "claude.json"
        file.write_text(json.dumps(settings))
        return Command(
            (
                *("--settings", str(file)),
                *option("--model", model),
                *option("--permission-mode", self.config.permission_mode),
                *option("--resume", start.conversation),
                *option("--", start.prompt),  # a list flag among `args` would swallow the prompt
            )
        )

    def obstacle(self, root: Path | None, env: Mapping[str, str]) -> Obstacle | None:
        for file in _settings(root, env):
            if mentions(file, r'"disableAllHooks"\s*:\s*true'):
                return Obstacle(f"{file} disables all hooks", "Remove `disableAllHooks` there.")
        return None

    def input_box(self, screen: Screen) -> Box | None:
        bottom = screen.last("─{8}")
        top = screen.last("─{8}", before=bottom)
        if top is None or not screen.lines[top + 1].startswith(("❯", "!")):
            return None
        return Box(top, "".join(screen.solid[top + 1 : bottom]).removeprefix("❯"))

    def transcripts(self, named: Path) -> list[Path]:
        return [named, *named.with_suffix("").glob("subagents/*.jsonl")]

    def digest(self, transcript: Transcript, record: dict[str, Any]) -> None:
        if record["type"] == "assistant":
            usage = record["message"]["usage"]
            kinds = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
            transcript.tokens[record["message"]["id"]] = sum(int(usage.get(kind) or 0) for kind in kinds)


def _rules(start: Start) -> dict[str, list[str]]:
    """dagmux's own commands, and the user's rules for a command once more for that command under a lock."""
    own = Permissions()
    for file in _settings(start.worktree, start.env):
        # Claude Code reports a broken file itself, and takes no rule from it.
        with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
            found = msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=Settings).permissions
            own = Permissions(own.allow + found.allow, own.ask + found.ask, own.deny + found.deny)
    allow = [f"Bash({command}:*)" for command in start.approved]
    # Claude Code also holds a command to the rules on files, but would not see those files behind a lock.
    if not any(re.match(r"(Read|Edit|Write)\b", rule) for rule in own.ask + own.deny):
        prefixes = lock_prefixes(start.lock_names)
        allow += [f"Bash({prefix}{command})" for prefix in prefixes for command in _commands(own.allow)]
    return {
        "allow": allow,
        "ask": [f"Bash({ANY_LOCK}{command})" for command in _commands(own.ask)],
        "deny": [f"Bash({ANY_LOCK}{command})" for command in _commands(own.deny)],
    }


def _commands(rules: list[str]) -> list[str]:
    """The patterns of the `Bash(...)` rules. `git:*` and `git *` both stand for `git` and `git *`."""
    patterns = []
    for rule in rules:
        if match := re.fullmatch(r"Bash\((.+?)([: ]\*)?\)", rule, re.DOTALL):
            patterns += [match[1], f"{match[1]} *"] if match[2] else [match[1]]
    return patterns


def _settings(checkout: Path | None, env: Mapping[str, str]) -> list[Path]:
    home = Path(env.get("CLAUDE_CONFIG_DIR") or home_of(env) / ".claude")
    return [home / "settings.json", *(checkout.glob(".claude/settings*.json") if checkout else ())]


ADAPTER = Claude
