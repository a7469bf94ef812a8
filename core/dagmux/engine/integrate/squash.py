"""Landing a run's work as one commit."""

import re

from dagmux.base.text import one_line
from dagmux.engine.integrate import fast_forward, run_commits, sync
from dagmux.engine.job import RunJob
from dagmux.errors import Refused
from dagmux.git import hooks
from dagmux.git.base_history import SyncPoint
from dagmux.git.trees import commit_tree
from dagmux.run import jobs
from dagmux.run.query import commit_messages

MOST_LISTED = 400
_REVERTS = re.compile(r"^This reverts commit ([0-9a-f]+)\.$", re.MULTILINE)


def land(job: RunJob, given: str, commit: str, tip: str, base: str) -> jobs.Built:
    """Move the base, and build the integration branch from which a later landing brings only what is new."""
    git, name, squashed = job.git, job.run.setup.base, base
    if git.resolve(f"{base}^{{tree}}") != git.resolve(f"{commit}^{{tree}}"):
        squashed = commit_tree(git, f"{commit}^{{tree}}", message(job, given, commit, base), base)
    replayed: dict[str, str] = {}
    if job.run.config.merge.history == "linear":
        new, replayed = sync.replay(job, run_commits.between(job, tip, commit), squashed)
        landed = squashed
    else:
        new = commit_tree(git, f"{tip}^{{tree}}", f"Record the squash onto {name}", tip, squashed)
        landed = new if commit == tip else commit
    if squashed != base:
        fast_forward.move_base(job, base, squashed)
    job.base_history.note(SyncPoint(squashed, new, landed_on=base))
    left_out = tuple(one.id for one in run_commits.between(job, commit, base))
    note = f"Landed on {name} as one commit, {squashed[:8]}."
    return jobs.Built(note, tip, new, replayed=replayed, left_out=left_out, landed=landed)


def message(job: RunJob, given: str, commit: str, base: str) -> str:
    """Return the squashed commit's message, as the `commit-msg` hook leaves it."""
    given = commit_messages.cleaned(given)
    if job.run.config.merge.history == "merge":
        return given or _from_summaries(job)
    messages = _without_reverted(run_commits.between(job, commit, base))
    if len(messages) == 1 and not given:
        return messages[0]
    text = given or _from_commits(job, messages)
    for issue in commit_messages.closed_issues("\n".join(messages)):
        text = commit_messages.with_closing(text, issue)
    try:
        # The operator's checkout is where the hooks and their tools are sure to be installed.
        return hooks.accepted_message(job.git.at(job.root), text)
    except Refused as refusal:
        raise Refused(refusal.message, "Nothing was changed. Give another with `--message TEXT`.") from None


def _without_reverted(commits: list[run_commits.Commit]) -> list[str]:
    """The commits' messages, less each pair of a commit and its revert."""
    messages: dict[str, str] = {}
    for one in (one for one in commits if len(one.parents) == 1):
        reverted = _REVERTS.search(one.message)
        if reverted and reverted[1] in messages:
            del messages[reverted[1]]
        else:
            messages[one.id] = one.message
    return list(messages.values())


def _from_commits(job: RunJob, messages: list[str]) -> str:
    subjects = [commit_messages.subject(text) for text in messages] or [job.run.name]
    goal = job.run.setup.goal.strip().partition("\n")[0]
    subject = one_line(goal, 100) or f"{subjects[0]}, and {len(subjects) - 1} more"
    return "\n".join([subject, "", *(f"- {line}" for line in subjects[:MOST_LISTED])])


def _from_summaries(job: RunJob) -> str:
    run = job.run
    merged = [id for id, progress in run.progress.items() if progress.merge and progress.state == "merged"]
    if len(merged) == 1 and not run.setup.goal:
        return commit_messages.of_task(run, merged[0])
    lines = [
        one_line(f"- {id}: {run.progress[id].summary or run.tasks[id].title}").rstrip(":") for id in merged
    ]
    return "\n".join([one_line(run.setup.goal or run.name, 100), "", *lines[:MOST_LISTED]])
