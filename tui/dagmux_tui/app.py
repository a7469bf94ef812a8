"""The way into the cockpit, and what is said when it has crashed."""

import gc
import traceback
from pathlib import Path

from dagmux.base import upgrade
from dagmux.base.text import one_line
from dagmux.client.connection import Client
from dagmux.config.load import ignored_settings, load_config
from dagmux.errors import DagmuxError
from dagmux_tui.tips import Guide


def open_app(
    client: Client | None,
    run: str | None,
    notice: str = "",
    *,
    shows_all: bool = False,
    guide: Guide | None = None,
) -> None:
    """Show the run, all runs or else the home screen, until the operator quits. The runs go on."""
    config = load_config(client.repo.root if client and not shows_all else None)
    if client and not shows_all:
        notice = "\n".join(filter(None, [notice, ignored_settings(client.repo.root)]))
    # Start-up makes many objects and hardly any garbage, so the collector waits until `Cockpit` has painted.
    # `all_repositories` in benchmarks/cockpit.py measures what that saves.
    gc.disable()
    try:
        from dagmux_tui.cockpit import Cockpit

        app = Cockpit(
            client, run, shows_all=shows_all, ui=config.ui, keys=config.keys, notice=notice, guide=guide
        )
        app.run()
    finally:
        gc.enable()
    for live in app.watcher.every_run:
        live.sender.finish()
    if app.crash and upgrade.is_replaced():
        raise DagmuxError(
            "dagmux was upgraded while this screen was open. The run is unharmed.", "Run `dagmux` again."
        )
    if app.crash:
        log = _crash_log(client)
        log.write_text("".join(traceback.format_exception(app.crash)), errors="replace")
        raise DagmuxError(
            f"The screen failed ({one_line(repr(app.crash))}). The run is unharmed.",
            f"`dagmux` opens it again. For a bug report, see {log}.",
        )


def _crash_log(client: Client | None) -> Path:
    if client and client.repo.common.is_dir():
        return client.repo.create().data / "screen.log"
    import tempfile

    return Path(tempfile.mkdtemp(prefix="dagmux-")) / "screen.log"
