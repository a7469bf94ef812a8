"""The record of a commit that dagmux did not publish. git finds these, and a run stores them."""

from msgspec import Struct


class ForeignCommit(Struct, frozen=True):
    """A commit on the integration branch that dagmux did not publish, so nobody has reviewed it."""

    commit: str
    description: str
    """Its subject and its author."""
    first_seen_as: str
    """Its id before any replay, which names it as well."""

    def is_named_by(self, prefix: str) -> bool:
        return len(prefix) >= 4 and any(id.startswith(prefix) for id in (self.commit, self.first_seen_as))
