from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dagmux.report.history import Contest, LockTotal, contested_files, lock_totals, spans
from dagmux.run.evidence import Change
from dagmux.run.lifecycle import MOVES
from dagmux.run.state import Entry, Progress
from tests.support.runs import run_of, tasks_of


def moved(time, task, state):
    return Entry(time, "task", "", task, {"state": state})


def run_is(time, state):
    return Entry(time, "run", "", None, {"state": state})


def lock(time, task, phase, name="npm", **data):
    return Entry(time, "lock", "", task, {"name": name, "phase": phase, **data})


def test_a_life_is_cut_into_work_and_each_kind_of_wait():
    entries = [
        run_is(0, "running"),
        moved(1, "a", "running"),
        lock(2, "a", "waiting"),
        lock(4, "a", "holding"),
        Entry(5, "activity", "", "a", {"activity": "limited"}),
        Entry(7, "activity", "", "a", {"activity": "working"}),
        Entry(8, "decision", "", "a", {"id": "a", "kind": "question"}),
        Entry(9, "decided", "", "a", {"id": "a", "kind": "question"}),
        moved(10, "a", "checking"),
        moved(11, "a", "review"),
        moved(14, "a", "approved"),
        moved(15, "a", "merged"),
    ]
    found = spans(run_of(tasks_of("a b:a c:b")), entries, now=20)
    assert found["a"] == [
        (0, 1, "slot"),
        (1, 2, "working"),
        (2, 4, "lock"),
        (4, 5, "working"),
        (5, 7, "limit"),
        (7, 8, "working"),
        (8, 9, "operator"),
        (9, 10, "working"),
        (10, 11, "checking"),
        (11, 14, "operator"),
        (14, 15, "merging"),
    ]
    assert found["b"] == [(15, 20, "slot")]
    assert found["c"] == []


def test_nobody_waits_for_a_slot_before_gate_one_or_during_a_pause():
    entries = [run_is(0, "proposed"), run_is(5, "running"), run_is(6, "paused"), run_is(9, "running")]
    assert spans(run_of(tasks_of("a")), entries, 10)["a"] == [(5, 6, "slot"), (9, 10, "slot")]


def test_a_piece_waits_from_its_acceptance_and_its_parent_until_then():
    entries = [
        run_is(0, "running"),
        moved(0, "a", "running"),
        Entry(2, "decision", "", "a", {"id": "piece", "kind": "split"}),
        Entry(6, "decided", "", "a", {"id": "piece", "kind": "split"}),
        Entry(6, "graph", "", "piece", {"added": ["piece"]}),
    ]
    assert spans(run_of(tasks_of("a piece")), entries, 10) == {
        "a": [(0, 2, "working"), (2, 6, "operator"), (6, 10, "working")],
        "piece": [(6, 10, "slot")],
    }


def test_a_task_from_an_edited_plan_waits_from_the_edit():
    entries = [run_is(0, "running"), Entry(7, "graph", "", None, {"added": ["b"]})]
    assert spans(run_of(tasks_of("a b")), entries, 9) == {"a": [(0, 9, "slot")], "b": [(7, 9, "slot")]}


def test_a_task_that_was_done_before_the_run_holds_nobody_up():
    run = run_of(tasks_of("old new:old"), {"old": Progress("merged")})
    assert spans(run, [run_is(0, "running")], 3) == {"old": [], "new": [(0, 3, "slot")]}


def test_time_stops_when_the_run_ends():
    run = run_of(tasks_of("a"))
    run = replace(run, head=replace(run.head, state="aborted", ended=5))
    entries = [run_is(0, "running"), moved(0, "a", "running"), moved(2, "a", "failed"), run_is(5, "aborted")]
    assert spans(run, entries, 1000)["a"] == [(0, 2, "working"), (2, 5, "operator")]


@given(st.lists(st.tuples(st.integers(-2, 5), st.sampled_from("abc"), st.sampled_from(sorted(MOVES)))))
def test_spans_are_in_order_and_apart_even_if_the_clock_is_set_back(steps):
    time, states, entries = 100, dict.fromkeys("abc", "pending"), [run_is(100, "running")]
    for pause, task, move in steps:
        sources, target = MOVES[move]
        if states[task] in sources:
            time, states[task] = time + pause, target
            entries.append(moved(time, task, target))
    for life in spans(run_of(tasks_of("a b:a c")), entries, time + 1).values():
        assert all(span.start < span.end for span in life)
        assert all(one.end <= other.start for one, other in pairwise(life))
        assert all((one.end, one.kind) != (other.start, other.kind) for one, other in pairwise(life))


def test_lock_totals_count_each_wait_once():
    entries = [
        lock(0, "a", "holding", name="db", waited=0),
        lock(0, "a", "holding", waited=0),
        lock(1, "b", "waiting", waited=0),
        lock(4, "a", "released", waited=0, seconds=4),
        lock(4, "b", "holding", waited=3),
        lock(6, "b", "killed", waited=3, seconds=5),
    ]
    assert lock_totals(run_of(tasks_of("a b")), entries, 9) == [("npm", 2, 3, 6), ("db", 1, 0, 0)]


def test_a_tasks_own_locks_count_as_locks_and_not_as_slots():
    run = run_of([replace(task, locks=("db",)) for task in tasks_of("a b")])
    entries = [
        run_is(0, "running"),
        moved(0, "a", "running"),
        moved(3, "a", "checking"),
        moved(4, "a", "review"),
        moved(6, "b", "running"),
    ]
    assert spans(run, entries, 9)["b"] == [(0, 4, "lock"), (4, 6, "slot"), (6, 9, "working")]
    assert lock_totals(run, entries, 9) == [LockTotal("db", 2, 4, 7)]


def test_contested_files_put_conflicts_first_and_leave_out_what_one_task_owns():
    def changed(*paths):
        return Progress("merged", changes=tuple(Change(path, "M") for path in paths))

    run = run_of(tasks_of("a b"), {"a": changed("calm", "hot", "mine"), "b": changed("calm", "hot")})
    entries = [
        Entry(1, "collision", "", None, {"tasks": ["a", "b"], "paths": ["hot"]}),
        Entry(2, "merge", "", "b", {"rung": "structural", "paths": ["hot"]}),
    ]
    assert contested_files(run, entries) == [
        Contest("hot", ("a", "b"), 1, 1),
        Contest("calm", ("a", "b"), 0, 0),
    ]
