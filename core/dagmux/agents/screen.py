"""An agent's screen, and what can be told from it where hooks say nothing."""

import re
from typing import NamedTuple, Self

from dagmux.agents.activity import Activity, Substate, describe
from dagmux.base.text import one_line, plain

STYLE = re.compile(r"\x1b\[([\d;:]*)m")
COLOUR = re.compile(r"(?<![\d:])[345]8;(?:5;\d+|2;\d+;\d+;\d+)")
FRAME = "─━╌═│┃╭╮╰╯▀▄╹ \xa0"
MENU = re.compile(
    r"^[│┃ ]*[❯›●>] +\d\. "
    r"|(?i:\benter (to )?(confirm|select|continue)|\bpress enter)"
    r"|(?i:\benter to .*\besc to (cancel|exit|go back))",
    re.M,
)
"""A pointer at a numbered choice, or the line that names a dialog's keys."""


class Screen(NamedTuple):
    lines: list[str]
    solid: list[str]
    """The same lines with faint text blanked, which is how a hint in the input box differs from a draft."""

    @classmethod
    def parse(cls, captured: list[str]) -> Self:
        """From `capture-pane -e`, where a style lasts from one line into the next."""
        lines, solid, faint, inverse = [], [], False, False
        for line in captured:
            spans = []
            for index, part in enumerate(STYLE.split(line)):
                if index % 2 == 0:
                    spans.append((plain(part).replace("\xa0", " "), faint, inverse))
                    continue
                for code in COLOUR.sub("39", part).split(";"):
                    faint = code == "2" or (faint and code not in ("", "0", "22"))
                    inverse = code == "7" or (inverse and code not in ("", "0", "27"))
            # A drawn cursor stands on the hint's first letter.
            hinted = any(dim and text.strip() for text, dim, _ in spans)
            lines.append("".join(text for text, _, _ in spans).rstrip())
            solid.append(
                "".join(" " * len(t) if dim or (cursor and hinted) else t for t, dim, cursor in spans)
            )
        return cls(lines, solid)

    def last(self, pattern: str, before: int | None = None) -> int | None:
        """The number of the lowest line that starts with `pattern`."""
        lines = self.lines[:before]
        return next((n for n in reversed(range(len(lines))) if re.match(pattern, lines[n])), None)

    def words(self, count: int, before: int | None = None) -> list[str]:
        """The lowest lines that say anything, without their frames."""
        return [text for line in self.lines[:before] if (text := line.strip(FRAME))][-count:]


class Box(NamedTuple):
    """The place where a person types."""

    top: int
    draft: str


class Sight(NamedTuple):
    activity: Activity | None = None
    """None where the screen does not tell."""
    detail: str = ""
    draft: str | None = None
    """What stands in the input box; None where no box is in view."""
    above: str = ""
    """The text above the box, which stands still once a turn is over."""
    substate: Substate | None = None

    def with_substate(self, substate: Substate) -> Self:
        return self._replace(substate=substate, detail=describe(substate))


def line_with(pattern: str, lines: list[str]) -> str:
    """The lowest line that holds `pattern`; empty where none does, or there is no pattern."""
    return next((one_line(line) for line in reversed(lines) if pattern and re.search(pattern, line)), "")
