"""What a front end may ask of a host, over a link of its own: tmux commands, and a worker's log and brief."""

from dagmux.host.local.worktree import Site
from dagmux.tmux.input import Input, send_input

MAX_READ_BYTES = 4_000_000


class Viewing:
    def __init__(self, site: Site) -> None:
        self._site = site

    def tmux(self, arguments: tuple[str, ...]) -> tuple[list[str], str | None]:
        """The lines that the command printed, and its error if it failed."""
        lines, error = self._site.tmux.server.run(arguments)
        return lines, error.message if error else None

    def send_input(self, pane: str, inputs: tuple[Input, ...]) -> None:
        send_input(self._site.tmux.server, pane, inputs)

    def read_log(self, worker: str, offset: int) -> tuple[int, bytes]:
        """A piece of the log and where it begins: at `offset`, or at 0 where the log has been shortened."""
        path = self._site.paths.log(worker)
        if not path.exists():
            return offset, b""
        with path.open("rb") as file:
            return file.seek(offset if offset <= file.seek(0, 2) else 0), file.read(MAX_READ_BYTES)

    def read_brief(self, worker: str) -> str:
        path = self._site.paths.mailbox(worker) / "brief.md"
        return path.read_text("utf-8", "replace") if path.exists() else ""
