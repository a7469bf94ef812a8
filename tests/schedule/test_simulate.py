import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.shapes import SHAPES, measure, shapes
from dagmux.config.model import AgentConfig, Config
from dagmux.plan.model import Task
from dagmux.schedule.ready import Board, Scheduler
from dagmux.schedule.simulate import propose_slots, remaining_minutes, simulate
from tests.support.graphs import cli, graphs

UNEVEN = [Task("slow", minutes=30), Task("quick", minutes=10), Task("next", deps=("quick",), minutes=20)]


@given(graphs(), st.integers(1, 4))
def test_the_simulation_is_what_the_scheduler_would_do(tasks, slots):
    scheduler, states, ends, now, spans = Scheduler(tasks, slots=slots), {}, {}, 0, []
    while True:
        for id in scheduler.ready(Board(dict(states), slots - len(ends))):
            states[id], ends[id] = "running", now + scheduler.minutes[id]
            spans.append((id, now, ends[id]))
        if not ends:
            break
        now = min(ends.values())
        states |= {id: "merged" for id, end in ends.items() if end == now}
        ends = {id: end for id, end in ends.items() if end > now}
    result = simulate(tasks, Config(), slots)
    assert result.schedule == spans
    assert len(spans) == len(tasks)
    assert result.lower_bound <= result.makespan == now <= result.serial


@pytest.mark.skipif(not SHAPES.exists(), reason="the real shapes are not here")
@pytest.mark.parametrize("slots", [2, 3, 4])
def test_real_shapes_are_never_behind_waves_and_close_to_the_optimum(slots):
    figures = measure(shapes(SHAPES), slots)
    assert figures.behind == 0
    assert 1 <= figures.over_optimum < 1.005


def test_an_agents_cap_and_finished_tasks_count():
    config = Config(agent="codex", agents={"codex": AgentConfig(max_slots=1)})
    result = simulate([Task("old", done=True), Task("off", skip="deferred"), *UNEVEN], config, 3)
    assert (result.makespan, len(result.schedule)) == (60, 3)


def test_the_proposal_is_the_fewest_slots_that_do():
    proposal = propose_slots(UNEVEN, Config())
    assert (proposal.slots, proposal.minutes) == (2, 30)
    assert "attention" in proposal.reason
    assert "usage budget" in proposal.reason
    wide = [Task(f"t{n}") for n in range(40)]
    assert [propose_slots(wide, Config(max_slots=most)).slots for most in (None, 3, 50)] == [8, 3, 8]
    assert propose_slots([Task("a", done=True)], Config()).slots == 1


def test_remaining_minutes():
    def left(slots, elapsed, **states):
        return remaining_minutes(UNEVEN, states, slots, Config(), elapsed)

    assert left(2, {}) == 30
    assert left(1, {"slow": 25}, slow="running", quick="review") == 25
    assert left(2, {"slow": 99}, slow="running", quick="merged", next="skipped") == 3
    assert left(2, {}, slow="merged", quick="merged", next="merged") == 0


def test_the_command_prints_json_or_a_chart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join(f'[[task]]\nid = "{t.id}"\ndeps = {list(t.deps)}\nminutes = {t.minutes}\n' for t in UNEVEN)
    (tmp_path / "p.toml").write_text(text)
    env = {"XDG_CONFIG_HOME": str(tmp_path), "DAGMUX_MAX_SLOTS": "2", "COLUMNS": "60"}
    assert json.loads(cli("simulate", "p.toml", "--slots", 5, "--json", **env).stdout) == {
        "slots": 2,
        "serial": 60,
        "waves": 50,
        "makespan": 30,
        "lower_bound": 30,
        "schedule": [
            {"id": "slow", "start": 0, "end": 30},
            {"id": "quick", "start": 0, "end": 10},
            {"id": "next", "start": 10, "end": 30},
        ],
    }
    lines = cli("simulate", "p.toml", "--slots", 5, **env).stdout.splitlines()
    assert lines[0] == "p: 3 tasks on 2 slots (max_slots lowers 5 to 2)"
    assert lines[2:5] == [f"slow   {'█' * 44} 30m", f"quick  {'▒' * 15} 10m", f"next   {'▒' * 29:>44} 20m"]
    assert "speed-up  1.00x  2.00x" in lines
