"""Starting a worker's program, handing it messages, and ending it."""

import threading
import time
from contextlib import suppress

import msgspec

from dagmux.agents.adapter import Command, Start
from dagmux.agents.registry import adapter, require
from dagmux.base import atomic
from dagmux.base.text import one_line, tail
from dagmux.engine import briefing, processes, reentry, workspace
from dagmux.engine.context import Context
from dagmux.errors import DagmuxError
from dagmux.locks import keeper
from dagmux.run import jobs
from dagmux.run.state import Message
from dagmux.tmux.server import TmuxError
from dagmux.worker import entry, mail, pane

START_SECONDS = 60
"""How long a new pane may take to pick up its orders."""
FIRST_WINDOW = 'printf "%s\\n" "$0"; exec cat >/dev/null'

_opening = threading.Lock()


def launch(context: Context, work: jobs.Launch) -> jobs.Launched:
    worker, private = context.worker, context.private
    orders, started = private / f"orders-{work.launch}", private / f"started-{work.launch}"
    hooked = bool(worker.agent and adapter(worker.agent, context.run.config).has_hooks)
    is_repeat = work.launch > 1 or orders.exists() or started.exists()
    # Withdrawing the orders decides it: either a wrapper has taken them, or none ever will.
    orders.unlink(missing_ok=True)
    known = context.tmux.panes(context.run.session).get(worker.id) if is_repeat else None
    if started.exists():
        return jobs.Launched(pane=known.id if known else "", reports_start=hooked)
    if is_repeat:
        _end_program(context)
    if not context.worktree.exists():
        workspace.prepare(context, work)

    keep_locks(context)
    briefing.write(context)
    for message in mail.messages(str(context.mailbox)):
        mail.take(str(context.mailbox), message["id"])
    env = context.env() | {"DAGMUX_LAUNCH": str(work.launch)}
    command = _command(context, env, work.launch)
    env = {name: value for name, value in env.items() if name.encode() not in pane.PANE_VARIABLES}
    context.go_on()
    atomic.write(
        str(orders), pane.orders(worker.worktree, worker.interactive, [*command.argv], env | command.env)
    )
    try:
        wrapper = [*entry.command("pane"), str(private), str(work.launch)]
        id = _respawn(context, known.id, wrapper) if known else _open_window(context, wrapper)
        if atomic.poll(lambda: {} if started.exists() else None, START_SECONDS) is None:
            raise DagmuxError(f"The pane did not start within {START_SECONDS} s:\n{last_lines(context, id)}")
    finally:
        orders.unlink(missing_ok=True)
    return jobs.Launched(pane=id, reports_start=hooked)


def deliver(context: Context, work: jobs.Deliver) -> jobs.Outcome:
    message = context.run.messages.get(work.message)
    if message and not any((context.mailbox / folder / message.id).exists() for folder in ("inbox", "taken")):
        if message.kind in ("rework", "assignment", "plan"):
            briefing.write(context)
        _put_in_inbox(context, message)
    return jobs.Outcome()


def hold_locks(context: Context, work: jobs.HoldLocks) -> jobs.Outcome:
    if work.names:
        keeper.keep(context.repo.locks, work.names, context.mailbox, context.task.id, context.cancelled)
    else:
        keeper.release(context.mailbox)
    return jobs.Outcome()


def keep_locks(context: Context) -> None:
    """Take the task's own locks again where their keeper has been lost, as in a reboot."""
    if context.worker.locks:
        hold_locks(context, jobs.HoldLocks(context.worker.locks))


def halt(context: Context, _: jobs.Work) -> jobs.Outcome:
    _end_program(context)
    keeper.release(context.mailbox)
    return jobs.Outcome()


def last_lines(context: Context, pane_id: str | None) -> str:
    """The end of what the worker's program printed: from its pane, or else from the log, which may lag."""
    with suppress(TmuxError):
        if pane_id:
            lines = context.tmux.capture(pane_id, history=100, join=True)
            return "\n".join(line.rstrip() for line in lines if not line.startswith("Pane is dead")).strip()
    with suppress(OSError), context.paths.log(context.lane).open("rb") as log:
        log.seek(max(0, log.seek(0, 2) - 8000))
        return tail(log.read().decode(errors="replace"))
    return ""


def _end_program(context: Context) -> None:
    """What set-up left running is not the program's, and stays until the worker is retired."""
    processes.end("DAGMUX_MAILBOX", str(context.mailbox), also="DAGMUX_LAUNCH")
    atomic.poll(
        lambda: None if atomic.is_held(str(context.private / "alive")) else {}, processes.GRACE_SECONDS
    )
    reentry.unlock(context.repo, context.run, [context.worker])


def _command(context: Context, env: dict[str, str], number: int) -> Command:
    worker, config = context.worker, context.run.config
    if worker.agent is None:
        return Command(("/bin/sh", "-c", context.task.run))
    require(worker.agent, config, context.caller_env)
    brief = context.mailbox / "brief.md"
    prompt = f"Read your brief in {brief} and carry it out."
    if worker.conversation:
        prompt = f"You were started again. Read your brief in {brief}, which may have changed, and carry on."
    start = Start(
        prompt=prompt,
        brief=brief,
        worktree=context.worktree,
        mailbox=context.mailbox,
        private=context.private,
        bin=context.paths.bin,
        locks=context.repo.locks,
        common=context.repo.common,
        env=env,
        model=None
        if worker.checker or worker.agent != (context.task.agent or config.agent)
        else context.task.model,
        conversation=worker.conversation,
    )
    command = adapter(worker.agent, config).command(start)
    if command.follow_up:
        _put_in_inbox(
            context,
            Message(f"000000000-launch-{number}", worker.id, worker.task, "notice", prompt, time.time()),
        )
    return command


def _put_in_inbox(context: Context, message: Message) -> None:
    atomic.write(
        str(context.mailbox / "inbox" / message.id), msgspec.json.encode(msgspec.structs.asdict(message))
    )


def _respawn(context: Context, pane_id: str, wrapper: list[str]) -> str:
    context.tmux.respawn(pane_id, wrapper, context.paths.log(context.lane))
    return pane_id


def _open_window(context: Context, wrapper: list[str]) -> str:
    tmux, session = context.tmux, context.run.session
    arguments = (session, context.lane, wrapper, context.paths.log(context.lane))
    try:
        return tmux.open_window(*arguments)
    except TmuxError:
        # This is the run's first window, or its session has gone with the server.
        with _opening:
            words = (
                f"The workers of the run {one_line(context.run.name)} are the other windows of this session."
            )
            tmux.open_session(session, ["/bin/sh", "-c", FIRST_WINDOW, words])
        return tmux.open_window(*arguments)
