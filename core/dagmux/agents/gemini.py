"""Gemini CLI. It takes hooks from no flag, so they lie in the worktree, hidden from git."""

import glob
import json
import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dagmux.agents.adapter import Adapter, Command, Obstacle, Start, home_of, hook_groups, option
from dagmux.agents.gemini_policies import SHELL_TOOL, rules_under_locks
from dagmux.agents.permissions import lock_prefixes
from dagmux.agents.screen import Box, Screen
from dagmux.agents.transcript import Transcript

EVENTS = ("BeforeAgent", "Notification", "BeforeTool", "AfterTool", "AfterAgent")
HOOKS = {"hooks": {event: hook_groups("gemini", 60_000) for event in EVENTS}}
LINK_STEP = "link-gemini-extension"
IGNORE = "/.gitignore\n/settings.json\n"
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
T = TypeVar("T")


class Settings(msgspec.Struct, rename="camel"):
    """What dagmux has to know of the user's settings."""

    policy_paths: list[str] = []
    hooks_config: dict[str, Any] = {}
    tools: dict[str, Any] = {}


class Gemini(Adapter):
    tested = "0.72.0"
    shell = "bash"
    modes = ("default", "auto_edit", "yolo", "plan")
    marks = (b'"tokens"',)
    busy = r"esc to cancel|^[⠀-⣿] "
    retrying = r"Rate limit reached.*Attempt"
    interrupted = r"Request cancelled"
    asking = r"^(Allow execution|Apply this change|Do you want to proceed)"
    out_of_quota = r"^(Usage limit reached|We are currently experiencing high demand)"

    def arguments(self, start: Start, model: str | None) -> Command:
        _plant_hooks(start.cwd / ".gemini")
        argv = (
            *(f"--policy={path}" for path in _policies(start)),
            *(f"--include-directories={folder}" for folder in start.folders),
            *option("--model", model),
            *option("--approval-mode", self.config.permission_mode),
            # On a resume it would send the prompt before it has loaded the history.
            *(option("--resume", start.conversation) or _first_prompt(start.prompt)),
        )
        return Command(argv, _inherit_trust(start), follow_up=bool(start.conversation))

    def obstacle(self, root: Path | None, env: Mapping[str, str]) -> Obstacle | None:
        file = home(env) / "settings.json"
        if _read(file, Settings, Settings()).hooks_config.get("enabled") is False:
            return Obstacle(f"{file} disables hooks", "Remove `hooksConfig.enabled` there.")
        if root and has_own_settings(root / ".gemini") and not (home(env) / "extensions" / "dagmux").exists():
            hint = "`dagmux doctor --fix` links them as a Gemini extension, which is idle outside dagmux."
            return Obstacle("this repository's .gemini folder leaves no place for the hooks", hint, LINK_STEP)
        if root and not is_trusted(root, trust_rules(env)):
            hint = "Start gemini here once and trust the folder; its worktrees then share that."
            return Obstacle("this repository is not trusted, so each worker may ask first", hint)
        return None

    def input_box(self, screen: Screen) -> Box | None:
        """A prompt that was sent looks the same, but has no rule just above it."""
        rule = screen.last("─{8}")
        if rule is None:
            return None
        for top in range(rule + 1, min(rule + 6, len(screen.lines))):
            if match := re.match(r"[│ ] ?([>*!])( |$)", screen.lines[top]):
                lines = [screen.lines[top][match.end() :], *takewhile(_is_text, screen.lines[top + 1 :])]
                draft = "".join(line.strip(" │") for line in lines)
                hint = draft.startswith("Type your message")
                return Box(rule, "!" if match[1] == "!" else "" if hint else draft)
        return None

    def transcripts(self, named: Path) -> list[Path]:
        """A resume may begin another file, whose name ends in the same id."""
        return sorted(named.parent.glob(f"*-{glob.escape(named.name.rpartition('-')[2])}"))

    def digest(self, transcript: Transcript, record: dict[str, Any]) -> None:
        transcript.tokens[record["id"]] = int(record["tokens"]["total"]) - int(record["tokens"]["cached"])


def _is_text(line: str) -> bool:
    return line.startswith(("   ", "│  "))


def has_own_settings(folder: Path) -> bool:
    """Whether a `.gemini` folder holds files of the repository's in the places that the hooks need."""
    ignore = folder / ".gitignore"
    if ignore.is_file() and ignore.read_bytes() == IGNORE.encode():
        return False
    return folder.is_symlink() or folder.is_file() or ignore.exists() or (folder / "settings.json").exists()


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or home_of(env)) / ".gemini"


def trust_rules(env: Mapping[str, str]) -> dict[str, str]:
    """The folders that the user trusts or not. Where they cannot be read, Gemini CLI asks."""
    file = Path(env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home(env) / "trustedFolders.json")
    return _read(file, dict[str, str], {})


def is_trusted(folder: Path, rules: Mapping[str, str]) -> bool:
    """Gemini CLI's own test: of the rules that cover the folder, the longest decides."""
    for path in sorted(rules, key=len, reverse=True):
        covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if folder.resolve().is_relative_to(covered.resolve()):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def _first_prompt(prompt: str) -> tuple[str, ...]:
    """The prompt is joined to its flag, since it may begin with a dash."""
    return (
        (f"--prompt-interactive={prompt}",)
        if prompt.startswith("-")
        else option("--prompt-interactive", prompt)
    )


def _plant_hooks(folder: Path) -> None:
    if not has_own_settings(folder):
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text(IGNORE)
        (folder / "settings.json").write_text(json.dumps(HOOKS))


def _policies(start: Start) -> list[str]:
    """Ours, and the user's own, which the flag would otherwise replace.

    `--allowed-tools` is no substitute: it denies every command that it does not name.
    """
    import tomli_w

    files = (home(start.env) / "settings.json", start.cwd / ".gemini" / "settings.json")
    settings = [_read(file, Settings, Settings()) for file in files]
    own = [path for one in settings for path in one.policy_paths] or [str(home(start.env) / "policies")]
    rule = {"toolName": SHELL_TOOL, "commandPrefix": start.approved, "decision": "allow", "priority": 1}
    excludes_tools = any(one.tools.get("exclude") for one in settings)
    locked = rules_under_locks(own, [] if excludes_tools else lock_prefixes(start.lock_names))
    file = start.private / "policy.toml"
    file.write_text(tomli_w.dumps({"rule": [rule, *locked]}), encoding="utf-8")
    return [str(file), *own]


def _read(file: Path, shape: type[T], default: T) -> T:
    """One of Gemini CLI's own files: JSON with comments. It reports a broken one itself."""
    try:
        text = STRING_OR_COMMENT.sub(r"\1", file.read_text(encoding="utf-8-sig"))
        return msgspec.json.decode(text, type=shape)
    except (OSError, ValueError, msgspec.DecodeError, RecursionError):
        return default


def _inherit_trust(start: Start) -> dict[str, str]:
    """Let a worktree share the trust that the user gave its checkout, as other agents do unasked."""
    rules = trust_rules(start.env)
    if not is_trusted(start.common, rules):
        return {}
    file = start.private / "trustedFolders.json"
    file.write_text(json.dumps(rules | dict.fromkeys([str(start.worktree), *start.folders], "TRUST_FOLDER")))
    return {"GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(file)}


ADAPTER = Gemini
