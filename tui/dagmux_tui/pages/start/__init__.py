"""Gate 1."""
