"""The runs that the engine holds, and the one way in which they change: step, store, and only then act."""

import logging
import time
from collections.abc import Callable, Mapping

from dagmux.base import atomic
from dagmux.base.text import slug
from dagmux.repo import Repo
from dagmux.run import events
from dagmux.run.draft import Draft
from dagmux.run.state import Run
from dagmux.run.step import set_aside, step
from dagmux.storage.database import Store, encode
from dagmux.storage.mailbox import RequestFile


class Runs:
    """Used by the engine's loop alone. Other threads read `held`, and never change it."""

    def __init__(self, repo: Repo, loaded: Callable[[Run], None], stored: Callable[[Draft], None]) -> None:
        self.store = Store(repo.database, create=True)
        self.held: dict[str, Run] = {}
        """The runs that are live or have been asked for."""
        self.unanswered: set[str] = set()
        """The operator's requests that have been taken, and wait for a lookup or a job."""
        self.pruning: set[str] = set()
        """The old runs whose files are being removed, and which take no request meanwhile."""
        self._repo = repo
        self._loaded = loaded
        self._stored = stored

    def find(self, name: str) -> Run | None:
        if name not in self.held and name in self.store.heads():
            return self.load(name)
        return self.held.get(name)

    def load(self, name: str) -> Run:
        run = self.held[name] = self.store.load(name)
        self._loaded(run)
        return run

    def forget(self, name: str, cutoff: float) -> None:
        """Delete the run, and the record of the operator's requests from before `cutoff`."""
        before = f"{int(cutoff * 10**9):020}"  # A request's id begins with its time.
        senders = [request_key(slug(name), id, "") for id in self.held[name].former]
        spans = [(operator_key(""), operator_key(before)), *((sender, f"{sender}~") for sender in senders)]
        self.store.delete(name, spans)
        del self.held[name]
        atomic.write(str(self._repo.signals / "changed"), b"")

    def step(self, run: Run, event: events.Event) -> Draft:
        return step(
            run, event, time.time(), [other for other in self.held.values() if other.name != run.name]
        )

    def step_or_set_aside(self, name: str, event: events.Event) -> Draft | None:
        """The next state of the run. A fault in a rule sets that run aside instead, and harms no other."""
        try:
            return self.step(self.held[name], event)
        except Exception as error:
            self.commit(self._set_aside(self.held[name], error))
            return None

    def _set_aside(self, run: Run, error: Exception) -> Draft:
        logging.error("A step of `%s` failed", run.name, exc_info=error)
        return set_aside(run, f"{error!r}. See {self._repo.engine_log}.", time.time())

    def apply(self, name: str, *happened: events.Event) -> None:
        """Step the events, on which nobody waits, and store them in one transaction."""
        whole = Draft(self.held[name], time.time())
        for event in happened:
            try:
                draft = self.step(whole.run, event)
            except Exception as error:
                draft = self._set_aside(whole.run, error)
            whole.extend(draft)
        whole.replies.pop("", None)
        self.commit(whole)

    def commit(self, draft: Draft, counted: Mapping[str, bytes | None] = {}) -> None:
        """Store a step with the requests that it counts, and answer the operator's that it has replies for.

        A failure to store ends the engine.
        """
        run = draft.run
        replies = {id: encode(reply) for id, reply in draft.replies.items()}
        if draft.changed or draft.entries:
            keyed = {operator_key(id): reply for id, reply in replies.items()}
            self.store.save(run, [*draft.changed], draft.entries, {**counted, **keyed})
            self.held[run.name] = run
            self._stored(draft)
            atomic.write(str(self._repo.signals / "changed"), b"")
        for id, reply in replies.items():
            self.answer(id, reply)

    def answer(self, request: str, reply: bytes | None) -> None:
        RequestFile(self._repo.operator, request).close(reply)
        self.unanswered.discard(request)


def operator_key(request: str) -> str:
    return request_key("mail", "operator", request)


def request_key(folder: str, sender: str, request: str) -> str:
    """A request's name in the store. Ids are the sender's own, so no worker can use up another's."""
    return f"{folder}/{sender}/{request}".encode(errors="replace").decode()
