"""The stream of reports: each file in a worker's mailbox is passed on once, and kept until it is answered."""

import threading
from itertools import islice
from pathlib import Path

from dagmux.errors import Invalid
from dagmux.host.model import Incoming
from dagmux.host.protocol import Listener
from dagmux.repo import RunPaths
from dagmux.run.reports import AnyReport
from dagmux.storage import mailbox
from dagmux.storage.mailbox import RequestFile
from dagmux.worker.mail import MAX_REQUEST_BYTES


class ReportStream:
    """At most one batch of a worker's reports is unanswered, so that a flood holds up no other worker."""

    def __init__(self, paths: RunPaths, listener: Listener) -> None:
        self._paths = paths
        self._listener = listener
        self._lock = threading.Lock()
        self._unanswered: dict[str, set[str]] = {}
        self._has_more: set[str] = set()

    def arrived(self, folder: Path) -> None:
        self.collect(folder.name)

    def collect(self, worker: str) -> None:
        with self._lock:
            sent = self._unanswered.get(worker, set())
            new = (file for file in mailbox.waiting(self._paths.mailbox(worker)) if file.id not in sent)
            for file in islice(new, mailbox.BATCH - len(sent)):
                sent.add(file.id)
                self._listener(_read(worker, file))
            if sent:
                self._unanswered[worker] = sent
            if len(sent) == mailbox.BATCH:
                self._has_more.add(worker)

    def answer(self, worker: str, id: str, reply: bytes | None) -> None:
        with self._lock:
            RequestFile(self._paths.mailbox(worker), id).close(reply)
            sent = self._unanswered.get(worker, set())
            sent.discard(id)
            if sent:
                return
            self._unanswered.pop(worker, None)
            has_more = worker in self._has_more
            self._has_more.discard(worker)
        if has_more:
            self.collect(worker)

    def is_empty(self, worker: str) -> bool:
        return next(mailbox.waiting(self._paths.mailbox(worker)), None) is None


def _read(worker: str, file: RequestFile) -> Incoming:
    try:
        return Incoming(worker, file.id, file.read(AnyReport, MAX_REQUEST_BYTES))
    except Invalid as error:
        return Incoming(worker, file.id, fault=str(error))
