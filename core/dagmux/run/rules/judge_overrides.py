"""The operator's word on a judge's choice."""

from dagmux.base.text import listing
from dagmux.errors import Invalid, Refused
from dagmux.plan.model import STUCK
from dagmux.run.draft import Draft
from dagmux.run.query import judges
from dagmux.run.requests import Answer, Approve, Reject
from dagmux.run.rules import verification, workers
from dagmux.run.state import Decision, Run


def vet(run: Run, decision: Decision, ruling: Approve | Reject | Answer) -> None:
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


def overrule(draft: Draft, judge: str, winners: tuple[str, ...]) -> str:
    """Put the operator's winners through the judge's check, which writes them into its bracket."""
    winners = tuple(dict.fromkeys(winners))
    if worker := draft.run.current_worker(judge):
        text = "The operator has picked the winner, so your verdict is no longer needed."
        for question in draft.run.progress[judge].questions:
            workers.tell(draft, worker.id, "notice", text, question.request, False)
    state = draft.set_progress(judge, overruled=winners, parked="", questions=()).state
    draft.log("notice", f"the operator picked {listing(winners)}", judge)
    if state in STUCK:
        draft.move(judge, "retry", carry_on=True)
    else:
        if state not in ("running", "review"):
            draft.move(judge, "send back")
        verification.check(draft, judge)
    return f"`{judge}` goes on with {listing(winners)}."
