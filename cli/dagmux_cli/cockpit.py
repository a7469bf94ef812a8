"""Opening the TUI, which is the only time that Textual is loaded."""

from dagmux.client.connection import Client
from dagmux.repo import find_root
from dagmux_cli.terminal import interactive


def open_cockpit(run: str | None, notice: str = "") -> None:
    """Open the named run, or the current one. Without a terminal, print its status instead."""
    client = Client.open()
    name = client.pick(run) if run is not None else client.current()
    if not interactive():
        from dagmux_cli.overview import print_status

        print_status(client.run(client.pick(name)))
        return
    from dagmux_tui.app import open_app

    open_app(client, name, notice)


def open_all() -> None:
    """Open every live run, in all repositories. Without a terminal, print their status instead."""
    if not interactive():
        from dagmux_cli.all_runs import print_all

        print_all()
        return
    from dagmux_tui.app import open_app

    open_app(Client.open() if find_root() else None, None, shows_all=True)
