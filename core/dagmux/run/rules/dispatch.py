"""Starting the tasks that the scheduler finds ready, and letting finished workers go."""

from dagmux.agents.registry import is_interactive
from dagmux.base.text import slug
from dagmux.plan.model import LETS_DEPENDENTS_START
from dagmux.run import jobs, lanes, log
from dagmux.run.causes import LowDisk
from dagmux.run.draft import Draft
from dagmux.run.query import ahead, judges, placement, quotas
from dagmux.run.query.scheduling import agent_for, board, is_selected, next_task_of, scheduler, why_halted
from dagmux.run.rules import hosts, restack, slots, verification, workers
from dagmux.run.state import Usage, Worker


def dispatch(draft: Draft) -> None:
    hosts.replace_ended(draft)
    _release(draft)
    slots.free_finished(draft)
    draft.set_head(starts=quotas.shared_starts([draft.run, *draft.others], draft.now))
    _start_checkers(draft)
    if why_halted(draft.run):
        return
    _read_lists(draft)
    # A task that finds its host taken by an earlier one is held in the next round, which lets another in.
    for _ in range(len(draft.run.setup.hosts) + 1):
        if _start_ready(draft):
            break


def _start_ready(draft: Draft) -> bool:
    """Start the ready tasks, those that need one host first. False where one of them found no room."""
    run, moment, all_fit = draft.run, board(draft.run, draft.now), True
    ready = scheduler(run).ready(moment)
    if run.setup.hosts:
        ready.sort(key=lambda task: placement.required_host(run, task) is None)
    for task in ready:
        if task in moment.reserved:
            _start(draft, task, None)
        elif ahead.needs_new_stack(draft.run, task) and not restack.built_stack(draft, task):
            continue  # Its slot stays free for the moment that the stack takes to build.
        elif host := placement.choose(draft.run, task):
            _start(draft, task, host)
        else:
            all_fit = False
    return all_fit


def note_disk(draft: Draft, low: LowDisk | None) -> None:
    draft.set_head(low_disk=low, low_disk_accepted=bool(low) and draft.run.head.low_disk_accepted)


def _release(draft: Draft) -> None:
    """A worker whose task has merged goes, unless a piece or the ruling on one is still to come to it."""
    for worker in list(draft.run.workers.values()):
        if worker.retired or draft.run.progress[worker.task].state != "merged":
            continue
        proposing = any(proposal.worker == worker.id for proposal in draft.run.proposals.values())
        if not (proposing or next_task_of(draft.run, worker)):
            workers.retire(draft, worker.id, remove=not draft.run.config.worktree.keep)
        elif not worker.reserved:
            draft.set_worker(worker.id, reserved=True)


def _start_checkers(draft: Draft) -> None:
    for checker in quotas.waiting_checkers(draft.run):
        if not (
            quotas.lacks_slot(draft.run, checker) or quotas.next_start(draft.run, checker.agent, draft.now)
        ):
            _count_start(draft, checker.agent)
            verification.restart_clock(draft, checker.task)
            draft.add_job(lanes.WorkerLane(checker.id), jobs.Prepare())
            workers.launch(draft, checker.id)


def _count_start(draft: Draft, agent: str | None) -> None:
    if agent and draft.run.config.agent_config(agent).starts_per_day:
        starts = draft.run.head.starts
        draft.set_head(starts=starts | {agent: (*starts.get(agent, ()), draft.now)})


def _read_lists(draft: Draft) -> None:
    run = draft.run
    for task in scheduler(run).templates:
        lane = lanes.ListLane(task.id)
        ready = all(run.progress[need].state in LETS_DEPENDENTS_START for need in task.needs) and is_selected(
            run, task.id
        )
        if ready and run.progress[task.id].state == "pending" and not draft.jobs_in(lane):
            draft.add_job(lane, jobs.ReadLines(task.id))


