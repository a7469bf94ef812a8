"""The operator's commands that steer a task or the whole run."""

from msgspec.structs import replace

from dagmux.base.columns import counted
from dagmux.base.text import listing
from dagmux.config import pins
from dagmux.config.model import Config
from dagmux.plan.model import (
    STUCK,
    UNDER_WAY,
)
from dagmux.run import jobs, lanes, places
from dagmux.run.draft import Draft
from dagmux.run.evidence import RUNG_AGENT, RUNG_OPERATOR
from dagmux.run.query import placement
from dagmux.run.query.availability import reusable_worker, unfinished_dependents
from dagmux.run.query.scheduling import over_budget, selection_is_finished
from dagmux.run.requests import Resume, Retry, Send, Skip
from dagmux.run.rules import (
    allowing,
    early_worktrees,
    merge_queue,
    orphans,
    premerge,
    restarts,
    verification,
    workers,
)


def begin(draft: Draft) -> str:
    """Pass Gate 1."""
    draft.set_head(started=draft.now, port=workers.free_port(draft))
    if draft.run.config.min_free_mb:
        draft.add_job(lanes.INTEGRATION, jobs.CheckDisk())
    draft.add_job(lanes.INTEGRATION, jobs.Open())
    return f"Started `{draft.run.name}` on {counted(draft.run.head.slots, 'slot')}."


def send(draft: Draft, request: Send) -> str:
    task = request.task
    worker = draft.run.workers[draft.run.progress[task].worker or ""]
    if draft.run.progress[task].reported:
        draft.set_progress(task, reported=None)
    if worker.alive:
        workers.send_message(draft, worker.id, "message", request.text)
    else:
        workers.send_work(draft, worker.id, "message", request.text)
    return f"The message is on its way to `{task}`."


def retry(draft: Draft, id: str, request: Retry) -> str | None:
    """Where an old worktree goes, the reply comes once its work is saved."""
    task = request.task
    before = draft.run.progress[task]
    merge_queue.withdraw(draft, task)
    said = (f"The operator says:\n{request.text}",) if request.text else ()
    is_news = before.state in STUCK and not (before.feedback and before.feedback[-1] in before.reason)
    failure = (f"Your last attempt ended so: {before.reason}",) if is_news else ()
    feedback = (*before.feedback, *failure, *said)
    verification.suspend_work(draft, task)
    attempt = before.attempt + 1 if before.worker else before.attempt
    draft.move(task, "restart" if request.fresh else "retry", attempt=attempt, feedback=feedback)
    kept = reusable_worker(draft.run, task)
    if kept and not request.fresh and not before.merge:
        draft.set_worker(kept.id, retired=False, postponed=None, restarts=0, limit_tries=0)
        draft.set_progress(task, reworks=0, conflicts=0, round=1, carry_on=False, moves=0)
        orphans.unmark(draft, task)
        return f"`{task}` will be tried again in its worktree."
    if before.moved_from and not request.fresh:
        draft.set_progress(task, reworks=0, conflicts=0, round=1, moves=0)
        orphans.unmark(draft, task)
        return f"`{task}` will be tried again from its last snapshot."
    restarts.forget_work(draft, task, said, request=id)
    orphans.mark(draft, task, "retried afresh")
    return None if kept else f"`{task}` will start from a clean base."


def recheck(draft: Draft, task: str) -> str:
    """Check a stuck task's worktree as it stands, since the operator has mended it."""
    progress = draft.run.progress[task]
    rung = RUNG_OPERATOR if progress.rung == RUNG_AGENT else progress.rung
    draft.move(task, "retry", carry_on=True, reworks=0, conflicts=0, rung=rung)
    return f"`{task}` is checked as its worktree stands."


def skip(draft: Draft, request: Skip) -> str:
    task = request.task
    dependents = unfinished_dependents(draft.run, task)
    skipped = [task, *dependents] if request.cascade else [task]
    for id in skipped:
        merge_queue.withdraw(draft, id)
        verification.suspend_work(draft, id)
        draft.move(
            id, "skip", "by the operator" if id == task else f"with {task}", questions=(), plan_request=""
        )
        if worker := draft.run.current_worker(id):
            workers.retire(draft, worker.id, remove=False)
    for id in skipped:
        orphans.mark(draft, id, "skipped")
    if request.cascade and dependents:
        return f"Skipped `{task}` and its dependents: {listing(dependents, 50)}."
    others = [id for id in dependents if task not in draft.run.progress[id].built_on]
    told = f"These will run without it, and are told so: {listing(others, 50)}." if others else ""
    return " ".join(filter(None, (f"Skipped `{task}`.", orphans.describe(draft.run, task), told)))


