"""The operator's requests. Each gets a reply, and none waits for another."""

import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from itertools import islice

from msgspec.structs import replace

from dagmux.base import atomic
from dagmux.engine.calls import Calls
from dagmux.engine.hosts import Hosts
from dagmux.engine.inbox import lookups
from dagmux.engine.runs import Runs, operator_key
from dagmux.errors import DagmuxError, Invalid, Refused, remedy
from dagmux.repo import Repo
from dagmux.run import events, requests
from dagmux.run.draft import Draft
from dagmux.run.events import Facts
from dagmux.run.query import pull_requests
from dagmux.run.requests import Envelope, Reply
from dagmux.run.step import new_run
from dagmux.storage import environment, mailbox
from dagmux.storage.database import encode
from dagmux.storage.mailbox import RequestFile

Prune = Callable[[float, Mapping[str, str] | None, Callable[[str], None]], None]


class Requests:
    def __init__(self, repo: Repo, runs: Runs, hosts: Hosts, calls: Calls, prune: Prune) -> None:
        self._prune = prune
        self._repo = repo
        self._runs = runs
        self._hosts = hosts
        self._calls = calls

    def take_waiting(self) -> None:
        runs = self._runs
        new = (file for file in mailbox.waiting(self._repo.operator) if file.id not in runs.unanswered)
        batch = list(islice(new, mailbox.BATCH))
        for file in batch:
            runs.unanswered.add(file.id)
            is_counted, reply = runs.store.handled(operator_key(file.id))
            if not is_counted:
                self._guarded(file.id, partial(self._read, file))
            elif reply is not None:
                runs.answer(file.id, reply or None)
        if len(batch) == mailbox.BATCH:
            self._calls.on_loop(self.take_waiting)()

    def _guarded(self, id: str, take: Callable[[], Draft | None]) -> None:
        """Whatever is wrong with one request, it is answered and the engine goes on."""
        try:
            draft = take()
        except DagmuxError as error:
            reply = Reply(error.message, error.exit_code, error.hint)
        except OSError as error:
            reply = Reply(str(error), 1, f"Nothing was changed. {remedy(error)}".strip())
        except Exception as error:
            logging.exception("The request %s failed", id)
            reply = Reply(f"dagmux has a fault: {error!r}.", 1, f"See {self._repo.engine_log}.")
        else:
            if draft:
                self._runs.commit(draft, {operator_key(id): None})
            return
        self._runs.answer(id, encode(reply))

    def _read(self, file: RequestFile) -> Draft | None:
        """The request's step, or None where that has to wait for a lookup."""
        envelope: Envelope = file.read(Envelope)
        request, run = envelope.request, self._runs.find(envelope.run)
        if isinstance(request, requests.Prune):
            env = environment.unpack(envelope.env) if envelope.env else None
            self._prune(request.days, env, lambda text: self._runs.answer(file.id, encode(Reply(text))))
            return None
        if run and isinstance(request, requests.Approve) and (decision := run.decisions.get(request.id)):
            lookup = lookups.for_approval(
                self._repo, run, self._hosts[run.name], decision, request.commit_message
            )
            if lookup and request.rev in (None, decision.rev):
                # The run goes on during the lookup, and the approval is for the decision as it is now.
                bound = replace(envelope, request=replace(request, rev=decision.rev))
                self._calls.off_loop(lookup, partial(self._looked_up, file.id, bound))
                return None
        if run and (lookup := lookups.for_session(self._repo, run, self._hosts[run.name], request)):
            self._calls.off_loop(lookup, partial(self._looked_up, file.id, envelope))
            return None
        return self._step(file.id, envelope, Facts())

    def _looked_up(self, id: str, envelope: Envelope, facts: Future[Facts]) -> None:
        self._guarded(id, lambda: self._step(id, envelope, facts.result()))

    def _step(self, id: str, envelope: Envelope, facts: Facts) -> Draft:
        request, known = envelope.request, self._runs.held.get(envelope.run)
        assert not isinstance(request, requests.Prune)
        if envelope.run in self._runs.pruning:
            raise Refused(f"The old run `{envelope.run}` is being pruned.", "Try again in a moment.")
        if known:
            run = known
        elif isinstance(request, requests.Start):
            run = new_run(request.setup, time.time())
        else:
            raise Invalid(f"There is no run `{envelope.run}`.")
        draft = self._runs.step(run, events.Asked(id, request, facts))

        # A finished run has given up its environment, and needs one again if it is given more to do.
        paths = self._repo.run(run.name)
        wants_env = isinstance(request, requests.Start | requests.Resume) or not paths.env.exists()
        is_over = draft.run.state in ("landed", "aborted", "closed") and not draft.run.head.untidy
        is_for_github = isinstance(request, requests.Follow) or (
            isinstance(request, requests.Land) and request.pr
        )
        if is_for_github and run.head.ended:
            wants_env = True  # Its pull requests are followed with the `gh` login of this caller.
            is_over = is_over and not pull_requests.followed(draft.run)
        if envelope.env is not None and draft.changed and wants_env and not is_over:
            paths.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(str(paths.env), envelope.env)
        return draft
