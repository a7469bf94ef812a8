"""The environment variables by which a host finds the processes that it may end."""

WORKER_MARKS = ("DAGMUX_MAILBOX", "DAGMUX_LAUNCH", "DAGMUX_JOB", "DAGMUX_GATES")
"""An engine is started without them: a worker's `dagmux wait` may start it, and it is not that worker's."""
