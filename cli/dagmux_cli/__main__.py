"""The `dagmux` program. Worker commands are dispatched before anything heavy is imported."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["worker"]:
        from dagmux.worker import commands

        sys.exit(commands.main(sys.argv[2:]))

    if not sys.argv[1:]:
        import gc

        gc.disable()  # The cockpit switches it on again after its first frame.

    from dagmux_cli.app import dagmux

    dagmux(prog_name="dagmux")


if __name__ == "__main__":
    main()
