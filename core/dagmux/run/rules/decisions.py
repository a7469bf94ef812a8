"""The operator's queue. It is worked out from the state, so nothing is forgotten or outlives its cause."""

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.base.text import gist, listing, one_line
from dagmux.plan.model import STUCK, UNDER_WAY
from dagmux.run import causes, jobs, lanes, log, places
from dagmux.run.draft import Draft
from dagmux.run.query import ahead, foreign_commits, gating, permissions, placement, sessions, split_preview
from dagmux.run.query.plan_summary import fingerprint
from dagmux.run.query.scheduling import low_disk, over_budget
from dagmux.run.rules import orphans, supervision
from dagmux.run.state import Decision, Proposal, Run, Worker


def refresh_tasks(draft: Draft) -> None:
    run = draft.run
    for id in [
        id for id, shown in run.decisions.items() if shown.kind == "split" and id not in run.proposals
    ]:
        _show(draft, id, None)
    if draft.needs_dispatch:
        for id, proposal in run.proposals.items():
            _show(draft, id, _split(run, proposal))
    if draft.touched:
        # The tasks that wait out an outage share one decision, which any of them may now have.
        draft.touched |= dict.fromkeys(gating.held_by_outage(run))
        # So do the workers that ask the same permission.
        draft.touched |= dict.fromkeys(worker.task for worker in permissions.asking(run))
    if draft.needs_dispatch:
        # A decision on a task in a stack speaks of the others in it, which may also have just left it.
        for worker in run.workers.values():
            progress = run.progress[worker.task]
            if lower := ahead.beneath(run, worker.task):
                draft.touched |= dict.fromkeys((*lower, worker.task))
            elif progress.counts_as_ahead:
                draft.touched[worker.task] = None
    for task in list(draft.touched):
        shown = None if run.head.aborted else _of_task(draft, task)
        _show(draft, task, shown or _kept_place(run, task))


def refresh_gates(draft: Draft) -> None:
    run, start, land = draft.run, None, None
    if run.is_session:
        _show(draft, "start", None)  # Only a fault opens this one for a session.
        return
    if run.state == "proposed":
        summary = f"{counted(len(run.tasks), 'task')} on {counted(run.head.slots, 'slot')}"
        start = Decision("start", "start", None, summary, subject=fingerprint(run))
    elif run.state == "paused" and run.head.no_branch:
        start = Decision.caused_by("start", "start", None, run.head.no_branch)
    elif run.state in ("running", "waiting", "paused") and (low := low_disk(run)):
        start = Decision.caused_by("start", "start", None, low)
    elif run.state in ("running", "waiting", "paused") and (spent := over_budget(run)):
        start = Decision.caused_by("start", "start", None, causes.Budget(spent))
    landing = any(job.request for job in draft.jobs_in(lanes.INTEGRATION, jobs.Land, jobs.Publish))
    if run.state == "complete" and not landing and any(progress.merge for progress in run.progress.values()):
        new = sum(
            p.state == "merged" and p.since > run.head.landed_at for p in run.progress.values() if p.merge
        )
        summary = f"land {counted(new, 'merged task') if new else 'the changes'} on {run.setup.base}"
        lacking = run.head.undelivered
        if lacking:
            summary += ", though a contract is not met"
        if foreign := run.head.foreign:
            summary += f", and {counted(len(foreign), 'commit')} that dagmux did not publish"
        detail = "\n".join(filter(None, [*lacking, foreign_commits.describe(foreign)]))
        land = Decision("land", "land", None, summary, detail, subject=run.head.tip or "")
    _show(draft, "start", start)
    _show(draft, "land", land)


def _show(draft: Draft, id: str, wanted: Decision | None) -> None:
    shown = draft.run.decisions.get(id)
    if wanted is None:
        if shown:
            draft.put("decisions", id, None)
            draft.log(log.DecisionClosed(id, shown.kind, "gone"), shown.task)
        return
    if shown and _identity(shown) == _identity(wanted):
        if (same := replace(wanted, rev=shown.rev, opened=shown.opened)) != shown:
            draft.put("decisions", id, same)
        return
    if id in draft.run.progress:
        rev = draft.set_progress(id, rev=draft.run.progress[id].rev + 1).rev
    else:
        rev = draft.next_serial()
    opened = shown.opened if shown and shown.kind == wanted.kind else draft.now
    draft.put("decisions", id, replace(wanted, rev=rev, opened=opened))
    draft.log(log.DecisionOpened(id, wanted.kind), wanted.task, wanted.summary)


def _identity(decision: Decision) -> object:
    return decision.kind, type(decision.why), decision.subject, decision.mode


def _split(run: Run, proposal: Proposal) -> Decision:
    piece, result = proposal.piece, split_preview.outcome(run, proposal)
    summary = f"{piece.id}, {'in parallel' if result.mode == 'parallel' else 'next in the same worker'}"
    detail = f"{piece.prompt}\n\nFiles: {listing(piece.files, 50)}"
    if warning := split_preview.if_rejected(run, proposal):
        detail += f"\n\n{warning}"
    subject, mode, overlap = proposal.request, result.mode, result.overlap
    return Decision(piece.id, "split", proposal.parent, summary, detail, "", subject, mode, overlap)


