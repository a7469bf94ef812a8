"""Codex. Everything is set by `-c` for one launch; it asks the operator once to review the hooks."""

import json

from dagmux.agents.adapter import DAY_SECONDS, Adapter, Command, Start, hook_groups, option

EVENTS = ("SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop", "Interrupt")
APPROVALS = ("on-request", "never")


class Codex(Adapter):
    modes = ("read-only", "workspace-write", "danger-full-access", *APPROVALS)

    def arguments(self, start: Start, model: str | None) -> Command:
        mode = self.config.permission_mode
        settings = [f"hooks.{event}={_inline(hook_groups('codex', DAY_SECONDS))}" for event in EVENTS]
        # A login shell's profile would replace PATH, and the shims with it.
        settings.append("allow_login_shell=false")
        return Command(
            (
                *option("resume", start.conversation),
                "--no-daemon",  # the shared daemon runs every worker's commands with the first one's variables
                *(word for setting in settings for word in ("-c", setting)),
                *("--add-dir", str(start.mailbox), "--add-dir", str(start.locks)),
                *option("--model", model),
                *option("--ask-for-approval" if mode in APPROVALS else "--sandbox", mode),
                *("--", start.prompt),
            )
        )


def _inline(value: object) -> str:
    """A TOML value on one line, which tomli-w cannot write."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={_inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_inline, value)) + "]"
    return json.dumps(value)


ADAPTER = Codex
