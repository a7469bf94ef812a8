"""Landing through GitHub: pushing what is merged, and opening pull requests with the `gh` program."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from dagmux.base import atomic
from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line, slug, tail
from dagmux.engine.job import RunJob
from dagmux.errors import DagmuxError, Refused
from dagmux.git.command import Git
from dagmux.git.trees import commit_tree
from dagmux.report.markdown import escaped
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


def open_merged(job: RunJob, commit: str, *, per_task: bool) -> tuple[str, ...]:
    """Push `commit` and propose it, whole or task by task. Returns the addresses of the pull requests."""
    git, run = job.git, job.run
    return _propose(job, _stack(git, run, commit) if per_task else [_whole(run, run.integration, commit)])


def open_squashed(job: RunJob, commit: str, base: str, message: str) -> tuple[str, ...]:
    """Propose the content of `commit` as one commit on `base`, with none of the run's history.

    A repeat adds a commit to that branch, unless the base has taken it in or has been rewritten since.
    """
    git, run, record = job.git, job.run, job.paths.folder / "proposed"
    tree = git.out("rev-parse", f"{commit}^{{tree}}")
    if tree == git.resolve(f"{base}^{{tree}}"):
        raise Refused(f"{run.setup.base} holds all that is merged, so there is nothing to propose.")
    branch, old_base, head = record.read_text(encoding="utf-8").split() if record.exists() else ("", "", "")
    is_there = head and git.resolve(f"{head}^{{commit}}")
    if not is_there or not git.contains(base, old_base) or git.contains(base, head):
        head = commit_tree(git, tree, message, base)
        branch = f"dagmux/{slug(run.name)}/squash-{head[:8]}"
    elif base != old_base:
        head = commit_tree(git, tree, message, head, base)
    elif tree != git.resolve(f"{head}^{{tree}}"):
        head = commit_tree(git, tree, message, head)
    atomic.write(str(record), f"{branch} {base} {head}".encode())
    return _propose(job, [_whole(run, branch, head)])


def is_open(git: Git, url: str) -> bool:
    return _gh(git, "pr", "view", url, "--json", "state", "--jq", ".state") not in ("MERGED", "CLOSED")


def _propose(job: RunJob, wanted: Sequence[PullRequest]) -> tuple[str, ...]:
    """A repeat moves the branches forward and finds the pull requests that are open. Nothing is forced."""
    git, run = job.git.at(job.root), job.run
    if not shutil.which("gh", path=(git.env or os.environ).get("PATH")):
        raise DagmuxError(
            "`land --pr` needs gh, which is not on PATH.", "Install it, then run `gh auth login`."
        )
    remote = _remote(git, run.setup.base)
    if not wanted:
        raise Refused("No merged task has changed anything, so there is nothing to propose.")
    git.out("push", "--quiet", "--", remote, *(f"{one.commit}:refs/heads/{one.branch}" for one in wanted))
    return tuple(_open(git, run, one) for one in wanted)


def _remote(git: Git, base: str) -> str:
    remotes = git.out("remote").split()
    tracked = git.run("config", "--get", f"branch.{base}.remote").text
    for name in (tracked, "origin", remotes[0] if len(remotes) == 1 else ""):
        if name in remotes:
            return name
    if remotes:
        hint = f"Name one with `git config branch.{base}.remote NAME`."
        raise Refused(f"It is unclear which remote to push to: {listing(remotes)}.", hint)
    raise Refused("This repository has no remote to push to.", "Add one, or land on the base directly.")


def _merged(run: Run) -> list[str]:
    return [
        id for id, progress in run.progress.items() if progress.state == "merged" and not run.tasks[id].done
    ]


def _whole(run: Run, branch: str, commit: str) -> PullRequest:
    tasks = _merged(run)
    title = run.setup.goal.strip().partition("\n")[0] or f"{run.name}: {counted(len(tasks), 'task')}"
    return PullRequest(branch, commit, run.setup.base, title, tasks)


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
