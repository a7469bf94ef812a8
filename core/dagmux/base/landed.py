"""The record of a session's landing, which both the stored run and the code that merges need."""

from msgspec import Struct


class Landed(Struct, frozen=True):
    """A landing on the base, with what it takes to land the same work again if the operator undoes it."""

    commit: str
    diff_base: str
    """The base of the session's diff until then."""
