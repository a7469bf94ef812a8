"""What the front ends ask about a session."""

from pathlib import Path

from msgspec.structs import replace

from dagmux.base import atomic
from dagmux.git import locate, refs
from dagmux.repo import Repo
from dagmux.run.places import LOCAL
from dagmux.run.query import commit_messages, sessions
from dagmux.run.state import Run

MOST_SUBJECTS = 30


def as_it_stands(repo: Repo, run: Run) -> Run:
    """Show a session as stopped where its agent has gone and no engine has seen that, as after a reboot."""
    worker = run.current_worker(run.name)
    if not (worker and worker.alive and worker.place == LOCAL) or atomic.is_held(str(repo.engine_lock)):
        return run
    if atomic.is_held(str(repo.run(run.name).private(worker.id) / "alive")):
        return run
    head = replace(run.head, state="stopped", session=replace(sessions.of(run), stopped=True))
    asked = {id: decision for id, decision in run.decisions.items() if decision.kind != "attention"}
    return replace(run, head=head, workers={worker.id: replace(worker, activity="dead")}, decisions=asked)


def suggested_message(repo: Repo, run: Run) -> str:
    """Return a message for the next landing: one that was given, the agent's own, or else the title."""
    progress, title = run.progress[run.name], sessions.title(run)
    if given := progress.given_message or commit_messages.cleaned(progress.summary):
        return given
    session = sessions.of(run)
    not_own = (progress.base, run.head.tip, session.start, session.pushed_own, f"refs/heads/{run.setup.base}")
    since = (f"^{commit}" for commit in not_own if commit)
    options = ("-z", "--no-merges", "--first-parent", "--reverse", "--no-show-signature", "--format=%B")
    # The agent commits as the operator, and may have pulled or rebased other people's commits.
    email = locate.author_email(repo.root)
    others = ("--fixed-strings", f"--author={email}", "--not", f"--remotes=*/{run.setup.base}", "--")
    own = locate.output_of(repo.common, "log", *options, f"refs/heads/{progress.branch}", *since, *others)
    messages = [commit_messages.cleaned(text) for text in own if not _only_keeps_files(text, run)]
    if len(messages) == 1:
        return messages[0]
    subject = f"Follow up: {title}" if session.landings or session.pull_request else title
    lines = [f"- {commit_messages.subject(message)}" for message in messages[:MOST_SUBJECTS]]
    return "\n".join([subject, "", *lines]).strip()


def dirty_from_before(run: Run) -> list[str]:
    """Return the files that were uncommitted when the session began, and that a landing would commit."""
    session = sessions.of(run)
    if not session.dirty or not Path(session.worktree).is_dir():
        return []
    now = locate.uncommitted(Path(session.worktree))
    return [path for path in session.dirty if path in now]


def _only_keeps_files(message: str, run: Run) -> bool:
    """Whether dagmux made the commit, to keep files and not to describe a change."""
    text = message.strip()
    return refs.is_uncommitted_subject(text) or text in ("Keep what the hooks changed", sessions.title(run))