def _of_task(draft: Draft, id: str) -> Decision | None:
    run, progress = draft.run, draft.run.progress[id]
    moment = str(progress.since)
    if ahead.is_asked_as_orphan(run, id):
        return orphans.decision(run, id)
    if progress.orphaned_by and progress.state == "review":
        return None  # What becomes of it is decided with the orphan beneath it.
    if cause := _lost_place(run, id):
        return replace(_attention(id, cause), subject=progress.worker or "")
    if progress.state in STUCK:
        summary = one_line(f"{progress.state}: {gist(progress.reason)}")
        return Decision(id, "failure", id, summary, progress.reason, subject=moment)
    if progress.state not in UNDER_WAY:
        return None
    if progress.questions:
        question = progress.questions[0]
        return Decision(id, "question", id, one_line(question.text), question.text, subject=question.request)
    if progress.state == "plan_ready":
        return Decision(id, "plan", id, one_line(progress.plan), progress.plan, subject=progress.plan_request)
    if progress.state == "review":
        detail = sessions.describe_earlier(run) if run.is_session else progress.summary
        return Decision(id, "review", id, _review(run, id), detail, subject=progress.commit or moment)
    if progress.waits_out_outage:
        is_first = gating.held_by_outage(run)[0] == id
        return _attention(id, causes.Parked(gating.describe_outage(run))) if is_first else None
    if progress.state == "approved":
        return _attention(id, causes.Parked(progress.parked)) if progress.parked else None
    worker = run.current_worker(id) if progress.state == "running" else run.checker_of(id)
    if worker and not worker.dismissed and (cause := _needs_attention(draft, worker)):
        return replace(_attention(id, cause), subject=f"{worker.since}:{worker.permission}")
    if progress.overdue and worker:
        return _attention(id, causes.Timeout(run.tasks[id].timeout or 0, worker.checker))
    return None


def _lost_place(run: Run, id: str) -> causes.Cause | None:
    if not run.head.absent or run.progress[id].state not in placement.NEEDS_ITS_PLACE:
        return None
    worker = run.checker_of(id) or run.current_worker(id)
    absence = placement.absence(run, worker) if worker else None
    if not (worker and absence and absence.overdue):
        return None
    minutes = placement.settings(run, worker.host).lost_minutes
    if isinstance(absence.why, places.Queued):
        return causes.Queued(worker.host, minutes, absence.why.reason)
    can_move = not run.is_session or places.is_granted(worker.place)
    return causes.Unreachable(worker.host, minutes, absence.why.reason, bool(run.tasks[id].host), can_move)


def _kept_place(run: Run, id: str) -> Decision | None:
    kept = placement.kept_worker(run, id)
    return _attention(id, causes.Kept(kept.place, kept.kept)) if kept else None


def _needs_attention(draft: Draft, worker: Worker) -> causes.Cause | None:
    match worker.activity:
        case "permission":
            first, *others = permissions.asking_the_same(draft.run, worker)
            if first.id == worker.id:
                return causes.Permission(worker.detail, tuple(other.task for other in others))
        case "dialog":
            return causes.Dialog(worker.detail)
        case "silent" if worker.conversation or not draft.run.is_session:
            return causes.Silent(draft.run.config.silence_minutes)
        case "unknown":
            return causes.Unknown(worker.detail)
        case "limited" if worker.resumes_at is None:
            return causes.Limited(worker.limit_tries, worker.detail)
        case "idle" if worker.reminded and supervision.owes_report(draft, worker):
            return causes.Idle(worker.detail)
        case "idle" if late := [m for m in draft.run.messages.values() if m.worker == worker.id and m.late]:
            return causes.Undelivered(late[0].text)
    return None


def _attention(task: str, cause: causes.Cause) -> Decision:
    return Decision.caused_by(task, "attention", task, cause)


def _review(run: Run, id: str) -> str:
    progress, standing = run.progress[id], gating.standing(run, id)
    added = sum(change.added for change in progress.changes)
    removed = sum(change.removed for change in progress.changes)
    size = [f"+{added} −{removed}"] if progress.changes else []
    picked = [f"picks {listing(progress.winners)}"] if progress.winners else []
    passed = ["checks pass"] if all(check.passed for check in progress.checks) else []
    gates = [gating.describe(standing)] if standing else []
    if run.is_session:
        picked = [sessions.describe_landing(run)]
    lower, higher = ahead.beneath(run, id), ahead.following(run, id)
    stack = [f"built on {listing(lower, 2)}"] if lower else []
    if lower and ahead.is_outdated(run, id):
        stack.append("on an old version")
    if higher:
        stack.append(f"{counted(len(higher), 'task')} built on it")
    return one_line(", ".join([*picked, *size, *passed, *gates, *progress.flags, *stack]))
