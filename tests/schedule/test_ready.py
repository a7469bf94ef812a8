from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from dagmux.plan.model import FINISHED_STATES, LETS_DEPENDENTS_START, LOCKING, STUCK, UNDER_WAY, Task
from dagmux.plan.territory import overlap
from dagmux.schedule import waits
from dagmux.schedule.ready import Board, Scheduler
from tests.support.graphs import graphs


def agent_of(task):
    return task.agent


def test_the_longest_chain_goes_first():
    scheduler = Scheduler([Task("lone"), Task("head"), Task("tail", deps=("head",))])
    assert scheduler.ready(Board({}, free=1)) == ["head"]
    assert scheduler.critical_path == ("head", "tail")


def test_a_dependency_counts_once_merged_or_skipped():
    scheduler = Scheduler([Task("a"), Task("b", deps=("a",))])
    for state in (*UNDER_WAY, *STUCK, *FINISHED_STATES):
        assert scheduler.ready(Board({"a": state}, free=1)) == (
            ["b"] if state in LETS_DEPENDENTS_START else []
        )


def test_every_wait_has_its_reason():
    scheduler = Scheduler(
        [
            Task("api", files=("src/",), locks=("db",)),
            Task("ui"),
            Task("e2e", deps=("api", "ui")),
            Task("fix", files=("src/x.py",)),
            Task("seed", locks=("db",)),
            Task("capped", agent="codex"),
            Task("later"),
            Task("docs"),
        ]
    )
    states = {"api": "running", "ui": "review"}
    board = Board(states, 0, held={"later": waits.NotSelected()}, agent_of=agent_of, room={"codex": 0})
    assert [waits.describe(scheduler.why(id, board)) for id in scheduler.tasks] == [
        "",
        "",
        "waits for api, ui",
        "overlaps api on src/x.py",
        "waits for lock db, held by api",
        "waits for codex, which is at its cap",
        "is not selected",
        "waits for a slot",
    ]


def test_review_keeps_the_territory_but_not_the_lock():
    tasks = [Task("a", files=("x",), locks=("db",)), Task("b", files=("x",)), Task("c", locks=("db",))]
    board = Board({"a": "review"}, free=2)
    assert Scheduler(tasks).ready(board) == ["c"]
    assert Scheduler(tasks, exclusive=False).ready(board) == ["b", "c"]
    assert Scheduler(tasks, shared=["x"]).ready(board) == ["b", "c"]


def test_a_reserved_task_needs_no_slot_and_goes_first():
    tasks = [Task("big", files=("x",), minutes=99), Task("piece", files=("x",), agent="codex", minutes=1)]
    for free in (0, 1):
        board = Board({}, free, frozenset({"piece"}), agent_of=agent_of, room={"codex": 0})
        assert Scheduler(tasks).ready(board) == ["piece"]


def test_attempts_at_one_task_run_together():
    tasks = [Task(id, files=("x",), candidate=True) for id in "ab"]
    assert Scheduler(tasks).ready(Board({}, free=2)) == ["a", "b"]


def test_a_deadlock_names_its_cause():
    tasks = [Task("a"), Task("b", deps=("a",)), Task("c", deps=("b",)), Task("d"), Task("e", deps=("e",))]
    scheduler = Scheduler(tasks)
    assert scheduler.deadlock(Board({"a": "failed"}, free=1)) == ""
    cause = scheduler.deadlock(Board({"a": "failed", "d": "blocked"}, free=1))
    assert cause == "a failed and holds up b, c; d is blocked; cycle: e -> e"


MOVES = {
    "running": ["checking", "checking", "checking", "failed"],
    "checking": ["review"],
    "review": ["approved"],
    "approved": ["merged", "merged", "merged", "skipped"],
}


@given(graphs(), st.integers(1, 4), st.data())
def test_the_rules_hold_in_any_order_of_events(tasks, slots, data):
    scheduler, states = Scheduler(tasks, slots=slots), {task.id: "pending" for task in tasks}

    def allowed(states):
        flying = [task for task in tasks if states[task.id] in UNDER_WAY]
        locks = [name for task in flying if states[task.id] in LOCKING for name in task.locks]
        return (
            len(flying) <= slots
            and len(locks) == len(set(locks))
            and sum(task.agent == "slow" for task in flying) <= 1
            and all(states[need] in LETS_DEPENDENTS_START for task in flying for need in task.needs)
            and not any(overlap(a.files, b.files) for a, b in combinations(flying, 2))
        )

    def board():
        flying = [task for task in tasks if states[task.id] in UNDER_WAY]
        room = {"slow": 1 - sum(task.agent == "slow" for task in flying)}
        return Board(dict(states), slots - len(flying), agent_of=agent_of, room=room)

    while True:
        started = scheduler.ready(board())
        assert all(states[id] == "pending" for id in started)
        states |= dict.fromkeys(started, "running")
        assert allowed(states)
        for id in (id for id, state in states.items() if state == "pending"):
            assert not allowed(states | {id: "running"}), "a task that could run was left waiting"
            assert scheduler.why(id, board()) not in (None, waits.Dispatch())
        if not (flying := [id for id, state in states.items() if state in UNDER_WAY]):
            break
        assert scheduler.deadlock(board()) == ""
        id = data.draw(st.sampled_from(flying))
        states[id] = data.draw(st.sampled_from(MOVES[states[id]]))

    assert bool(scheduler.deadlock(board())) == ("failed" in states.values())
    assert "failed" in states.values() or set(states.values()) <= FINISHED_STATES
