"""The jobs that land a session: on its base as one commit, or by pushing its own branch."""

from msgspec.structs import replace

from dagmux.base.text import one_line
from dagmux.engine.integrate import blame, messages, pushed_commit, session_pushing, task_base, task_commit
from dagmux.engine.integrate.conflicts import without_commands
from dagmux.engine.integrate.fast_forward import BaseMoved, end_orphans, move_base
from dagmux.engine.integrate.gates import Gates
from dagmux.engine.job import RunJob
from dagmux.errors import Refused
from dagmux.git import refs
from dagmux.git.trees import commit_tree
from dagmux.merge import undone_landings
from dagmux.merge.task_base import base_branches
from dagmux.run import jobs
from dagmux.run.jobs import MergeResult
from dagmux.run.query import commit_messages, sessions

MOST_EARLIER = 50
"""The review names this many of the commits that land beneath the session's own."""
MOST_TRIES = 5
"""A landing is built and gated this many times at most, if others move the base while its gates run."""


def find_target(job: RunJob, work: jobs.FindTarget) -> jobs.TargetFound:
    """Find the commit on which the session's work would go now."""
    run, session = job.run, sessions.of(job.run)
    is_pr = session.landing.pr if session.landing else session.pull_request is not None
    end_orphans(job)
    if is_pr:
        target = session_pushing.target(job)
        found = jobs.TargetFound(commit=target, earlier=_proposed_too(job, target))
    elif work.then_merge:
        base = job.git.base_commit(run.setup.base)
        own = run.progress[run.name].base or base
        is_apart = not _is_of_base(job, base, session.history)
        found = jobs.TargetFound(commit=base, base=_fork_point(job, base, own) if is_apart else None)
    else:
        found = _on_base(job, job.git.base_commit(run.setup.base))
        if found.earlier:
            session_pushing.require_merge_pulled(job)
    if not (is_pr or found.base):
        found = _after_rewrites(job, found)
    if not (is_pr or found.base) and _has_landed_unseen(job, found.commit):
        found = replace(found, base=run.progress[run.name].commit)
    # The target may be a merge that nothing else holds.
    job.git.out("update-ref", refs.session_target(run.name), found.commit)
    return found


def land(job: RunJob, work: jobs.LandSession) -> jobs.SessionLanded:
    """Build and gate the landing, and with `publish` make it. What has passed the gates is not run again."""
    gates, name, again = Gates(job), job.run.setup.base, ""
    for _ in range(MOST_TRIES):
        try:
            outcome = _land_once(job, work, gates)
            return replace(outcome, note=outcome.note + again) if outcome.note else outcome
        except BaseMoved:
            again = f" {name} had moved meanwhile, so the work was merged and gated again."
    raise Refused(f"{name} moved during each of {MOST_TRIES} tries, so nothing was changed.", "Land again.")


def _land_once(job: RunJob, work: jobs.LandSession, gates: Gates) -> jobs.SessionLanded:
    run, name, landing = job.run, job.run.name, sessions.of(job.run).landing
    is_pr = bool(landing and landing.pr)
    end_orphans(job)
    base = job.git.base_commit(run.setup.base)
    target = (run.head.tip or base) if is_pr else _on_base(job, base).commit

    def build(onto: str, _: str) -> MergeResult:
        job.raise_if_cancelled()
        return pushed_commit.build(job, onto) if is_pr else _one_commit(job, onto, base)

    _, (result,) = blame.integrate(target, [name], build, gates)
    outcome = jobs.SessionLanded(target=target, result=result, gate_runs=tuple(gates.runs))
    if result.status != "merged":
        return outcome
    if not work.publish:
        is_new = result.commit or (is_pr and session_pushing.is_unproposed(job, target, base))
        return outcome if is_new else _nothing_new(job, outcome, is_pr=is_pr)
    if is_pr:
        return session_pushing.publish(job, result.commit or target, outcome)
    if result.commit:  # It has none where this job is repeated after it has landed.
        move_base(job, base, result.commit)
    note = f"Landed `{name}` on {run.setup.base} as {(result.commit or base)[:8]}. The session goes on."
    return replace(outcome, note=note)


def _after_rewrites(job: RunJob, found: jobs.TargetFound) -> jobs.TargetFound:
    """Give the session's diff a new base where a landing was undone or an earlier commit was rewritten."""
    git, run, session = job.git, job.run, sessions.of(job.run)
    own = run.progress[run.name].base or session.start
    undone, base = undone_landings.find(task_base.search_in(job, found.commit), session.landed, own)
    if undone:
        refs.keep(git, run.name, base)
        return replace(found, base=base, undone=undone)
    kept = _kept_start(job)
    if kept != session.start and not session.landings and git.contains(own, session.start):
        return replace(found, base=kept)
    return found


