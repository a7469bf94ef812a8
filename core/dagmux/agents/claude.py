"""Claude Code. Hooks and permissions come from a `--settings` file, which adds to the user's own."""

import json

from dagmux.agents.adapter import APPROVED, DAY_SECONDS, Adapter, Command, Start, hook_groups, option

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "StopFailure",
)


class Claude(Adapter):
    modes = ("manual", "default", "acceptEdits", "auto", "plan", "dontAsk", "bypassPermissions")

    def arguments(self, start: Start, model: str | None) -> Command:
        settings = {
            "hooks": {event: hook_groups("claude", DAY_SECONDS) for event in EVENTS},
            "permissions": {
                "allow": [f"Bash({command}:*)" for command in APPROVED],
                "additionalDirectories": start.folders,
            },
        }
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


ADAPTER = Claude
