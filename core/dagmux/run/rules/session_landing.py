"""Landing a session: find what it lands on, check it, gate it, have it reviewed, and land it.

The checks, the gates and the review are those of any task. But nothing is merged until the last stage,
which moves the base or pushes, so a landing that is called off leaves nothing behind to undo.
"""

from msgspec.structs import replace

from dagmux.base.landed import Landed
from dagmux.base.text import listing, one_line
from dagmux.errors import Refused
from dagmux.run import jobs, lanes, log, requests
from dagmux.run.draft import Draft
from dagmux.run.query import sessions
from dagmux.run.requests import Reply
from dagmux.run.rules import merge_queue, verification
from dagmux.run.rules.sessions import call_off_landing, tell, update
from dagmux.run.session import Landing

MOST_UNDONE = 20
"""A session can land the work of this many landings again, if the base is reset to before them."""


def begin(draft: Draft, request: str, wanted: requests.Land) -> None:
    name = draft.run.name
    call_off_landing(draft, Reply())
    is_pr = sessions.lands_as_pull_request(draft.run, wanted.pr)
    landing = Landing(request, is_pr, wanted.branch, wanted.accept_commits, is_approved=not wanted.review)
    verification.replace_message(draft, name, wanted.message)
    draft.move(name, "check")
    update(draft, landing=landing, dirty=())
    draft.add_job(lanes.INTEGRATION, jobs.FindTarget(), request)


def sync(draft: Draft, request: str) -> None:
    """Merge what the session would land on into its worktree."""
    call_off_landing(draft, Reply())
    draft.add_job(lanes.INTEGRATION, jobs.FindTarget(then_merge=True), request)


def target_found(draft: Draft, job: jobs.Job, work: jobs.FindTarget, found: jobs.TargetFound) -> None:
    name, worker = draft.run.name, lanes.WorkerLane(draft.run.progress[draft.run.name].worker or "")
    draft.set_head(tip=found.commit)
    if found.base:
        draft.set_progress(name, base=found.base)
    if found.undone:
        update(draft, landed=sessions.of(draft.run).landed[: -found.undone])
        text = f"{draft.run.setup.base} was reset to before a landing, whose work now counts as not landed."
        draft.log(log.Notice(), name, text)
    if work.then_merge:
        is_pr = sessions.of(draft.run).pull_request is not None
        draft.add_job(worker, jobs.CatchUp("", was_approved=False, is_pr=is_pr), job.request)
    else:
        update(draft, landing=replace(_landing(draft), earlier=found.earlier))
        draft.add_job(worker, jobs.Check())


def checked(draft: Draft, outcome: jobs.Checked) -> None:
    name = draft.run.name
    failures = verification.record_checks(draft, name, outcome)
    if failures:
        text = "\n\n".join(f"The check `{result.name}` failed:\n{result.output}" for result in failures)
        call_off_landing(draft, _for_agent_to_mend(draft, text))
        tell(draft, f"The operator tried to land your work. {text}\n\nMend that.")
    else:
        draft.set_head(untidy=True)
        draft.add_job(lanes.INTEGRATION, jobs.LandSession(), _landing(draft).request)


def approve(draft: Draft, request: str) -> None:
    name = draft.run.name
    draft.move(name, "approve")
    update(draft, landing=replace(_landing(draft), request=request))
    draft.add_job(lanes.INTEGRATION, jobs.LandSession(publish=True), request)


def withdraw(draft: Draft, request: str) -> bool:
    """Call off the landing that `request` has asked for, unless it is in its last step."""
    name = draft.run.name
    if _landing(draft).request != request or draft.run.progress[name].state == "approved":
        return False
    call_off_landing(draft, Reply())
    return True


def reject(draft: Draft, text: str) -> str:
    name = draft.run.name
    call_off_landing(draft, Reply())
    draft.set_progress(name, reviewed=draft.run.progress[name].commit)
    if text.strip():
        tell(draft, text)
        return f"Nothing has landed, and your words are on their way to `{name}`."
    return f"Nothing has landed. `{name}` goes on."


