"""How things look: a colour for each meaning, and a shape for each state, so that neither is needed alone."""

from functools import cache, lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.dom import DOMNode

from dagmux.base.text import duration, gist, plain
from dagmux.plan.model import TaskState
from dagmux.run.query.status import Status
from dagmux.run.state import Activity, DecisionKind, RunState
from dagmux_tui.palette import DEFAULT, Palette, built_in_folder, read_palette


class Mark(NamedTuple):
    glyph: str
    meaning: str
    """The name of its colour."""


STATES: dict[TaskState, Mark] = {
    "pending": Mark("○", "muted"),
    "running": Mark("●", "running"),
    "plan_ready": Mark("≡", "attention"),
    "checking": Mark("◐", "running"),
    "review": Mark("◆", "attention"),
    "approved": Mark("▲", "merged"),
    "merged": Mark("✓", "merged"),
    "skipped": Mark("⊘", "muted"),
    "failed": Mark("✗", "failed"),
    "blocked": Mark("■", "failed"),
    "partial": Mark("◔", "failed"),
}
ACTIVITIES: dict[Activity, Mark] = {
    "starting": Mark("◌", "running"),
    "working": STATES["running"],
    "permission": Mark("!", "attention"),
    "dialog": Mark("▣", "attention"),
    "idle": Mark("◇", "attention"),
    "silent": Mark("≈", "attention"),
    "limited": Mark("◷", "waiting"),
    "dead": Mark("†", "failed"),
}
LOCK = Mark("⊠", "waiting")
DECISIONS: dict[DecisionKind, Mark] = {
    "start": Mark("►", "attention"),
    "plan": STATES["plan_ready"],
    "review": STATES["review"],
    "question": Mark("?", "attention"),
    "split": Mark("↳", "attention"),
    "attention": ACTIVITIES["permission"],
    "failure": STATES["failed"],
    "land": Mark("⇣", "attention"),
}
RUNS: dict[RunState, Mark] = {
    "proposed": DECISIONS["start"],
    "running": STATES["running"],
    "paused": Mark("‖", "waiting"),
    "waiting": STATES["review"],
    "deadlocked": STATES["blocked"],
    "complete": STATES["merged"],
    "landed": Mark("⇣", "merged"),
    "aborted": STATES["skipped"],
}
LEGEND: list[tuple[Mark, str]] = [
    *((mark, state.replace("_", " ")) for state, mark in STATES.items()),
    (ACTIVITIES["starting"], "starting"),
    (ACTIVITIES["permission"], "asks permission"),
    (ACTIVITIES["dialog"], "at a dialog"),
    (ACTIVITIES["idle"], "idle"),
    (ACTIVITIES["silent"], "silent"),
    (ACTIVITIES["limited"], "rate-limited"),
    (ACTIVITIES["dead"], "not running"),
    (DECISIONS["question"], "has a question"),
    (DECISIONS["split"], "proposes a split"),
    (LOCK, "waits for a lock"),
    (Mark("━", "muted"), "critical path"),
]


def task_mark(status: Status, task: str) -> Mark:
    """The one mark that says most about a task: its state or, while it runs, what its worker is doing."""
    progress = status.run.progress[task]
    if progress.state in ("running", "checking") and status.lock_wait(task):
        return LOCK
    if progress.state != "running":
        return DECISIONS["attention"] if held_up(status, task) else STATES[progress.state]
    if progress.questions:
        return DECISIONS["question"]
    worker = status.run.worker_of(task)
    mark = ACTIVITIES[worker.activity if worker else "starting"]
    if task in status.run.decisions and mark.meaning != "attention":
        return DECISIONS["attention"]
    return DECISIONS["split"] if mark.meaning != "attention" and proposed_by(status, task) else mark


def held_up(status: Status, task: str) -> str:
    """Why a task's checks or merge wait for the operator, in a word; empty where they simply go on."""
    decision = status.run.decisions.get(task)
    on_its_way = status.run.progress[task].state in ("checking", "approved")
    return decision.cause if on_its_way and decision and decision.kind == "attention" else ""


