"""Reading a plan for its run. A run keeps the reader that it began with, or its tasks would change."""

from msgspec.structs import replace

from dagmux.client.connection import Client
from dagmux.errors import Refused
from dagmux.formats.load import load_plan
from dagmux.formats.read import identify
from dagmux.formats.registry import FORMATS, named
from dagmux.plan.model import Finding, Plan
from dagmux.run.state import FINISHED, Setup


def load_for_run(
    client: Client, source: str, *, chain: bool = False, format: str | None = None, name: str | None = None
) -> Plan:
    """The plan at `source`, for the run `name` or else for the plan's own run."""
    root = client.repo.root
    path, suggested = identify(source, format)
    earlier = continued_run(client, path, name)
    wanted = named(format).name if format is not None else suggested
    if earlier is None or earlier.format == wanted or earlier.format not in FORMATS:
        return load_plan(source, root, chain=chain, format=format)
    began = f"The run `{earlier.name}` began with this plan read as {FORMATS[earlier.format].title}"
    remedy = "To read it another way, abort that run or, once it has ended, name a new one with --run."
    if format is None:
        plan = load_plan(source, root, chain=chain, format=earlier.format)
        kept = Finding("info", "kept_reader", (), f"{began}, and keeps that reading. {remedy}")
        return replace(plan, findings=(kept, *plan.findings))
    if client.heads()[earlier.name].started is not None:
        raise Refused(f"{began}, so it cannot go on with --format {format}.", remedy)
    return load_plan(source, root, chain=chain, format=format)


def continued_run(client: Client, source: str, name: str | None = None) -> Setup | None:
    """The run that running the plan at the resolved `source` would continue, if there is one."""
    own = [
        (setup, head)
        for setup, head in client.records()
        if setup.source == source and not head.aborted and name in (None, setup.name)
    ]
    live = [(setup, head) for setup, head in own if head.state not in FINISHED]
    return (live or own)[-1][0] if own else None
