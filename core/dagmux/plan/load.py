"""The public names for reading a plan. The core itself imports `dagmux.formats.load`."""

from dagmux.formats.load import load_plan, read_plan

__all__ = ["load_plan", "read_plan"]
