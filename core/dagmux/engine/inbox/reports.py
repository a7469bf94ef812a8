"""The workers' reports. Each worker's count in order, and one that waits holds up no other worker's."""

import logging
import time
from collections import deque
from concurrent.futures import Future
from functools import partial

from dagmux.base.text import one_line, slug
from dagmux.engine.calls import Calls
from dagmux.engine.hosts import Hosts
from dagmux.engine.inbox import lookups
from dagmux.engine.runs import Runs, request_key
from dagmux.errors import Invalid, Refused
from dagmux.host.model import Incoming
from dagmux.repo import Repo
from dagmux.run import events, reports
from dagmux.run.events import Facts
from dagmux.run.requests import Reply
from dagmux.storage.database import encode
from dagmux.storage.mailbox import RETIRED

BURST, PER_SECOND = 2000, 20
"""How many reports a worker may send at once, and in the long run, before the rest are refused."""
UNANSWERED = (reports.Received, reports.Exited, reports.Observed, reports.Lock)
"""Reports on which no command waits."""
VITAL = (reports.Received, reports.Exited, reports.Done)
"""Reports that count even in a flood, since a task would hang without them."""

Sender = tuple[str, str]
"""A run's name and a worker's id."""


class Reports:
    def __init__(self, repo: Repo, runs: Runs, hosts: Hosts, calls: Calls) -> None:
        self._repo = repo
        self._runs = runs
        self._hosts = hosts
        self._calls = calls
        self._waiting: dict[Sender, deque[Incoming]] = {}
        self._looking_up: set[Sender] = set()
        self._allowance: dict[Sender, tuple[float, float]] = {}
        self._warned: set[Sender] = set()

    def arrived(self, run: str, place: str, incoming: Incoming) -> None:
        """A place speaks only for its own workers."""
        if run not in self._runs.held:
            return
        held = self._runs.held[run]
        worker = held.workers.get(incoming.worker) or held.former.get(incoming.worker)
        if worker is None or worker.place != place:
            if incoming.id:
                self._hosts[run].at(place).answer(incoming.worker, incoming.id, encode(RETIRED))
            return
        self._waiting.setdefault((run, incoming.worker), deque()).append(incoming)
        self._take((run, incoming.worker))

    def take_waiting(self) -> None:
        """Go on with the reports of runs that were set aside, and no longer are."""
        for sender in list(self._waiting):
            self._take(sender)

    def _take(self, sender: Sender) -> None:
        waiting = self._waiting[sender]
        while waiting and sender not in self._looking_up and not self._runs.held[sender[0]].is_set_aside:
            if self._begin(sender, waiting[0]):
                waiting.popleft()
        if not waiting:
            del self._waiting[sender]

    def _begin(self, sender: Sender, incoming: Incoming) -> bool:
        """Deal with a report, and say whether that is finished."""
        run, report = self._runs.held[sender[0]], incoming.report
        is_counted, reply = self._runs.store.handled(_key(sender, incoming)) if incoming.id else (False, None)
        if is_counted:
            self._answer(sender, incoming, reply or None)
        elif report is None:
            self._refuse(sender, incoming, Reply(incoming.fault, Invalid.exit_code))
        elif incoming.id and not isinstance(report, VITAL) and not self._spend_allowance(sender):
            text = f"Too many requests: a worker may send {PER_SECOND} a second."
            self._refuse(sender, incoming, Reply(text, Refused.exit_code, "Slow down."))
        elif lookup := lookups.for_report(self._repo, run, self._hosts[run.name], incoming.worker, report):
            self._looking_up.add(sender)
            self._calls.off_loop(lookup, partial(self._looked_up, sender, report))
            return False
        else:
            return self._step(sender, incoming, report, Facts())
        return True

    def _looked_up(self, sender: Sender, report: reports.AnyReport, found: Future[Facts]) -> None:
        self._looking_up.remove(sender)
        if error := found.exception():
            logging.error("A lookup for %s failed: %r", sender, error)
        waiting, facts = self._waiting[sender], Facts() if error else found.result()
        if not self._runs.held[sender[0]].is_set_aside and self._step(sender, waiting[0], report, facts):
            waiting.popleft()
        self._take(sender)

    def _step(self, sender: Sender, incoming: Incoming, report: reports.AnyReport, facts: Facts) -> bool:
        """False where the report has set its run aside. It then stays, to count once the run goes on."""
        event = events.Reported(incoming.id, incoming.worker, report, facts)
        if not (draft := self._runs.step_or_set_aside(sender[0], event)):
            return False
        own = draft.replies.pop(incoming.id, None)
        reply = None if own is None or isinstance(report, UNANSWERED) else encode(own)
        self._runs.commit(draft, {_key(sender, incoming): reply or b""} if incoming.id else {})
        self._answer(sender, incoming, reply)
        return True

    def _refuse(self, sender: Sender, incoming: Incoming, reply: Reply) -> None:
        """The operator hears of a worker's first refusal only."""
        self._answer(sender, incoming, encode(reply))
        if sender not in self._warned:
            self._warned.add(sender)
            run = self._runs.held[sender[0]]
            task = (run.workers | run.former)[incoming.worker].task
            warning = one_line(f"a request was refused: {reply.text}", 400)
            self._runs.apply(run.name, events.Warned(warning, task))

    def _answer(self, sender: Sender, incoming: Incoming, reply: bytes | None) -> None:
        if incoming.id:
            run = self._runs.held[sender[0]]
            place = (run.workers.get(incoming.worker) or run.former[incoming.worker]).place
            self._hosts[run.name].at(place).answer(incoming.worker, incoming.id, reply)

    def _spend_allowance(self, sender: Sender) -> bool:
        now = time.monotonic()
        left, then = self._allowance.get(sender, (BURST, now))
        left = min(BURST, left + (now - then) * PER_SECOND)
        self._allowance[sender] = (left - 1 if left >= 1 else left, now)
        return left >= 1


def _key(sender: Sender, incoming: Incoming) -> str:
    return request_key(slug(sender[0]), incoming.worker, incoming.id)
