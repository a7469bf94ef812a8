"""Huge files in snapshots and in diffs, and snapshots of many workers."""

import json
import threading
from types import SimpleNamespace

from dagmux.engine.job import RunJob
from dagmux.engine.monitors import collisions, time_budget
from dagmux.git import large_files
from dagmux.git.command import Git
from dagmux.git.trees import diff_text
from dagmux.repo import Repo
from tests.support.checkouts import commit, git, repository
from tests.support.rig import until
from tests.support.story import Story


def stored_bytes(rig):
    return sum(path.stat().st_size for path in (rig.repo / ".git/objects").rglob("*") if path.is_file())


def test_snapshots_and_diffs_leave_out_a_large_file_and_the_rescue_does_not(rig):
    rig.configure(worktree={"snapshot_seconds": 0.1})
    rig.start({"id": "a", "run": "head -c 6000000 /dev/urandom > 'big [1].bin'; echo x > small; sleep 600"})
    snapshot = "refs/dagmux/snapshots/plan/a"
    until(lambda: "small" in rig.git("ls-tree", "--name-only", snapshot, check=False), "a snapshot")
    assert "big" not in rig.git("ls-tree", "--name-only", snapshot)
    shown = rig.dagmux("diff", "a").stdout
    assert "+x" in shown and f"{large_files.NOT_SHOWN}: a file of 6 MB." in shown
    assert stored_bytes(rig) < 6_000_000

    rig.dagmux("stop", "a")
    events = map(json.loads, rig.dagmux("events", "--json").stdout.splitlines())
    [warning] = [event["text"] for event in events if event["kind"] == "warning"]
    assert "big [1].bin" in warning and "over 5 MB" in warning
    rig.dagmux("clean", "--force")
    ref = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue").split()[0]
    assert rig.git("cat-file", "-s", f"{ref}:big [1].bin") == "6000000"


def test_a_diff_names_what_is_too_large_and_shows_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(large_files, "WHOLE_DIFF_BYTES", 3000)
    root = repository(tmp_path / "repo", {"old": "-- a line that looks like a header\n"})
    start = git(root, "rev-parse", "HEAD")
    files = {"a": "a\n" * 600, "b": "b\n" * 600, "c.bin": "\0", "huge": "line\n" * 1_200_000, "old": "new\n"}
    commit(root, files)
    sections = diff_text(Git(root), start, "HEAD").split("diff --git ")[1:]
    assert [section.splitlines()[-1] for section in sections] == [
        "+a",
        f"{large_files.NOT_SHOWN}: 2 KB of changes.",
        "Binary files /dev/null and b/c.bin differ",
        "+new",
        f"{large_files.NOT_SHOWN}: a file of 6 MB.",
    ]
    assert large_files.read_small(Git(root), "HEAD", "huge") == b""
    git(root, "mv", "huge", "moved")
    commit(root, {})
    assert diff_text(Git(root), "HEAD^", "HEAD").splitlines()[-1] == "rename to moved"


def test_fifty_workers_each_get_an_overdue_snapshot_though_the_budget_is_spent(tmp_path, monkeypatch):
    monkeypatch.setattr(collisions, "FIRST_SECONDS", 0)
    monkeypatch.setattr(collisions, "OVERDUE_SECONDS", 0)
    monkeypatch.setattr(time_budget.TimeBudget, "turns", lambda *_: iter(()))
    tasks = ({"id": f"t{number}", "run": "true"} for number in range(50))
    run = Story(*tasks, slots=50, worktree={"snapshot_seconds": 0.001}).run
    asked, go_on = [], threading.Event()

    class SlowHost:
        def snapshot(self, worker, previous):
            asked.append(worker.id)
            go_on.wait()

    job = RunJob(Repo(tmp_path, tmp_path, tmp_path), run, SimpleNamespace(at=lambda _: SlowHost()))
    finder = collisions.CollisionFinder(print)
    until(lambda: finder.look([job]) or len(asked) >= collisions.OVERDUE_AT_ONCE, "the first snapshots")
    go_on.set()
    until(lambda: finder.look([job]) or len(set(asked)) == 50, "every worker's snapshot")
    assert len(set(asked[:50])) == 50
