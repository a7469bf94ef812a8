"""The `dagmux` program. Worker commands are dispatched before anything heavy is imported."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["worker"]:
        from dagmux.worker import commands

        sys.exit(commands.main(sys.argv[2:]))

    if sys.argv[1:2] == ["run"] and {"--dry-run", "--help", "-h"}.isdisjoint(sys.argv):
        from dagmux.client import spawn

        spawn.stand_by()

    import atexit
    import gc

    atexit.register(gc.freeze)  # Spares a last search for garbage in a process that is ending anyway.
    if not sys.argv[1:]:
        gc.disable()  # The cockpit switches it on again after its first frame.

    from dagmux_cli.app import dagmux

    dagmux(prog_name="dagmux")


if __name__ == "__main__":
    main()
