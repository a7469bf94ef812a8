"""What merged tasks and the operator have taught about a repository, kept for later briefs."""

from dagmux.memory.model import Entry
from dagmux.memory.store import Memory, with_estimates

__all__ = ["Entry", "Memory", "with_estimates"]
