"""Landing through GitHub: pushing what is merged, and opening pull requests with the `gh` program."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dagmux.base import atomic
from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line, plain, slug
from dagmux.engine.integrate import pushing, run_commits, squash
from dagmux.engine.job import RunJob
from dagmux.errors import Invalid, Refused
from dagmux.git.command import Git
from dagmux.git.trees import commit_tree
from dagmux.github.gh import Gh
from dagmux.github.proposing import Target, find_target, open_pull_request
from dagmux.report.markdown import escaped, without_mentions
from dagmux.run import jobs
from dagmux.run.query import commit_messages
from dagmux.run.state import Run

MOST_LISTED, LONGEST_BODY = 80, 30_000
"""The tasks that a description lists, and the characters of a session's. GitHub takes 65,536 characters."""


class PullRequest(NamedTuple):
    branch: str
    commit: str
    base: str
    title: str
    tasks: Sequence[str]


class Proposed(NamedTuple):
    note: str
    tasks: dict[str, tuple[str, ...]]
    """The tasks of each pull request, by its address."""
    pushed: dict[str, str]
    """The commit of each branch."""


def propose(job: RunJob, work: jobs.Land, commit: str, base: str) -> Proposed:
    """Push `commit` and open its pull requests. A repeat moves the branches, and opens none twice."""
    git, run = job.git.at(job.root), job.run
    if work.branch and git.run("check-ref-format", f"refs/heads/{work.branch}").code:
        raise Invalid(f"`{one_line(work.branch)}` is not a valid branch name.", "Give --branch another.")
    if work.per_task:
        wanted = _stack(git, run, commit)
    elif work.squash:
        wanted = [_whole(job, *_squashed(job, work, commit, base), base)]
    else:
        wanted = [_whole(job, work.branch or _branch_name(job, commit, base), commit, base)]
    if not wanted:
        raise Refused("No merged task has changed anything, so there is nothing to propose.")
    target = target_of(git, run.setup.base)
    if target.fork_owner and len(wanted) > 1:
        raise Refused(
            "Pull requests from a fork cannot build on each other: each base must be a branch of "
            f"{target.url}.",
            "Leave out --per-task. Nothing was pushed.",
        )
    pushed = {one.branch: one.commit for one in wanted}
    warnings = [*_warnings(job, base)]  # After the push, a remote has those commits.
    pushing.push(job, pushed, force=work.force_push)
    tasks = {_open(git, run, target, one): tuple(one.tasks) for one in wanted}
    note = f"Opened {', '.join(tasks)}"
    aside = [id for one in wanted if one.base != target.default_branch for id in one.tasks]
    if issues := _issues(run, aside):
        note += (
            f"\nGitHub closes an issue only when its pull request merges into {target.default_branch}, "
            f"so you may have to close {listing(issues, 20)} yourself."
        )
    return Proposed("\n".join([note, *warnings]), tasks, pushed)


def _warnings(job: RunJob, base: str) -> Iterator[str]:
    """Yield what the pull requests hold that the diff of the run does not show."""
    run, name = job.run, job.run.setup.base
    if job.git.out("for-each-ref", "--count=1", f"refs/remotes/*/{name}"):
        options = ("--no-commit-header", "--format=%h (%s)", base, "--not", "--remotes")
        if unpushed := job.git.out("rev-list", *options, "--").splitlines():
            yield f"It also holds commits of {name} that you had not pushed: {listing(unpushed, 10)}."
    for url, one in run.head.followed.items():
        gone = [id for id in one.tasks if id in run.progress and run.progress[id].state != "merged"]
        if gone and one.is_open:
            yield f"{url} still describes the reverted {listing(gone)}. Mend any `Closes` line there."


def open_for_branch(git: Git, branch: str, base: str, title: str, body: str) -> str:
    """Return the address of a pushed branch's pull request, which is opened unless it is open."""
    body = without_mentions(plain(body)[:LONGEST_BODY])
    return open_pull_request(gh_for(git), target_of(git, base), branch, base, title, body)


def target_of(git: Git, base: str) -> Target:
    """Where pull requests go. Ask this before a push, since it fails without `gh` or its login."""
    remote = pushing.remote_of(git, base)
    urls = [git.out("remote", "get-url", *option, "--", remote) for option in (["--push"], [])]
    # An `insteadOf` rule may have put a mirror in the place of the address that names the owner.
    urls.append(git.run("config", "--get", f"remote.{remote}.url").text)
    return find_target(gh_for(git), urls)


def gh_for(git: Git) -> Gh:
    return Gh(Path(git.cwd), git.env)


def _branch_name(job: RunJob, commit: str, base: str) -> str:
    """The branch that the run was last pushed to, unless the base has taken that in."""
    run = job.run
    parts = (f"dagmux/{slug(run.name)}/pr/", f"dagmux/{slug(run.name)}/squash-")
    name = next((name for name in reversed(run.head.pushed) if not name.startswith(parts)), None)
    if name is None:
        return run.integration
    pushed = run.head.pushed[name]
    if job.git.contains(commit, pushed) or run_commits.unlanded(job, pushed, base):
        return name
    return f"{run.integration}-{commit[:8]}"


