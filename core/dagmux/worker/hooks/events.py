"""`dagmux worker hook AGENT`: what an agent runs at each turn of events, with the event as JSON on stdin.

It tells the engine what the agent is doing, relays the operator's answer to a permission request,
and hands over waiting messages wherever the agent lets a hook speak to the model.
"""

import fcntl
import json
import os
import sys

from dagmux.worker import mail
from dagmux.worker.hooks import conversation, relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

ALIASES = {"BeforeAgent": "UserPromptSubmit", "AfterTool": "PostToolUse", "AfterAgent": "Stop"}
"""Gemini CLI's names. opencode's plugin uses the common ones."""
QUESTIONS = ("AskUserQuestion", "ExitPlanMode")
"""Tools whose permission request is a form to fill in, which a yes does not answer."""
SHELLS = ("Bash", "bash")
"""The tools whose `command` is a line of shell. Another tool may have an argument of that name."""
DIALOGS = ("agent_needs_input", "elicitation_dialog")
"""The types of Claude Code's notifications that say that it waits for a person's choice."""
LONGEST = 20_000


def main(arguments: list[str]) -> int:
    """Always 0: to some agents another code would mean that the action is forbidden."""
    if mailbox := os.environ.get("DAGMUX_MAILBOX"):
        try:
            event = json.loads(sys.stdin.buffer.read())
            hook = Hook(mailbox, event, agent="".join(arguments[:1]))
            if "cost" in event and not hook.name:
                print(hook.status_line())
            elif answer := hook.answer():
                print(json.dumps(answer))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            print(f"dagmux: this hook's event was not recorded: {error}", file=sys.stderr)
    return 0


def clipped(text: str) -> str:
    """`text` as a report can hold it: not too long, and valid UTF-8."""
    if len(text) > LONGEST:
        text = f"{text[:LONGEST]}\n… and {len(text) - LONGEST} more characters: attach to see them."
    return text.encode(errors="replace").decode()


