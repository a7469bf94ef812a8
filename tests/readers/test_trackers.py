"""Task Master, beads, GitCore and dev-loop."""

import pytest

from dagmux.errors import Invalid
from tests.support.readers import bead, by_id, jsonl, kinds, load, waits


def entry(id, *deps, **fields):
    return {"id": id, "title": f"Task {id}", "status": "pending", "dependencies": list(deps), **fields}


def test_task_master_references_of_any_type(tmp_path):
    steps = [entry(1, details="Sharpen it"), entry(2, 1, "2.3"), entry(3, status="done", details="Old")]
    tasks = [entry(1, status="completed"), entry("2", 1.0), entry(3, 1.2, "1"), entry(4, subtasks=steps)]
    plan = load(tmp_path, {"tasks.json": {"tasks": tasks}})
    assert by_id(plan, "needs") == {"1": (), "2": ("1",), "3": ("1",), "4": ("2",)}
    assert plan.tasks[0].done and "Sharpen it" in plan.tasks[3].prompt and "Old" not in plan.tasks[3].prompt


def test_task_master_priorities_and_what_is_set_aside(tmp_path):
    aside = [entry(1, status="cancelled"), entry(2, 1), entry(3, status="deferred"), entry(4, 3)]
    plan = load(
        tmp_path, {"tasks.json": {"tasks": [*aside, entry(5, priority="high", status="in-progress")]}}
    )
    expected = [
        ("5", ""),
        ("1", "cancelled"),
        ("2", ""),
        ("3", "deferred"),
        ("4", "waits for `3`, which is set aside"),
    ]
    assert list(by_id(plan, "skip").items()) == expected
    assert ("already_started", "5") in kinds(plan)


def test_task_master_tags(tmp_path):
    files = {"tasks.json": {"spike": {"tasks": [entry(1)]}, "next": {"tasks": [entry(7)]}}}
    plan = load(tmp_path, files, "tasks.json#next")
    assert (list(by_id(plan)), plan.name, plan.source) == (["7"], "next", f"{tmp_path}/tasks.json#next")
    with pytest.raises(Invalid, match=r"tasks\.json#TAG`: spike, next"):
        load(tmp_path, files)
    with pytest.raises(Invalid, match="Did you mean `next`"):
        load(tmp_path, files, "tasks.json#nxt")


def test_a_value_of_the_wrong_type_is_placed(tmp_path):
    with pytest.raises(Invalid, match=r"tasks\.json: .*tasks\[1\]\.id"):
        load(tmp_path, {"tasks.json": {"tasks": [entry(1), entry(None)]}})
    with pytest.raises(Invalid, match=r"issues\.jsonl:3: not valid JSON"):
        load(tmp_path, {"issues.jsonl": jsonl(bead("a"), bead("b")) + "<<<<<<< HEAD\n"})


def test_beads_edges(tmp_path):
    issues = jsonl(
        bead("first"),
        bead("epic", ("blocks", "first"), issue_type="epic"),
        bead("child", ("parent-child", "epic")),
        bead("leaf", ("parent-child", "child")),
        bead("after", ("waits-for", "child"), ("related", "epic"), ("blocks", "gone")),
        bead("gone", status="tombstone"),
        {"_type": "memory", "key": "k"},
    )
    plan = load(tmp_path, {"issues.jsonl": issues})
    assert waits(plan) == {
        "first": "",
        "epic": "child first leaf",
        "child": "first leaf",
        "leaf": "first",
        "after": "first leaf",
    }
    assert by_id(plan)["epic"].run == "true" and by_id(plan)["after"].external == ("gone",)


def test_beads_that_are_not_for_now(tmp_path):
    issues = [
        bead("later", status="deferred", issue_type="task"),
        bead("then", ("blocks", "later")),
        bead("empty", issue_type="epic"),
        bead("rescue", ("conditional-blocks", "now")),
        bead("now", priority=0),
    ]
    plan = load(tmp_path, {"list.json": issues})
    assert [task.id for task in plan.tasks if not task.skip] == ["now"] == [plan.tasks[0].id]


def test_a_lone_bead(tmp_path):
    assert load(tmp_path, {"issues.jsonl": jsonl(bead("a", status="closed"))}).tasks[0].done


def test_gitcore_ledgers(tmp_path):
    features = [
        {"name": "Context Engine", "status": "beta", "passes": True},
        {
            "id": "b",
            "status": "stable",
            "passes": False,
            "implemented_in": "src/a.rs, src/b/ (new)",
            "tests": "cargo test b",
        },
        {"id": "c", "progress_pct": 100, "tests": "12 passing"},
        {"id": "d", "progress_pct": 10, "dependencies": ["b"], "steps": ["Load it"], "tests": ["tests/d.rs"]},
    ]
    plan = load(tmp_path, {"features.json": {"features": features}})
    assert by_id(plan, "done") == {"Context Engine": True, "b": False, "c": True, "d": False}
    assert [task.verify for task in plan.tasks] == [(), ("cargo test b",), (), ()]
    assert plan.tasks[1].files == ("src/a.rs", "src/b/")
    assert plan.tasks[3].deps == ("b",) and "- Load it" in plan.tasks[3].prompt
    assert by_id(load(tmp_path, {"features.json": {"features": {"x": {"status": "done"}}}}), "done") == {
        "x": True
    }


def test_dev_loop_with_its_folders(tmp_path):
    nodes = [
        {"id": "a", "outputs": ["User"]},
        {"id": "b", "deps": ["a"], "files": ["src/**"]},
        {"id": "c"},
        {"id": "../d"},
    ]
    files = {
        "graph.json": {"tasks": nodes},
        "status/a.json": {"phase": "approved"},
        "status/b.json": {"phase": "impl_done"},
        "status/c.json": "{torn",
        "d.json": {"phase": "done"},
        "briefs/b.md": "Build the thing.",
    }
    plan = load(tmp_path, files)
    assert by_id(plan, "done") == {"a": True, "b": False, "c": False, "../d": False}
    assert (plan.tasks[1].prompt, plan.tasks[1].files, plan.tasks[0].outputs) == (
        "Build the thing.",
        ("src/**",),
        ("User",),
    )
    assert kinds(plan) == {("unmerged", "a"), ("already_started", "b"), ("no_prompt", "c", "../d")}


def test_gitcore_features_in_other_words(tmp_path):
    feature = {
        "files": ["src/a.rs"],
        "steps": [{"do": "Load it"}],
        "acceptance_criteria": ["It is quick"],
        "notes": "Mind the cache",
        "tests": ["covered by e2e", "integration tests", "CI=1 make test"],
    }
    (task,) = load(tmp_path, {"features.json": {"features": [feature]}}).tasks
    assert (task.files, task.verify) == (("src/a.rs",), ("CI=1 make test",))
    assert all(part in task.prompt for part in ("Load it", "- It is quick", "the cache", "covered by e2e"))
