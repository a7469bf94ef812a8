"""What a conversation has spent. The totals are kept in the mailbox, since an agent may forget them."""

import json

from dagmux.worker.acp.connection import Json
from dagmux.worker.hooks import relay

NOTE = "acp-usage"


class Usage:
    def __init__(self, mailbox: str, session: str) -> None:
        self._mailbox, self._session = mailbox, session
        known, totals, last = json.loads(relay.noted(mailbox, NOTE) or "[null, {}, {}]")
        self.totals: Json = totals if known == session else {}
        self._last: Json = {"cost": last.get("cost", 0)} if known == session else {}
        """The latest value of each total that the agent keeps itself. Its tokens end with its process."""
        self._has_counted_calls = False

    def count_update(self, update: Json) -> None:
        """The protocol gives the cost so far. Some agents also add the tokens of each call to the model."""
        cost = update.get("cost") or {}
        if update["sessionUpdate"] == "usage_update" and cost.get("currency") == "USD":
            self._follow("cost", float(cost["amount"]))
        if tokens := _tokens((update.get("_meta") or {}).get("usage") or {}):
            self._has_counted_calls = True
            self._add("tokens", tokens)

    def count_turn(self, result: Json, *, is_total: bool) -> None:
        tokens = _tokens(result.get("usage") or {})
        if tokens and is_total:
            self._follow("tokens", tokens)
        elif tokens and not self._has_counted_calls:
            self._add("tokens", tokens)
        self._has_counted_calls = False

    def save(self) -> None:
        relay.note(self._mailbox, NOTE, json.dumps([self._session, self.totals, self._last]))

    def _follow(self, key: str, total: float) -> None:
        """A total that has gone down began again from nothing, with a new process."""
        last, self._last[key] = self._last.get(key, 0), total
        self._add(key, total - last if total >= last else total)

    def _add(self, key: str, amount: float) -> None:
        self.totals = self.totals | {key: self.totals.get(key, 0) + amount}


def _tokens(usage: Json) -> int:
    """Input and output, without what was read from a cache, as for every agent."""
    total, given, written, cached = (
        int(usage.get(f"{kind}Tokens") or 0) for kind in ("total", "input", "output", "cachedRead")
    )
    return max(0, (total or given + written) - cached)
