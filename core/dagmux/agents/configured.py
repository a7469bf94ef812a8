"""Any other program, as `[agents.NAME]` describes it."""

from dagmux.agents.adapter import Adapter


class Configured(Adapter):
    has_hooks = False


ADAPTER = Configured