def _squashed(job: RunJob, work: jobs.Land, commit: str, base: str) -> tuple[str, str]:
    """A branch and a commit with the content of `commit` on `base`, and none of the run's history.

    A repeat adds a commit to that branch, unless the base has taken it in or has been rewritten since.
    """
    git, run, record = job.git, job.run, job.paths.folder / "proposed"
    tree = git.out("rev-parse", f"{commit}^{{tree}}")
    if tree == git.resolve(f"{base}^{{tree}}"):
        raise Refused(f"{run.setup.base} holds all that is merged, so there is nothing to propose.")
    message = squash.message(job, work.message, commit, base)
    branch, old_base, head = record.read_text(encoding="utf-8").split() if record.exists() else ("", "", "")
    is_there = head and git.resolve(f"{head}^{{commit}}")
    if not is_there or not git.contains(base, old_base) or not run_commits.unlanded(job, head, base):
        head = commit_tree(git, tree, message, base)
        branch = f"dagmux/{slug(run.name)}/squash-{head[:8]}"
    elif work.force_push or work.branch not in ("", branch):
        head = commit_tree(git, tree, message, base)
    elif base != old_base:
        head = commit_tree(git, tree, message, head, base)
    elif tree != git.resolve(f"{head}^{{tree}}"):
        head = commit_tree(git, tree, message, head)
    branch = work.branch or branch
    atomic.write(str(record), f"{branch} {base} {head}".encode())
    return branch, head


def is_open(git: Git, url: str) -> bool:
    return gh_for(git).out("pr", "view", url, "--json", "state", "--jq", ".state") not in ("MERGED", "CLOSED")


def _merged(run: Run) -> list[str]:
    merged = (id for id, progress in run.progress.items() if progress.state == "merged")
    return [id for id in merged if not (run.tasks[id].done or run.tasks[id].resolves)]


def _whole(job: RunJob, branch: str, commit: str, base: str) -> PullRequest:
    run, tasks, commits = job.run, _merged(job.run), run_commits.between(job, commit, base)
    title = run.setup.goal.strip().partition("\n")[0]
    if not title and len(commits) == 1 and run.config.merge.history == "linear":
        title = commit_messages.subject(commits[0].message)
    return PullRequest(
        branch, commit, run.setup.base, title or f"{run.name}: {counted(len(tasks), 'task')}", tasks
    )


def _stack(git: Git, run: Run, commit: str) -> list[PullRequest]:
    """One pull request a task, each on top of the one before, since that is how they passed the gates."""
    history = git.out(
        "rev-list", "--first-parent", "--reverse", commit, f"^refs/heads/{run.setup.base}"
    ).split()
    by_merge = {run.progress[id].merge: id for id in _merged(run) if run.progress[id].changes}
    # What lies between two tasks, such as a sync, goes with the earlier one.
    tips: dict[str, str] = {}
    task = None
    for step in history:
        if task := by_merge.get(step, task):
            tips[task] = step
    if done := [id for one in run.head.followed.values() if one.has_merged for id in one.tasks if id in tips]:
        remedy = "Pass --force-push" if run.config.merge.history == "linear" else "Leave out --per-task"
        raise Refused(
            f"{listing(done)} has merged as a new commit, and the later pull requests build on the old one.",
            f"{remedy} to propose the rest. Nothing was pushed.",
        )
    stack, base = [], run.setup.base
    for task, tip in tips.items():
        branch = f"dagmux/{slug(run.name)}/pr/{slug(task)}"
        stack.append(PullRequest(branch, tip, base, run.tasks[task].title or task, [task]))
        base = branch
    return stack


def _open(git: Git, run: Run, target: Target, wanted: PullRequest) -> str:
    closing = [f"Closes {issue}" for issue in _issues(run, wanted.tasks)]
    body = _description(run, wanted)
    return open_pull_request(gh_for(git), target, wanted.branch, wanted.base, wanted.title, body, closing)


def _description(run: Run, wanted: PullRequest) -> str:
    lines = [escaped(run.setup.goal), ""]
    for id in wanted.tasks[:MOST_LISTED]:
        said = one_line(run.progress[id].summary or run.tasks[id].title, 300)
        lines.append(f"- **{escaped(id)}**" + (f": {escaped(said)}" if said else ""))
    if len(wanted.tasks) > MOST_LISTED:
        lines.append(f"- and {len(wanted.tasks) - MOST_LISTED:,} more")
    if wanted.base != run.setup.base:
        lines += ["", f"This builds on `{wanted.base}`, which merges first."]
    return "\n".join(lines).strip()


def _issues(run: Run, tasks: Sequence[str]) -> list[str]:
    origins = (run.tasks[id].origin for id in tasks)
    return [*dict.fromkeys(f"{o.repo}#{o.key}" for o in origins if o and o.format == "github")]
