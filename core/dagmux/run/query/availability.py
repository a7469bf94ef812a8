"""Why an action is unavailable. `step`, the cockpit and the command line all ask here, so they agree."""

from msgspec.structs import replace

from dagmux.agents.permissions import WORKER_CHECK
from dagmux.base.text import listing, nearest, one_line
from dagmux.errors import DagmuxError, Invalid, Refused, Usage
from dagmux.plan.graph import descendants
from dagmux.plan.model import FINISHED_STATES, UNDER_WAY
from dagmux.run import causes, jobs, lifecycle, requests
from dagmux.run.query import (
    commit_messages,
    judges,
    permissions,
    placement,
    pull_requests,
    sessions,
    split_preview,
)
from dagmux.run.requests import Answer, AnyRequest, Approve, Reject
from dagmux.run.state import Decision, Run, Worker

Ruling = Approve | Reject | Answer
AFTER_ABORT = (
    requests.Land,
    requests.Sync,
    requests.Withdraw,
    requests.Clean,
    requests.Try,
    requests.EndTry,
    requests.Follow,
)
"""The requests that an aborted run still takes."""


def why_unavailable(run: Run, request: AnyRequest) -> DagmuxError | None:
    """The refusal that `request` would get, with its message, hint and exit code; None if it would get none.

    The request's text is not looked at, so a screen can ask before the operator has typed any. Nor is the
    graph that a `Start`, an `Add` or an `Edit` would make.
    """
    if isinstance(request, requests.Send | Reject | Answer):
        request = replace(request, text="some text")
    try:
        require(run, request)
    except DagmuxError as refusal:
        return refusal
    return None


def require(run: Run, request: AnyRequest) -> None:
    """Raise the refusal of `request`, if it has one. A text that is needed and empty is refused too."""
    is_open_ruling = isinstance(request, Approve | Reject) and request.id in run.decisions
    if run.head.aborted and not (isinstance(request, AFTER_ABORT) or is_open_ruling):
        raise Refused(f"`{run.name}` was aborted.", "`land` and `clean` still work; `run` starts a new run.")
    if run.is_set_aside:
        _while_set_aside(run, request)
        return
    _require_host(run, request)
    is_for_sessions = isinstance(request, requests.Close | requests.Rename)
    if (run.is_session or is_for_sessions) and not sessions.require(run, request):
        return
    match request:
        case requests.Start(setup) if setup.source != run.setup.source:
            raise Refused(f"Another run has just taken the name `{run.name}`.", "Run the command again.")
        case requests.Add(added) if added.id in run.tasks or added.id in run.proposals:
            raise Invalid(f"Duplicate id: there is already a task `{added.id}`.", "Give it another id.")
        case requests.Add(pinned) | requests.Edit(pinned) if not placement.is_chosen(run.setup, pinned.host):
            raise placement.not_chosen(run.setup, pinned)
        case requests.Add(added) if added.amends is not None:
            _amend(run, run.known(added.amends))
        case requests.EditChecks(task):
            _edit_checks(run, run.known(task), request.files or ())
        case requests.Drop(task):
            _drop(run, run.known(task), request)
        case requests.Try(_, tried):
            trial_commit(run, tried)
        case requests.Edit(edited) if (state := run.progress[run.known(edited.id)].state) != "pending":
            raise Refused(f"Only a pending task can be edited, and `{edited.id}` is {state}.")
        case Approve() | Reject() | Answer():
            _ruling(run, request)
        case requests.Send(task, text):
            _send(run, run.known(task), text)
        case requests.Shell(task) if run.current_worker(run.known(task)) is None:
            hint = f"`dagmux try {task}` opens a shell at its result."
            raise Refused(
                f"`{task}` has no worker to open a shell beside: it is {run.progress[task].state}.", hint
            )
        case requests.Retry(task, fresh):
            _retry(run, run.known(task), fresh=fresh)
        case requests.Skip(task, cascade):
            dependents = unfinished_dependents(run, run.known(task)) if cascade else []
            for id in (run.known(task), *dependents):
                _move(run, id, "skip")
        case requests.Stop(task):
            _move(run, run.known(task), "stop")
        case requests.Revert(task):
            _revert(run, run.known(task))
        case requests.Slots(count) if count < 1:
            raise Usage("A run needs at least one slot.", "`dagmux pause` stops new tasks from starting.")
        case requests.Ahead(count) if count < 0:
            raise Usage("`ahead` cannot be negative.", "0 turns working ahead off.")
        case requests.Pause() if run.state in ("proposed", "complete", "landed"):
            raise Refused(f"The run is {run.state}, so there is nothing to pause.")
        case requests.Resume() if run.head.started is None:
            raise Refused("The run has not passed Gate 1.", "Use `dagmux approve start`.")
        case requests.Revoke(rule) if rule not in (rules := [one.rule for one in permissions.listed(run)]):
            hint = nearest(rule, rules) or "`dagmux permissions` lists what is allowed."
            raise Invalid(f"No rule `{one_line(rule)}` is in force in `{run.name}`.", hint)
        case requests.Revoke(rule) if rule == WORKER_CHECK:
            hint = "Set `permissions.checks = false` for agents that start from then on."
            raise Refused("An agent is allowed this as it starts, so it cannot be revoked here.", hint)
        case requests.Follow(url):
            pull_requests.known(run, url)
        case requests.SendFeedback(url):
            pull_requests.known(run, url)
            if refusal := pull_requests.why_no_agent(run):
                raise refusal
        case requests.Abort():
            _abort(run)
        case requests.Land():
            _land(run, request)
        case requests.Sync() if run.head.tip is None:
            raise Refused("The run has not started, so it will begin from the base as that is then.")
        case requests.Sync() if request.replay or request.force_push:
            _replay(run)