def stop(draft: Draft, request: str, task: str) -> str | None:
    merge_queue.withdraw(draft, task)
    verification.fail(draft, task, "Stopped by the operator.", "stop")
    if worker := draft.run.current_worker(task):
        workers.halt(draft, worker.id, request)
        return None
    return f"Stopped `{task}`."


def set_slots(draft: Draft, count: int) -> str:
    ceiling = draft.run.config.max_slots or count
    draft.set_head(slots=min(count, ceiling))
    return f"Slots: {min(count, ceiling)}" + (", which is max_slots." if count > ceiling else ".")


def set_ahead(draft: Draft, count: int) -> str:
    draft.set_head(ahead=count)
    if not count:
        return "Working ahead is off: a task starts once its dependencies have merged."
    return f"Working ahead: dependents start on the work of up to {counted(count, 'finished task')}."


def pause(draft: Draft) -> str:
    draft.set_head(paused=True)
    return "Paused: no task starts until `dagmux resume`. Those in flight go on."


def config_with_pins(draft: Draft, wanted: Config) -> tuple[Config, list[str]]:
    """The configuration that the run takes in place of `wanted`, and what the operator should know of it."""
    run = draft.run
    config = pins.keep_pinned(wanted, run.config, run.setup.pinned, started=run.head.started is not None)
    # The gates stay where they began, but may come home from a place that is away. That is closed later.
    if wanted.gates_host == places.LOCAL and (old := placement.gates_place(run)) in run.head.absent:
        config = replace(config, gates_host=places.LOCAL)
        draft.set_head(unclosed=tuple(dict.fromkeys((*run.head.unclosed, old))))
    # A host that has left the file may still hold the run's workers.
    in_use = {places.host_of(place) for place in placement.places_in_use(run)}
    kept = {name: host for name, host in run.config.hosts.items() if name in (*in_use, *run.setup.hosts)}
    lines = [*pins.overruled(wanted, config)]
    if lost := [name for name in run.config.gates if name not in config.gates]:
        lines.append(f"These gates have left the configuration, and no longer run: {listing(lost)}.")
    return replace(config, hosts=kept | config.hosts), lines


def take_settings(draft: Draft, request: Resume) -> list[str]:
    """Give the run its configuration as it was read anew. Returns what the operator should know of it."""
    if request.setup is None:
        return []
    config, lines = config_with_pins(draft, request.setup.config)
    given = request.setup
    draft.set_setup(root=given.root, config=config, consent=given.consent, contracts=given.contracts)
    allowing.allow_waiting(draft)
    premerge.forget_results(draft)
    set_slots(draft, draft.run.head.slots)
    return lines


def resume(draft: Draft, request: Resume) -> str:
    head, lines = draft.run.head, take_settings(draft, request)
    if selection_is_finished(draft.run):
        draft.set_head(selection=None)
    unpause(draft)
    if head.ended is not None:
        lines.append(f"`{draft.run.name}` is {head.state}.")
    elif spent := over_budget(draft.run):
        lines.append(f"No task starts yet: {spent}. `dagmux approve start` allows more.")
    else:
        lines.append(f"`{draft.run.name}` goes on.")
    return "\n".join(lines)


def unpause(draft: Draft) -> None:
    draft.set_head(paused=False, no_branch=None)
    if (
        draft.run.head.started
        and draft.run.head.tip is None
        and not draft.jobs_in(lanes.INTEGRATION, jobs.Open)
    ):
        draft.add_job(lanes.INTEGRATION, jobs.Open())


def abort(draft: Draft, request: str) -> None:
    """End every worker. What is merged stays merged, and the worktrees stay until `clean`."""
    for id in [id for id, progress in draft.run.progress.items() if progress.state in UNDER_WAY]:
        merge_queue.withdraw(draft, id)
        verification.fail(draft, id, "The run was aborted.")
    for worker in [worker for worker in draft.run.workers.values() if not worker.retired]:
        workers.retire(draft, worker.id, remove=False)
    for piece in list(draft.run.proposals):
        draft.put("proposals", piece, None)
    draft.touched |= {
        decision.id: None for decision in draft.run.decisions.values() if decision.id in draft.run.tasks
    }
    early_worktrees.remove_all(draft)
    draft.set_head(aborted=True, untidy=False)
    draft.add_job(lanes.INTEGRATION, jobs.Tidy(), request, after=tuple(draft.run.jobs))
