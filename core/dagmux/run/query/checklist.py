"""What `dagmux worker check` is told: the commands that will judge a task, and what its diff shows."""

from collections.abc import Sequence

from msgspec import json

from dagmux.run.evidence import CheckResult
from dagmux.run.state import Run


def checklist(run: Run, id: str, findings: Sequence[CheckResult], flags: Sequence[str]) -> str:
    """The JSON that `worker/check.py` reads. The gates do not judge a task that merges nothing."""
    task = run.tasks[id]
    commands = [("until", task.until)] if task.until else []
    commands += [("verify", command) for command in task.verify]
    gates = {} if task.result else run.config.gates
    commands += [(f"gate {name}", command) for name, command in gates.items()]
    names: dict[str, list[str]] = {}
    for name, command in commands:
        names.setdefault(command, []).append(name)
    content = {
        "findings": [{"name": one.name, "passed": one.passed, "output": one.output} for one in findings],
        "flags": flags,
        "set_up": run.config.worktree.setup,
        "set_up_inputs": run.config.worktree.setup_inputs,
        "commands": [
            {"name": ", ".join(roles), "command": command, "is_gate": command in gates.values()}
            for command, roles in names.items()
        ],
    }
    return json.encode(content).decode()