def unfinished_dependents(run: Run, task: str) -> list[str]:
    """The unfinished tasks that wait for `task`, directly or not, in the plan's order."""
    below = descendants(run.tasks, task)
    return [id for id in run.tasks if id in below and run.progress[id].state not in FINISHED_STATES]


def trial_commit(run: Run, task: str | None) -> str:
    """The commit that `dagmux try` opens: the task's result, or with no task the integration tip."""
    if task is None:
        if run.head.tip is None:
            raise Refused("The run has not started, so there is nothing to try.")
        return run.head.tip
    progress = run.progress[run.known(task)]
    if commit := (progress.merge if progress.state == "merged" else None) or progress.commit:
        return commit
    if run.tasks[task].result:
        raise Refused(f"`{task}` hands in a file, and changes no code.", f"`dagmux show {task}` names it.")
    hint = "`dagmux try` alone opens the integrated result."
    raise Refused(f"`{task}` has no checked result to try: it is {progress.state}.", hint)


def reusable_worker(run: Run, task: str) -> Worker | None:
    """The worker whose worktree still holds the task's work, though it may have been retired."""
    worker = run.workers.get(run.progress[task].worker or "")
    return worker if worker and worker.task == task else None


def attended_worker(run: Run, task: str) -> Worker:
    """The worker that an `attention` decision on the task is about."""
    return run.checker_of(task) or run.workers[run.progress[task].worker or ""]


def _require_host(run: Run, request: AnyRequest) -> None:
    """Refuse a request whose reply would have to wait until a worker's host answers again."""
    match request:
        case requests.Drop(task) | requests.Shell(task) if task in run.tasks:
            worker = run.current_worker(task)
        case requests.Land() | requests.Sync() | requests.Rename(branch=str()) if run.is_session:
            worker = run.current_worker(run.name)
        case _:
            return
    if worker and (absence := placement.absence(run, worker)):
        raise Refused(
            f"This needs the worktree of `{worker.task}` on {worker.host}, which cannot be used now: "
            + one_line(absence.why.reason, 200),
            "Try again once `dagmux status` shows that it answers.",
        )


def _while_set_aside(run: Run, request: AnyRequest) -> None:
    match request:
        case Approve("start"):
            _open_decision(run, request)
        case requests.Resume() | requests.Abort():
            pass
        case _:
            hint = "`dagmux approve start` tries again, and `dagmux abort` ends the run."
            raise Refused(f"`{run.name}` is set aside after a fault in dagmux.", hint)


def _amend(run: Run, task: str) -> None:
    progress = run.progress[task]
    if progress.state != "merged":
        hint = "Until then `send`, `reject`, `retry` and `edit` correct it."
        raise Refused(f"Only a merged task can be amended, and `{task}` is {progress.state}.", hint)
    if not progress.merge and not judges.merges(run.tasks[task]):
        raise Refused(f"`{task}` put nothing into the integration branch.", f"Use `--after {task}`.")


def _edit_checks(run: Run, task: str, files: tuple[str, ...]) -> None:
    state = run.progress[task].state
    if state in FINISHED_STATES:
        hint = (
            f"`dagmux add PROMPT --amends {task}` follows it up."
            if state == "merged"
            else "`retry` it first."
        )
        raise Refused(f"Only an unfinished task can be edited, and `{task}` is {state}.", hint)
    if state == "approved":
        _move(run, task, "check again")
    if outside := split_preview.outside_repository(files):
        raise Invalid(f"{listing(outside)} is not a path in the repository.", "Give paths from its root.")


