"""Removing what dagmux made, once a worker or a run has no more use for it."""

from concurrent.futures import ThreadPoolExecutor

from dagmux.base.text import listing, size_text
from dagmux.engine.integrate import branch, run_commits
from dagmux.engine.job import RunJob, WorkerJob, worker_spec
from dagmux.engine.jobs import branches, sessions
from dagmux.errors import DagmuxError, Refused
from dagmux.git import refs, stale
from dagmux.host.model import NoAnswer
from dagmux.run import jobs, places
from dagmux.run.query import placement, pull_requests
from dagmux.run.state import FINISHED
from dagmux.storage import mailbox

ABORT_TEARDOWN_SECONDS = 15
"""An abort waits this long for the gates' teardown. Docker takes ten seconds to stop a container by force."""
TEARDOWN_SECONDS = 120
"""The end of a run waits this long for the gates' teardown, since `land` and `sync` wait behind it."""


def retire(job: WorkerJob, work: jobs.Retire) -> jobs.Outcome:
    has_merged, aborted = job.progress.state == "merged", job.run.head.aborted
    try:
        _require_answer(job, job.worker.place)
        spec = sessions.keep_work(job) if job.run.is_session and work.remove else job.spec
        note = job.host.retire(spec, remove=work.remove, has_merged=has_merged, aborted=aborted)
    finally:
        job.hosts.release_locks(job.worker.place, job.worker.id)
    if places.is_granted(job.worker.place):
        job.hosts.give_back(job.worker.place)
    return jobs.Outcome(note)


def clean(job: RunJob, work: jobs.Clean) -> jobs.Cleaned:
    run, lines, removed = job.run, [], []
    stale.remove(job.repo.common, stale.ref_locks(job.repo.common, run.name))
    local, postponed, unclosed = job.hosts.local, [], None
    earlier = local.sweep()
    freed = earlier.freed + earlier.left
    for worker in run.workers.values():
        try:
            if not worker.retired:
                raise Refused(f"its task is {run.progress[worker.task].state}")
            _require_answer(job, worker.place)
            size = local.worktree_bytes(worker_spec(run, worker)) if worker.place == places.LOCAL else 0
            note = job.hosts.at(worker.place).remove(worker_spec(run, worker), work.force)
            if places.is_granted(worker.place):
                job.hosts.give_back(worker.place)
        except NoAnswer:
            postponed.append(worker.id)
            lines.append(
                f"The worktree of {worker.task} is saved and removed as soon as {worker.host} answers."
            )
        except (DagmuxError, OSError) as error:
            lines.append(f"Kept the worktree of {worker.task}: {error}")
        else:
            removed.append(worker.id)
            freed += size
            lines.append(f"Removed the worktree of {worker.task}. {note}".strip())
    landed, staying = _landed_by_hand(job), run.workers.keys() - removed
    lines += branches.delete_finished(job, staying, force=work.force, base_holds_all=bool(landed))
    if (landed or run.state in ("landed", "aborted")) and not staying and not run.is_session:
        refs.release(job.git, run.name)
    if run.state in FINISHED:
        freed += local.worktree_bytes(job.run_spec)
        tidied = tidy(job, work)
        lines += filter(None, [tidied.note])
        freed -= local.worktree_bytes(job.run_spec)
        if unclosed := tidied.unclosed:
            lines.append(f"The folders on {listing(unclosed)} are removed as soon as that answers.")
        else:
            _forget_environment(job)
    swept = local.sweep()
    freed -= swept.left
    lines += [problem for problem in swept.problems if not any(problem in line for line in lines)]
    if freed > 0:
        lines.append(f"Freed {size_text(freed)}.")
    return jobs.Cleaned(
        "\n".join(lines) or "There is nothing to clean.",
        tuple(removed),
        landed=landed,
        postponed=tuple(postponed),
        unclosed=unclosed,
    )


def _landed_by_hand(job: RunJob) -> str:
    """The tip of a finished run, if the base has all of its work, be it by someone's squash or rebase."""
    run, base = job.run, job.git.resolve(f"refs/heads/{job.run.setup.base}")
    is_open = run.state in ("complete", "aborted") or (run.state == "landed" and run.head.pull_requests)
    if not (is_open and base and any(progress.merge for progress in run.progress.values())):
        return ""
    tip = job.git.resolve(f"refs/heads/{run.integration}")
    return tip if tip and tip == run.head.tip and not run_commits.unlanded(job, tip, base) else ""


def tidy(job: RunJob, work: jobs.Work) -> jobs.Tidied:
    head, used = job.run.head, placement.places_in_use(job.run)
    everything = isinstance(work, jobs.Clean) or head.cleaned
    unclosed: tuple[str, ...] = ()
    seconds = None if everything else ABORT_TEARDOWN_SECONDS if head.aborted else TEARDOWN_SECONDS
    try:
        foreign = branch.foreign_commits(job)
        with ThreadPoolExecutor(16) as pool:
            problems = list(pool.map(lambda place: _close(job, place, seconds, everything=everything), used))
        unclosed = tuple(place for place, problem in zip(used, problems, strict=True) if problem is None)
    finally:
        # ssh and kubectl need the operator's environment for as long as a place is left.
        # gh needs it for as long as a pull request is followed.
        if (
            (head.aborted or head.session or head.landed == head.tip)
            and not unclosed
            and not pull_requests.followed(job.run)
        ):
            _forget_environment(job)
    return jobs.Tidied(" ".join(filter(None, problems)), unclosed, foreign=foreign)


def _close(job: RunJob, place: str, teardown_seconds: float | None, *, everything: bool) -> str | None:
    """What went wrong in closing the run at the place; None where that does not answer."""
    try:
        _require_answer(job, place)
        problem = job.hosts.at(place).close(job.run_spec, teardown_seconds)
        job.hosts.give_back(place, everything=everything)
    except NoAnswer:
        return None
    return problem


def _require_answer(job: RunJob, place: str) -> None:
    """Spare the operator the wait for a place that is known to be silent, unless it never held anything."""
    absence = job.run.head.absent.get(place)
    if absence and isinstance(absence.why, places.Unreachable) and job.hosts.may_hold_work(place):
        raise NoAnswer(absence.why)


def _forget_environment(job: RunJob) -> None:
    env = job.paths.env
    for path in (env, *env.parent.glob(f".{env.name}.*"), *mailbox.abandoned(job.repo.operator)):
        path.unlink(missing_ok=True)
