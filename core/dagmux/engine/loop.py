"""The engine's one loop: take an event, step its run, store the step, and start the jobs that it asks for."""

import logging
import os
import queue
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from dagmux.base import atomic, upgrade
from dagmux.base.folder_watch import on_arrival
from dagmux.base.text import one_line
from dagmux.engine import facts, intake, processes, reentry
from dagmux.engine.background import Background
from dagmux.engine.intake import Letter
from dagmux.engine.runner import Runner
from dagmux.errors import DagmuxError, Invalid
from dagmux.repo import Repo
from dagmux.run import events, jobs, reports, requests
from dagmux.run.draft import Draft
from dagmux.run.query import quotas
from dagmux.run.requests import Reply
from dagmux.run.state import FINISHED, Run
from dagmux.run.step import new_run, step
from dagmux.storage.database import Store, encode
from dagmux.worker import mail

TICK_SECONDS = 0.25
ROUND_SECONDS = 1
"""How often every mailbox and every worker's life is looked at, in case a wake-up was lost."""
LINGER_SECONDS = 3
"""How long the engine stays with no run live, for the command that is likely to follow."""


class Engine:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.store = Store(repo.database, create=True)
        self.runs: dict[str, Run] = {}
        """The runs that are live or have been asked for. Other threads read this, and never change it."""
        self._calls: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._runner = Runner(repo, lambda *ended: self._calls.put(partial(self._ended, *ended)))
        self._owners: dict[Path, tuple[str, str]] = {}
        self._allowance = intake.Allowance()
        self._open: set[str] = set()
        """The operator's requests that a job will answer."""
        self._warned: set[Path] = set()
        self._background = Background(
            repo, self.runs, lambda *event: self._calls.put(partial(self._happen, *event))
        )

    def serve(self) -> None:
        """Run until no run is live. A start after a crash is no different from any other."""
        on_arrival(self.repo.mail, self._arrived)
        for name, head in self.store.heads().items():
            if head.state not in FINISHED or self.store.has_jobs(name):
                reentry.clear(self.repo, self._run(name))
                self._runner.align(self.runs[name])
            elif any(at > time.time() - quotas.DAY for times in head.starts.values() for at in times):
                self._run(name)  # Its starts still count against the others.
        tick = round_ = 0.0
        needed = time.monotonic()
        while (now := time.monotonic()) < needed + LINGER_SECONDS and self.repo.database.exists():
            if now >= round_:
                round_ = now + ROUND_SECONDS
                self._make_round()
            if now >= tick:
                tick = now + TICK_SECONDS
                for name in [name for name, run in self.runs.items() if run.state not in FINISHED]:
                    self._happen(name, events.Tick())
            with suppress(queue.Empty):
                call = self._calls.get(timeout=max(0, tick - time.monotonic()))
                upgrade.check()  # A job that failed for it is repeated by the next engine, not stored.
                call()
            if any(run.state not in FINISHED or run.jobs for run in self.runs.values()):
                needed = time.monotonic()
        self._background.finish()

    def _arrived(self, path: str) -> None:
        folder = os.path.dirname(path)
        if folder.endswith("/requests"):
            self._calls.put(partial(self._drain, Path(folder).parent))

    def _make_round(self) -> None:
        upgrade.check()
        self._drain(self.repo.operator)
        for name, run in list(self.runs.items()):
            paths = self.repo.run(name)
            starting = {job.lane for job in run.jobs.values() if isinstance(job.work, jobs.Launch)}
            for worker in run.workers.values():
                mailbox = paths.mailbox(worker.id)
                watched = worker.alive and worker.id not in starting
                gone = watched and not processes.is_running(paths.private(worker.id), mailbox, worker.launch)
                # A wrapper reports before it ends, so with an empty mailbox, silence means that it was lost.
                if self._drain(mailbox) and gone:
                    self._happen(name, events.Reported("", worker.id, reports.Exited(worker.launch)))

    def _drain(self, mailbox: Path) -> bool:
        """Take a turn's worth of requests from a mailbox, and say whether that was all."""
        waiting = (letter for letter in intake.letters(mailbox) if letter.id not in self._open)
        turn = list(islice(waiting, intake.TURN))
        for letter in turn:
            handled, reply = self.store.handled(letter.key)
            if handled and reply is None:
                self._open.add(letter.id)
            elif handled:
                letter.close(reply or None)
            elif mailbox == self.repo.operator:
                self._guarded(letter, self._take_request)
            elif mailbox in self._owners:
                self._guarded(letter, self._take_report)
            else:
                letter.close(Reply("This worker has been retired, so it has no task.", 3))
        if len(turn) == intake.TURN:
            self._calls.put(partial(self._drain, mailbox))
        return len(turn) < intake.TURN

    def _guarded(self, letter: Letter, take: Callable[[Letter], Draft]) -> None:
        """Whatever is wrong with one request, it is answered and the engine goes on."""
        try:
            draft = take(letter)
        except DagmuxError as error:
            letter.close(Reply(error.message, error.exit_code, error.hint))
            if letter.mailbox in self._owners and letter.mailbox not in self._warned:
                self._warned.add(letter.mailbox)
                name, worker = self._owners[letter.mailbox]
                task = (self.runs[name].workers | self.runs[name].former)[worker].task
                self._happen(
                    name, events.Warned(one_line(f"a request was refused: {error.message}", 400), task)
                )
        except OSError as error:
            letter.close(Reply(str(error), 1, "Nothing was changed."))
        except Exception as error:
            logging.exception("The request %s failed", letter.key)
            letter.close(Reply(f"dagmux has a fault: {error!r}.", 1, f"See {self.repo.engine_log}."))
        else:
            self._commit(draft, letter)

    def _take_request(self, letter: Letter) -> Draft:
        envelope: requests.Envelope = letter.read(requests.Envelope)
        name, request = envelope.run, envelope.request
        if name in self.runs or name in self.store.heads():
            run = self._run(name)
        elif isinstance(request, requests.Start):
            run = new_run(request.setup, time.time())
        else:
            raise Invalid(f"There is no run `{name}`.")
        draft = self._step(run, events.Asked(letter.id, request, facts.for_request(self.repo, run, request)))
        # A finished run has given up its environment, and needs one again if it is given more to do.
        paths = self.repo.run(name)
        wanted = isinstance(request, requests.Start | requests.Resume) or not paths.env.exists()
        over = draft.run.state in ("landed", "aborted") and not draft.run.head.untidy
        if envelope.env is not None and draft.changed and wanted and not over:
            paths.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(str(paths.env), envelope.env)
        return draft

    def _take_report(self, letter: Letter) -> Draft:
        name, worker = self._owners[letter.mailbox]
        run, report = self.runs[name], letter.read(reports.AnyReport, mail.MAX_REQUEST_BYTES)
        if not isinstance(report, intake.VITAL):
            self._allowance.spend(letter.mailbox)
        found = facts.for_report(self.repo, run, worker, report)
        draft = self._step(run, events.Reported(letter.id, worker, report, found))
        if isinstance(report, intake.UNANSWERED):
            del draft.replies[letter.id]
        return draft

    def _ended(self, name: str, job: jobs.Job, outcome: jobs.Outcome) -> None:
        self._runner.free(name, job.lane)
        self._happen(name, events.Ended(job.id, outcome))
        self._runner.align(self.runs[name])

    def _happen(self, name: str, event: events.Event) -> None:
        draft = self._step(self.runs[name], event)
        draft.replies.pop("", None)
        self._commit(draft)

    def _step(self, run: Run, event: events.Event) -> Draft:
        return step(
            run, event, time.time(), [other for other in self.runs.values() if other.name != run.name]
        )

    def _commit(self, draft: Draft, letter: Letter | None = None) -> None:
        """Store a step, and only then let anything follow from it. A failure to store ends the engine."""
        run = draft.run
        answered = {
            letter if letter and id == letter.id else Letter(self.repo.operator, id): encode(reply)
            for id, reply in draft.replies.items()
        }
        deferred = letter and letter.mailbox == self.repo.operator and letter not in answered
        if draft.changed or draft.entries:
            counted = {letter.key: None if deferred else b""} if letter else {}
            replies = counted | {one.key: reply for one, reply in answered.items()}
            self.store.save(run, [*draft.changed], draft.entries, replies)
            self._adopt(run)
            self._runner.align(run)
            atomic.write(str(self.repo.signals / "changed"), b"")
            self._background.after(draft)
        for one, reply in answered.items():
            one.close(reply)
            self._open.discard(one.id)
        if letter and deferred:
            self._open.add(letter.id)
        elif letter and letter not in answered:
            letter.close(None)

    def _run(self, name: str) -> Run:
        if name not in self.runs:
            self._adopt(self.store.load(name))
        return self.runs[name]

    def _adopt(self, run: Run) -> None:
        before = self.runs.get(run.name)
        self.runs[run.name] = run
        if before is None or run.workers is not before.workers:
            for worker in run.workers.keys() - (before.workers.keys() if before else ()):
                self._owners[self.repo.run(run.name).mailbox(worker)] = (run.name, worker)
