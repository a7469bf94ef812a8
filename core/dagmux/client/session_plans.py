"""Proposing the plan that a session has handed in. The engine runs this in the operator's environment."""

import sys
from pathlib import Path

from msgspec.structs import replace

from dagmux.client.connection import Client
from dagmux.client.prepare import Options, prepare
from dagmux.errors import DagmuxError, Refused
from dagmux.plan.load import load_plan


def propose(client: Client, path: Path, base: str) -> str:
    """An agent wrote this plan, so it never changes a run that is past Gate 1."""
    plan = load_plan(str(path), client.repo.root)
    for setup, head in client.records():
        if setup.source == plan.source and head.started and not head.aborted:
            raise Refused(f"Its earlier plan has started, as `{setup.name}`.", "Give the file another name.")
    start = prepare(client, replace(plan, base=plan.base or base), Options())
    client.request(start.setup.name, start)
    return f"The plan waits for the operator at Gate 1, as the run `{start.setup.name}`."


if __name__ == "__main__":
    try:
        print(propose(Client.open(), Path(sys.argv[1]), sys.argv[2]))
    except DagmuxError as error:
        sys.exit(str(error))
