"""The environment variables by which a host finds the processes that it may end."""

OPERATORS_SHELL = "DAGMUX_SHELL"
"""This is set in the pane that `dagmux shell` opens, which has a worker's variables but is the operator's."""

WORKER_MARKS = ("DAGMUX_MAILBOX", "DAGMUX_LAUNCH", "DAGMUX_JOB", "DAGMUX_GATES", OPERATORS_SHELL)
"""An engine is started without them: a worker's `dagmux wait` may start it, and it is not that worker's."""