def _kept_start(job: RunJob) -> str:
    """Return the session's start, less the operator's own unpushed commits that its branch has dropped."""
    git, session = job.git, sessions.of(job.run)
    start, branch = session.start, f"refs/heads/{job.run.progress[job.run.name].branch}"
    if session.began_on_base or session.pushed:
        return start
    kept = git.run("merge-base", start, branch).text
    if kept in ("", start):
        return start
    options = ("rev-list", "--no-commit-header", "--format=%ae", start, f"^{kept}")
    authors = git.out(*options).split("\n")
    is_unpushed = git.out(*options, "--not", "--remotes").split("\n") == authors
    return kept if is_unpushed and set(authors) == {git.run("config", "user.email").text} else start


def _has_landed_unseen(job: RunJob, target: str) -> bool:
    """Whether the target holds the work that was checked last, though no landing of it is on record.

    A landing may have been aborted just as it moved the base, or the operator has committed the work there.
    """
    progress = job.run.progress[job.run.name]
    base, commit = progress.base, progress.commit
    if not (base and commit and progress.changes and job.git.contains(commit, base)):
        return False
    merged = without_commands(job, target, commit, base)
    return not merged.conflicts and merged.tree == job.git.resolve(f"{target}^{{tree}}")


def _nothing_new(job: RunJob, outcome: jobs.SessionLanded, *, is_pr: bool) -> jobs.SessionLanded:
    name, verb = job.run.name, "push" if is_pr else "land"
    note = f"`{name}` has nothing new to {verb}."
    return replace(outcome, result=None, note=note, hint=f"`dagmux send {name} TEXT` gives it more to do.")


def _on_base(job: RunJob, base: str) -> jobs.TargetFound:
    """Return the base, with the commits that the session was built on and that the base lacks."""
    git, run, history = job.git, job.run, _history(job)
    if _is_of_base(job, base, history):
        return jobs.TargetFound(commit=base)
    earlier = _commit_lines(job, history, f"^{base}")
    if git.contains(history, base):
        return jobs.TargetFound(commit=history, earlier=earlier)
    merged = without_commands(job, base, history)
    if merged.conflicts:
        # The agent has to resolve those commits' conflicts too, so they count as part of its change.
        own = run.progress[run.name].base or history
        return jobs.TargetFound(commit=base, base=_fork_point(job, base, own), earlier=earlier)
    if merged.tree == git.resolve(f"{base}^{{tree}}"):  # The base took them in by a squash or a rebase.
        return jobs.TargetFound(commit=base)
    subject = f"Merge branch '{run.progress[run.name].branch}' into {run.setup.base}"
    return jobs.TargetFound(commit=commit_tree(git, merged.tree, subject, base, history), earlier=earlier)


def _is_of_base(job: RunJob, base: str, commit: str) -> bool:
    """Whether the base holds `commit`, or held it until the operator rewrote the base.

    What a pull request has squashed into the base counts as held, whatever has become of it there.
    """
    session, merge = sessions.of(job.run), sessions.merged_as(job.run)
    if merge and job.git.contains(base, merge):
        return True
    return (session.began_on_base and commit == session.start) or job.git.contains(base, commit)


def _proposed_too(job: RunJob, target: str) -> tuple[str, ...]:
    """Return the commits that a push adds beneath the session's diff, such as unpushed ones."""
    run, git = job.run, job.git
    own, branch = run.progress[run.name].base or target, f"refs/heads/{run.progress[run.name].branch}"
    if run.head.pull_requests:
        # The branch is pushed as it is, also with a commit that somebody has since dropped from the remote's.
        beneath = git.run("merge-base", branch, own).text if git.contains(branch, target) else ""
        known = (target, *base_branches(git, run.setup.base))
        return _commit_lines(job, beneath, "--no-merges", "--not", *known) if beneath else ()
    theirs = session_pushing.base_on_remote(job)
    return _commit_lines(job, target, own, f"^{theirs}") if theirs else ()


def _commit_lines(job: RunJob, *revisions: str) -> tuple[str, ...]:
    options = ("--no-commit-header", "--format=%h %s (%an)", f"--max-count={MOST_EARLIER}")
    lines = job.git.out("rev-list", *options, *revisions, "--").split("\n")
    return tuple(one_line(line) for line in lines if line)


def _history(job: RunJob) -> str:
    """Return the newest commit that others may have. The session may have pulled more since it began."""
    history, branch = sessions.of(job.run).pushed or _kept_start(job), job.run.progress[job.run.name].branch
    shared = job.git.run("merge-base", f"refs/heads/{branch}", f"{branch}@{{upstream}}").text
    return shared if shared and job.git.contains(shared, history) else history


def _fork_point(job: RunJob, base: str, own: str) -> str:
    return job.git.run("merge-base", base, own).text or own


def _one_commit(job: RunJob, onto: str, base: str) -> MergeResult:
    git, run, name = job.git, job.run, job.run.name
    result = task_commit.build(job, onto, name, {name: run.progress[name].commit or ""})
    landing, history = sessions.of(run).landing, _history(job)
    if result.status != "merged":
        return result
    if not result.commit:
        return result if onto == base else replace(result, commit=onto)
    if landing and landing.earlier and not git.contains(result.commit, history):
        message = messages.completed(job, name, commit_messages.of_task(run, name))
        return replace(result, commit=commit_tree(git, f"{result.commit}^{{tree}}", message, onto, history))
    return result
