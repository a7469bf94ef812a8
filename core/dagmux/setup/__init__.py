"""Getting a repository and a machine ready: `doctor`, `init` and the warnings before a run."""
