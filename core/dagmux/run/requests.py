"""What the operator can ask of a run. The command line and the TUI both send these."""

from msgspec import Struct

from dagmux.github.model import Feedback, PullRequest
from dagmux.plan.model import Task
from dagmux.run.session import Session
from dagmux.run.state import Setup


class Request(Struct, frozen=True, omit_defaults=True, tag=str.lower, forbid_unknown_fields=True):
    pass


class Start(Request, frozen=True):
    """Create a run, or bring the run of the same plan up to date. `client.prepare` builds one."""

    setup: Setup
    tasks: tuple[Task, ...]
    slots: int | None = None
    """None keeps the count of a run that exists."""
    selection: tuple[str, ...] | None = None
    wave: int | None = None
    yes: bool = False
    ahead: int | None = None
    """None keeps the choice of a run that exists, or else leaves it to the setting."""
    session: Session | None = None
    """Makes the new run a session. `client.new_session` builds such a request."""


class Approve(Request, frozen=True):
    """Say yes to a decision. To a failure, that is: it was mended by hand, so check it again."""

    id: str
    text: str = ""
    rev: int | None = None
    winners: tuple[str, ...] = ()
    """Overrules a judge: the tasks that win in place of its choice."""
    commit_message: str = ""
    """The message with which the task is to land."""
    always: bool = False
    """Allows the command that is asked about for the rest of the run, to every worker."""


class Reject(Request, frozen=True):
    id: str
    text: str
    rev: int | None = None


class Answer(Request, frozen=True):
    id: str
    text: str
    rev: int | None = None


class Send(Request, frozen=True):
    task: str
    text: str


class Retry(Request, frozen=True):
    task: str
    fresh: bool = False
    text: str = ""


class Skip(Request, frozen=True):
    task: str
    cascade: bool = False


class Stop(Request, frozen=True):
    task: str


class Revert(Request, frozen=True):
    task: str


class Add(Request, frozen=True):
    task: Task


class Edit(Request, frozen=True):
    """Replace the pending task of the same id."""

    task: Task


class EditChecks(Request, frozen=True):
    """Replace the `verify` commands or the `files` of an unfinished task. None leaves a key as it is."""

    task: str
    verify: tuple[str, ...] | None = None
    files: tuple[str, ...] | None = None


class Drop(Request, frozen=True):
    """Take files out of the change of a task in review."""

    task: str
    paths: tuple[str, ...]
    rev: int | None = None


class Try(Request, frozen=True):
    """Prepare a worktree at a task's result, or at the integration tip. `RunHandle.try_out` sends this."""

    id: str
    task: str | None = None


class EndTry(Request, frozen=True):
    id: str


class Slots(Request, frozen=True):
    count: int


class Ahead(Request, frozen=True):
    """Set how many finished tasks may wait without a slot, while their dependents start on their work."""

    count: int


class Pause(Request, frozen=True):
    pass


class Resume(Request, frozen=True):
    setup: Setup | None = None
    """With the configuration read anew."""


class Abort(Request, frozen=True):
    pass


class Land(Request, frozen=True):
    commit: str | None = None
    """The integration commit whose diff the operator saw; None for the latest."""
    squash: bool = False
    pr: bool = False
    per_task: bool = False
    """With `pr`: one branch and one pull request for each task."""
    message: str = ""
    """With `squash`, or for a session: the commit's message."""
    branch: str = ""
    """With `pr`: the name of the pushed branch."""
    accept_commits: tuple[str, ...] = ()
    """The commits that dagmux did not publish, and to which the operator agrees."""
    force_push: bool = False
    """With `pr`: replay a branch that was pushed before, and push it with a lease."""
    review: bool = False
    """For a session: stop after the checks and the gates, at a `review` decision whose approval lands."""
    accept_dirty: bool = False
    """For a session: commit the files that were uncommitted before it began, too."""


class Sync(Request, frozen=True):
    replay: bool = False
    """Replay the run's commits on the base even though they have been pushed."""
    force_push: bool = False
    """As `replay`, and then move the pushed branches to the replayed commits."""
    drop_commits: tuple[str, ...] = ()
    """Commits that dagmux did not publish, and which are to be taken out."""


class Close(Request, frozen=True):
    """End a session's agent, and remove the worktree that dagmux made. `Resume` brings both back."""


class Rename(Request, frozen=True):
    """Change a session's title or branch. None leaves one as it is."""

    title: str | None = None
    branch: str | None = None


class Shell(Request, frozen=True):
    """Open a shell in a pane beside the task's worker."""

    task: str


class Revoke(Request, frozen=True):
    """Stop allowing a command unasked, for the rest of the run."""

    rule: str


class Follow(Request, frozen=True):
    """Keep what the operator has just seen of a pull request, and poll it from now on."""

    url: str
    pull: PullRequest
    not_before: float = 0


class SendFeedback(Request, frozen=True):
    """Give an agent a pull request's failed checks or comments. `RunHandle.send_feedback` sends this."""

    url: str
    feedback: Feedback


class Withdraw(Request, frozen=True):
    """Call off an earlier request whose sender has stopped waiting for it."""

    request: str


class Clean(Request, frozen=True):
    force: bool = False


AnyRequest = (
    Start
    | Approve
    | Reject
    | Answer
    | Send
    | Retry
    | Skip
    | Stop
    | Revert
    | Add
    | Edit
    | EditChecks
    | Drop
    | Try
    | EndTry
    | Slots
    | Ahead
    | Pause
    | Resume
    | Abort
    | Land
    | Sync
    | Close
    | Rename
    | Shell
    | Revoke
    | Follow
    | SendFeedback
    | Withdraw
    | Clean
)


class Prune(Request, frozen=True):
    """Forget the runs that ended over `days` ago. This is for the whole repository, so no step sees it."""

    days: float


class Envelope(Struct, frozen=True, omit_defaults=True):
    """A request as it lies in the operator's mailbox."""

    run: str
    request: AnyRequest | Prune
    env: bytes | None = None
    """The caller's environment. It replaces the run's on `Start` and `Resume`, and never enters an event."""


class Reply(Struct, frozen=True, omit_defaults=True):
    text: str = ""
    code: int = 0
    hint: str = ""
