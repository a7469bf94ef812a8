import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dagmux.formats.read import read
from dagmux.formats.shared import json_edit
from dagmux.formats.writeback import mark_done, own_files
from tests.support.readers import SAMPLES, by_id, gsd, load

SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last line break": str.rstrip,
}
MARKS = {
    "checklist": ("[ ]", "[x]"),
    "speckit": ("[ ]", "[x]"),
    "kiro": ("[ ]", "[x]"),
    "taskmaster": ('"pending"', '"done"'),
    "beads": ('"open"', '"closed"'),
    "gitcore": ("false", "true"),
    "devloop": ('"pending"', '"merged"'),
    "github": ('"OPEN"', '"CLOSED"'),
    "openspec": ("[ ]", "[x]"),
    "superpowers": ("[ ]", "[x]"),
    "conductor": ("[ ]", "[x]"),
    "steps": ("[ ]", "[x]"),
    "cursor": ("pending", "completed"),
    "ralph": ("false", "true"),
    "backlog": ("To Do", "Done"),
    "bmad": ("ready-for-dev", "done"),
}


def mark(root, task, summary=""):
    files = mark_done(
        task, root, summary, lambda path: (root / path).read_bytes() if (root / path).exists() else None
    )
    for path, data in files.items():
        (root / path).write_bytes(data)
    return files


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("format", MARKS)
def test_one_word_changes_and_the_task_reads_as_done(tmp_path, format, saved):
    source, files = SAMPLES[format]
    files = {name: SAVED[saved](text) for name, text in files.items()}
    first, second = load(tmp_path, files, source).tasks
    [(path, data)] = mark(tmp_path, first).items()
    (old, new), text = MARKS[format], files[path]
    assert data.decode() in [
        text[: m.start()] + new + text[m.end() :] for m in re.finditer(re.escape(old), text)
    ]
    assert by_id(read(str(tmp_path / source), tmp_path), "done") == {first.id: True, second.id: False}
    assert mark(tmp_path, first) == {}
    mark(tmp_path, second)
    assert all(task.done for task in read(str(tmp_path / source), tmp_path).tasks)


@pytest.mark.parametrize("format", MARKS)
def test_a_source_that_is_untracked_elsewhere_or_ruined_is_left(tmp_path, format):
    source, files = SAMPLES[format]
    task = load(tmp_path, files, source).tasks[0]
    assert mark_done(task, tmp_path, "", lambda path: None) == {}
    assert mark_done(task, tmp_path / "other", "", lambda path: files[source].encode()) == {}
    for ruin in (b"\xff", b"[1]", b"{", b"3"):
        assert mark_done(task, tmp_path, "", lambda path, ruin=ruin: ruin) == {}


def test_an_item_is_found_after_the_list_was_edited(tmp_path):
    task = load(tmp_path, {"todo.md": "- [ ] Menu\n"}).tasks[0]
    (tmp_path / "todo.md").write_text("- [X] New\n```\n- [ ] Menu\n```\n- [ ] Menu [ ]x\n- [ ] Menu\n")
    assert mark(tmp_path, task) == {
        "todo.md": b"- [X] New\n```\n- [ ] Menu\n```\n- [ ] Menu [ ]x\n- [X] Menu\n"
    }


@pytest.mark.parametrize(
    "files",
    [
        {"tasks.md": "## Phase 1\n### T001: Menu\n"},
        {"tasks.md": "### T001: Menu\n## Progress\n- [ ] T001\n"},
        {"tasks.json": {"tasks": [{"id": "1", "dependencies": []}]}},
        {"features.json": {"features": [{"id": "a", "status": "pending", "progress_pct": 10}]}},
        {"features.json": {"features": {"a": {"progress_pct": 10}}}},
        {"features.json": {"features": [{"name": "A"}]}},
        {"list.json": [{"id": "a", "issue_type": "task"}]},
    ],
)
def test_other_shapes_read_as_done_once_marked(tmp_path, files):
    plan = load(tmp_path, files)
    assert mark(tmp_path, plan.tasks[0])
    assert read(plan.source, tmp_path).tasks[0].done


def test_gsd_gets_a_summary_only_where_the_worker_left_none(tmp_path):
    plan = load(tmp_path, {"03-x/03-01-data-PLAN.md": gsd()}, "03-x")
    task = plan.tasks[0]
    assert own_files(task, tmp_path) == ("03-x/03-01-data-SUMMARY.md", "03-x/03-01-SUMMARY.md")
    assert mark_done(task, tmp_path, "", {"03-x/03-01-SUMMARY.md": b""}.get) == {}
    [(path, data)] = mark_done(task, tmp_path, "Added tables.", lambda path: None).items()
    assert b"Added tables." in data
    (tmp_path / path).write_bytes(data)
    assert read(plan.source, tmp_path).tasks[0].done
    assert own_files(task, tmp_path / "other") == () and mark(tmp_path / "other", task) == {}


TEXT = st.text('a"\\{}[],: é', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=6,
)


@given(VALUES, st.dictionaries(TEXT, VALUES, max_size=3), TEXT, st.sampled_from([None, 0, 2, "\t"]))
def test_a_json_edit_sets_that_value_alone(before, record, key, indent):
    text = json.dumps({"tasks": [before, record]}, indent=indent)
    assert json.loads(json_edit.put(text, ["tasks", 1], key, "x")) == {"tasks": [before, record | {key: "x"}]}


@pytest.mark.parametrize("format", [name for name in MARKS if name not in ("devloop", "backlog", "bmad")])
def test_only_a_mark_that_cannot_be_made_is_a_warning(tmp_path, format):
    source, files = SAMPLES[format]
    task = load(tmp_path, files, source).tasks[0]
    gone = replace(task, origin=replace(task.origin, key=f"{task.origin.key}7"))

    def warnings(task, content):
        said = []
        mark_done(task, tmp_path, "", lambda path: content, said.append)
        return " ".join(said)

    assert "does not hold this task" in warnings(gone, files[source].encode())
    assert f"{source}, whose merged version cannot be read" in warnings(task, b"\xff")
    for content in (None, files[source].encode(), mark(tmp_path, task)[source]):
        assert warnings(task, content) == ""
