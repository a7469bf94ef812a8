"""Starting a worker's program in its pane, and ending it."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dagmux.agents.adapter import Command, Start
from dagmux.agents.permissions import approved
from dagmux.agents.registry import adapter, require
from dagmux.base import atomic
from dagmux.base.text import tail
from dagmux.errors import DagmuxError
from dagmux.host.local import exchange, locking, preparation, process_sessions, processes, recovery, windows
from dagmux.host.local.worktree import WorkerTree
from dagmux.host.model import Brief, Launched, Program
from dagmux.locks import keeper
from dagmux.locks.rules import rules
from dagmux.run.state import Message
from dagmux.tmux.server import TmuxError
from dagmux.worker import mail, pane

START_SECONDS = 60
"""How long a new pane may take to pick up its orders."""
START_TRIES = 3


def launch(tree: WorkerTree, program: Program) -> Launched:
    spec, site, number = tree.spec, tree.site, program.launch
    orders, started = tree.private / f"orders-{number}", tree.private / f"started-{number}"
    has_hooks = bool(spec.agent and adapter(spec.agent, tree.config).has_hooks)
    ready = windows.standing_by(tree) if number == 1 else None
    is_repeat = number > 1 or orders.exists() or started.exists()
    if not ready and windows.dismiss(tree):
        is_repeat = True
    # Withdrawing the orders decides it: either a wrapper has taken them, or none ever will.
    orders.unlink(missing_ok=True)
    known = site.tmux.find().workers.get(spec.id) if is_repeat else None
    if started.exists():
        _note_session(tree, number)
        return Launched(known.id if known else "", has_hooks)
    if is_repeat:
        _end_program(tree)
        exchange.put_back(tree, program.undelivered)
    if not tree.path.exists():
        preparation.prepare(tree)
    locking.hold_again(tree)

    if program.prompt is not None:
        program = _for_session(tree, program, has_hooks=has_hooks)
    else:
        for message in mail.messages(str(tree.mailbox)):  # The brief holds what they say.
            mail.take(str(tree.mailbox), message["id"])
    exchange.write_brief(tree, program.brief)
    env = tree.env() | {"DAGMUX_LAUNCH": str(number), "PWD": str(tree.start_folder)}
    command = _command(tree, program, env)
    env = {name: value for name, value in env.items() if name.encode() not in pane.PANE_VARIABLES}
    tree.raise_if_cancelled()
    atomic.write(str(orders), pane.orders(env["PWD"], spec.interactive, [*command.argv], env | command.env))
    try:
        if ready and not _appears(started, pane.STANDBY_SECONDS):
            return launch(tree, program)  # The wrapper has gone, as with its server. This repeats once only.
        id = ready or _start_wrapper(tree, number, known.id if known else None)
    finally:
        orders.unlink(missing_ok=True)
        (tree.private / pane.STANDBY).unlink(missing_ok=True)
    _note_session(tree, number)
    return Launched(id, has_hooks)


def halt(tree: WorkerTree) -> None:
    if windows.dismiss(tree):
        close_window(tree)
    _end_program(tree)
    keeper.release(tree.mailbox)


def last_output(tree: WorkerTree, pane_id: str | None) -> str:
    """The end of what the worker's program printed: from its pane, or else from the log, which may lag."""
    if pane_id and (lines := tree.site.tmux.capture_own(pane_id, tree.spec.id, history=100)):
        # tmux before 3.3 adds a line of its own to a pane whose program has ended.
        return "\n".join(line.rstrip() for line in lines if not line.startswith("Pane is dead")).strip()
    with suppress(OSError), tree.paths.log(tree.spec.id).open("rb") as log:
        log.seek(max(0, log.seek(0, 2) - 8000))
        return tail(log.read().decode(errors="replace"))
    return ""


def close_window(tree: WorkerTree) -> None:
    site, spec = tree.site, tree.spec
    windows.dismiss(tree)
    if spec.pane:
        site.tmux.close_pane(spec.pane, spec.id)
    elif found := site.tmux.find().workers.get(spec.id):
        site.tmux.close_pane(found.id, spec.id)


