"""Read-only questions about a run. Nothing here changes one."""