def ended(draft: Draft, work: jobs.LandSession, outcome: jobs.SessionLanded) -> None:
    """Take the end of either stage in the gates' lane: the trial before the review, or the landing itself."""
    name, landing, result = draft.run.name, _landing(draft), outcome.result
    merge_queue.log_gates(draft, outcome.gate_runs)
    draft.set_head(tip=outcome.target)
    if result is None:
        call_off_landing(draft, Reply(outcome.note, Refused.exit_code, outcome.hint), is_trouble=False)
    elif result.status != "merged":
        _turn_away(draft, result)
    elif work.publish:
        _landed(draft, result, outcome)
    else:
        draft.set_head(green=result.commit)
        if landing.is_approved:
            approve(draft, landing.request)
            return
        draft.move(name, "review")
        update(draft, landing=replace(landing, request=""))
        if landing.request:
            draft.replies[landing.request] = Reply(f"`{name}` is ready to land.")


def caught_up(draft: Draft, work: jobs.CatchUp, outcome: jobs.CaughtUp) -> Reply:
    """`work.feedback` says why a landing has failed, and is empty for a sync."""
    name, why = draft.run.name, work.feedback
    conflicts = verification.merge_begun(draft, name, outcome, was_approved=False)
    if not (why or conflicts):
        return Reply(f"The worktree of `{name}` now has every commit of its base.")
    lines = [f"The operator tried to land your work. {why}" if why else ""]
    lines += ["The newer commits have been merged into your worktree.", conflicts]
    lines.append("Resolve that so that both intents hold." if conflicts else "Mend that.")
    tell(draft, "\n".join(filter(None, lines)))
    if why:
        return _for_agent_to_mend(draft, why)
    text = f"The newer commits are merged into `{name}`, with conflicts in {listing(outcome.conflicted, 20)}."
    hint = "The agent is asked to resolve them."
    if sessions.turn(draft.run) == "stopped":
        hint = f"After `dagmux resume --run {name}` the agent resolves them."
    return Reply(text, Refused.exit_code, hint)


def _landed(draft: Draft, result: jobs.MergeResult, outcome: jobs.SessionLanded) -> None:
    """The landed work becomes the base of the session's diff, so the next landing leaves it out."""
    name, session, head = draft.run.name, sessions.of(draft.run), draft.run.head
    commit = result.commit or outcome.target
    if outcome.pushed:
        urls = tuple(dict.fromkeys((*head.pull_requests, *outcome.pull_requests)))
        draft.set_head(pull_requests=urls, pushed=head.pushed | outcome.pushed)
        update(draft, pushed=commit, pushed_own=draft.run.progress[name].commit or "")
    else:
        draft.set_head(landed=commit, landed_at=draft.now)
        landed = Landed(commit, draft.run.progress[name].base or session.start)
        update(draft, landed=(*session.landed, landed)[-MOST_UNDONE:])
    draft.set_head(tip=commit, green=commit)
    draft.log(log.Merged(commit, result.rung or "git", result.paths), name)
    draft.log(log.Notice(), name, one_line(outcome.note, 400))
    call_off_landing(draft, Reply(outcome.note))
    update(draft, landings=session.landings + 1)
    draft.set_progress(
        name,
        base=draft.run.progress[name].commit,
        merge=commit,
        reviewed=None,
        conflicted=(),
        changes=(),
        flags=(),
        checks=(),
        feedback=(),
        summary="",
        update="",
        given_message="",
        commit_message="",
    )


def _turn_away(draft: Draft, result: jobs.MergeResult) -> None:
    run, name = draft.run, draft.run.name
    if result.status == "outage":
        text = f"The gates fail without the work of `{name}` too, so nothing has landed. {result.detail}"
        hint = f"{run.setup.base} fails the gates by itself. Mend that, here or elsewhere, and land again."
        call_off_landing(draft, Reply(text, Refused.exit_code, hint))
        return
    if result.status == "conflict":
        draft.log(log.Conflicted(result.paths), name)
        text = f"The work conflicts with newer commits in {listing(result.paths, 30)}."
    else:
        text = result.detail
    # The reply comes once the merge is in the worktree, so that whoever then edits it is not overtaken.
    request, catch_up = _landing(draft).request, jobs.CatchUp(text, False, _landing(draft).pr)
    update(draft, landing=replace(_landing(draft), request=""))
    call_off_landing(draft, _for_agent_to_mend(draft, text))
    draft.add_job(lanes.WorkerLane(run.progress[name].worker or ""), catch_up, request)


def _for_agent_to_mend(draft: Draft, why: str) -> Reply:
    hint = "Nothing has landed. The agent is asked to mend that; land again after its turn."
    if sessions.turn(draft.run) == "stopped":
        hint = f"Nothing has landed. After `dagmux resume --run {draft.run.name}` the agent mends that."
    return Reply(why, Refused.exit_code, hint)


def _landing(draft: Draft) -> Landing:
    return sessions.of(draft.run).landing or Landing()
