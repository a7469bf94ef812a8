import pytest
from hypothesis import given

from dagmux.plan.graph import ancestors, descendants, link, validate, waves
from dagmux.plan.model import Lines, Task
from tests.support.graphs import graphs


def test_link_adds_each_implied_dependency_once():
    tasks = link(
        [
            Task("types", outputs=("User",), consumes=("User",)),
            Task("api", consumes=("User", "Nobody")),
            Task("ui", deps=("types",), consumes=("User",), follows="api"),
            Task("each", lines=Lines("ui")),
        ]
    )
    assert [task.implied for task in tasks] == [(), ("types",), ("api",), ("ui",)]
    assert link(tasks) == tasks


@pytest.mark.parametrize(
    ("tasks", "kind", "words"),
    [
        ([Task("a"), Task("a")], "duplicate_id", "2 tasks have the id `a`"),
        ([Task("land")], "reserved_id", "reserved"),
        ([Task("a\x1b[2J")], "bad_id", r"'a\x1b[2J'"),
        ([Task("x" * 101)], "bad_id", "100 characters"),
        ([Task(" ")], "bad_id", "cannot be"),
        ([Task("api"), Task("ui", deps=("apii",))], "unknown_dep", "Did you mean `api`?"),
        ([Task("a", outputs=("X",)), Task("b", outputs=("X",))], "duplicate_output", "a, b"),
        ([Task("a", deps=("a",))], "cycle", "a -> a"),
        (
            [Task("z", deps=("a",)), Task("a", deps=("b",)), Task("b", implied=("a",))],
            "cycle",
            ": a -> b -> a.",
        ),
    ],
)
def test_validate(tasks, kind, words):
    (finding,) = validate(tasks)
    assert (finding.level, finding.kind) == ("error", kind)
    assert words in finding.message


def test_a_chain_of_ten_thousand_needs_no_recursion():
    chain = [Task(f"t{n}", deps=(f"t{n - 1}",) if n else ()) for n in range(10_000)]
    assert validate(chain) == []
    assert waves(chain)["t9999"] == 10_000
    (cycle,) = validate([Task("t0", deps=("t9999",)), *chain[1:]])
    assert len(cycle.tasks) == 10_000
    assert len(cycle.message) < 400


@given(graphs())
def test_ancestors_descendants_and_waves_agree(tasks):
    by_id, depth = {task.id: task for task in tasks}, waves(tasks)
    assert validate(tasks) == []
    for id, task in by_id.items():
        assert ancestors(by_id, id) == {other for other in by_id if id in descendants(by_id, other)}
        assert depth[id] == 1 + max((depth[need] for need in task.needs), default=0)