def _start(draft: Draft, id: str, host: str | None) -> None:
    """With no `host`, the task takes over the worker of the task that it follows."""
    inherits = host is None
    run, task, before = draft.run, draft.run.tasks[id], draft.run.progress[id]
    agent = agent_for(run, task)
    if agent is None and not task.run:
        draft.move(id, "fail", "No agent is configured. Set `agent`, then `resume` and `retry`.")
        return
    wanted = task.agent or run.config.agent
    if agent and agent != wanted:
        draft.log(log.Notice(), id, f"goes to {agent}, since {wanted} is rate-limited")
    kept = run.current_worker(id)
    rework = before.rework if kept else None
    if not rework:
        _count_start(draft, agent)
    if ahead.needs_new_stack(run, id) and (stack := restack.built_stack(draft, id)):
        restack.start_on(draft, id, stack)

    if kept and kept.agent != agent:
        kept = _change_agent(draft, kept.id, agent)
    worker = kept or (_inherit(draft, id, agent) if host is None else workers.create(draft, id, agent, host))
    name = _follower_branch(worker.id, id) if inherits else worker.id
    branch = before.branch if kept else f"dagmux/{slug(run.name)}/task/{name}"
    draft.move(id, "start", worker=worker.id, branch=branch, started=before.started or draft.now)
    verification.restart_clock(draft, id)
    # The task's brief quotes the signatures that memory is about to get from its dependencies.
    remembering = () if task.run else tuple(job.id for job in draft.jobs_in(lanes.MEMORY))
    draft.add_job(lanes.WorkerLane(worker.id), jobs.Prepare(), after=remembering if task.needs else ())
    workers.hold_locks(draft, worker.id)
    if isinstance(before.interrupted_merge, jobs.Restack):
        draft.add_job(lanes.WorkerLane(worker.id), before.interrupted_merge)
    elif kept and not (before.carry_on or (rework and rework.catch_up)):
        restack.move_before_work(draft, id, worker.id)

    if rework:
        slots.hand_over(draft, worker.id, rework)
    elif before.carry_on or judges.is_settled(run, id):
        verification.check(draft, id)
    elif isinstance(before.interrupted_merge, jobs.CatchUp):
        draft.add_job(lanes.WorkerLane(worker.id), before.interrupted_merge)  # Its end starts the program.
    elif inherits and worker.alive:
        text = f"Your task has merged. Your next task is `{id}`, on a new branch in the same worktree."
        prompt = task.prompt if len(task.prompt) <= 2000 else task.title
        workers.send_work(draft, worker.id, "assignment", f"{text} Read your brief again.\n\n{prompt}")
    elif worker.alive and worker.interactive:
        latest = f"\n\n{before.feedback[-1]}" if before.feedback else ""
        workers.send_work(draft, worker.id, "rework", f"The operator asks you to try again.{latest}")
    else:
        workers.launch(draft, worker.id)
    if before.plan_request and not before.carry_on:
        draft.move(id, "plan")
        workers.hold_locks(draft, worker.id, release=True)


def _follower_branch(worker: str, task: str) -> str:
    """The last part of the branch name of a task that takes over another task's worker."""
    # `x--2` is the id and the branch of the second worker of `x`, so a numeric id is set off further.
    return f"{worker}---{task}" if slug(task).isdecimal() else f"{worker}--{slug(task)}"


def _inherit(draft: Draft, task: str, agent: str | None) -> Worker:
    """Hand the task to the worker that it follows. The conversation goes on where the agent is the same."""
    run = draft.run
    worker = run.workers[run.progress[run.tasks[task].follows or ""].worker or ""]
    if agent != worker.agent or run.tasks[task].model != run.tasks[worker.task].model or agent is None:
        _change_agent(draft, worker.id, agent)
    return draft.set_worker(worker.id, task=task, reserved=False, restarts=0)


def _change_agent(draft: Draft, worker: str, agent: str | None) -> Worker:
    """End the worker's program, so that the next one starts in a conversation of its own."""
    interactive = bool(agent and is_interactive(agent, draft.run.config))
    workers.halt(draft, worker)
    return draft.set_worker(worker, agent=agent, interactive=interactive, conversation=None, usage=Usage())
