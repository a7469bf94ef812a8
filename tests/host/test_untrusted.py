"""A host is believed only within bounds, and only about its own workers."""

import io
import struct
import tarfile
from concurrent.futures import Future
from types import SimpleNamespace

import msgspec
import pytest

from dagmux.engine.job import worker_spec
from dagmux.errors import DagmuxError
from dagmux.git.command import Git
from dagmux.host.remote import parcels, wire
from dagmux.host.remote.caller import Caller
from dagmux.repo import Repo
from tests.support.checkouts import git, repository
from tests.support.story import Story

HOSTS = {"box": {"kind": "ssh", "target": "box"}}


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "repo", {"a": "1"})


def answer(root, method, value, refs=None):
    """Make a call for the worker `a`, to a host that gives this answer."""
    run = Story({"id": "a", "prompt": "p"}, hosts=HOSTS, on=("box",)).run
    future = Future()
    future.set_result((wire.Return(1, wire.raw(value), refs=refs or {}), None))
    caller = Caller(Repo(root, root / ".git", root.parent / "state"), run.setup, "box", print)
    link = SimpleNamespace(begin=lambda _: future)
    return caller.call(link, method, {"worker": worker_spec(run, run.workers["a"])}, with_files=False)


@pytest.mark.parametrize(
    "ref",
    [
        "refs/heads/main",
        "refs/heads/dagmux/plan/integration",
        "refs/heads/dagmux/plan/task/b",
        "refs/dagmux/snapshots/plan/b",
        "refs/dagmux/rescue/plan/a-b-12345678",
    ],
)
def test_a_host_moves_no_ref_but_the_workers_own(root, ref):
    before, head = git(root, "for-each-ref"), git(root, "rev-parse", "HEAD")
    with pytest.raises(DagmuxError, match="not its to make"):
        answer(root, "halt", None, {ref: head})
    assert git(root, "for-each-ref") == before
    answer(root, "halt", None, {"refs/heads/dagmux/plan/task/a": head})
    assert git(root, "rev-parse", "dagmux/plan/task/a") == head


def test_what_a_host_calls_a_commit_is_one(root):
    with pytest.raises(DagmuxError, match="makes no sense"):
        answer(root, "content", "--output=elsewhere")


@pytest.mark.parametrize("lengths", [(wire.MAX_JSON_BYTES + 1, 0), (2, wire.MAX_ATTACHMENT_BYTES + 1)])
def test_a_frame_over_the_limits_is_refused_unread(lengths):
    with pytest.raises(ValueError, match="too large"):
        wire.Reader(io.BytesIO(struct.pack(">QQ", *lengths))).read()


def test_a_ticket_cannot_name_a_path():
    beat = {
        "type": "beat",
        "load": {"wanted": [{"ticket": "1.ticket", "worker": "..", "task": "", "names": []}]},
    }
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(beat, wire.AnyFrame)


@pytest.mark.parametrize("name", ["lfs/../../config", f"lfs/{'0' * 64}", f"submodules/../{'0' * 40}", "x"])
def test_a_parcel_writes_only_what_it_says_that_it_holds(root, name):
    parcel = io.BytesIO()
    with tarfile.open(fileobj=parcel, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(name))
    parcel.seek(0)
    before = sorted(root.parent.rglob("*"))
    with pytest.raises(DagmuxError):
        parcels.store(Git(root / ".git"), root, parcel, is_host=False)
    assert sorted(root.parent.rglob("*")) == before
