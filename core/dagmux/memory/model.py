"""One thing that is remembered."""

from typing import Literal, NamedTuple

from dagmux.base.text import listing

Kind = Literal["summary", "note", "feedback", "symbol", "fact"]
"""A `fact` is what the operator added by hand."""


class Entry(NamedTuple):
    id: int
    kind: Kind
    text: str
    files: tuple[str, ...]
    run: str | None
    task: str | None
    at: float
    """The entry was stored at this time, in seconds since the epoch."""

    @property
    def source(self) -> str:
        """Return who the entry came from, in a few words."""
        if self.kind == "fact":
            return f"from the operator on {listing(self.files, 3)}" if self.files else "from the operator"
        return f"{self.kind} {'on' if self.kind == 'feedback' else 'of'} task {self.task}, run {self.run}"