def proposed_by(status: Status, task: str) -> str:
    """The piece that a task wants split off, while the operator has yet to rule on it."""
    run = status.run
    return next((id for id, one in run.proposals.items() if one.parent == task and id in run.decisions), "")


def task_note(status: Status, task: str) -> str:
    """The words that go with `task_mark`."""
    progress = status.run.progress[task]
    if progress.state != "running":
        return held_up(status, task) or progress.state.replace("_", " ")
    if lock := status.lock_wait(task):
        return f"lock {lock.name}"
    if progress.questions or proposed_by(status, task):
        return "question" if progress.questions else "split?"
    activity = status.activity(task) or "starting"
    return f"working {duration(status.now - progress.since)}" if activity == "working" else activity


def task_reason(status: Status, task: str) -> str:
    """Why a task waits or failed, or what it wants of the operator; empty while it simply works."""
    piece = proposed_by(status, task)
    return gist(status.reason(task)) or (piece and f"needs you: wants to split off {piece}")


class Look:
    """One theme's styles. A new theme is a new `Look`, so a cache of drawn lines can be keyed on it."""

    def __init__(self, palette: Palette, *, ascii: bool = False, no_color: bool = False) -> None:
        self.palette = palette
        self.ascii = ascii
        self.no_color = no_color
        self.dark = Color.parse(palette.colours.background).brightness < 0.5
        self._styles: dict[tuple[str, str, bool], Style] = {}

    def colour(self, meaning: str) -> str:
        """The colour of a meaning, as `#rrggbb`. `added 15%` is that much of it over the background."""
        name, _, share = meaning.partition(" ")
        colour: str = getattr(self.palette.colours, name)
        if share:
            background = Color.parse(self.palette.colours.background)
            return background.blend(Color.parse(colour), int(share[:-1]) / 100).hex6.lower()
        return colour

    def style(self, meaning: str = "text", *, on: str = "", bold: bool = False) -> Style:
        key = (meaning, on, bold)
        if key not in self._styles:
            background = self.colour(on) if on else None
            self._styles[key] = Style(color=self.colour(meaning), bgcolor=background, bold=bold or None)
        return self._styles[key]

    def wire(self, lit: bool) -> Style:
        """An edge of the graph."""
        return self.style("accent" if lit else "faint" if self.no_color else "muted 60%")

    def mark(self, mark: Mark, words: str = "") -> Text:
        """The mark's glyph, and any words after it, in its colour."""
        return Text(f"{mark.glyph} {words}" if words else mark.glyph, self.style(mark.meaning))


def look_of(node: DOMNode) -> Look:
    """The look of the app that a widget belongs to."""
    return getattr(node.app, "look", None) or default_look()


@cache
def default_look() -> Look:
    return Look(read_palette(built_in_folder() / f"{DEFAULT}.toml"))


@lru_cache(1024)
def clip(text: str, cells: int) -> str:
    """`text` as one plain line that takes at most `cells` columns."""
    line = " ".join(plain(text).split())
    if cell_len(line) <= cells:
        return line
    return set_cell_size(line, cells - 1).rstrip() + "…" if cells > 0 else ""


def fit(text: str, cells: int) -> str:
    """`text` as one plain line of exactly `cells` columns."""
    line = clip(text, cells)
    return line + " " * (cells - cell_len(line))


@lru_cache(1024)
def clip_name(name: str, cells: int) -> str:
    """Like `clip`, but it keeps both ends: ids and paths of one family differ at the end."""
    line = " ".join(plain(name).split())
    if cell_len(line) <= cells or cells < 5:
        return clip(line, cells)
    head = set_cell_size(line, (cells - 1) // 2).rstrip()
    tail = line[-cells:]
    while cell_len(f"{head}…{tail}") > cells:
        tail = tail[1:]
    return f"{head}…{tail}"
