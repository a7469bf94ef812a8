"""The public names for checking a plan. The core itself imports `dagmux.advice.findings`."""

from dagmux.advice.findings import MOST_OF_A_KIND, findings

__all__ = ["MOST_OF_A_KIND", "findings"]
