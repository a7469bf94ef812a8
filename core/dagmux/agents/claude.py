"""Claude Code. Hooks and permissions come from a `--settings` file, which adds to the user's own."""

import json
from pathlib import Path
from typing import Any

from dagmux.agents.adapter import APPROVED, DAY_SECONDS, Adapter, Command, Start, hook_groups, option
from dagmux.agents.screen import Box, Screen
from dagmux.agents.transcript import Transcript

EVENTS = (
    "UserPromptSubmit",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "StopFailure",
)


class Claude(Adapter):
    modes = ("manual", "default", "acceptEdits", "auto", "plan", "dontAsk", "bypassPermissions")
    marks = (b'"usage"',)
    busy = r"esc to interrupt|^[·✢✳✶✻✽*] \S[^…]*…"
    retrying = r"(?i)^[·✢✳✶✻✽*] .*(429|529|limit|overloaded).*retrying in"
    interrupted = r"Interrupted ·"
    asking = r"^Do you want to "

    def arguments(self, start: Start, model: str | None) -> Command:
        settings: dict[str, Any] = {
            "hooks": {event: hook_groups("claude", DAY_SECONDS) for event in EVENTS},
            "permissions": {
                "allow": [f"Bash({command}:*)" for command in APPROVED],
                "additionalDirectories": start.folders,
            },
        }
        # Only a status line is told the cost, and there is room for one.
        if not _has_status_line(start):
            settings["statusLine"] = hook_groups("claude", DAY_SECONDS)[0]["hooks"][0]
            del settings["statusLine"]["timeout"]
        file = start.private / "claude.json"
        file.write_text(json.dumps(settings))
        return Command(
            (
                *("--settings", str(file)),
                *option("--model", model),
                *option("--permission-mode", self.config.permission_mode),
                *option("--resume", start.conversation),
                *("--", start.prompt),  # a list flag among `args` would swallow the prompt
            )
        )

    def input_box(self, screen: Screen) -> Box | None:
        bottom = screen.last("─{8}")
        top = Screen(screen.lines[:bottom], []).last("─{8}")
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


def _has_status_line(start: Start) -> bool:
    home = Path(start.env.get("CLAUDE_CONFIG_DIR") or Path(start.env.get("HOME") or Path.home(), ".claude"))
    files = [home / "settings.json", *start.worktree.glob(".claude/settings*.json")]
    return any(file.is_file() and b'"statusLine"' in file.read_bytes() for file in files)


ADAPTER = Claude
