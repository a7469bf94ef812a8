"""GitHub issues, from a live query or from saved JSON."""
