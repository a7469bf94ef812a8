"""The rows that release 0.1 wrote, as today's records.

A reader converts them each time, and the engine stores the result once (`migration`). Both use these
functions, so a run reads the same before and after the migration.
"""

from typing import Any

from msgspec.structs import replace

from dagmux.config import pins
from dagmux.run.from_v1 import upgraded
from dagmux.run.query.plan_summary import fingerprint
from dagmux.run.state import Run, Setup
from dagmux.storage import rows


def decode(kind: str, body: bytes) -> Any:
    """Return the record in a row of version 1."""
    record = rows.decode(kind, body)
    if isinstance(record, Setup):
        config = pins.with_settings(record.config, pins.RELEASE_0_1)
        return replace(record, config=config, pinned=tuple(pins.RELEASE_0_1))
    return upgraded(record)


def with_gate_1_kept(run: Run) -> Run:
    """Keep an open Gate 1 the same decision, with the same `rev`.

    Its subject is a digest of the tasks and the configuration. The pins change the configuration's text
    but not what the run will do, so the operator is not asked anew.
    """
    gate = run.decisions.get("start")
    if run.state != "proposed" or gate is None or gate.subject == (subject := fingerprint(run)):
        return run
    return replace(run, decisions=run.decisions | {"start": replace(gate, subject=subject)})
