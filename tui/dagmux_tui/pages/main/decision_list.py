"""The main screen's "Needs you" panel."""

from collections.abc import Sequence

from rich.cells import cell_len

from dagmux.base.text import duration, gist, one_line
from dagmux.run import causes
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui.text.clipping import clip_name, fit
from dagmux_tui.text.marks import DECISIONS
from dagmux_tui.text.spans import line
from dagmux_tui.widgets.text_views import Row, RowList

_LONGEST_NAME = 22
_TERSE = 20
"""With less room than this beside the names, a row says only what kind of decision it is."""
_WITH_AGES = 44


class DecisionList(RowList):
    _waiting: tuple[Status, Sequence[Decision]] | None = None

    def show_queue(self, status: Status, queue: Sequence[Decision]) -> None:
        self._waiting, self.display = (status, queue), bool(queue)
        self.on_resize()

    def on_resize(self) -> None:
        if self._waiting:
            self.show(_rows(*self._waiting, self.size.width), cursor=False)


def _rows(status: Status, queue: Sequence[Decision], cells: int) -> list[Row]:
    names = min(_LONGEST_NAME, max((cell_len(_name(decision)) for decision in queue), default=0))
    rows = []
    for decision in queue:
        (glyph, meaning), (kind, about) = DECISIONS[decision.kind], _about(decision)
        if cells - names - 5 < _TERSE and decision.task:
            kind, about = kind or decision.cause or status.run.progress[decision.task].state, ""
        left = line(
            (f" {glyph} ", meaning),
            (f"{fit(clip_name(_name(decision), names), names)}  ", "bold text"),
            (f"{kind}  " if kind and about else kind, meaning),
            (one_line(about), "muted"),
        )
        age = f"{duration(status.now - decision.opened)} " if cells >= _WITH_AGES else ""
        rows.append(Row(left, line((age, "muted")), decision.id))
    return rows


def _name(decision: Decision) -> str:
    return decision.task or decision.cause or {"start": "Gate 1", "land": "Gate 2"}[decision.kind]


def _about(decision: Decision) -> tuple[str, str]:
    """A word for the kind of decision, unless the rest says that; and the rest."""
    if decision.kind == "failure":
        return "", gist(decision.detail) or decision.summary
    if isinstance(decision.why, causes.Permission):
        return "allow?", decision.detail or decision.summary
    named = decision.kind in ("review", "plan", "question", "split")
    return decision.kind if named else "", decision.summary
