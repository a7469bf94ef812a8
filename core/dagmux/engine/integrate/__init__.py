"""The jobs that read or move the integration branch: merges, gates and landing."""
