"""Asking a run's host what has become of its workers."""

from dagmux.agents.registry import speaks_acp
from dagmux.host.model import Watched
from dagmux.host.protocol import Host
from dagmux.run import events, jobs, reports
from dagmux.run.places import LOCAL
from dagmux.run.query import ahead
from dagmux.run.state import Run


def lost_programs(run: Run, place: str, host: Host) -> list[events.Reported]:
    """An exit for each program that is gone and has left no report of its end."""
    here = [worker for worker in run.workers.values() if worker.place == place]
    host.collect_reports(tuple(worker.id for worker in here))
    starting = {job.worker for job in run.jobs.values() if isinstance(job.work, jobs.Launch)}
    launches = {w.id: w.launch for w in here if w.alive and w.id not in starting}
    found = host.liveness(launches) if launches else {}
    return [
        events.Reported("", id, reports.Exited(n)) for id, n in launches.items() if found.get(id) == "gone"
    ]


def watch(run: Run, place: str, host: Host) -> None:
    if workers := watched(run, place):
        host.watch(run.config, workers)


def watched(run: Run, place: str = LOCAL) -> tuple[Watched, ...]:
    """The ACP client reports every state and fetches its messages itself, so its pane is not watched."""
    addressed = {message.worker for message in run.messages.values() if message.kind != "permission"}
    return tuple(
        Watched(
            id=worker.id,
            launch=worker.launch,
            agent=worker.agent,
            interactive=worker.interactive,
            activity=worker.activity,
            detail=worker.detail,
            substate=worker.substate,
            since=worker.since,
            permission=worker.permission,
            conversation=worker.conversation,
            task_since=run.progress[worker.task].since,
            has_mail=worker.id in addressed,
            is_session=run.is_session,
            has_prompt=not run.is_session or bool(run.tasks[worker.task].prompt and not worker.conversation),
            holds_up_restack=not worker.checker and ahead.awaits_pause(run, worker.task),
        )
        for worker in run.workers.values()
        if worker.alive
        and worker.pane
        and worker.place == place
        and not (worker.agent and speaks_acp(worker.agent, run.config))
    )
