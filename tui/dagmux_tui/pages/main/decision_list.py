"""The main screen's "Needs you" panel."""

from collections.abc import Sequence

from dagmux.base.text import duration, gist, one_line
from dagmux.run import causes
from dagmux.run.state import Decision
from dagmux_tui.live.queue import Waiting
from dagmux_tui.text import wording
from dagmux_tui.text.clipping import clip_name
from dagmux_tui.text.marks import DECISIONS, cause_name
from dagmux_tui.text.plain_words import in_plain_words
from dagmux_tui.text.spans import Line, line, width
from dagmux_tui.widgets.text_views import Row, RowList

_SHORT_NAME = 12
_TERSE = 17
"""With less room than this beside the names, a row says only what kind of decision it is."""
_KIND = 14
"""The cells of a row for its mark and its kind."""
_WITH_AGES = 50


class DecisionList(RowList):
    _waiting: Sequence[Waiting] = ()
    _names_repositories = False

    def show_queue(self, queue: Sequence[Waiting], *, names_repositories: bool) -> None:
        self._waiting, self._names_repositories, self.display = queue, names_repositories, bool(queue)
        self.on_resize()

    def on_resize(self) -> None:
        cells = self.size.width
        most = max(_SHORT_NAME, min(cells * 3 // 5, cells - _TERSE - 5))
        if self._names_repositories:
            most = max(most, min(cells - _KIND, 2 * _SHORT_NAME))
        names = [_name(waiting, most, self._names_repositories) for waiting in self._waiting]
        column = max(map(width, names), default=0)
        pairs = zip(self._waiting, names, strict=True)
        self.show([_row(waiting, name, column, cells) for waiting, name in pairs], cursor=False)


def _row(waiting: Waiting, name: Line, column: int, cells: int) -> Row:
    status, decision = waiting.live.view.status, waiting.decision
    (glyph, meaning), (kind, about) = DECISIONS[decision.kind], _about(decision)
    state = status.run.progress[decision.task].state if decision.task else ""
    if decision.kind == "failure" and decision.detail:
        kind = state
    if cells - column - 5 < _TERSE and decision.task:
        kind, about = kind or (cause_name(decision.why) if decision.why else state), ""
    left = line(
        (f" {glyph} ", meaning),
        *name,
        " " * (column - width(name) + 2),
        (f"{kind}  " if kind and about else kind, meaning),
        (in_plain_words(one_line(about)), "muted"),
    )
    age = f"{duration(status.now - decision.opened)} " if cells >= _WITH_AGES else ""
    return Row(left, line((age, "muted")), waiting.key)


def _name(waiting: Waiting, cells: int, with_repository: bool) -> Line:
    run, task = waiting.live.run, waiting.decision.task
    repository = clip_name(waiting.live.client.repo.root.name, cells // 3)
    lead = line((f"{repository}  " if with_repository else "", "accent"))
    if task is None:
        return lead + line((clip_name(run.name, cells - width(lead)), "bold text"))
    return lead + wording.label(run.tasks[task], cells - width(lead))


def _about(decision: Decision) -> tuple[str, str]:
    """A word for the kind of decision, unless the rest says that; and the rest."""
    if decision.task is None:
        return wording.decision_name(decision), decision.summary
    if decision.kind == "failure":
        return "", gist(decision.detail) or decision.summary
    if isinstance(decision.why, causes.Permission):
        return "allow?", decision.detail or decision.summary
    named = decision.kind in ("review", "plan", "question", "split")
    return decision.kind if named else "", decision.summary
