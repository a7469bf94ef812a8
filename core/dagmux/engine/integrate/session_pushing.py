"""A session's branch on its remote, and the pull request that it is proposed in. No push is forced."""

from msgspec.structs import replace

from dagmux.base.text import one_line
from dagmux.engine.integrate import pushing
from dagmux.engine.job import RunJob
from dagmux.errors import Invalid, Refused
from dagmux.run import jobs
from dagmux.run.query import commit_messages, sessions

SHORTEST_COMMIT = 7


def target(job: RunJob) -> str:
    """Return the commit that a push has to hold: the remote's branch, or else what has already landed."""
    from dagmux.engine.integrate import pull_requests  # The engine starts sooner without it.

    run, git, session = job.run, job.git.at(job.root), sessions.of(job.run)
    remote, branch = _destination(job)
    if not session.pull_request:
        pull_requests.target_of(git, run.setup.base)  # This fails without gh or its login.
    theirs = pushing.fetch(job, remote, branch)
    if not theirs:
        if session.pull_request:
            hint = "Its pull request may have been merged or closed. `dagmux close` keeps the work."
            raise Refused(f"The branch {branch} is gone from {remote}.", hint)
        # A branch that was pushed and is gone has been merged, so the next pull request starts from that.
        merged = pushing.fetch(job, remote, run.setup.base) if session.pushed else ""
        return merged or run.head.landed or session.start
    own = run.progress[run.name].branch
    is_known = git.contains(session.history, theirs) or git.contains(f"refs/heads/{own}", theirs)
    if not is_known:
        _require_consent(job, theirs, branch)
    return theirs


def base_on_remote(job: RunJob) -> str:
    """Return the remote's commit of the base branch, or "" where it has no such branch."""
    return pushing.fetch(job, _destination(job)[0], job.run.setup.base)


def require_merge_pulled(job: RunJob) -> None:
    """Refuse a base that lacks the session's merged pull request, whose work would land twice."""
    run, name = job.run, job.run.setup.base
    merge = sessions.merged_as(run)
    if merge and (theirs := base_on_remote(job)) and job.git.contains(theirs, merge):
        message = f"The pull request of `{run.name}` has merged, and your {name} is behind its remote."
        raise Refused(message, f"Nothing has landed. Pull {name} and land again.")


def is_unproposed(job: RunJob, commit: str, base: str) -> bool:
    """Whether the branch has commits to propose and no pull request yet, though the session added none."""
    return not job.run.head.pull_requests and not job.git.contains(base, commit)


def publish(job: RunJob, commit: str, outcome: jobs.SessionLanded) -> jobs.SessionLanded:
    from dagmux.engine.integrate import pull_requests

    run, git, session = job.run, job.git.at(job.root), sessions.of(job.run)
    remote, branch = _destination(job)
    git.out("push", "--quiet", "--", remote, f"{commit}:refs/heads/{branch}")
    if session.pull_request:
        url = session.pull_request.url
    else:
        title, _, body = commit_messages.of_task(run, run.name).partition("\n")
        url = pull_requests.open_for_branch(git, branch, run.setup.base, title, body.strip())
    note = f"Pushed {commit[:8]} to {url}" if url in run.head.pull_requests else f"Opened {url}"
    return replace(outcome, note=note, pull_requests=(url,), pushed={branch: commit})


def _destination(job: RunJob) -> tuple[str, str]:
    """Return the remote and its branch. Once pushed, that branch keeps its name through a rename."""
    run, session = job.run, sessions.of(job.run)
    if session.pull_request:
        return session.pull_request.remote, session.pull_request.branch
    wanted = session.landing.branch if session.landing else ""
    if wanted and job.git.run("check-ref-format", f"refs/heads/{wanted}").code:
        raise Invalid(f"`{one_line(wanted)}` is not a valid branch name.", "Give --branch another.")
    branch = wanted or next(reversed(run.head.pushed), None) or run.progress[run.name].branch or ""
    if branch == run.setup.base:
        raise Invalid(f"A pull request cannot come from {branch}, its own base.", "Give --branch another.")
    return pushing.remote_of(job.git.at(job.root), run.setup.base), branch


def _require_consent(job: RunJob, theirs: str, branch: str) -> None:
    """The remote's branch has commits that the session has not seen, and the gates would run them."""
    run, session = job.run, sessions.of(job.run)
    if session.pull_request and session.pull_request.is_fork:
        given = session.landing.accept_commits if session.landing else ()
        if not any(len(one) >= SHORTEST_COMMIT and theirs.startswith(one.lower()) for one in given):
            raise Refused(
                f"The fork has new commits, up to {theirs[:12]}, and you have not agreed to run those.",
                f"Read `git diff {session.history[:12]} {theirs[:12]}`, "
                f"then land with `--accept-commit {theirs[:12]}`.",
            )
    elif not session.pull_request and branch not in run.head.pushed:
        base = job.git.base_commit(run.setup.base)
        if job.git.contains(base, session.start) and not job.git.contains(base, theirs):
            hint = f"Push under another name with --branch, or `dagmux rename {run.name} --branch NAME`."
            raise Refused(f"The remote already has a branch {branch}, with other work.", hint)
