"""Turning a plan into the request that starts it. All that can be wrong is found before anything is made."""

import os
import shutil
import zlib
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dagmux.base.text import listing, nearest, slug
from dagmux.client import hosts
from dagmux.client.choice import live_runs
from dagmux.client.connection import Client
from dagmux.client.engine_link import refuse_inside_worker
from dagmux.client.estimates import with_past_durations
from dagmux.config.load import commands, consent_digest, load_config, lowered_settings, repository_config
from dagmux.config.model import REPOSITORY_FILE, Config
from dagmux.config.pins import keep_pinned
from dagmux.errors import DagmuxError, Invalid, Refused
from dagmux.git.locate import branch_of, branches, checkouts
from dagmux.locks.rules import rules
from dagmux.plan.model import RESERVED_IDS, Plan, Review, Task
from dagmux.run.places import LOCAL
from dagmux.run.requests import Add, Resume, Start
from dagmux.run.state import Run, Setup
from dagmux.setup.git_conditions import blocking_branch
from dagmux.setup.project_conditions import subfolder_here
from dagmux.tmux.server import socket_path

ADHOC = "adhoc"
"""The format and the name of a run that began with a prompt instead of a plan."""


class Options(Struct, frozen=True):
    """The flags of `dagmux run`."""

    yes: bool = False
    slots: int | None = None
    review: Review | None = None
    agent: str | None = None
    wave: int | None = None
    only: tuple[str, ...] | None = None
    name: str | None = None
    """With a name, only the run of that name is continued. Without one, the plan's own run is."""
    hosts: tuple[str, ...] = ()
    ahead: int | None = None


def prepare(client: Client, plan: Plan, options: Options) -> Start:
    """The request for a plan from `load_plan`. Send it to the run `start.setup.name`.

    Where that run exists, the request continues it, and the reply says what changed.
    """
    root, tasks = client.repo.root, with_past_durations(client.repo, plan).tasks
    plan, ids = replace(plan, tasks=tasks), [task.id for task in tasks]
    for id in options.only or ():
        if id not in ids and not any(task.group == id for task in tasks):
            raise Invalid(f"--only: {plan.source} has no task `{id}`.", nearest(id, ids))
    name = _run_name(client, plan, options.name)
    earlier, setup = client.setups().get(name), setup_for(client, plan, options, name)
    config = setup.config
    if earlier and not options.yes:
        hosts.require_consent(client, setup)
        setup = _with_consent(client, setup, earlier)
    if blocking := blocking_branch(root):
        raise Refused(blocking.message, blocking.remedy)
    client.start_engine()  # The input is valid, so the engine may warm up while the rest is worked out.

    from dagmux.advice.findings import findings
    from dagmux.schedule.simulate import propose_slots
    from dagmux.setup import checkout_reach, conditions, preflight

    proposal = propose_slots(tasks, config)
    found = (*findings(plan, config), *preflight.warnings(root, os.environ, plan.source))
    subfolder = "" if all(task.run for task in tasks) else setup.subfolder
    found += (*conditions.findings(client.repo, config, os.environ, subfolder),)
    found += (*conditions.of_plan(root, plan, os.environ),)
    found += (*checkout_reach.findings(root, os.environ, config, tasks, Path(setup.trees)),)
    found += (*hosts.first_use(client, setup),)
    setup = replace(setup, findings=found, slots_reason=proposal.reason)
    slots = options.slots or (None if earlier else plan.slots or proposal.slots)
    if options.hosts and not options.slots:
        slots = hosts.total_slots(config, setup.hosts, plan.slots or proposal.slots)
    return Start(setup, tasks, slots, options.only, options.wave, options.yes, options.ahead)