def _start_wrapper(tree: WorkerTree, launch: int, id: str | None) -> str:
    """Return the pane whose wrapper has taken the orders. A pane or a server that dies first is made anew."""
    started, tries = tree.private / f"started-{launch}", 0
    while True:
        try:
            id = windows.start(tree, launch, id)
            _await_start(tree, id, started)
            return id
        except TmuxError:
            tries += 1
            found = tree.site.tmux.find().workers.get(tree.spec.id)
            id = found.id if found else None
            if started.exists():
                return id or ""
            if tries == START_TRIES:
                raise


def _await_start(tree: WorkerTree, id: str, started: Path) -> None:
    for _ in range(START_SECONDS):
        if _appears(started, 1):
            return
        found = tree.site.tmux.find().workers.get(tree.spec.id)
        if found is None or found.dead:
            raise TmuxError(f"The pane ended before it had started the program:\n{last_output(tree, id)}")
    raise DagmuxError(f"The pane did not start within {START_SECONDS} s:\n{last_output(tree, id)}")


def _appears(path: Path, seconds: float) -> bool:
    return atomic.poll(lambda: {} if path.exists() else None, seconds) is not None


def _note_session(tree: WorkerTree, launch: int) -> None:
    """The wrapper leads the pane's session. It is spared, since it reports how the program ended."""
    with suppress(OSError, ValueError):  # A wrapper of release 0.1 has not written its id.
        marks = {"DAGMUX_MAILBOX": str(tree.mailbox), "DAGMUX_LAUNCH": str(launch)}
        process_sessions.note(
            tree.paths, int((tree.private / "alive").read_bytes()), marks, spare_leader=True
        )


def _end_program(tree: WorkerTree) -> None:
    """What set-up left running is not the program's, and stays until the worker is retired."""
    processes.end(tree.paths, "DAGMUX_MAILBOX", str(tree.mailbox), also="DAGMUX_LAUNCH")
    alive = str(tree.private / "alive")
    atomic.poll(lambda: None if atomic.is_held(alive) else {}, processes.GRACE_SECONDS)
    recovery.remove_git_locks(tree.site, [tree.spec.id])


def _for_session(tree: WorkerTree, program: Program, *, has_hooks: bool) -> Program:
    """Return the program with what the agent has yet to hear as its prompt, which may be nothing."""
    spec, mailbox = tree.spec, str(tree.mailbox)
    # An agent with hooks names its conversation once it has heard the first prompt.
    has_heard = spec.conversation or (spec.pane and not has_hooks)
    texts = [] if has_heard else [program.prompt or ""]
    if not spec.interactive:  # Any other is handed its messages once it is up.
        texts += [message["text"] for message in mail.messages(mailbox) if mail.take(mailbox, message["id"])]
    prompt = "\n\n".join(filter(None, texts))
    return replace(program, prompt=prompt, brief=Brief(prompt))


def _command(tree: WorkerTree, program: Program, env: dict[str, str]) -> Command:
    spec = tree.spec
    if spec.agent is None:
        return Command(("/bin/sh", "-c", program.command))
    require(spec.agent, tree.config, tree.caller_env)
    prompt = f"Read your brief in {tree.brief} and carry it out."
    if program.prompt is not None:
        prompt = program.prompt
    elif spec.conversation:
        prompt = (
            f"You were started again. Read your brief in {tree.brief}, which may have changed, and carry on."
        )
    start = Start(
        prompt=prompt,
        brief=tree.brief,
        worktree=tree.path,
        subfolder=str(tree.start_folder.relative_to(tree.path)),
        mailbox=tree.mailbox,
        private=tree.private,
        bin=tree.paths.bin,
        locks=tree.site.repo.locks,
        common=tree.site.repo.common,
        env=env,
        model=program.model,
        conversation=spec.conversation,
        lock_names=(*rules(tree.config.locks), *tree.config.locks, *spec.locks),
        silence_minutes=tree.config.silence_minutes,
        approved=approved(checks=tree.config.permissions.checks),
    )
    command = adapter(spec.agent, tree.config).command(start)
    if command.follow_up and prompt:
        id = f"000000000-launch-{program.launch}"
        exchange.put_in_inbox(tree, Message(id, spec.id, spec.task, "notice", prompt, time.time()))
    return command
