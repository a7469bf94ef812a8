"""Pushing the run's commits. Nothing is forced but on request, and then only over what this run pushed."""

from collections.abc import Mapping

from dagmux.base.text import listing
from dagmux.engine.job import RunJob
from dagmux.errors import DagmuxError, Refused
from dagmux.git import refs
from dagmux.git.command import Git, GitError


def push(job: RunJob, branches: Mapping[str, str], *, force: bool) -> None:
    """Move these branches of the remote to these commits."""
    git = job.git.at(job.root)
    remote, leases = remote_of(git, job.run.setup.base), []
    for branch, commit in branches.items():
        before = _last_pushed(job, remote, branch)
        if before and not git.contains(commit, before):
            if not force:
                raise Refused(
                    f"The run's commits have been made anew since {branch} was pushed.",
                    "Pass --force-push to replace them there, or --branch NAME to push another branch.",
                )
            leases.append(f"--force-with-lease=refs/heads/{branch}:{before}")
    specs = (f"{commit}:refs/heads/{branch}" for branch, commit in branches.items())
    try:
        git.out("push", "--quiet", *leases, "--", remote, *specs)
    except GitError as error:
        if not force and "[rejected]" in error.message:
            _explain_rejection(job, remote, branches)
        raise


def _explain_rejection(job: RunJob, remote: str, branches: Mapping[str, str]) -> None:
    for branch, commit in branches.items():
        if (theirs := fetch(job, remote, branch)) and not job.git.contains(commit, theirs):
            hint = "Push another branch, with `land --pr --branch NAME`."
            if len(branches) == 1 and job.git.contains(f"refs/heads/{job.run.integration}", commit):
                steps = f"git switch {job.run.integration} && git pull --no-rebase {remote} {branch}"
                hint = f"Take them in with `{steps} && git switch -`, and land again."
            raise DagmuxError(f"{branch} on {remote} has commits that the run lacks.", hint) from None


def fetch(job: RunJob, remote: str, branch: str) -> str:
    """Return the commit of the remote's branch, with its objects here; "" where there is no such branch."""
    git, ref = job.git.at(job.root), f"refs/heads/{branch}"
    rows = (row.split("\t") for row in git.out("ls-remote", "--", remote, ref).splitlines())
    commit = next((commit for commit, name in rows if name == ref), "")
    if commit and not git.resolve(f"{commit}^{{commit}}"):
        options = ("--quiet", "--no-tags", "--no-recurse-submodules")
        git.out("fetch", *options, "--", remote, f"+{ref}:{refs.fetched(job.run.name)}")
    return commit


def base_on_remote(job: RunJob) -> str:
    """Return the remote's commit of the base branch, or "" where it has no such branch."""
    name = job.run.setup.base
    return fetch(job, remote_of(job.git.at(job.root), name), name)


def is_pushed(job: RunJob, commit: str) -> bool:
    """Whether a remote has the commit, from dagmux or from the operator's own push."""
    if any(job.git.contains(pushed, commit) for pushed in job.run.head.pushed.values()):
        return True
    return bool(job.git.out("for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes"))


def remote_of(git: Git, base: str) -> str:
    """The remote that `git push` would take on the branch `base`."""
    remotes = git.out("remote").split()
    keys = (f"branch.{base}.pushRemote", "remote.pushDefault", f"branch.{base}.remote")
    configured = [git.run("config", "--get", key).text for key in keys]
    for name in (*configured, "origin", remotes[0] if len(remotes) == 1 else ""):
        if name in remotes:
            return name
    if remotes:
        hint = "Name one with `git config remote.pushDefault NAME`."
        raise Refused(f"It is unclear which remote to push to: {listing(remotes)}.", hint)
    raise Refused("This repository has no remote to push to.", "Add one, or land on the base directly.")


def _last_pushed(job: RunJob, remote: str, branch: str) -> str | None:
    """The commit that the remote branch was given, if that came from this run."""
    seen = job.git.resolve(f"refs/remotes/{remote}/{branch}")
    former_tips = job.git.run("rev-list", "--walk-reflogs", f"refs/heads/{job.run.integration}", "--").text
    return seen if seen and seen in former_tips else job.run.head.pushed.get(branch)