def setup_for(client: Client, plan: Plan, options: Options, name: str) -> Setup:
    """The settings of the run `name`, once tmux, its agents and its hosts have been found."""
    refuse_inside_worker()
    root = client.repo.root
    if not shutil.which("tmux"):
        raise DagmuxError("tmux is not on PATH.", "Install tmux 3.2 or newer; `dagmux doctor` says how.")
    flags = {key: value for key in ("review", "agent") if (value := getattr(options, key))}
    layer = Plan(plan.name, plan.source, plan.format, (), config=plan.config)
    config = load_config(root, layer, flags)
    tasks, earlier = plan.tasks, client.setups().get(name)
    chosen = tuple(dict.fromkeys(options.hosts)) or (earlier.hosts if earlier else ())
    config = _with_agents(config, tasks, chosen)
    setup = Setup(
        name=name,
        source=plan.source,
        root=earlier.root if earlier and Path(earlier.root).is_dir() else str(root),
        base=earlier.base if earlier else branch_of(root, plan.base, plan.source),
        socket=earlier.socket if earlier else socket_path(config.tmux.socket, os.environ),
        session=earlier.session if earlier else _tmux_session_name(client, name),
        trees=str(client.repo.run(name).trees),
        subfolder=earlier.subfolder if earlier else subfolder_here(root),
        format=plan.format,
        goal=plan.goal,
        protected=plan.protected,
        planned=tuple(task.id for task in tasks),
        plan_config=plan.config,
        flags=flags,
        defaults=plan.defaults,
        hosts=chosen,
        host_folder=(earlier and earlier.host_folder) or hosts.host_folder(client.repo),
    )
    setup = _with_config(setup, config)
    hosts.check(setup, tasks)
    return setup


def prepare_resume(client: Client, run: Run, *, yes: bool = False) -> Resume:
    """The request that resumes a run with its configuration read anew."""
    setup = run.setup
    layer = Plan(setup.name, setup.source, setup.format, (), config=setup.plan_config)
    config = load_config(Path(setup.root), layer, setup.flags)
    unfinished = [t for t in run.tasks.values() if run.is_session or run.progress[t.id].state == "pending"]
    if (session := run.head.session) and session.closed and not session.worktree and not run.workers:
        _require_branch_at_rest(client, run)
    setup = _with_config(setup, _with_agents(config, unfinished, setup.hosts))
    if not (yes or run.head.started or setup.consent == run.setup.consent):
        # Gate 1 keeps the findings with which it was opened, so it would not show what has changed.
        raise Refused(
            "The commands or the supervision in dagmux.toml have changed since Gate 1 opened. They would be:"
            + describe_commands(setup),
            "Run the plan again to see them at Gate 1, or pass --yes to agree.",
        )
    return Resume(setup if yes else _with_consent(client, setup, run.setup))


def add_task(client: Client, run: str | None, task: Task, *, yes: bool = False) -> tuple[str, str]:
    """Add a task to a run, or with `run` None start one for it. Returns the run's name and the reply.

    A new run waits at Gate 1 only where the repository's settings still need consent.
    """
    if run is not None:
        setup = client.load(run).setup
        _with_agents(setup.config, [task], setup.hosts)
        return run, client.request(run, Add(task))
    name = _free_name(client, ADHOC)
    plan = Plan(name, f"{ADHOC}:{name}", ADHOC, (task,), slots=4)
    start = prepare(client, plan, Options())
    start = replace(start, yes=yes or has_consent(client, start.setup))
    return name, client.request(name, start)


def task_id_for(prompt: str, run: Run | None) -> str:
    """An unused id made of a prompt's first words."""
    words = "".join(c if c.isalnum() else " " for c in prompt.lower()).split()
    taken = [*run.tasks, *run.proposals] if run else []
    return _unused("-".join(words[:3])[:24] or "task", {*taken, *RESERVED_IDS}.__contains__)


def _require_branch_at_rest(client: Client, run: Run) -> None:
    branch = run.progress[run.name].branch or ""
    if folder := checkouts(client.repo.root).get(branch):
        hint = "Switch to another branch there, then resume the session."
        raise Refused(f"The branch {branch} of `{run.name}` is checked out in {folder}.", hint)


def _with_config(setup: Setup, config: Config) -> Setup:
    rules(config.locks)
    root = Path(setup.root)
    setup = replace(setup, config=config, consent=consent_digest(root), contracts=())
    if not config.contracts:
        return setup
    from dagmux.contracts.load import load_contracts

    return replace(setup, contracts=load_contracts(root, config.contracts))


def _with_agents(config: Config, tasks: Sequence[Task], chosen: Sequence[str] = ()) -> Config:
    """`config` with its default agent chosen, once every agent that the tasks need has been found."""
    from dagmux.agents.registry import default_agent, require

    config = replace(config, agent=config.agent or default_agent(config, os.environ))
    open_tasks = [task for task in tasks if not (task.done or task.skip)]
    names = {task.agent or config.agent for task in open_tasks if not task.run}
    checked = [task for task in open_tasks if (task.review or config.review) == "agent"]
    names |= {config.checker or task.agent or config.agent for task in checked}
    names |= {fallback for name in names if name and (fallback := config.agent_config(name).fallback)}
    for name in sorted(names, key=str):
        if name is None or not chosen or LOCAL in chosen:  # Another host looks for the program itself.
            require(name, config, os.environ)
    return config


