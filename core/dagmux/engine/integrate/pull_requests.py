"""Landing through GitHub: pushing what is merged, and opening pull requests with the `gh` program."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from dagmux.base import atomic
from dagmux.base.columns import counted
from dagmux.base.text import one_line, slug, tail
from dagmux.engine.integrate import pushing, run_commits, squash
from dagmux.engine.job import RunJob
from dagmux.errors import DagmuxError, Invalid, Refused
from dagmux.git.command import Git
from dagmux.git.trees import commit_tree
from dagmux.report.markdown import escaped
from dagmux.run import jobs
from dagmux.run.query import commit_messages
from dagmux.run.state import Run

GH_SECONDS = 120
MOST_LISTED = 80
"""Tasks that a description lists. GitHub takes 65,536 characters."""
_PULL_REQUEST = re.compile(r"https?://[^/\s]+/(?P<repo>[^/\s]+/[^/\s]+)/pull/(?P<number>\d+)")


class PullRequest(NamedTuple):
    branch: str
    commit: str
    base: str
    title: str
    tasks: Sequence[str]


def propose(job: RunJob, work: jobs.Land, commit: str, base: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """Push `commit` and open its pull requests. Returns their addresses, and the commit of each branch.

    A repeat moves the branches forward and finds the pull requests that are open.
    """
    git, run = job.git.at(job.root), job.run
    if not shutil.which("gh", path=(git.env or os.environ).get("PATH")):
        raise DagmuxError(
            "`land --pr` needs gh, which is not on PATH.", "Install it, then run `gh auth login`."
        )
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
    pushed = {one.branch: one.commit for one in wanted}
    pushing.push(job, pushed, force=work.force_push)
    return tuple(_open(git, run, one) for one in wanted), pushed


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
    return _gh(git, "pr", "view", url, "--json", "state", "--jq", ".state") not in ("MERGED", "CLOSED")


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
    stack, base = [], run.setup.base
    for task, tip in tips.items():
        branch = f"dagmux/{slug(run.name)}/pr/{slug(task)}"
        stack.append(PullRequest(branch, tip, base, run.tasks[task].title or task, [task]))
        base = branch
    return stack


def _open(git: Git, run: Run, wanted: PullRequest) -> str:
    closing = _closing_lines(run, wanted.tasks)
    body = "\n\n".join(filter(None, [_description(run, wanted), "\n".join(closing)]))
    options = ("--head", wanted.branch, "--base", wanted.base, "--title", one_line(wanted.title, 200))
    try:
        return _gh(git, "pr", "create", *options, "--body", body).rpartition("\n")[2]
    except DagmuxError as error:
        found = _PULL_REQUEST.search(error.message)
        if not found or "already exists" not in error.message:
            raise
    if closing:
        # Somebody may have edited the description since, so it is only added to.
        path = f"repos/{found['repo']}/pulls/{found['number']}"
        body = _gh(git, "api", path, "--jq", ".body")
        if new := [line for line in closing if line not in body.splitlines()]:
            _gh(git, "api", "--method", "PATCH", path, "--raw-field", "body=" + "\n".join([body, *new]))
    return found[0]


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


def _closing_lines(run: Run, tasks: Sequence[str]) -> list[str]:
    origins = (run.tasks[id].origin for id in tasks)
    issues = (f"{o.repo}#{o.key}" for o in origins if o and o.format == "github")
    return [f"Closes {issue}" for issue in dict.fromkeys(issues)]


def _gh(git: Git, *args: str) -> str:
    env = {
        **(git.env or os.environ),
        "GH_PROMPT_DISABLED": "1",
        "GH_NO_UPDATE_NOTIFIER": "1",
        "NO_COLOR": "1",
    }
    try:
        done = subprocess.run(
            ["gh", *args], cwd=git.cwd, env=env, input=b"", capture_output=True, timeout=GH_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise DagmuxError(
            f"gh did not answer within {GH_SECONDS} s.", "Check the network, and land again."
        ) from None
    if done.returncode:
        said = tail(done.stderr.decode(errors="replace"), 2000)
        raise DagmuxError(f"gh failed: {said}", "The work is pushed. Mend that, and land again.")
    return done.stdout.decode(errors="replace").strip()
