"""What follows from a judge's choice."""

from collections.abc import Sequence

from dagmux.base.text import listing
from dagmux.run.draft import Draft
from dagmux.run.query.judges import entries


def take_verdict(draft: Draft, judge: str) -> None:
    """Record what a judge's check found. One that merges takes the winner's commit for its own."""
    run, pick, progress = draft.run, draft.run.tasks[judge].pick, draft.run.progress[judge]
    if pick is None:
        return
    verdict = progress.checks[0]
    if not verdict.passed:
        summary = f"No usable verdict. Name the winner with `--winner`: {listing(entries(run, judge), 20)}."
        if not pick.at_least:
            summary += " A plain approval lets none go on."
        flags = ("the judge gave no verdict",)
        draft.set_progress(judge, summary=summary, flags=flags, checkpoint=True, commit=None, changes=())
        return
    draft.set_progress(judge, summary=verdict.output, overruled=())
    if pick.merge and progress.winners:
        won = run.progress[progress.winners[0]]
        summary = f"{verdict.output}\n\n{won.summary}".strip()
        draft.set_progress(
            judge,
            summary=summary,
            base=won.base,
            commit=won.commit,
            commit_message=progress.given_message or won.commit_message,
            changes=won.changes,
            flags=won.flags,
            notes=won.notes,
        )


def drop_losers(draft: Draft, judge: str) -> None:
    """Once a judge is through, only its winners count as merged."""
    run, winners = draft.run, draft.run.progress[judge].winners
    for id in entries(run, judge):
        state = run.progress[id].state
        if id not in winners and state == "merged":
            draft.move(id, "take out", f"not picked by {judge}", lost_to=judge)
        elif id in winners and state == "skipped":
            draft.move(id, "bring back", f"picked by {judge}")


def why_unmerged(conflicts: Sequence[str], detail: str) -> str:
    """What a judge is parked with when its winner cannot merge. It names no entry: the judge may read it."""
    remedy = (
        "Approve with `--winner` to merge another entry, or skip this and add a task that mends the winner,"
        " which is under refs/dagmux/candidates/."
    )
    if conflicts:
        return f"The winner conflicts with the integration branch in {listing(conflicts, 30)}. {remedy}"
    return f"The winner fails the gates. {remedy}\n\n{detail}"
