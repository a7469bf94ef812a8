"""Runs built by hand, for screens to show without an engine."""

import random

from dagmux.locks.survey import LockView
from dagmux.plan.model import IN_FLIGHT, Task
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Entry, Head, Progress, Run, Setup, Worker

START = 1_800_000_000.0
NOW = START + 22 * 60


def tasks_of(text):
    """Tasks from words such as `a b:a c:a,b`: each is an id, and after a colon what it depends on."""
    words = (word.partition(":") for word in text.split())
    return [Task(id, deps=tuple(filter(None, deps.split(",")))) for id, _, deps in words]


def random_tasks(count, seed=0):
    """A connected plan with about 1.3 edges a task, most of them short, as real ones have."""
    rng, tasks = random.Random(seed), []
    for index in range(count):
        recent = tasks[-max(4, round(count**0.5) * 2) :]
        deps = rng.sample(recent, min(len(recent), rng.choice((1, 1, 2))))
        tasks.append(Task(f"t{index}", title=f"Step number {index}", deps=tuple(task.id for task in deps)))
    return tasks


def run_of(tasks, states=None, *, slots=4, socket="/nowhere", decisions=(), name="auth"):
    """A running run. `states` gives a state or a `Progress` for the tasks that are not pending."""
    progress, workers = {task.id: Progress() for task in tasks}, {}
    for number, (id, state) in enumerate((states or {}).items()):
        worker, since = f"w{number}", NOW - 60 * (1 + number % 7)
        if isinstance(state, str):
            state = Progress(state, since, started=since, worker=worker)
        progress[id] = state
        if state.state in IN_FLIGHT:
            workers[worker] = Worker(
                worker,
                id,
                f"/trees/{worker}",
                4000,
                "claude",
                pane=f"%{number}",
                activity="working",
                since=since,
            )
    return Run(
        Setup(name, "/plans/auth.toml", "/repo", "main", socket, f"dagmux-{name}"),
        Head(START, slots, "running", started=START, tip="0" * 40),
        {task.id: task for task in tasks},
        progress,
        workers,
        decisions={decision.id: decision for decision in decisions},
    )


def status_of(tasks, states=None, **options):
    return Status(run_of(tasks, states, **options), now=NOW)


def auth(socket="/nowhere"):
    """A run of nine tasks, halfway: one at review, one at work, one waiting for a lock, one failed."""
    tasks = [
        Task("types", "Shared session types", minutes=5),
        Task("schema", "Users table and migration", minutes=5),
        Task("api", "Session endpoints", deps=("types", "schema"), minutes=30),
        Task("ui", "Sign-in form", deps=("types",), minutes=15),
        Task("docs", "Guide to signing in", deps=("types",), minutes=10),
        Task("seed", "Sample accounts", deps=("schema",), minutes=5),
        Task("oauth", "Sign in with GitHub", deps=("api",), minutes=20),
        Task("e2e", "Browser tests", deps=("oauth", "ui", "seed"), minutes=10),
        Task("release", "Changelog and version", deps=("e2e", "docs"), minutes=2),
    ]
    states = {"types": "merged", "schema": "merged", "api": "running", "ui": "review", "docs": "running"}
    states["seed"] = Progress("failed", NOW - 300, "its check failed: pytest tests/seed")
    decisions = [
        Decision("seed", "failure", "seed", "its check failed: pytest tests/seed", opened=NOW - 300),
        Decision("ui", "review", "ui", "+120 −8, checks pass", opened=NOW - 240),
    ]
    locks = [LockView("npm", "api", ("docs",), "npm install jose", NOW - 130)]
    return Status(run_of(tasks, states, socket=socket, decisions=decisions, slots=3), locks, NOW)


def auth_events():
    """The event log that led to `auth()`."""
    entries, states = [], {}

    def log(minute, kind, task, text, **data):
        entries.append(Entry(START + minute * 60, kind, text, task, data))

    def live(task, **minutes):
        for state, minute in minutes.items():
            state = state.rstrip("_")
            log(
                minute,
                "task",
                task,
                f"is {state}",
                state=state,
                attempt=1,
                **{"from": states.get(task, "pending")},
            )
            states[task] = state
            if state == "review":
                log(minute, "decision", task, "needs a review", id=task)
            if state == "approved":
                log(minute, "decided", task, "was approved", id=task, verdict="yes")

    log(0, "run", None, "the run is running", state="running")
    live("types", running=0, checking=4, review=4.5, approved=6, merged=6.5)
    live("schema", running=0, checking=3, running_=3.5, checking_=7, review=7.5, approved=8, merged=9)
    live("ui", running=6.5, checking=17, review=18)
    live("api", running=9)
    live("seed", running=9, checking=16, failed=17)
    live("docs", running=17)
    log(3.5, "sent_back", "schema", "was sent back: its check failed", cause="check")
    log(8.5, "conflict", "schema", "conflicts in src/index.ts", paths=["src/index.ts"])
    log(
        15,
        "collision",
        None,
        "api and ui collide in src/routes.ts",
        tasks=["api", "ui"],
        paths=["src/routes.ts"],
    )
    lock = {"name": "npm", "command": "npm install"}
    log(10, "lock", "ui", "holds lock npm", phase="holding", waited=0, **lock)
    log(11, "lock", "seed", "waits for lock npm, held by ui", phase="waiting", holder="ui", **lock)
    log(13, "lock", "ui", "released lock npm", phase="released", seconds=180, **lock)
    log(13, "lock", "seed", "holds lock npm", phase="holding", waited=120, **lock)
    log(14, "lock", "seed", "released lock npm", phase="released", seconds=60, **lock)
    log(19.8, "lock", "api", "holds lock npm", phase="holding", waited=0, **lock)
    log(20, "lock", "docs", "waits for lock npm, held by api", phase="waiting", holder="api", **lock)
    entries.sort(key=lambda entry: entry.time)
    return [Entry(e.time, e.kind, e.text, e.task, e.data, seq) for seq, e in enumerate(entries, 1)]
