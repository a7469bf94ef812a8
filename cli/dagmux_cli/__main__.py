"""The `dagmux` program. Worker commands are dispatched before anything heavy is imported."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["worker"]:
        from dagmux.worker import commands

        sys.exit(commands.main(sys.argv[2:]))

    if sys.argv[1:2] == ["serve-host"]:
        from dagmux.client.serving import serve_host

        serve_host(sys.argv[2:])
        return

    if sys.argv[1:2] in (["run"], ["new"]) and {"--dry-run", "--help", "-h"}.isdisjoint(sys.argv):
        from dagmux.client import spawn

        spawn.stand_by()

    import atexit
    import gc

    # Python searches all its objects for garbage as it exits. Freezing them first spares a short command
    # about a twelfth of its work; benchmarks/startup.py measures that.
    atexit.register(gc.freeze)
    gc.disable()  # Imports make no garbage. `dagmux` turns the search on again once its command is loaded.

    from dagmux_cli.app import dagmux

    dagmux(prog_name="dagmux")


if __name__ == "__main__":
    main()
