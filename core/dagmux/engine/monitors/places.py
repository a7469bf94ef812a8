"""Asking each place on another machine whether it answers, and what has become of its workers."""

from dagmux.base.text import one_line
from dagmux.engine.monitors import workers
from dagmux.errors import DagmuxError
from dagmux.host.model import NoAnswer
from dagmux.host.protocol import Host
from dagmux.run import events, jobs, places
from dagmux.run.query import placement
from dagmux.run.query.hosts import uses_hosts
from dagmux.run.state import FINISHED, Run

LEFTOVER_HOURS = 24
"""The engine stays this long after a run's end for places that do not answer. A later engine tries again."""


def watched(run: Run) -> set[str]:
    """Nothing is asked of a host before Gate 1. After the run's end, only what was left undone is."""
    if not uses_hosts(run) or run.head.started is None or run.is_set_aside:
        return set()
    if run.state in FINISHED:
        return {*run.head.unclosed, *(worker.place for worker in run.workers.values() if worker.postponed)}
    return set(placement.places_in_use(run)) - {places.LOCAL}


def is_worth_waiting_for(run: Run, now: float) -> bool:
    """Whether a finished run still has something to end on a place that does not answer."""
    return now < (run.head.ended or now) + LEFTOVER_HOURS * 3600 and bool(watched(run))


def look(run: Run, place: str, host: Host) -> list[events.Event]:
    """The events by which the run differs from how the place stands now."""
    absence = run.head.absent.get(place)
    here = [worker for worker in run.workers.values() if worker.place == place]
    is_tidying = any(isinstance(job.work, jobs.Tidy | jobs.Clean) for job in run.jobs.values())
    is_unclosed = place in run.head.unclosed and run.state in FINISHED and not is_tidying
    is_awaited = bool(absence) or is_unclosed or any(worker.postponed for worker in here)
    try:
        lost = workers.lost_programs(run, place, host)
        workers.watch(run, place, host)
    except DagmuxError as refusal:
        # The place answers, but what it says cannot be used.
        why = places.Unreachable(one_line(refusal.message, 300))
        return [] if absence and absence.why == why else [events.PlaceChanged(place, why)]
    except NoAnswer as failure:
        if isinstance(failure.why, places.Ended):
            is_news = is_awaited or any(not (worker.retired or worker.ended_by) for worker in here)
        elif failure.why:
            is_news = failure.why != (absence.why if absence else None)
        else:
            is_news = is_awaited
        return [events.PlaceChanged(place, failure.why)] if is_news else []
    return [events.PlaceChanged(place, None), *lost] if is_awaited else [*lost]
