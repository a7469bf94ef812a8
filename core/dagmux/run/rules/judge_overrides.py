"""The operator's word on a judge's choice."""

from dagmux.base.text import listing
from dagmux.plan.model import STUCK
from dagmux.run import log
from dagmux.run.draft import Draft
from dagmux.run.rules import verification, workers


def overrule(draft: Draft, judge: str, winners: tuple[str, ...]) -> str:
    """Put the operator's winners through the judge's check, which writes them into its bracket."""
    winners = tuple(dict.fromkeys(winners))
    if worker := draft.run.current_worker(judge):
        text = "The operator has picked the winner, so your verdict is no longer needed."
        for question in draft.run.progress[judge].questions:
            workers.send_message(draft, worker.id, "notice", text, question.request, False)
    state = draft.set_progress(judge, overruled=winners, parked="", questions=()).state
    draft.log(log.Notice(), judge, f"the operator picked {listing(winners)}")
    if state in STUCK:
        draft.move(judge, "retry", carry_on=True)
    else:
        if state not in ("running", "review"):
            draft.move(judge, "send back")
        verification.check(draft, judge)
    return f"`{judge}` goes on with {listing(winners)}."
