"""`dagmux serve-host`, which `ssh`, `srun` and `kubectl exec` start on a host."""

import os
from collections.abc import Sequence


def serve_host(arguments: Sequence[str]) -> None:
    from dagmux.host.remote.places.protocol import HOLDER

    match arguments:
        case ["--hold", name]:
            from dagmux.host.remote.holder import hold

            hold(name)
        case ["--identify"]:
            from dagmux.setup.doctor.package import identity

            print(identity())
        case _ if HOLDER in os.environ:
            from dagmux.host.remote.holder import hand_over

            hand_over(os.environ[HOLDER])
        case _:
            from dagmux.host.remote.server import main

            main()
