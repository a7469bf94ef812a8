"""The types of each call's arguments and result, read from `Host` so that the two ends cannot differ."""

from typing import Any, get_type_hints

from dagmux.host.protocol import Host

SIGNATURES: dict[str, dict[str, Any]] = {
    name: get_type_hints(method) for name, method in vars(Host).items() if not name.startswith("_")
}
