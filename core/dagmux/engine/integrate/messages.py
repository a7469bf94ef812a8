"""The parts of a commit message that depend on the repository."""

import re

from dagmux.engine.job import RunJob
from dagmux.run.query import commit_messages

_FORGE_URL = re.compile(r"(?:(?:https?|ssh|git)://[^/]+/|[^/:\s]+:)(?P<repo>[^/\s]+/[^/\s]+?)(?:\.git)?/?")


def completed(job: RunJob, id: str, message: str) -> str:
    """Return the task's message with a line that closes the issue which the task came from, if any."""
    task = job.run.tasks[id]
    if not task.origin or task.origin.format != "github" or task.split_of:
        return message
    repo, known = task.origin.repo, _remote_repositories(job)
    is_elsewhere = repo and known and repo.lower() not in known
    return commit_messages.with_closing(message, f"{repo if is_elsewhere else ''}#{task.origin.key}")


def recent_subjects(job: RunJob, count: int = 5) -> list[str]:
    """Return the latest subjects on the base, which show a worker the repository's convention."""
    options = ("--no-merges", "--no-commit-header", "--format=%s", f"--max-count={count}")
    found = job.git.run("rev-list", *options, f"refs/heads/{job.run.setup.base}", "--")
    return [commit_messages.subject(line) for line in found.text.split("\n") if line]


def _remote_repositories(job: RunJob) -> set[str]:
    rows = job.git.run("config", "--get-regexp", r"^remote\..*\.url$").text.splitlines()
    urls = (_FORGE_URL.fullmatch(row.partition(" ")[2]) for row in rows)
    return {url["repo"].lower() for url in urls if url}
