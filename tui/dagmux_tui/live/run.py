"""One run, as its pages share it."""

from collections.abc import Callable
from functools import cached_property

from dagmux.client.connection import Client
from dagmux.run.state import Run
from dagmux_tui.live.follower import Follower
from dagmux_tui.live.sender import Display, RequestSender

Comments = dict[tuple[str, int], tuple[str, str]]
"""The code and the operator's comment on it, by file and line."""


class LiveRun:
    """A run's handle, with the view that is on show and the requests that are on their way."""

    def __init__(self, client: Client, name: str, display: Display, clock: Callable[[], float]) -> None:
        self.client = client
        self.handle = handle = client.run(name)
        self.key = f"{client.repo.common} {name}"
        """What tells this run from those of every repository."""
        self.follower = Follower(handle, clock)
        self.sender = RequestSender(handle, self.follower, display)
        self.view = self.follower.latest
        """The view on show. Only the UI thread replaces it, so it holds still while a page draws."""
        self.comments: dict[str, Comments] = {}
        """The comments that have not been sent yet, by task."""
        self.drafts: dict[str, str] = {}
        """This holds the typed text that the engine has not taken, by its purpose."""

    @cached_property
    def viewed(self) -> set[str]:
        """The digests of the files' diffs that the operator has viewed."""
        from dagmux.client.reviewing import viewed_files

        return viewed_files(self.client.repo, self.handle.name)

    @property
    def run(self) -> Run:
        return self.view.status.run
