"""A host in another process, reached through a pipe."""