def _drop(run: Run, task: str, request: requests.Drop) -> None:
    progress = run.progress[task]
    if progress.state != "review":
        raise Refused(f"A file can be dropped only in a review, and `{task}` is {progress.state}.")
    if run.tasks[task].result or run.current_worker(task) is None:
        raise Refused(f"`{task}` has no change of its own to drop a file from.")
    if request.rev is not None:
        _open_decision(run, Approve(task, rev=request.rev))
    changed = [change.path for change in progress.changes]
    if not request.paths:
        raise Usage("Name a file to drop.")
    for path in request.paths:
        if path not in changed:
            hint = nearest(path, changed) or f"It changes: {listing(changed, 20) or 'nothing'}."
            raise Invalid(f"`{task}` does not change {path}.", hint)


def _send(run: Run, task: str, text: str) -> None:
    worker, state = run.current_worker(task), run.progress[task].state
    if not text.strip():
        raise Usage("The message is empty.")
    if worker is None:
        raise Refused(f"`{task}` has no worker to talk to: its state is {state}.")
    if not worker.alive and state != "running":
        hint = f"`dagmux reject {task} -m TEXT` starts it again with your words."
        raise Refused(f"The program of `{task}` has ended.", hint)


def _move(run: Run, task: str, move: lifecycle.Move) -> None:
    for job in run.jobs.values():
        match job.work:
            case jobs.Publish(origin=jobs.Merge(commits)) if task in commits:
                hint = "Try again, or `revert` it afterwards."
                raise Refused(f"`{task}` is being merged at this moment.", hint)
            case jobs.Publish(origin=jobs.Sync(resolver=resolver)) if task == resolver:
                raise Refused(f"`{task}` is being merged at this moment.")
    lifecycle.after(task, run.progress[task].state, move)


def _retry(run: Run, task: str, *, fresh: bool) -> None:
    _move(run, task, "restart" if fresh else "retry")
    worker = reusable_worker(run, task)
    if fresh or worker is None or run.progress[task].merge:
        return
    for job in run.jobs.values():
        if isinstance(job.work, jobs.Clean) or (
            isinstance(job.work, jobs.Retire) and job.worker == worker.id
        ):
            raise Refused(f"The worktree of `{task}` is being put away.", "Try again in a moment.")


def _revert(run: Run, task: str) -> None:
    progress = run.progress[task]
    if progress.state != "merged":
        raise Refused(f"Only a merged task can be reverted, and `{task}` is {progress.state}.")
    if progress.merge is None:
        raise Refused(f"`{task}` put nothing into the integration branch.")
    if run.head.tip is None:
        raise Refused("The run has yet to begin again from the base.", "Try again after `dagmux resume`.")
    queued = (job.work for job in run.jobs.values())
    if jobs.Revert(task) in (work.origin if isinstance(work, jobs.Publish) else work for work in queued):
        raise Refused(f"`{task}` is already being reverted.")


def _abort(run: Run) -> None:
    if run.state == "landed":
        raise Refused("The run has landed, so there is nothing to abort.")
    for id, progress in run.progress.items():
        if progress.state in UNDER_WAY:
            _move(run, id, "fail")


def _land(run: Run, request: requests.Land) -> None:
    if request.per_task and not request.pr:
        raise Usage("--per-task goes with --pr.")
    if request.message and not request.squash:
        raise Usage(
            "--message goes with --squash.", "`approve TASK --commit-message` sets one task's message."
        )
    if (request.branch or request.force_push) and not request.pr:
        raise Usage("--branch and --force-push go with --pr.")
    if request.branch and request.per_task:
        raise Usage("--branch names one branch, and --per-task pushes one for each task.")
    if request.branch == run.setup.base:
        raise Usage(f"--branch cannot be {run.setup.base}, which the pull request is to be merged into.")
    if request.force_push:
        _replay(run)
    # Work that was landed and then reverted leaves no merged task, and still something to land.
    has_work = run.head.landed or any(p.state == "merged" or p.merge for p in run.progress.values())
    if run.head.tip is None or not has_work:
        raise Refused("Nothing has been merged yet, so there is nothing to land.")


def _replay(run: Run) -> None:
    if run.config.merge.history == "merge":
        raise Refused('With `merge.history = "merge"` no commit is ever made anew, so nothing is forced.')


