"""Formats whose tasks are records: Ralph, Cursor, Backlog.md and BMAD."""

import pytest

from tests.support.readers import SAMPLES, STORIES, by_id, kinds, load, waits


def test_ralph_s_stories_run_by_priority(tmp_path):
    stories = [
        {"id": "a", "title": "A", "priority": 3, "passes": False, "acceptanceCriteria": ["It adds up"]},
        {"id": "b", "title": "B", "priority": 1, "passes": True},
        {"id": "c", "title": "C", "priority": 2, "passes": False, "dependsOn": []},
    ]
    plan = load(tmp_path, {"prd.json": {"branchName": "ralph/bill", "userStories": stories}})
    assert (plan.name, waits(plan)) == ("bill", {"b": "", "c": "b", "a": "b c"})
    assert plan.tasks[0].done and "It adds up" in plan.tasks[2].prompt


def test_ralph_s_stated_dependencies_replace_the_order(tmp_path):
    stories = [{"id": id, "title": id, "dependsOn": on} for id, on in (("a", []), ("b", ["a"]), ("c", ["a"]))]
    assert waits(load(tmp_path, {"prd.json": {"userStories": stories}})) == {"a": "", "b": "a", "c": "a"}


def test_ralph_s_plain_list_runs_in_order(tmp_path):
    stories = [{"description": f"Part {n}", "steps": [f"Try {n}"], "passes": False} for n in (1, 2, 3)]
    plan = load(tmp_path, {"prd.json": stories})
    assert (plan.format, waits(plan)) == ("ralph", {"1": "", "2": "1", "3": "1 2"})
    assert "Try 2" in plan.tasks[1].prompt


def test_cursor_s_todos(tmp_path):
    todos = (
        "  - {id: a, content: A, status: completed}\n  - {id: b, content: B, status: in_progress}\n"
        "  - id: c\n    content: `C`: not YAML\n    dependencies: [a]\n"
        "  - {id: d, content: D, status: cancelled}\n"
    )
    plan = load(tmp_path, {"x.plan.md": f"---\ntodos:\n{todos}---\n\nGuests are hungry.\n\n- [ ] It works\n"})
    assert waits(plan) == {"a": "", "b": "a", "c": "a", "d": "a b c"}
    assert plan.tasks[0].done and "Guests are hungry." in plan.tasks[1].prompt
    assert kinds(plan) == {("left_out",), ("already_started", "b"), ("set_aside", "d")}


def backlog(id, *keys, status="To Do"):
    text = "\n".join(
        ["---", f"id: task-{id}", "title: Work", f"status: {status}", *keys, "---", "- [ ] #1 Fast"]
    )
    return {f"backlog/tasks/task-{id} - Work.md": text}


def test_cursor_s_todos_that_are_struck_out_or_have_an_unknown_status(tmp_path):
    boxes = "# Shop\n\n## To-dos\n\n- [ ] ~~Soups~~ <!-- dropped -->\n- [ ] Cakes\n"
    for format in ("cursor", "checklist"):
        plan = load(tmp_path, {"shop.plan.md": boxes}, format=format)
        assert [bool(task.skip) for task in plan.tasks] == [True, False]
    todos = (
        "---\ntodos:\n  - {id: a, content: A, status: dnf}\n  - {id: b, content: B, status: pending}\n---\n"
    )
    assert kinds(load(tmp_path, {"shop.plan.md": todos})) == {("unknown_status", "a")}


def test_backlog_s_parents_statuses_and_finished_files(tmp_path):
    files = {
        "backlog/config.yml": 'statuses: ["To Do", "In Progress", "Live"]\n',
        "backlog/completed/task-9 - Old.md": "",
        **backlog(1, status="Live"),
        **backlog(2, "dependencies: [task-3, task-9]"),
        **backlog(2.1, "parent_task_id: task-2"),
        **backlog(3, status="In Progress"),
    }
    plan = load(tmp_path, files, "backlog")
    assert waits(plan) == {"task-1": "", "task-2": "task-2.1 task-3", "task-2.1": "task-3", "task-3": ""}
    assert plan.tasks[0].done and kinds(plan) == {("left_out",), ("already_started", "task-3")}
    [task] = load(tmp_path, backlog(3)).tasks
    assert "#1 Fast" in task.prompt


def test_backlog_s_own_statuses_are_skipped_or_warned_of(tmp_path):
    files = {"backlog/config.yml": 'statuses: ["To Do", "Someday", "Live", "Wontfix"]\n'}
    for number, status in enumerate(("To Do", "Someday", "Live", "Wontfix"), 1):
        files |= backlog(number, status=status)
    plan = load(tmp_path, files, "backlog")
    assert [(task.done, task.skip) for task in plan.tasks[2:]] == [(True, ""), (False, "cancelled")]
    assert kinds(plan) == {("unknown_status", "task-2"), ("set_aside", "task-4")}


STORY = "# Story 1.1: Menu\n\nStatus: ready-for-dev\n\n## Tasks / Subtasks\n\n- [ ] Soups\n- [ ] Cakes\n"


@pytest.mark.parametrize("source", [STORIES, "_bmad-output", "_bmad-output/planning-artifacts/epics.md"])
def test_bmad_joins_the_sprint_status_the_epics_and_the_story_files(tmp_path, source):
    plan = load(tmp_path, SAMPLES["bmad"][1] | {f"{STORIES}/1-1-menu.md": STORY}, source)
    assert waits(plan) == {"1.1": "", "1.2": "1.1"}
    assert "Cakes" in plan.tasks[0].prompt and "Add up." in plan.tasks[1].prompt
    assert all("Guests are hungry." in task.prompt for task in plan.tasks)


@pytest.mark.parametrize(("status", "done"), [("ready-for-dev", False), ("review", False), ("Done", True)])
def test_one_bmad_story_is_one_task(tmp_path, status, done):
    plan = load(tmp_path, {"docs/stories/1.1.story.md": STORY.replace("ready-for-dev", status)})
    assert by_id(plan, "done") == {"1.1": done}


def test_a_story_that_only_its_own_file_calls_done_is_warned_of(tmp_path):
    story = {f"{STORIES}/1-1-menu.md": STORY.replace("ready-for-dev", "done")}
    plan = load(tmp_path, SAMPLES["bmad"][1] | story, STORIES)
    assert not plan.tasks[0].done and ("disputed_status", "1.1") in kinds(plan)


def test_an_epic_with_a_prefix_is_no_story(tmp_path):
    sprint = "development_status:\n  extra-epic-1: in-progress\n  1-1-menu: backlog\n"
    assert list(waits(load(tmp_path, {"sprint-status.yaml": sprint}))) == ["1.1"]


def test_a_sprint_entry_may_be_empty_or_a_mapping(tmp_path):
    text = "development_status:\n  1-1-menu:\n    title: Menu\n    status: done\n  1-2-bill:\n"
    text += "  1-3-tip: backlog\n"
    plan = load(tmp_path, {"sprint-status.yaml": text})
    assert by_id(plan, "done") == {"1.1": True, "1.2": False, "1.3": False}


def test_colour_codes_in_a_todo_are_dropped(tmp_path):
    text = "---\ntodos:\n  - id: a\n    content: \x1b[31mList the dishes\x1b[0m\n---\n"
    assert load(tmp_path, {"x.plan.md": text}).tasks[0].title == "List the dishes"
