"""Codex. Everything is set by `-c` for one launch; it asks the operator once to review the hooks."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dagmux.agents.adapter import (
    DAY_SECONDS,
    Adapter,
    Command,
    Obstacle,
    Start,
    home_of,
    hook_groups,
    mentions,
    option,
)
from dagmux.agents.screen import Box, Screen
from dagmux.agents.transcript import Transcript

EVENTS = ("SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop", "Interrupt")
APPROVALS = ("on-request", "never")
LIMITS = ("usage_limit", "rate_limit", "overloaded", "429")


class Codex(Adapter):
    tested = "0.177.3"
    modes = ("read-only", "workspace-write", "danger-full-access", *APPROVALS)
    hides_dialog = True
    marks = (b'"token_count"', b'"task_started"', b'"task_complete"')
    busy = r"esc to interrupt"
    interrupted = r"Conversation interrupted"
    asking = r"^Would you like to "

    def arguments(self, start: Start, model: str | None) -> Command:
        mode = self.config.permission_mode
        settings = [f"hooks.{event}={_inline(hook_groups('codex', DAY_SECONDS))}" for event in EVENTS]
        # The shell's start-up files would put other programs before the shims.
        settings += ["allow_login_shell=false", "features.shell_snapshot=false"]
        # Near a limit it would stop at a menu that offers a cheaper model.
        settings += ["notice.hide_rate_limit_model_nudge=true"]
        return Command(
            (
                *option("resume", start.conversation),
                "--no-daemon",  # which would give every worker the first one's variables
                *(word for setting in settings for word in ("-c", setting)),
                *("--add-dir", str(start.mailbox), "--add-dir", str(start.locks)),
                *option("--add-dir", str(start.worktree) if start.cwd != start.worktree else None),
                *option("--model", model),
                *option("--ask-for-approval" if mode in APPROVALS else "--sandbox", mode),
                *option("--", start.prompt),
            ),
            # In the sandbox an outermost bash takes its input for a network connection, and reads .bashrc.
            {"SHLVL": "2"},
        )

    def obstacle(self, root: Path | None, env: Mapping[str, str]) -> Obstacle | None:
        file = Path(env.get("CODEX_HOME") or home_of(env) / ".codex") / "config.toml"
        if mentions(file, r"(?m)^(features\.)?hooks\s*=\s*false"):
            return Obstacle(f"{file} disables hooks", "Remove `hooks = false` there.")
        if not mentions(file, r"<session-flags>.*:session_start:"):
            hint = "Its first worker shows `Hooks need review`. Attach and trust them; it asks only once."
            return Obstacle("you have not reviewed dagmux's hooks yet", hint)
        return None

    def input_box(self, screen: Screen) -> Box | None:
        top = screen.last("[›!]( |$)")
        if top is None:
            return None
        below = (n for n in range(top + 1, len(screen.lines)) if screen.lines[n].startswith("─"))
        bottom = next(below, None)
        if bottom is None or not screen.lines[top - 1].startswith("─"):
            return None
        return Box(top - 1, "".join(screen.solid[top:bottom]).removeprefix("›"))

    def digest(self, transcript: Transcript, record: dict[str, Any]) -> None:
        event = record["payload"]
        if event["type"] == "token_count":
            total = event["info"]["total_token_usage"]
            transcript.tokens[""] = int(total["total_tokens"]) - int(total["cached_input_tokens"])
        elif event["type"] in ("task_started", "task_complete"):
            error = event.get("error") or {}
            limited = any(sign in str(error.get("codex_error_info")) for sign in LIMITS)
            transcript.limit = str(error["message"]) if limited else ""


def _inline(value: object) -> str:
    """A TOML value on one line, which tomli-w cannot write."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={_inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_inline, value)) + "]"
    return json.dumps(value)


ADAPTER = Codex
