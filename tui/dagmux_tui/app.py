"""The way into the cockpit, and what is said when it has crashed."""

import traceback

from dagmux.base import upgrade
from dagmux.base.text import one_line
from dagmux.client.connection import Client
from dagmux.config.load import load_config
from dagmux.errors import DagmuxError
from dagmux_tui.cockpit import Cockpit


def open_app(client: Client, run: str | None, notice: str = "") -> None:
    """Show the run, or with None the home screen, until the operator quits. The run goes on."""
    config = load_config(client.repo.root)
    app = Cockpit(client, run, ui=config.ui, keys=config.keys, notice=notice)
    app.run()
    if app.live:
        app.live.sender.finish()
    if app.crash and upgrade.is_replaced():
        raise DagmuxError(
            "dagmux was upgraded while this screen was open. The run is unharmed.", "Run `dagmux` again."
        )
    if app.crash:
        log = client.repo.create().data / "screen.log"
        log.write_text("".join(traceback.format_exception(app.crash)), errors="replace")
        raise DagmuxError(
            f"The screen failed ({one_line(repr(app.crash))}). The run is unharmed.",
            f"`dagmux` opens it again. For a bug report, see {log}.",
        )
