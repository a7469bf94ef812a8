"""The errors that a user sees. Each has a cause, a remedy where one is known, and an exit code."""

import errno


class DagmuxError(Exception):
    """The environment failed: a missing program, a full disk, a refusal from git."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}" if self.hint else self.message


class Usage(DagmuxError):
    """The command was called wrongly."""

    exit_code = 2


class Refused(DagmuxError):
    """The request is understood, but the run's state forbids it or it needs the operator."""

    exit_code = 3


class Invalid(DagmuxError):
    """Input that cannot be read or makes no sense. The message opens with its file and place."""

    exit_code = 4


class Cancelled(Exception):
    """The job has been called off, and nobody waits for its outcome."""


BY_EXIT_CODE = {error.exit_code: error for error in (DagmuxError, Usage, Refused, Invalid)}


def remedy(error: OSError) -> str:
    """What to do about an error of the system's; empty where dagmux knows no more than the error says."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Make room, then try again. `dagmux doctor` names the disk."
    return ""
