"""Recognition, discovery, chains and limits."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.errors import Invalid
from dagmux.formats.discovery import discover
from dagmux.formats.read import read
from dagmux.formats.shared.order import Order
from dagmux.plan.graph import validate
from dagmux.plan.model import Task
from tests.support.checkouts import put
from tests.support.readers import SAMPLES, bead, by_id, gsd, jsonl, load, waits

TOML = '# Notes\n[[task]]\nid = "a"\nprompt = """\n- [ ] a box\n"""\n'


@pytest.mark.parametrize("format", SAMPLES)
def test_a_format_is_recognised_with_its_order(tmp_path, format):
    source, files = SAMPLES[format]
    plan = load(tmp_path, files, source)
    first, second = plan.tasks
    assert (plan.format, plan.source, second.needs) == (format, str(tmp_path / source), (first.id,))
    assert first.prompt and first.origin.format == format


@pytest.mark.parametrize("format", [name for name in SAMPLES if name not in ("gsd", "backlog")])
def test_the_name_does_not_matter(tmp_path, format):
    source, files = SAMPLES[format]
    assert load(tmp_path, {"work#1.txt": files[source]}).format == format


def test_toml_and_markdown_may_quote_each_other(tmp_path):
    assert load(tmp_path, {"a": TOML}).format == "toml"
    assert load(tmp_path, {"PLAN.md": "# Notes\n```\n[[task]]\n```\n- [ ] Go\n"}).format == "checklist"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("Hello", "holds no task"),
        ('{"a": 1}', "no list of tasks"),
        ('{"a"', "not valid JSON"),
    ],
)
def test_what_is_no_plan(tmp_path, text, cause):
    with pytest.raises(Invalid, match=cause):
        load(tmp_path, {"notes": text})


def test_discovery_and_folders(tmp_path):
    with pytest.raises(Invalid, match="holds no plan"):
        read(str(tmp_path), tmp_path)
    samples = [SAMPLES[format] for format in SAMPLES if format != "github"]
    for _, files in samples:
        put(tmp_path, files)
    put(
        tmp_path,
        {"work.toml": TOML, "pyproject.toml": "[project]", "README.md": "- [ ] a", "PLAN.md": "- [x] a"},
    )
    put(
        tmp_path, {".planning/phases/00-x/00-01-PLAN.md": gsd(), ".planning/phases/00-x/00-01-SUMMARY.md": ""}
    )
    found = [str(path.relative_to(tmp_path)) for path in discover(tmp_path)]
    assert found[0] == "work.toml" and sorted(found[1:]) == sorted(source for source, _ in samples)
    for folder, format in {
        ".beads": "beads",
        ".taskmaster": "taskmaster",
        "specs/001-menu": "speckit",
        "openspec/changes": "openspec",
        "conductor/tracks/menu_20260105": "conductor",
        "backlog": "backlog",
        "_bmad-output": "bmad",
    }.items():
        assert read(str(tmp_path / folder), tmp_path).format == format
    with pytest.raises(Invalid, match="holds 17 plans"):
        read(str(tmp_path), tmp_path)


def test_a_chain_keeps_one_worker_until_it_must_wait_for_another(tmp_path):
    lines = [
        "[x] T0 z",
        "[ ] T1 a",
        "[ ] T2 b",
        "[ ] T3 [P] c (after T1)",
        "[ ] T4 [P] d",
        "[ ] T5 e",
        "[ ] T6 f",
    ]
    plan = load(tmp_path, {"tasks.md": "".join(f"- {line}\n" for line in lines)}, chain=True)
    assert list(by_id(plan, "follows").values()) == [None, None, "T1", "T2", None, None, "T5"]


@given(
    st.permutations(range(6)),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))),
    st.sets(st.integers(0, 5)),
)
def test_an_implied_order_never_breaks_a_sound_graph(wished, pairs, done):
    tasks = [
        Task(str(n), deps=tuple({str(a) for a, b in pairs if a < b == n}), done=n in done) for n in range(6)
    ]
    order, earlier = Order("plan"), []
    for n in wished:
        earlier = order.then(earlier, [tasks[n]])
    linked = order.applied(tasks)
    assert not validate(linked) and [task.deps for task in linked] == [task.deps for task in tasks]


MANY = range(10_001)
TOO_MUCH = {
    "checklist": lambda: {"a.md": "".join(f"- [ ] {n} x\n" for n in MANY)},
    "beads": lambda: {"a.jsonl": jsonl(*(bead(str(n)) for n in MANY))},
    "taskmaster": lambda: {"a.json": {"tasks": [{"id": n, "status": "done"} for n in MANY]}},
    "devloop": lambda: {"a.json": {"tasks": [{"id": n} for n in MANY]}},
    "gitcore": lambda: {"a.json": {"features": [{"id": n} for n in MANY]}},
    "github": lambda: {"a.json": [{"number": n} for n in MANY]},
    "bytes": lambda: {"a.md": "- [ ] a\n" + "x" * (20 << 20)},
    "lines": lambda: {"a.md": "- [ ] a\n" + "\n" * 200_000},
    "edges": lambda: {
        "a.md": "".join(
            f"## Phase {n // 1001}\n- [ ] T{n} [P] x\n" if n % 1001 == 0 else f"- [ ] T{n} [P] x\n"
            for n in range(2002)
        )
    },
}
TOO_DEEP = {
    "json": {"a.json": '{"tasks": ' + "[" * 100_000},
    "list": {"a.md": "".join(f"{'  ' * n}- [ ] x\n" for n in range(500))},
    "flow": {"01-01-PLAN.md": gsd("depends_on: " + "[" * 100_000)},
    "block": {"01-01-PLAN.md": gsd("depends_on:", "- " * 50_000 + "x")},
    "broken": {
        "01-01-PLAN.md": gsd("depends_on: []", *(f"{' ' * 2 * n}a: `\n{' ' * 2 * n}b:" for n in range(200)))
    },
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_limits_of_size(tmp_path, case):
    with pytest.raises(Invalid, match="the limit of"):
        load(tmp_path, TOO_MUCH[case]())


@pytest.mark.parametrize("case", TOO_DEEP)
def test_limits_of_nesting(tmp_path, case):
    with pytest.raises(Invalid, match="levels deep"):
        load(tmp_path, TOO_DEEP[case])


def test_yaml_aliases_are_never_multiplied_out(tmp_path):
    bomb = ["a0: &a0 [x.py]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 40))]
    keys = (*bomb, "depends_on: *a39", "files_modified: *a0", "must_haves: {artifacts: *a39}")
    assert load(tmp_path, {"01-01-PLAN.md": gsd(*keys)}).tasks[0].files == ("x.py",)


KEYS = "tasks features id number body title status deps dependencies subtasks issue_type tests passes master"
KEYS += " userStories steps priority dependsOn files blockedBy parent nodes state"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.sampled_from(["", " ", "1", "a/b", "\ud800", "\0"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)
RECORDS = st.lists(st.dictionaries(st.sampled_from(KEYS.split()), JSON, max_size=4), min_size=1, max_size=2)


@given(RECORDS, st.sampled_from([None, "tasks", "features", "userStories"]))
def test_any_json_is_a_plan_or_an_error(tmp_path_factory, records, key):
    try:
        plan = load(
            tmp_path_factory.getbasetemp(), {"a.json": json.dumps({key: records} if key else records)}
        )
    except Invalid as error:
        assert "a.json" in error.message
    else:
        assert len(waits(plan)) <= len(records)
