"""How a session stands, and which requests it refuses."""

from typing import Literal

from dagmux.base.text import listing, one_line
from dagmux.errors import Refused, Usage
from dagmux.plan.model import STUCK
from dagmux.run import jobs, requests
from dagmux.run.session import Session
from dagmux.run.state import Run

Turn = Literal["working", "your turn", "stopped", "closed"]
MOST_TITLE_CHARACTERS = 200


def of(run: Run) -> Session:
    if run.head.session is None:
        raise Refused(f"`{run.name}` is a plan's run, not a session.", "`dagmux status` lists the sessions.")
    return run.head.session


def turn(run: Run) -> Turn:
    session, worker = of(run), run.current_worker(run.name)
    if session.closed:
        return "closed"
    if worker is None or not worker.launch or worker.ended:
        return "working"
    if not worker.alive:
        return "stopped" if session.stopped else "your turn"
    # An agent without hooks tells nothing of its turns, so its silence has to.
    is_quiet = worker.activity == "silent" and not worker.conversation
    return "your turn" if worker.activity == "idle" or is_quiet else "working"


def title(run: Run) -> str:
    task = run.tasks[run.name]
    return task.title or one_line(task.prompt.strip().partition("\n")[0], 72) or run.name


def merged_as(run: Run) -> str:
    """Return the commit with which the session's last pull request was seen to merge, or nothing."""
    last = run.head.followed.get(run.head.pull_requests[-1]) if run.head.pull_requests else None
    return last.seen.merged_as if last and last.seen else ""


def lands_as_pull_request(run: Run, asked: bool) -> bool:
    return asked or of(run).pull_request is not None


def describe_landing(run: Run) -> str:
    """What approving the session's review does."""
    landing = of(run).landing
    if not (landing and landing.pr):
        return f"land on {run.setup.base}"
    return "push to its pull request" if run.head.pull_requests else "open a pull request"


def describe_earlier(run: Run) -> str:
    landing = of(run).landing
    if not (landing and landing.earlier):
        return ""
    fate = "go into the pull request" if landing.pr else "land"
    return "\n  ".join(
        [f"These earlier commits {fate} too, as they are, and are not in the diff:", *landing.earlier]
    )


def require(run: Run, request: requests.AnyRequest) -> bool:
    """Raise a refusal that only a session gives. Returns whether the rules for other runs apply too."""
    name, session = run.name, of(run)
    state = run.progress[name].state
    if session.closed and not isinstance(request, _WHILE_CLOSED):
        raise Refused(f"The session `{name}` is closed.", f"`dagmux resume --run {name}` brings it back.")
    if session.closed and run.jobs and isinstance(request, requests.Resume | requests.Rename):
        raise Refused(f"The session `{name}` is being closed.", "Try again in a moment.")
    if isinstance(request, _DISTURB_A_MERGE) and any(map(_is_merging, run.jobs.values())):
        raise Refused(f"Newer commits are being merged into `{name}`.", "Try again in a moment.")
    match request:
        case requests.Start():
            raise Refused(f"The name `{name}` belongs to a session.", "Choose another name.")
        case requests.Add() | requests.Edit():
            raise Refused(f"`{name}` is a session, which has one task.", "`dagmux new` starts another.")
        case requests.Slots() | requests.Pause():
            raise Refused(f"`{name}` is a session, which needs no slot.", f"`dagmux stop {name}` stops it.")
        case requests.Skip() | requests.Revert() | requests.Retry(fresh=True):
            hint = f"`dagmux close {name}` ends it, and `git revert` undoes what it has landed."
            raise Refused(f"`{name}` is a session, which is never skipped, reverted or started afresh.", hint)
        case requests.Rename(title=None, branch=None):
            raise Usage("There is nothing to rename.", "Give --title or --branch.")
        case requests.Rename(title=str(text)) if not 0 < len(text.strip()) <= MOST_TITLE_CHARACTERS:
            raise Usage(f"A title has 1 to {MOST_TITLE_CHARACTERS} characters.")
        case requests.Close() | requests.Stop() | requests.Rename(branch=str()) if state == "approved":
            hint = f"Try again when that is done. If it hangs, `dagmux abort --run {name}` cuts it short."
            raise Refused(f"`{name}` is landing at this moment.", hint)
        case requests.Land() | requests.Sync() | requests.Rename(branch=str()) if not session.closed:
            _require_rest(run)
            if isinstance(request, requests.Land):
                _require_landable(session, request)
            return False
        case requests.Send() if state in STUCK:
            raise Refused(f"`{name}` could not start.", f"`dagmux resume --run {name}` tries again.")
        case requests.Reject(id, "") if id in run.decisions and state == "review":
            return False
    return not isinstance(request, requests.Close | requests.Abort | requests.Rename)


_DISTURB_A_MERGE = (requests.Land, requests.Sync, requests.Close, requests.Abort)
_WHILE_CLOSED = (
    requests.Resume,
    requests.Rename,
    requests.Clean,
    requests.Try,
    requests.EndTry,
    requests.Follow,
)


def _is_merging(job: jobs.Job) -> bool:
    return isinstance(job.work, jobs.CatchUp) or job.work == jobs.FindTarget(then_merge=True)


def _require_rest(run: Run) -> None:
    name, progress = run.name, run.progress[run.name]
    if progress.state in STUCK:
        raise Refused(f"`{name}` could not start.", f"`dagmux resume --run {name}` tries again.")
    if progress.state not in ("running", "review") or progress.base is None:
        doing = "being landed" if of(run).landing else "being set up"
        raise Refused(f"`{name}` is {doing} at this moment.", "Try again when that is done.")


def _require_landable(session: Session, request: requests.Land) -> None:
    if request.per_task or request.force_push:
        raise Usage("A session has one task, and never forces a push.", "Use `--pr` by itself.")
    if request.branch and (session.pull_request or not request.pr):
        raise Usage("--branch names the branch of a new pull request.", "Leave it out, or add --pr.")
    if session.dirty and not request.accept_dirty:
        raise Refused(
            f"These files were uncommitted before the session began: {listing(session.dirty, 30)}.",
            "Landing commits them too. `dagmux land` asks whether it may.",
        )
