"""Whom a judge chooses from, and whether it has a choice to make."""

import zlib
from collections.abc import Sequence

from dagmux.plan.model import Task
from dagmux.run.evidence import RESULT_CHECK as RESULT_CHECK
from dagmux.run.evidence import CheckResult
from dagmux.run.state import Progress, Run


def merges(task: Task) -> bool:
    """Whether the task puts anything into the integration branch."""
    return task.pick.merge if task.pick else not (task.result or task.candidate)


def contenders(run: Run, judge: str) -> list[str]:
    """The tasks that a judge chooses from, in an order that says nothing of their authors.

    Another judge stands for its winners or, if it was skipped, for all that it had to choose from.
    """
    found, queue = set(), _among(run, judge)
    for id in queue:
        if not run.tasks[id].pick:
            found.add(id)
        elif run.progress[id].state == "skipped":
            queue += [one for one in _among(run, id) if one not in queue]
        elif run.progress[id].state == "merged":
            found.update(run.progress[id].winners)
    finished = sorted(id for id in found if _has_finished(run.progress[id]))
    # CRC is linear, so the checksum of a checksum's digits is what really shuffles ids that are alike.
    salt = f"{judge}\0{run.head.created}"
    return sorted(finished, key=lambda id: zlib.crc32(b"%d" % zlib.crc32(f"{id}\0{salt}".encode())))


def below(run: Run, judge: str) -> list[str]:
    """Every entry and every earlier judge that leads up to `judge`, the nearest first."""
    found = _among(run, judge)
    for id in found:
        found += [one for one in _among(run, id) if one not in found]
    return found


def entries(run: Run, judge: str) -> list[str]:
    """All that the operator may name as winners: the contenders, and those that went out earlier."""
    ids = set(below(run, judge))
    return [
        id
        for id, task in run.tasks.items()
        if id in ids and not task.pick and _has_finished(run.progress[id])
    ]


def is_settled(run: Run, id: str) -> bool:
    """Whether this is a judge that needs no agent: the operator has chosen, or all contenders must win."""
    pick = run.tasks[id].pick
    return pick is not None and (
        bool(run.progress[id].overruled) or len(contenders(run, id)) <= pick.at_least
    )


def lacks_winner(run: Run, id: str) -> bool:
    """Whether this is a judge that cannot be approved as it stands."""
    pick = run.tasks[id].pick
    return bool(pick and pick.at_least and not run.progress[id].winners and contenders(run, id))


def has_no_verdict_twice(task: Task, progress: Progress, failures: Sequence[CheckResult]) -> bool:
    """Whether a judge has given no usable verdict although it was asked again."""
    return bool(task.pick and progress.reworks and failures[0].name == RESULT_CHECK)


def _among(run: Run, judge: str) -> list[str]:
    pick = run.tasks[judge].pick
    return list(pick.among) if pick else []


def _has_finished(progress: Progress) -> bool:
    return progress.state == "merged" or progress.lost_to is not None
