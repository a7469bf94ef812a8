"""Finding the git objects that a call's arguments or its result name."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple

from dagmux.config.model import Config
from dagmux.host.model import OBJECT_ID, Program
from dagmux.run.evidence import CheckResult
from dagmux.run.state import Message

_FREE_TEXT = (Config, Message, Program, CheckResult)


def named_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and re.match(OBJECT_ID, value):
        yield value
    elif isinstance(value, Struct) and not isinstance(value, _FREE_TEXT):
        yield from named_in(astuple(value))
    elif isinstance(value, tuple | list):
        for item in value:
            yield from named_in(item)