class Hook:
    def __init__(self, mailbox: str, event: "Json", *, agent: str) -> None:
        self.beside_dialog = agent == "claude"
        """Whether the agent asks in its pane too, and tells no hook of an answer there."""
        self.asks_to_leave_sandbox = agent == "codex"
        """Whether the agent asks about a command only where it is to run outside its sandbox."""
        self.mailbox = mailbox
        self.event = event
        self.name = event.get("hook_event_name", "")
        self.launch = int(os.environ.get("DAGMUX_LAUNCH", 0)) or None

    def answer(self) -> "Json | None":
        if self.event.get("transcript_path") and not self.event.get("agent_id"):
            relay.note(self.mailbox, "transcript", self.event["transcript_path"])
        relay.note(self.mailbox, "heard", str(self.launch))
        match ALIASES.get(self.name, self.name):
            case "UserPromptSubmit" | "PostToolUse" | "PostToolUseFailure":
                return self._carry_on()
            case "SessionStart" if not self.event.get("agent_id"):
                return self._context(self._orientation())
            case "BeforeTool":
                conversation.GeminiCalls(self.mailbox).begin_call(self.event.get("tool_name", ""))
            case "Notification" if self.event.get("notification_type") in DIALOGS:
                if not relay.is_asking(self.mailbox):
                    self._tell("dialog", self.event.get("message", ""))
            case "PermissionRequest":
                return self._ask()
            case "Notification" if self.event.get("notification_type") == "ToolPermission":
                details = self.event.get("details") or {}
                self._tell("permission", details.get("command") or self.event.get("message", ""))
            case "Stop":
                self._stop()
            case "StopFailure":
                limited = self.event.get("error") in ("rate_limit", "billing_error", "overloaded")
                words = self.event.get("last_assistant_message") or self.event.get("error", "")
                self._tell("limited" if limited else "idle", words, resets_at=self.event.get("resets_at"))
            case "Interrupt":
                self._tell("idle", substate={"type": "interrupted"})
            case "Retry":
                retrying = {"type": "retrying", "words": clipped(str(self.event.get("message", "")))}
                self._tell("limited", substate=retrying, resets_at=self.event.get("resets_at"))
            case "Busy":
                self._tell("working")
            case "Usage":
                self._tell(None, usage=self.event["usage"])
            case "Inbox":
                return self._offer()
            case "Received":
                self._tell("working")
                for id in self.event["ids"]:
                    mail.take(self.mailbox, id)
        return None

    def status_line(self) -> str:
        """Pass on Claude Code's cost, which starts from nothing again after a kill."""
        session, cost = self.event["session_id"], self.event["cost"]["total_cost_usd"]
        known, launch, before, last = json.loads(relay.noted(self.mailbox, "cost") or "[0, 0, 0, 0]")
        if known != session:
            before = last = 0
        if launch != self.launch and cost < last:
            before += last
        relay.note(self.mailbox, "cost", json.dumps([session, self.launch, before, cost]))
        if cost > last:
            self._tell(None, usage={"cost": before + cost})
        return f"dagmux worker · ${before + cost:.2f}"

    def _carry_on(self) -> "Json | None":
        if self.event.get("agent_id"):  # Messages are for the main agent, not for a subagent.
            return None
        # Another tool of the same turn may still await its ruling.
        if not relay.is_asking(self.mailbox) or relay.release(self.mailbox, about=self._call()):
            self._tell("working")
        calls = conversation.GeminiCalls(self.mailbox)
        if self.name == "BeforeAgent":
            calls.begin_turn()
        elif self.name == "AfterTool" and not calls.end_call(self.event.get("tool_name", "")):
            return None
        return self._context(self._orientation(), relay.collect(self.mailbox))

    def _context(self, *texts: str) -> "Json | None":
        """The answer that adds `texts` to what the model reads next."""
        if text := "\n\n".join(filter(None, texts)):
            return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}
        return None

    def _orientation(self) -> str:
        """The task's title and its brief's path, where the conversation has just lost them."""
        has_lost = conversation.is_replaced(self.mailbox, self.launch, self.event.get("session_id", ""))
        if self.name == "SessionStart":
            has_lost |= self.event.get("source") in ("clear", "compact")
        elif self.name in ALIASES:
            has_lost |= conversation.has_gemini_compacted(self.mailbox, self.event.get("transcript_path", ""))
        return relay.noted(self.mailbox, conversation.ORIENTATION) if has_lost else ""

    def _offer(self) -> "Json | None":
        """Show opencode's plugin the messages that it has not sent. They wait until it says `Received`."""
        relay.drop_rulings(self.mailbox)
        new = [m for m in relay.waiting(self.mailbox) if m["id"] not in self.event.get("offered", ())]
        return {"text": relay.as_text(self.mailbox, new), "ids": [m["id"] for m in new]} if new else None

    def _stop(self) -> None:
        """A waiting message is left for a real prompt: Claude Code discounts what a Stop hook relays."""
        relay.release(self.mailbox)
        final = self.event.get("last_assistant_message") or self.event.get("prompt_response") or ""
        if relay.runs_locked_command(self.mailbox):
            self._tell("working", substate={"type": "unattended"}, final=final[-LONGEST:])
        elif tasks := self.event.get("background_tasks"):
            words = ", ".join(str(task.get("command") or task.get("description", "")) for task in tasks)
            substate = {"type": "in_background", "words": clipped(words)}
            self._tell("idle", substate=substate, final=final[-LONGEST:])
        else:
            self._tell("idle", final=final[-LONGEST:])

    def _ask(self) -> "Json | None":
        if self.beside_dialog:
            relay.release(self.mailbox)
        if self.event.get("tool_name") in QUESTIONS:
            self._tell("dialog", self._call())
            return None
        # Requests that come together go before the operator one by one.
        with open(os.path.join(self.mailbox, "asking"), "ab") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            asked = {"command": self._command(), "leaves_sandbox": self.asks_to_leave_sandbox}
            request = self._tell("permission", self._call(), relay=True, **asked)
            reply = relay.await_ruling(self.mailbox, request, about=self._call())
            if reply is None:
                return None
            self._tell("working")
        decision = {"behavior": "allow"}
        if not reply["ok"]:
            decision = {"behavior": "deny", "message": reply["text"] or "The operator said no."}
        return {"hookSpecificOutput": {"hookEventName": self.name, "decision": decision}}

    def _tell(self, activity: str | None, detail: str = "", **more: object) -> str:
        report = {"type": "observed", "launch": self.launch, "activity": activity, **more}
        # Before a tool has run or a turn has ended, there may be nothing on disk to resume.
        if ALIASES.get(self.name, self.name) not in ("UserPromptSubmit", "Busy", "Received"):
            report["conversation"] = self.event.get("session_id") or None
        return mail.post(self.mailbox, {**report, "detail": clipped(detail)})

    def _command(self) -> str:
        """The command line, where the call asks to run that and no more, and a report can hold it whole."""
        given = self.event.get("tool_input") or {}
        command = given.get("command")
        if self.event.get("tool_name") not in SHELLS or given.get("dangerouslyDisableSandbox"):
            return ""
        return command if isinstance(command, str) and clipped(command) == command else ""

    def _call(self) -> str:
        """The tool call as the operator should read it: a command as it is, else with all its arguments."""
        given = self.event.get("tool_input") or {}
        if command := self._command():
            return command
        if self.event.get("tool_name") == "AskUserQuestion" and given.get("questions"):
            return "\n".join(str(question["question"]) for question in given["questions"])
        values = {k: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for k, v in given.items()}
        subject = values.pop("file_path", "") or values.pop("url", "")
        heading = f"{self.event.get('tool_name', '')} {subject}".strip()
        return "\n".join([heading, *(f"{key}: {value}" for key, value in values.items())])
