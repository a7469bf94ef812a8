"""git processes race with each other, and with the end of their job."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil

from dagmux.base.atomic import is_held
from dagmux.git import command, process, worktrees
from dagmux.git.command import Git, Limit
from tests.support.rig import until


def test_refs_of_one_folder_can_be_deleted_at_once(rig):
    """Each deletion makes the folder for its lock file, while another removes that folder as empty."""
    git = Git(rig.repo, rig.env)
    with ThreadPoolExecutor(8) as pool:
        outputs = pool.map(lambda n: git.run("update-ref", "-d", f"refs/dagmux/snapshots/a/t{n}"), range(200))
    assert [output.stderr for output in outputs if output.code] == []


def test_a_command_that_succeeds_as_its_job_is_cancelled_keeps_its_output(rig, monkeypatch):
    cancelled, collect = threading.Event(), process.collect

    def collect_late(child, must_stop):
        if not cancelled.is_set():
            until(lambda: psutil.Process(child.pid).status() == psutil.STATUS_ZOMBIE, "the end of git")
            cancelled.set()
        return collect(child, must_stop)

    monkeypatch.setattr(process, "collect", collect_late)
    git = Git(rig.repo, rig.env, Limit(1, cancelled))
    assert git.out("rev-parse", "HEAD") == rig.git("rev-parse", "HEAD")


def test_a_worktree_is_added_only_in_the_turn_that_other_processes_wait_for(rig):
    common, held = rig.repo / ".git", []
    turn = str(common / "dagmux/worktrees.turn")
    worktrees.add(
        Git(common, rig.env), rig.folder / "tree", "main", on_turn=lambda: held.append(is_held(turn))
    )
    assert (held, is_held(turn)) == ([True], False)


def test_a_setting_is_written_once_another_git_has_let_go_of_the_file(rig, monkeypatch):
    lock = rig.repo / ".git/config.lock"
    lock.touch()
    monkeypatch.setattr(
        command, "time", SimpleNamespace(sleep=lambda _: lock.unlink(), monotonic=time.monotonic)
    )
    Git(rig.repo, rig.env).out("config", "tool.ready", "yes")
    assert rig.git("config", "tool.ready") == "yes"
