"""The jobs that only a session has, apart from its landing."""

import os
import subprocess
import sys
from pathlib import PurePath

from msgspec.structs import replace

from dagmux.base import atomic
from dagmux.base.text import slug, tail
from dagmux.engine.job import RunJob, WorkerJob
from dagmux.errors import DagmuxError, Invalid, Refused
from dagmux.git import refs, worktrees
from dagmux.git.command import GitError
from dagmux.host.model import WorkerSpec
from dagmux.run import jobs, places
from dagmux.run.query import sessions
from dagmux.storage import environment

PLAN_SECONDS = 120


def keep_work(job: WorkerJob) -> WorkerSpec:
    """End the agent and commit what it left on its branch. Returns the worker, with that commit as safe."""
    if sessions.of(job.run).worktree or job.progress.base is None:
        return job.spec
    if not job.host.has_file(job.spec, ".git"):
        return job.spec
    job.host.halt(job.spec)
    try:
        commit = job.host.commit(job.spec, refs.uncommitted_subject(job.worker.id), (), "never").commit
    except GitError:
        return job.spec  # The worktree is off its branch or in conflict, so a rescue ref takes the work.
    return replace(job.spec, merged=(commit,))


def rename_branch(job: RunJob, work: jobs.RenameBranch) -> jobs.AtCommit:
    git, old, new = job.git, job.run.progress[job.run.name].branch or "", work.branch
    if new.startswith("-") or new == "HEAD" or git.run("check-ref-format", f"refs/heads/{new}").code:
        raise Invalid(f"`{new}` is not a valid branch name.", "Give --branch another.")
    if git.resolve(f"refs/remotes/{new}"):
        raise Invalid(f"{new} is the name of a remote's branch.", "Give --branch a name without the remote.")
    worker = job.run.current_worker(job.run.name)
    # The branch of a worker on another host has a copy here, and a closed session has only that.
    has_copy = (worker is None or worker.place != places.LOCAL) and git.resolve(f"refs/heads/{old}")
    if has_copy and git.resolve(f"refs/heads/{new}"):
        raise Refused(f"There is already a branch {new}.", "Give --branch another name.")
    folder = worktrees.checkout_of(job.repo.common, old) if has_copy else None
    if folder and folder.is_relative_to(job.repo.home):
        raise Refused(f"Another session now works on the branch {old}.", "Rename it from that session.")
    if worker:
        own = WorkerJob(job.repo, job.run, job.hosts, worker.id, job.id)
        own.host.rename_branch(own.spec, new)
    if has_copy:
        git.out("branch", "--move", old, new)
    return jobs.AtCommit()


def open_plan(job: RunJob, work: jobs.OpenPlan) -> jobs.Outcome:
    """Propose the plan as a run of its own. That takes the operator's environment, and so a process."""
    name = job.run.name
    given = PurePath(work.file or "plan.toml")
    suffix = given.suffix if given.suffix[1:].isalnum() else ".toml"
    path = job.paths.folder / "plans" / f"{name}-{slug(given.stem)}{suffix}"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write(str(path), work.text.encode(errors="replace"))
    command = [sys.executable, "-P", "-m", "dagmux.client.session_plans", os.fspath(path), job.run.setup.base]
    env = environment.load(job.paths.env)
    try:
        done = subprocess.run(
            command, cwd=job.root, env=env, input=b"", capture_output=True, timeout=PLAN_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise DagmuxError(f"It was not read within {PLAN_SECONDS} s.") from None
    if done.returncode:
        raise Invalid(
            tail(done.stderr.decode(errors="replace"), 3000).replace(str(path), work.file or "plan")
        )
    return jobs.Outcome(done.stdout.decode(errors="replace").strip())
