"""What dagmux must know of an agent program: how to start it, and how to read its screen and transcript."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct

from dagmux.agents import placeholders
from dagmux.agents.activity import AtQuotaDialog, Interrupted, Retrying
from dagmux.agents.permissions import APPROVED
from dagmux.agents.screen import MENU, Box, Screen, Sight, line_with
from dagmux.agents.transcript import Transcript
from dagmux.base.text import one_line
from dagmux.config.model import AgentConfig
from dagmux.errors import Invalid

DAY_SECONDS = 24 * 3600
SPINNERS = "·✢✳✶✻✽*⬝■ " + "".join(map(chr, range(0x2800, 0x2900)))


class Start(Struct, frozen=True, kw_only=True):
    """One launch of a worker's program."""

    prompt: str
    """One line that points at the brief; in a session, the operator's words, which may be none."""
    brief: Path
    worktree: Path
    mailbox: Path
    private: Path
    """A folder for this worker's settings files."""
    bin: Path
    locks: Path
    common: Path
    env: Mapping[str, str] = {}
    model: str | None = None
    conversation: str | None = None
    """The conversation to resume."""
    lock_names: tuple[str, ...] = ()
    """The locks that the configuration and the task name."""
    subfolder: str = ""
    approved: tuple[str, ...] = APPROVED
    """dagmux's own commands that the agent runs unasked."""
    silence_minutes: float = 15

    @property
    def cwd(self) -> Path:
        """The agent starts in this folder, and reads a project's settings there."""
        return self.worktree / self.subfolder

    @property
    def folders(self) -> list[str]:
        """The folders outside `cwd` that the agent may use."""
        folders = (self.mailbox, self.brief.parent, self.worktree)
        return list(dict.fromkeys(str(folder) for folder in folders if folder != self.cwd))


class Command(Struct, frozen=True):
    argv: tuple[str, ...]
    env: dict[str, str] = {}
    """Additions to the worker's environment."""
    follow_up: bool = False
    """The prompt could not be an argument, and must be put in the inbox."""


class Obstacle(NamedTuple):
    """What keeps an agent from running the hooks."""

    message: str
    hint: str
    step: str = ""


class Adapter:
    tested: ClassVar[str] = ""
    """The version that `make test-agents` runs."""
    shell: ClassVar[str] = ""
    """The shell whose start-up files can change PATH for its commands, if it is not the user's."""
    modes: ClassVar[tuple[str, ...]] = ()
    """The values of `permission_mode`."""
    has_hooks: ClassVar[bool] = True
    """Whether it tells when it has started. Any other program counts as working from its launch."""
    typed: ClassVar[bool] = True
    """Whether it takes keystrokes to wake it for a message."""
    hides_dialog: ClassVar[bool] = False
    """Whether its own permission dialog stays away for as long as the hook awaits a ruling."""
    marks: ClassVar[tuple[bytes, ...]] = ()
    """A line of its transcript is worth reading if it holds one of these."""

    reach: ClassVar[int] = 3
    """How many lines above the input box its spinner can stand."""

    # Patterns for one line of its screen: near the input box, then in place of that box.
    busy: ClassVar[str] = ""
    retrying: ClassVar[str] = ""
    interrupted: ClassVar[str] = ""
    asking: ClassVar[str] = ""
    out_of_quota: ClassVar[str] = ""
    dialog_top: ClassVar[str] = ""

    def __init__(self, name: str, config: AgentConfig) -> None:
        self.name = name
        self.config = config

    def command(self, start: Start) -> Command:
        """The command line of a launch. The settings files that it names are written."""
        model = start.model or self.config.model
        if model and model.startswith("-"):
            # As an option it could turn the agent's permissions off, which only the user's own `args` may do.
            raise Invalid(
                f"`{one_line(model, 60)}` is an option, not a model.", "Correct the task's `model`."
            )
        own = self.arguments(start, model)
        words = (*self.config.wrap, *(self.config.command or [self.name]), *self.config.args)
        words = tuple(word for word in words if start.prompt or word != "{prompt}")
        argv = (*placeholders.fill(words, partial(_value, start, model)), *own.argv)
        if start.cwd != start.worktree and "/" in argv[0]:
            argv = (str(start.worktree / argv[0]), *argv[1:])  # A relative program is named from the root.
        return Command(argv, {"DAGMUX_BIN": str(start.bin), **own.env}, own.follow_up)

    def arguments(self, start: Start, model: str | None) -> Command:
        """What follows the program and the operator's own `args`."""
        return Command(())

    def obstacle(self, root: Path | None, env: Mapping[str, str]) -> Obstacle | None:
        """For `doctor`, in the checkout at `root`."""
        return None

    def read(self, screen: Screen) -> Sight:
        box = self.input_box(screen)
        if box is None or MENU.search("\n".join(screen.lines[box.top :])):
            return self._read_dialog(screen)
        near = screen.words(3, box.top) + screen.lines[box.top :]
        sight = Sight("idle", "", " ".join(box.draft.split()), "\n".join(screen.lines[: box.top]))
        if words := line_with(self.retrying, near):
            return sight._replace(activity="limited").with_substate(Retrying(words.lstrip(SPINNERS)))
        if line_with(self.busy, screen.words(self.reach, box.top) + near):
            return sight._replace(activity="working")
        return sight.with_substate(Interrupted()) if line_with(self.interrupted, near) else sight

    def input_box(self, screen: Screen) -> Box | None:
        return None

    def transcripts(self, named: Path) -> list[Path]:
        """The files of the conversation whose transcript a hook has named."""
        return [named]

    def digest(self, transcript: Transcript, record: dict[str, Any]) -> None:
        """Note what one record of the transcript says."""

    def _read_dialog(self, screen: Screen) -> Sight:
        lines = screen.words(14)
        top = screen.last(self.dialog_top) if self.dialog_top else None
        text = "\n".join(Screen(screen.lines[top:], []).words(14))
        if words := line_with(self.out_of_quota, lines):
            words = f"{words.lstrip('❯›● 123456789.')} {line_with('resets', lines)}"
            return Sight("limited").with_substate(AtQuotaDialog(words.strip()))
        if line_with(self.asking, lines):
            return Sight("permission", text)
        return Sight("dialog", text) if MENU.search(text) else Sight()


def option(flag: str, value: str | None) -> tuple[str, ...]:
    return (flag, value) if value else ()


def hook_command(agent: str) -> str:
    """The same for every worker, because Codex asks about each new command; outside one it does nothing."""
    return f'[ -z "$DAGMUX_BIN" ] || exec "$DAGMUX_BIN/dagmux" worker hook {agent}'


def hook_groups(agent: str, timeout: int) -> list[dict[str, Any]]:
    """One event's hooks, in the shape that three of the programs share."""
    return [{"hooks": [{"type": "command", "command": hook_command(agent), "timeout": timeout}]}]


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def mentions(file: Path, pattern: str) -> bool:
    """Whether an agent's settings file, which need not be there, holds `pattern`."""
    return file.is_file() and re.search(pattern.encode(), file.read_bytes()) is not None


def _value(start: Start, model: str | None, name: str) -> str:
    if name == "git_dir":
        pointer = (start.worktree / ".git").read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        return str(start.worktree / pointer)
    renamed = {
        "prompt_file": start.brief,
        "model": model or "",
        "settings": start.private,
        "git_common_dir": start.common,
    }
    return str(renamed[name] if name in renamed else getattr(start, name))
