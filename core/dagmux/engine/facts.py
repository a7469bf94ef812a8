"""Looking up what a step needs to know of the world. It is done just before, so it is not stale."""

from contextlib import suppress

from dagmux.base.text import plain
from dagmux.engine import checks, launch
from dagmux.engine.context import Context
from dagmux.errors import DagmuxError
from dagmux.git.trees import differences
from dagmux.repo import Repo
from dagmux.run import reports, requests
from dagmux.run.events import Facts
from dagmux.run.state import Run


def for_request(repo: Repo, run: Run, request: requests.AnyRequest) -> Facts:
    decision = run.decisions.get(request.id) if isinstance(request, requests.Approve) else None
    if decision and decision.kind == "split":
        proposal = run.proposals[decision.id]
        if proposal.worker in run.workers and run.workers[proposal.worker].task == proposal.parent:
            return Facts(changed=_changed(Context(repo, run, proposal.worker)))
    if decision and decision.kind == "review" and not run.tasks[decision.id].result:
        return Facts(moved=_has_moved(Context(repo, run, run.progress[decision.id].worker or "")))
    return Facts()


def for_report(repo: Repo, run: Run, worker: str, report: reports.AnyReport) -> Facts:
    if worker not in run.workers:
        return Facts()
    context = Context(repo, run, worker)
    if isinstance(report, reports.Split):
        return Facts(changed=_changed(context))
    if (
        isinstance(report, reports.Exited)
        and report.code is not None
        and (report.code or context.worker.agent)
    ):
        return Facts(output=launch.last_lines(context, context.worker.pane))
    return Facts()


def _changed(context: Context) -> tuple[str, ...] | None:
    with suppress(DagmuxError):
        found = differences(context.git, context.progress.base or "", checks.fingerprint(context))
        return tuple(plain(one.path) for one in found)
    return None


def _has_moved(context: Context) -> bool:
    """A worktree that is gone has not moved: the commit that was shown is still there to merge."""
    with suppress(DagmuxError):
        return checks.fingerprint(context) != context.progress.checked
    return False
