"""Making a call on a place, with the git objects that go there and those that come back.

All that a host sends is untrusted. It is checked against the call's types, and may move only the refs of
the worker that the call was for.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dagmux import __version__
from dagmux.base.text import plain
from dagmux.config.model import AlertsConfig, Config
from dagmux.errors import DagmuxError
from dagmux.git import packs, reflog, refs
from dagmux.git.command import Git
from dagmux.host import load
from dagmux.host.model import Cancelled, Incoming, JobSpec, NoAnswer, WorkerSpec
from dagmux.host.remote import objects, parcels, wire
from dagmux.host.remote.connection import Connection
from dagmux.host.remote.link import Answer, Link
from dagmux.host.remote.lock_proxy import LockProxy
from dagmux.host.remote.signatures import SIGNATURES
from dagmux.host.remote.supplies import Supplies
from dagmux.repo import Repo
from dagmux.run.state import Setup

RECENT = 50
"""A pack leaves out what this many of the newest commits that the host has lead to."""
FROM_HOST = "sent by its host"
"""The reflog's words for a ref that was moved here."""
RENEW_NAMES = frozenset({"prepare", "prepare_gates", "run_gates", "deliver"})
"""Before these calls, a host is told where the base branch and its tags are."""


class Caller:
    def __init__(self, repo: Repo, setup: Setup, place: str, listener: Callable[[Incoming], None]) -> None:
        self.paths = repo.run(setup.name)
        self.connection = Connection(setup, self.paths, place, self._opening, self._told)
        self.interrupted: set[str] = set()
        """The jobs whose commands may still run there, although nobody waits for them."""
        self.locks = LockProxy(repo.locks, self.paths.place(place) / "locks", self._permit)
        self._common = repo.common
        self._listener = listener
        self._sending = threading.Lock()
        self._link: Link | None = None
        self._supplies: Supplies | None = None
        self._shared: dict[str, None] = {}
        self._refs: dict[str, str | None] = {}
        self._names: dict[str, str] = {}

    @property
    def git(self) -> Git:
        return Git(self._common, self.connection.env)

    @property
    def _root(self) -> Path:
        return Path(self.connection.setup.root)

    def call(self, link: Link, method: str, arguments: dict[str, Any], *, with_files: bool = True) -> Any:
        spec = next((value for value in arguments.values() if isinstance(value, JobSpec)), None)
        try:
            if spec and with_files:
                future = self._begin_with_files(link, method, arguments, spec)
            else:
                future = link.begin(wire.Call(0, method, self.encoded(arguments)))
            returned, parcel = future.result()
        except NoAnswer as failure:
            failure.cut_a_call = True
            if spec and spec.job:
                self.interrupted.add(spec.job)
            raise
        value = result_of(method, returned)
        if isinstance(spec, WorkerSpec):
            if parcel:
                parcels.store(self.git, self._root, parcel, is_host=False)
            self._update_refs(spec, returned.refs)
        return value

    def encoded(self, arguments: dict[str, Any]) -> dict[str, msgspec.Raw]:
        return {name: wire.raw(self._for_host(value)) for name, value in arguments.items()}

    def _begin_with_files(
        self, link: Link, method: str, arguments: dict[str, Any], spec: JobSpec
    ) -> Future[Answer]:
        with self._sending:
            is_first = link is not self._link and not link.opened.supplied
            if link is not self._link:
                self._supply(link, spec.config)
            own = self._refs_of(spec) if isinstance(spec, WorkerSpec) else []
            base, tags = self._new_names() if method in RENEW_NAMES else ({}, {})
            named = list(dict.fromkeys([*objects.named_in([*arguments.values()]), *base.values()]))
            missing = packs.present(self.git, [id for id in named if is_first or id not in self._shared])
            recent = [*self._shared][-RECENT:]
            parcel = None
            if missing or tags:
                parcel = parcels.make(
                    self.git, [self._root], missing, recent, tags.values(), is_first=is_first
                )
            self._shared |= dict.fromkeys(missing)
            shared = tuple(id for id in dict.fromkeys([*named, *own]) if id in self._shared)
            self._names |= base | tags
            return link.begin(wire.Call(0, method, self.encoded(arguments), shared, base | tags), parcel)

    def _new_names(self) -> tuple[dict[str, str], dict[str, str]]:
        """The base branch with its remotes' copies, and its tags, as far as the host lacks them."""
        name = self.connection.setup.base

        def new(*query: str) -> dict[str, str]:
            rows = self.git.run("for-each-ref", "--format=%(refname) %(objectname)", *query).text
            found = (row.split(" ") for row in rows.split("\n") if row)
            return {ref: id for ref, id in found if self._names.get(ref) != id}

        base = new(f"refs/heads/{name}", f"refs/remotes/*/{name}")
        return base, new(f"--merged=refs/heads/{name}", "refs/tags") if base else {}

    def _supply(self, link: Link, config: Config) -> None:
        supplies = self._supplies = Supplies(self.git, self._root, config.worktree)
        if link.opened.supplied != supplies.digest:
            arguments = self.encoded(
                {"paths": supplies.paths, "settings": supplies.settings, "digest": supplies.digest}
            )
            link.send(wire.Call(0, "supply", arguments), supplies.pack())
        self._link, self._shared = link, dict.fromkeys(packs.present(self.git, link.opened.commits[::-1]))
        self._names = {}

    def _for_host(self, value: object) -> object:
        """A host learns nothing of other hosts or of the operator's alerts, and copies what it was sent."""
        if isinstance(value, JobSpec):
            return replace(value, config=self._for_host(value.config))
        if isinstance(value, Config):
            copied = tuple(self._supplies.copied) if self._supplies else ()
            worktree = replace(value.worktree, copy=copied, link=())
            return replace(
                value, hosts={}, gates_host="local", alerts=AlertsConfig(), keys={}, worktree=worktree
            )
        return value

    def _refs_of(self, worker: WorkerSpec) -> list[str]:
        snapshot, branch, _ = refs.of_worker(self.connection.setup.name, worker.id, worker.branch)
        return [id for ref in (snapshot, branch) if (id := self._refs.get(ref))]

    def _update_refs(self, worker: WorkerSpec, found: dict[str, str | None]) -> None:
        snapshot, branch, rescued = refs.of_worker(self.connection.setup.name, worker.id, worker.branch)
        for ref, commit in found.items():
            is_own = ref in (snapshot, branch) or fnmatchcase(ref, rescued)
            if not is_own or (commit is None and ref != snapshot):
                raise DagmuxError(f"The host asked for a change to {ref!r}, which is not its to make.")
            if commit and commit != self._refs.get(ref):
                self._move(worker, ref, commit, is_branch=ref == branch)
                with self._sending:
                    self._shared[commit] = None
            elif not commit and (self._refs[ref] if ref in self._refs else self.git.resolve(ref)):
                self.git.out("update-ref", "-d", "--", ref)
            self._refs[ref] = commit

    def _move(self, worker: WorkerSpec, ref: str, commit: str, *, is_branch: bool) -> None:
        """git lets the operator commit to this copy of a branch, so what they did is saved first."""
        git, update = self.git, ("update-ref", "--create-reflog", "-m", FROM_HOST, "--", ref, commit)
        if is_branch and git.run(*update, self._refs.get(ref) or "").code == 0:
            return
        last = reflog.moves(git, worker.branch or "")[:1] if is_branch else []
        if last and last[0].action != FROM_HOST and not git.contains(commit, last[0].commit):
            refs.rescue(git, self.connection.setup.name, "operator", last[0].commit)
        git.out(*update)

    def _opening(self) -> wire.Open:
        connection = self.connection
        setup, env = connection.setup, connection.env
        return wire.Open(
            "engine",
            __version__,
            setup.name,
            connection.folder,
            setup.session,
            env={name: env[name] for name in connection.host.env if name in env},
            locks_on_all_hosts=setup.config.locks_on_all_hosts,
            object_format=self.git.out("rev-parse", "--show-object-format"),
            now=time.time(),
            interrupted=tuple(self.interrupted.copy()),
        )

    def _told(self, frame: wire.Report | wire.Beat) -> None:
        if isinstance(frame, wire.Report):
            self._listener(frame.incoming)
        elif frame.load:
            with suppress(FileNotFoundError):
                load.save(self.paths, self.connection.name, frame.load)
            allowed = set(self.connection.setup.config.locks_on_all_hosts)
            self.locks.update(
                [one for one in frame.load.wanted if one.names and allowed.issuperset(one.names)]
            )

    def _permit(self, ticket: str) -> None:
        if link := self.connection.current:
            link.send(wire.Call(0, "permit", self.encoded({"ticket": ticket})))


def result_of(method: str, returned: wire.Return) -> Any:
    """The value that a call returned, or its error raised."""
    if fault := returned.fault:
        if fault.error == Cancelled.__name__:
            raise Cancelled
        raise wire.ERRORS.get(fault.error, DagmuxError)(
            plain(fault.message[-20_000:]), plain(fault.hint[:2000])
        )
    try:
        return msgspec.json.decode(returned.value, type=SIGNATURES[method]["return"])
    except msgspec.DecodeError as error:
        raise DagmuxError(f"The host's answer to `{method}` makes no sense: {error}") from None
