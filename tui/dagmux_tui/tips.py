"""What a guide, such as the demo's, tells the cockpit. This module loads without Textual."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dagmux.run.state import Decision, Run


class Tip(NamedTuple):
    title: str
    fact: str
    """This text says what is happening, in words that hold outside the cockpit too."""
    keys: str = ""
    """What to press."""


Guide = Callable[[Sequence[Run], Decision | None], Tip]
"""A guide is given the open runs, and the decision that the page shows."""
