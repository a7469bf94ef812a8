"""What agents may run unasked in a run, and which of their requests are the same."""

import shlex
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from dagmux.agents.activity import AsksToRun
from dagmux.agents.permissions import WORKER_CHECK
from dagmux.config.permissions import arguments_of, parse
from dagmux.errors import Refused
from dagmux.run import log
from dagmux.run.kinds import AllowedBy
from dagmux.run.query import placement
from dagmux.run.state import Entry, Run, Worker
from dagmux.worker.command_line import words

LONGEST_SHARED = 10_000
"""A longer request may have been cut short, so that two of them only look the same."""
SOURCES: dict[AllowedBy, str] = {
    "config": "permissions.allow",
    "operator": "approve --always",
    "checks": "a check or gate",
}


class Allowed(NamedTuple):
    rule: str
    by: AllowedBy


def listed(run: Run, task: str | None = None) -> list[Allowed]:
    """All that is allowed: to the workers of one task, or to any."""
    found = [Allowed(rule, "config") for rule in run.config.permissions.allow]
    found += [Allowed(rule, "operator") for rule in run.head.allowed]
    if run.config.permissions.checks:
        tasks = run.tasks.values() if task is None else [run.tasks[task]]
        checks = [command for one in tasks for command in (*one.verify, one.until) if command]
        found += [Allowed(one, "checks") for one in (*checks, *run.config.gates.values(), WORKER_CHECK)]
    return [one for one in dict.fromkeys(found) if one.rule not in run.head.revoked]


def allowing(run: Run, task: str, asked: AsksToRun) -> Allowed | None:
    """The first rule that allows the command."""
    arguments = arguments_of(asked.command)
    for one in listed(run, task):
        if one.by == "checks":
            # A check is a line of shell and no pattern, so it allows itself and nothing else.
            is_same = asked.command.strip() == one.rule.strip()
            if not asked.leaves_sandbox and (is_same or (arguments and arguments == arguments_of(one.rule))):
                return one
        elif parse(one.rule).matches(asked.command):
            return one
    return None


def rule_for(worker: Worker) -> str:
    """The rule that `approve --always` makes of the worker's request."""
    hint = "Approve it this once, without --always."
    if not isinstance(worker.substate, AsksToRun):
        raise Refused("Only a request to run a command can be allowed for good, and this is none.", hint)
    if not (arguments := arguments_of(worker.substate.command)):
        raise Refused(
            "No rule covers an operator, substitution, redirection, glob or leading variable.", hint
        )
    if words(rule := shlex.join(arguments)) != arguments:
        raise Refused("No rule can be written for this command, since shells differ on its quoting.", hint)
    return rule


def still_allowing(run: Run, revoked: str) -> list[str]:
    """The rules in force that allow the command of a revoked rule."""
    rules = (one.rule for one in listed(run) if one.by != "checks")
    stem = revoked.strip().removesuffix(" *")
    matching = (rule for rule in dict.fromkeys(rules) if parse(rule).matches(stem))
    return [rule for rule in matching if parse(rule).takes_more or stem == revoked.strip()]


def asking(run: Run) -> list[Worker]:
    """The workers whose request waits for the operator's ruling, the longest waiting first."""
    return sorted((w for w in run.workers.values() if _waits(run, w)), key=lambda w: (w.since, w.id))


def asking_the_same(run: Run, worker: Worker) -> list[Worker]:
    """The workers that share one decision with `worker`, which is among them. The first has the decision."""
    if not _waits(run, worker) or not 0 < len(worker.detail) <= LONGEST_SHARED:
        return [worker]
    return [
        other for other in asking(run) if (other.detail, other.substate) == (worker.detail, worker.substate)
    ]


def _waits(run: Run, worker: Worker) -> bool:
    if not (worker.permission and worker.alive) or placement.absence(run, worker):
        return False
    progress = run.progress[worker.task]
    return not progress.questions and progress.state == ("checking" if worker.checker else "running")


def uses(entries: Iterable[Entry]) -> Counter[Allowed]:
    """How often each rule has answered a request."""
    events = (entry.event for entry in entries)
    return Counter(Allowed(one.rule, one.by) for one in events if isinstance(one, log.CommandAllowed))
