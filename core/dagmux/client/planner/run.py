"""The planner's run: one task, which hands in a TOML plan, and whose check is `dagmux check`."""

import zlib
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from dagmux.base.text import tail
from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.client.prepare import Options, has_consent, prepare
from dagmux.config.load import load_config
from dagmux.config.model import Config
from dagmux.errors import Refused
from dagmux.plan.model import STUCK, Plan, Task
from dagmux.run.requests import Abort
from dagmux.run.state import FINISHED, Run

ROUNDS = 3
PLANNER = Task(
    id="planner",
    title="Write the plan",
    result="plan.toml",
    verify=('dagmux check --strict "$DAGMUX_RESULT"',),
    review="auto",
    max_rework=ROUNDS - 1,
)


class Draft(NamedTuple):
    content: bytes
    remains: str
    """What the check still finds; empty where the draft was accepted."""


def instructions(name: str) -> str:
    return files(__package__).joinpath(f"{name}.md").read_text("utf-8")


def writing_task(goal: str) -> Task:
    """The planner's task of writing a plan for `goal`."""
    return replace(PLANNER, prompt=instructions("write").replace("{goal}", goal.strip()))


def start_planner(client: Client, task: Task, *, yes: bool = False) -> tuple[RunHandle, int]:
    """The planner's run, and the number of its last event before now. The same task again resumes it."""
    told = replace(task, prompt=task.prompt + _repository_facts(load_config(client.repo.root)))
    plan = Plan("planning", _source(client, task), "planner", (told,), slots=1)
    start = prepare(client, plan, Options(yes=yes))
    handle = client.run(start.setup.name)
    after = handle.last_event()
    handle.request(replace(start, yes=yes or has_consent(client, start.setup)))
    return handle, after


def _repository_facts(config: Config) -> str:
    """What the plan's workers will find done and be judged by, so that the plan repeats none of it."""
    facts = {
        "These commands set up each worktree, so no task needs to repeat them": config.worktree.setup,
        "These gates judge every task once it is merged, so each task must leave them passing, and `verify` "
        "need not repeat them": tuple(config.gates.values()),
        "Several tasks may add to these files at once, so they order nothing": config.merge.shared,
    }
    parts = [
        f"{heading}:\n\n" + "\n".join(f"- `{item}`" for item in items)
        for heading, items in facts.items()
        if items
    ]
    return "\n## This repository\n\n" + (
        "\n\n".join(parts) or "It has no set-up, no gates and no shared files."
    )


def has_ended(run: Run) -> bool:
    return run.state in FINISHED or run.progress[PLANNER.id].state in STUCK


def draft_of(handle: RunHandle) -> Draft:
    """What a planner that has ended handed in last. The run of one that failed is aborted."""
    run, path = handle.load(), handle.result_path(PLANNER)
    progress = run.progress[PLANNER.id]
    content = path.read_bytes() if path.exists() else None
    if content is not None and progress.state == "merged":
        return Draft(content, "")
    if run.state not in FINISHED:
        handle.request(Abort())
    remains = "\n".join(tail(check.output) for check in progress.checks if not check.passed)
    if content is None:
        hint = f"`dagmux --run {run.name} logs {PLANNER.id}` shows what it did."
        raise Refused(f"The planner handed in no plan: {progress.reason or remains or run.state}", hint)
    return Draft(content, remains or progress.reason or run.state)


def forget_draft(handle: RunHandle) -> None:
    """Removes the draft, so that the same task again is planned anew."""
    handle.result_path(PLANNER).unlink(missing_ok=True)


def save(content: bytes, output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(content)


def _source(client: Client, task: Task) -> str:
    """What identifies the planner's run: that of the same request, unless its draft has been collected."""
    request = f"planner:{zlib.crc32(task.prompt.encode(errors='replace')):08x}"
    earlier = [
        (setup, head) for setup, head in client.records() if setup.source.rpartition(":")[0] == request
    ]
    for setup, head in earlier[-1:]:
        if head.state not in FINISHED or client.run(setup.name).result_path(PLANNER).exists():
            return setup.source
    return f"{request}:{len(earlier)}"
