"""Which entries of a run's log are worth an alert."""

from dagmux.run import log
from dagmux.run.state import Entry

ENDS = ("deadlocked", "complete")


def is_news(entry: Entry) -> bool:
    """A run that merely goes from waiting to running, or back, is no news."""
    match entry.event:
        case log.RunChanged(state):
            return state in ENDS
        case log.PullRequestChanged(alert=alert):
            return alert
        case log.DecisionOpened() | log.TurnEnded():
            return True
    return False
