import json

import pytest

from tests.support.graphs import cli

GRAPH = [{"id": "a", "files": ["x"]}, {"id": "b", "files": ["x"]}, {"id": "c", "deps": ["b"]}]


@pytest.fixture
def ready(tmp_path):
    def ready(status, cap=3, tasks=GRAPH, **env):
        (tmp_path / "graph.json").write_text(json.dumps({"tasks": tasks}))
        (tmp_path / "status").mkdir(exist_ok=True)
        for id, record in status.items():
            text = json.dumps({"phase": record} if isinstance(record, str) else record)
            (tmp_path / "status" / f"{id}.json").write_text(text)
        env = {"LO_MAX_SESSIONS": None, "LO_MAX_REWORK": None} | env
        result = cli("ready", tmp_path / "graph.json", tmp_path / "status", cap, **env)
        return result.exit_code, result.stdout.split()

    return ready


@pytest.mark.parametrize(
    ("status", "cap", "answer"),
    [
        ({}, 3, (0, ["a", "b"])),
        ({}, 1, (0, ["a"])),
        ({"a": []}, 1, (0, ["a"])),
        ({"b": "approved"}, 3, (0, ["a", "c"])),
        ({"b": "impl_done"}, 1, (2, [])),
        ({"a": "done", "b": "impl_done"}, 3, (2, [])),
        ({"a": "failed"}, 1, (0, ["b"])),
        ({"a": "failed", "b": "done", "c": "merged"}, 3, (3, [])),
        ({"a": "done", "b": {"phase": "rework", "attempt": 2}}, 3, (2, [])),
        ({"a": "done", "b": {"phase": "rework", "attempt": "3"}}, 3, (3, [])),
        ({"a": "done", "b": {"phase": "approved", "attempt": 3}, "c": "merged"}, 3, (5, [])),
    ],
)
def test_answers(ready, status, cap, answer):
    assert ready(status, cap) == answer


def test_the_variables(ready):
    assert ready({}, 3, LO_MAX_SESSIONS="1") == ready({}, 1, LO_MAX_SESSIONS="9") == (0, ["a"])
    assert ready({"a": {"phase": "rework", "attempt": 1}}, 1, LO_MAX_REWORK="1") == (0, ["b"])


@pytest.mark.parametrize("value", ["0", "-1", "two", "1.5", "٣"])
def test_what_is_no_positive_integer_is_bad_input(ready, value):
    assert ready({}, value) == ready({}, LO_MAX_SESSIONS=value) == ready({}, LO_MAX_REWORK=value) == (4, [])


@pytest.mark.parametrize(
    ("tasks", "code"),
    [([], 5), ([{"id": "a", "deps": ["a"]}], 3), ([{"id": "a", "deps": ["z"]}], 4), (None, 4), ([7], 4)],
)
def test_odd_graphs(ready, tasks, code):
    assert ready({}, tasks=tasks) == (code, [])


def test_wrong_usage_is_never_taken_for_a_wait(tmp_path):
    (tmp_path / "g.json").write_text('{"tasks": []}')
    assert cli("ready").exit_code == cli("ready", tmp_path / "g.json", tmp_path / "gone", 1).exit_code == 4