def _ruling(run: Run, ruling: Ruling) -> None:
    decision = _open_decision(run, ruling)
    _ruling_on_judge(run, decision, ruling)
    if isinstance(ruling, Approve) and ruling.commit_message:
        _new_message(run, decision, ruling.commit_message)
    asks_permission = isinstance(decision.why, causes.Permission)
    is_about_place = isinstance(decision.why, causes.Unreachable | causes.Queued | causes.Kept)
    needs_text = not isinstance(ruling, Approve) and decision.task and not (asks_permission or is_about_place)
    if needs_text and decision.kind != "orphaned" and not ruling.text.strip():
        raise Usage("The worker needs to hear why.", "Give some text.")
    if isinstance(ruling, Answer) and decision.kind not in ("question", "failure", "attention"):
        message = f"`{decision.id}` is a {decision.kind} decision, not a question."
        raise Refused(message, "Use `approve` or `reject`.")
    if isinstance(ruling, Approve) and ruling.always and not asks_permission:
        raise Refused(f"`{decision.id}` does not ask permission for a command.", "Leave out `--always`.")
    if isinstance(ruling, Approve) and ruling.winners and not ruling.always:
        return
    no_hook_waits = asks_permission and not attended_worker(run, decision.id).permission
    if no_hook_waits or isinstance(decision.why, causes.Dialog):
        raise Refused("This dialog can only be answered in its pane.", f"Use `dagmux attach {decision.id}`.")
    if isinstance(ruling, Approve) and ruling.always:
        permissions.rule_for(attended_worker(run, decision.id))
    elif isinstance(ruling, Approve):
        _yes(run, decision)
    else:
        _no(run, decision)


def _new_message(run: Run, decision: Decision, message: str) -> None:
    if decision.kind not in ("review", "failure") or not judges.merges(run.tasks[decision.id]):
        hint = "Leave out `--commit-message`. For a squashed landing, use `dagmux land --squash --message`."
        raise Refused(f"Approving `{decision.id}` makes no commit of a task, so it takes no message.", hint)
    if not commit_messages.cleaned(message):
        raise Usage("The commit message is empty.", "Give a subject, or leave out `--commit-message`.")


def _open_decision(run: Run, ruling: Ruling) -> Decision:
    decision = run.decisions.get(ruling.id)
    if decision is None:
        state = f" Its state is {run.progress[ruling.id].state}." if ruling.id in run.progress else ""
        hint = f"Open: {listing([*run.decisions], 10)}." if run.decisions else "Nothing needs you now."
        raise Refused(f"There is no open decision `{ruling.id}`.{state}", hint)
    if ruling.rev not in (None, decision.rev):
        raise Refused(
            f"`{ruling.id}` has changed since you saw it: its rev is now {decision.rev}.", "Look again."
        )
    return decision


def _yes(run: Run, decision: Decision) -> None:
    id = decision.id
    match decision.kind:
        case "land":
            _land(run, requests.Land())
        case "split":
            try:
                split_preview.validated(run, run.proposals[id])
            except Refused as error:
                hint = f"It stays open, and its worker waits: `dagmux reject {id} -m WHY` tells it."
                raise Refused(error.message, hint) from None
        case "attention" if isinstance(decision.why, causes.Unreachable) and not decision.why.can_move:
            raise Refused(f"A session cannot move from {decision.why.host}.", "Reject to go on waiting.")
        case "failure" if run.current_worker(id) is None:
            raise Refused(f"`{id}` has no worktree to carry on from.", f"Use `dagmux retry {id}` or `skip`.")


def _no(run: Run, decision: Decision) -> None:
    match decision.kind:
        case "start" if isinstance(decision.why, causes.Budget | causes.LowDisk | causes.NoBranch):
            raise Refused(
                "No task starts until you approve; those in flight go on.", "`dagmux abort` ends the run."
            )
        case "land":
            raise Refused(
                "The run stays as it is until you land it.", "`revert`, `add` and `abort` change it."
            )
        case "failure":
            _retry(run, decision.id, fresh=False)


def _ruling_on_judge(run: Run, decision: Decision, ruling: Ruling) -> None:
    """Refuse a ruling that makes no sense for a judge, or that only makes sense for one."""
    id = decision.id
    winners = set(ruling.winners) if isinstance(ruling, Approve) else set()
    pick = run.tasks[id].pick if id in run.tasks else None
    if pick is None:
        if winners:
            raise Refused(f"`{id}` is not a judge, so it has no winner to name.", "Leave out `--winner`.")
        return
    choice = f"`--winner` takes at most {pick.keep} of: {listing(judges.entries(run, id), 20) or 'none'}."
    if strangers := sorted(winners.difference(judges.entries(run, id))):
        raise Invalid(f"`{strangers[0]}` is not a finished entry of `{id}`.", choice)
    if len(winners) > pick.keep:
        raise Invalid(f"{len(winners)} winners are too many for `{id}`.", choice)
    if winners and run.progress[id].state == "checking":
        raise Refused(f"`{id}` is being checked.", "Wait for its review, or stop it first.")
    if decision.kind == "review" and isinstance(ruling, Approve) and not winners:
        if judges.lacks_winner(run, id):
            raise Refused(f"`{id}` has no winner yet.", choice)
    elif isinstance(ruling, Reject) and decision.kind != "failure" and judges.is_settled(run, id):
        hint = f"Approve or skip it. {choice}"
        raise Refused(f"`{id}` had no choice to make, so there is no judge to send it back to.", hint)
