"""Memory through the real engine: what merged tasks leave, and what later briefs get."""

import json

from tests.support.merging import brief, put, task
from tests.support.rig import until

PRICES = put({"billing/price.py": "def round_price(cents: int) -> int:\n    return cents\n"})


def remembered(rig, *words):
    return {e["kind"]: e["text"] for e in json.loads(rig.dagmux("memory", "search", "--json", *words).stdout)}


def test_a_later_run_is_told_what_bears_on_it_until_that_is_forgotten(rig):
    script = PRICES + "dagmux worker note 'Tax is added last'; dagmux worker done -m 'Prices are rounded'"
    rig.start(task(rig, "prices", script))
    rig.wait_task("prices", "review")
    rig.dagmux("reject", "prices", "-m", "Never use floats")
    rig.wait_task("prices", "review", attempt=2)
    assert remembered(rig) == {}
    rig.dagmux("approve", "prices")
    entries = until(lambda: remembered(rig))
    assert entries.pop("feedback").endswith("Never use floats")
    assert entries == {
        "summary": "Prices are rounded",
        "note": "Tax is added last",
        "symbol": "billing/price.py: def round_price(cents: int) -> int",
    }

    (note,) = json.loads(rig.dagmux("memory", "search", "tax", "--json").stdout)
    rig.dagmux("memory", "forget", note["id"])
    rig.dagmux("memory", "add", "The logo must stay blue")
    near = task(rig, "near", "touch a", files=["billing/**"])
    rig.run(near, task(rig, "far", "touch b", files=["web/**"], prompt="Redraw the logo."), file="next.toml")
    assert "Never use floats" in brief(rig, "near") and "def round_price" in brief(rig, "near")
    assert "Tax" not in brief(rig, "near") and "blue" not in brief(rig, "near")
    assert "stay blue" in brief(rig, "far") and "floats" not in brief(rig, "far")


def test_a_dependent_gets_the_real_signatures_even_with_recall_off(rig):
    rig.configure(memory={"brief_bytes": 0})
    rig.dagmux("memory", "add", "A FACT", "--files", "b")
    rig.run(task(rig, "prices", PRICES), task(rig, "user", "touch b", deps=["prices"], files=["b"]))
    assert "billing/price.py: def round_price(cents: int) -> int" in brief(rig, "user")
    assert "A FACT" not in brief(rig, "user")


def test_a_reverted_task_is_forgotten(rig):
    rig.run(task(rig, "prices", PRICES))
    assert "symbol" in until(lambda: remembered(rig))
    rig.dagmux("revert", "prices")
    until(lambda: not remembered(rig), "the entries to go")


def test_past_durations_estimate_tasks_that_state_none(rig):
    job = task(rig, "prices", PRICES)
    plan = rig.plan(job, file="next.toml")

    def minutes():
        return json.loads(rig.dagmux("simulate", plan, "--json").stdout)["serial"]

    by_default = minutes()
    rig.run(job)
    until(lambda: remembered(rig))
    assert minutes() < by_default
    assert rig.dagmux("run", plan, "--dry-run").stdout == rig.dagmux("simulate", plan).stdout


def test_a_damaged_memory_is_reported_and_stops_nothing(rig):
    rig.dagmux("memory", "add", "A fact")
    (rig.repo / ".git/dagmux/memory.db").write_bytes(b"rubbish" * 100)
    rig.run(task(rig, "prices", PRICES), task(rig, "user", "touch b", deps=["prices"]))
    assert "damaged" in rig.dagmux("events").stdout
    assert "Move it away" in rig.dagmux("memory", "search", code=1).stderr


def test_what_a_dependency_reported_is_said_once(rig):
    first = task(rig, "prices", PRICES + "dagmux worker note 'Tax is added last'")
    rig.run(first, task(rig, "user", "touch b", deps=["prices"], files=["billing/**", "b"]))
    assert [brief(rig, "user").count(text) for text in ("Tax is added", "def round_price")] == [1, 1]


def test_an_investigator_is_told_too_unless_it_is_isolated(rig):
    rig.dagmux("memory", "add", "The logo must stay blue")
    keys = {"result": "r.md", "deps": ["prices"], "prompt": "Study the logo."}
    script = 'echo found > "$DAGMUX_RESULT"'
    rig.run(
        task(rig, "prices", PRICES),
        task(rig, "told", script, **keys),
        task(rig, "alone", script, isolated=True, **keys),
    )
    for text in ("stay blue", "def round_price"):
        assert text in brief(rig, "told") and text not in brief(rig, "alone")
