"""The types of each call's arguments and result, read from the methods so that the two ends cannot differ."""

from typing import Any, get_type_hints

from dagmux.host.protocol import Host
from dagmux.host.remote.folder import Folder
from dagmux.host.remote.viewing import Viewing

_METHODS = (
    *vars(Host).values(),
    *vars(Viewing).values(),
    Folder.supply,
    Folder.permit,
    Folder.remains,
    Folder.discard,
)

SIGNATURES: dict[str, dict[str, Any]] = {
    method.__name__: get_type_hints(method, include_extras=True)
    for method in _METHODS
    if callable(method) and not method.__name__.startswith("_")
}