def _run_name(client: Client, plan: Plan, wanted: str | None) -> str:
    """The name of the run that `plan` continues, or else of its new run. A plan has one live run at most."""
    records = client.records()
    heads = {setup.name: head for setup, head in records}
    own = [setup.name for setup, head in records if setup.source == plan.source and not head.aborted]
    live = live_runs(heads)
    own_live = [name for name in own if name in live]
    if wanted is None:
        is_new = not own or (not own_live and _has_replaced(plan, client.load(own[-1])))
        return _free_name(client, plan.name) if is_new else (own_live or own)[-1]
    if wanted in heads and heads[wanted].session:
        raise Refused(f"The name `{wanted}` belongs to a session.", "Give --run another.")
    if wanted in live and wanted not in own:
        raise Refused(f"The name `{wanted}` belongs to the live run of another plan.", "Give --run another.")
    name = _free_name(client, wanted, reusable=own)
    if own_live and name not in own_live:
        raise Refused(
            f"This plan already has the live run `{own_live[-1]}`, so it cannot also run as `{wanted}`.",
            "Leave out --run to continue that run, or abort it first.",
        )
    return name


def _has_replaced(plan: Plan, run: Run) -> bool:
    """Whether the file holds the next plan by now. Other tools number each plan's tasks from the start."""
    merged = {id: run.tasks[id] for id, progress in run.progress.items() if progress.state == "merged"}
    shared = [task for task in plan.tasks if task.origin and task.id in merged]
    return bool(shared) and all(not task.done and task.title != merged[task.id].title for task in shared)


def has_consent(client: Client, setup: Setup) -> bool:
    """Whether the operator has agreed to the repository's commands and supervision as they now are."""
    return has_agreed_to_commands(client, setup) and not hosts.unused(client, setup)


def has_agreed_to_commands(client: Client, setup: Setup) -> bool:
    if not setup.consent:
        return True
    return any(head.started and other.consent == setup.consent for other, head in client.records())


def describe_commands(setup: Setup) -> str:
    """Return all that needs consent, each on an indented line of its own."""
    root = Path(setup.root)
    found = dict.fromkeys([*commands(setup.config), *commands(repository_config(root))])
    lines = [f"{label}: {command}" for label, command in found if command.strip()]
    lines += [f"lowers supervision: {setting}" for setting in lowered_settings(root)]
    return "".join(f"\n  {line}" for line in lines)


def _with_consent(client: Client, setup: Setup, earlier: Setup) -> Setup:
    """Return the new `setup` of a run that exists, or refuse where that needs a new yes."""
    if not client.heads()[setup.name].started:
        return setup
    lost = [name for name in earlier.config.gates if name not in setup.config.gates]
    if lost and earlier.consent and not Path(setup.root, REPOSITORY_FILE).exists():
        raise Refused(
            f"{setup.root} has no {REPOSITORY_FILE}, so these gates would no longer run: {listing(lost)}.",
            "Switch to a branch that has the file, or pass --yes to go on without them.",
        )
    if has_consent(client, setup):
        return setup
    if keep_pinned(setup.config, earlier.config, earlier.pinned, started=True) == earlier.config:
        # Nothing changes for this run, and no other is agreed to.
        return replace(setup, consent=earlier.consent)
    raise Refused(
        "The commands or the supervision in dagmux.toml have changed since you agreed to them. They would be:"
        + describe_commands(setup),
        "Pass --yes to agree.",
    )


def _free_name(client: Client, name: str, reusable: Sequence[str] = ()) -> str:
    """`name`, numbered if a run that is not `reusable` has it, or a forgotten run left branches or files."""
    used = {branch.split("/")[1] for branch in branches(client.repo.root) if branch.startswith("dagmux/")}
    used |= {folder.name for folder in client.repo.home.glob("runs/*")}
    heads = client.heads()
    return _unused(name, lambda one: one not in reusable and (one in heads or slug(one) in used))


def _unused(name: str, is_taken: Callable[[str], bool]) -> str:
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(name for name in names if not is_taken(name))


def _tmux_session_name(client: Client, name: str) -> str:
    return f"dagmux-{slug(name)}-{zlib.crc32(bytes(client.repo.common)) % 0x10000:04x}"
