"""Checklists, Spec Kit and Kiro."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.errors import Invalid
from dagmux.formats.shared.paths import mentioned
from dagmux.plan.graph import validate
from tests.support.readers import by_id, kinds, load, waits


def markdown(root, *lines, name="tasks.md"):
    return load(root, {name: "\n".join(lines) + "\n"})


@pytest.mark.parametrize(
    "box",
    ["- [ ]", "* [ ]", "+ [ ]", "1. [ ]", "2) [ ]", "- []", "- [/]", "-\t[ ]", "> - [ ]", "-\xa0[\xa0]"],
)
def test_every_spelling_of_a_box(tmp_path, box):
    plan = markdown(tmp_path, "Notes", "", f"{box} Water the plants")
    assert (plan.format, by_id(plan, "done")) == ("checklist", {"water-the-plants": False})


def test_code_comments_and_links_hold_no_items(tmp_path):
    fenced = ("- [ ] Real", "  ````md", "  - [ ] Example", "  ```", "  - [ ] Example", "  ````")
    others = (
        "",
        "Text",
        "",
        "    - [ ] Indented",
        "",
        "<!--",
        "- [ ] Old",
        "-->",
        "- [x](a/link.md)",
        "- [X] Past",
    )
    plan = markdown(tmp_path, *fenced, *others)
    assert by_id(plan, "done") == {"real": False, "past": True}
    assert "- [ ] Example" in plan.tasks[0].prompt
    with pytest.raises(Invalid, match="no checklist item outside code blocks"):
        markdown(tmp_path, "```", "- [ ] Example", "```")


def test_items_that_name_the_same_file_run_in_turn(tmp_path):
    plan = markdown(
        tmp_path, "- [ ] a", "  in `x.py`", "- [x] b `x.py`", "- [ ] c `y.py`", "- [ ] d", "in `./x.py:12`"
    )
    assert waits(plan) == {"a": "", "b-x-py": "", "c-y-py": "", "d": "a"}


def test_an_item_comes_after_those_beneath_it(tmp_path):
    plan = markdown(
        tmp_path, "# Shop", "For cafés.", "- [ ] Cart", "  `x.py`", "\t- [ ] Add", "\t  `x.py`", "- [ ] Pay"
    )
    assert waits(plan) == {"cart": "add", "add": "", "pay": ""}
    assert plan.goal == "Shop" and plan.tasks[0].allow_empty
    assert all(part in plan.tasks[1].prompt for part in ("Add", "Cart", "For cafés."))


def test_an_id_ignores_colours_and_how_accents_are_stored(tmp_path):
    assert list(by_id(markdown(tmp_path, "\x1b[1m- [ ] Cafe\u0301\x1b[0m"))) == ["café"]


def test_struck_out_items_are_set_aside(tmp_path):
    plan = markdown(tmp_path, "- [-] a", "- [ ] ~~b~~", "- [ ] c")
    assert by_id(plan, "skip") == {"a": "struck out", "b": "struck out", "c": ""}


@given(
    st.lists(
        st.text("ab é界-.", min_size=1, max_size=60).filter(str.strip) | st.just("land"),
        min_size=1,
        max_size=6,
    )
)
def test_ids_are_valid_and_survive_ticking_and_new_items(tmp_path_factory, texts):
    root = tmp_path_factory.getbasetemp()
    before = markdown(root, *(f"- [ ] {text}" for text in texts))
    after = markdown(root, "- [ ] Something new", "## Moved", *(f"* [x] {text}" for text in texts))
    assert not validate(before.tasks)
    assert list(by_id(after))[1:] == list(by_id(before))


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        (
            "`app/[id]/page.tsx`, `src/**`, `Makefile`, `.env.example`",
            "app/[id]/page.tsx src/** Makefile .env.example",
        ),
        ("`os.path` `f(a/b)()` `npm test` `/api/users` `@scope/pkg` `https://a.b/c` `--out/x` `1.2`", ""),
        ("Move `a.py` to `src/a.py`, see `tests/t.py::test_it`", "src/a.py tests/t.py"),
        ("Create setup.py, add a .env.example and log in main.go.", "setup.py .env.example main.go"),
        ("Add Chart.js to the app in next.js, as notes.md says", ""),
        ("POST /api/tts and/or Node.js in src/api.py (and docs/).", "src/api.py docs/"),
        (
            "in (app/(shop)/[id]/page.tsx), [a](lib/b.rs), **c/d.go** and `e\\f.cs`",
            "e/f.cs app/(shop)/[id]/page.tsx lib/b.rs c/d.go",
        ),
    ],
)
def test_what_counts_as_a_path(tmp_path, text, paths):
    assert " ".join(mentioned(text, tmp_path, prose=True)) == paths


@pytest.mark.parametrize(
    "line",
    [
        "T002 [P] [US1] Go",
        "T002: [P] Go",
        "T002 [P]: Go",
        "**T002** [P] Go",
        "[T002] [P] Go",
        "[P] T002 - Go",
    ],
)
def test_every_spelling_of_a_spec_kit_task(tmp_path, line):
    plan = markdown(
        tmp_path, "- [P] means parallel", "- [ ] T001 [P] First", f"- [ ] {line}", "- [X] SKIP: T003 no"
    )
    assert (plan.format, waits(plan), plan.tasks[1].title) == ("speckit", {"T001": "", "T002": ""}, "Go")


def test_spec_kit_phases_and_stories(tmp_path):
    plan = markdown(
        tmp_path,
        *("## Phase 1: Setup", "- [ ] T1 [P] a/a.py", "- [ ] T2 [P] a/b.py", "- [ ] T3 [P] a/a.py"),
        *("## Phase 2: User Story 1", "### Tests", "- [ ] T4 [P] x", "### Code", "- [ ] T5 [P] y"),
        *("## Phase 3: User Story 2", "- [ ] T6 x"),
        *("## Phase 4: User Story 3", "- [ ] T7 x"),
        *("## Phase 5: Polish", "- [ ] T8 x"),
        "## Dependencies",
        "- **User Story 2 (P2)**: Can start after Setup (Phase 1) - May integrate with US1",
        "- **User Story 3 (P3)**: Depends on US2 being complete",
    )
    setup = "T1 T2 T3"
    expected = ["", "", "T1", setup, f"{setup} T4", setup, f"{setup} T6", f"{setup} T4 T5 T6 T7"]
    assert list(waits(plan).values()) == expected


def test_spec_kit_dependencies_ranges_and_finished_tasks(tmp_path):
    plan = markdown(
        tmp_path,
        "- [ ] T001 a (depends on T005)",
        "- [x] T002b b",
        "- [ ] T003-MIN c",
        "- [ ] T004 d (Depends on: T001-T003, T099)",
        "- [ ] T005 e",
    )
    tasks = by_id(plan)
    assert (tasks["T004"].deps, tasks["T004"].external) == (("T001", "T002b", "T003-MIN"), ("T099",))
    assert not validate(plan.tasks)
    assert "T1" in markdown(tmp_path, "- [ ] T1 a", "- [x] T2 b", "- [ ] T3 c").tasks[2].implied


def test_spec_kit_headings_repeated_in_a_checklist(tmp_path):
    sections = ("### T001: Menu", "Write `menu.py`.", "- [ ] has prices", "### T002 Bill", "### T003 Tip ✅")
    plan = markdown(
        tmp_path, *sections, "## Progress", "- [x] T001 done", "- [ ] T002", "- [ ] T002 Other work"
    )
    assert by_id(plan, "done") == {"T001": True, "T002": False, "T003": True, "T002-2": False}
    assert plan.tasks[0].files == ("menu.py",) and "has prices" in plan.tasks[0].prompt


@pytest.mark.parametrize("id", ["T00{}", "{}."])
def test_a_task_that_only_checks_need_not_change_anything(tmp_path, id):
    plan = markdown(tmp_path, f"- [ ] {id.format(1)} Checkout page", f"- [ ] {id.format(2)} Run the tests")
    assert [task.allow_empty for task in plan.tasks] == [False, True]


def test_a_spec_s_documents_are_named(tmp_path):
    plan = load(tmp_path, {"specs/7-x/tasks.md": "- [ ] T001 Go\n", "specs/7-x/plan.md": ""})
    assert (plan.name, plan.protected) == ("7-x", ("specs/7-x/tasks.md",))
    assert "Read `plan.md` first, in `specs/7-x`" in plan.tasks[0].prompt


@pytest.mark.parametrize("indent", ["", "  "])
@pytest.mark.parametrize("optional", ["- [ ]* 1.2", "- [ ]\\* 1.2", "- [ ] 1.2*", "- [ ] *1.2"])
def test_kiro_groups_and_optional_tasks(tmp_path, indent, optional):
    members = (f"{indent}- [-] 1.1 Add", f"{indent}{optional} Test", f"{indent}- [ ] 1.3 Remove")
    plan = markdown(tmp_path, "- [ ] 1. Cart", *members, "- [ ] 2. Pay")
    assert plan.format == "kiro"
    assert waits(plan) == {"1": "1.1 1.3", "1.1": "", "1.2": "1.1", "1.3": "1.1", "2": "1.1 1.3"}
    assert (plan.tasks[0].run, plan.tasks[0].review) == ("true", "auto")
    assert "Cart" in plan.tasks[1].prompt and kinds(plan) == {("optional", "1.2")}


def test_cc_sdd_marks_and_repeated_numbers(tmp_path):
    plan = markdown(
        tmp_path,
        *("- [ ] 1. (P) a", "  - _Boundary: src/a.ts_", "- [ ] 2. (P) b"),
        *("- [ ] 3. (P) c", "  - _Requirements: 1_", "  - _Depends: 2_", "- [ ] 3. d"),
    )
    assert waits(plan) == {"1": "", "2": "", "3": "2", "3-2": "1 2 3"}
    assert plan.tasks[0].files == ("src/a.ts",) and kinds(plan) == {("repeated_id", "3-2")}


def test_a_checklist_may_open_an_item_with_a_number(tmp_path):
    assert markdown(tmp_path, "- [ ] 404 page", "- [ ] 3 new icons").format == "checklist"


@pytest.mark.parametrize(
    "rule",
    [
        "T001 blocks T002, T003",
        "**T001** (models) before T002-T003",
        "T002 and T003 depend on T001",
        "T002–T003: blocked by T001",
    ],
)
def test_spec_kit_notes_order_parallel_tasks(tmp_path, rule):
    tasks = "".join(f"- [ ] T00{n} [P] Part {n}\n" for n in (1, 2, 3))
    plan = load(tmp_path, {"tasks.md": f"## Phase 1\n{tasks}## Dependencies\n- {rule}\n"})
    assert by_id(plan, "deps") == {"T001": (), "T002": ("T001",), "T003": ("T001",)}


@pytest.mark.parametrize("line", ["**1. Menu**", "**T001 Menu**"])
def test_a_bold_task_has_a_plain_title(tmp_path, line):
    plan = load(tmp_path, {".kiro/specs/a/tasks.md": f"# Implementation Plan\n- [ ] {line}\n"})
    assert plan.tasks[0].title == "Menu"


def test_a_check_mark_is_a_tick(tmp_path):
    assert by_id(markdown(tmp_path, "- [✓] a", "- [✅] b", "- [/] c"), "done") == {
        "a": True,
        "b": True,
        "c": False,
    }


@pytest.mark.parametrize("line", ["[-] T2 b", "[ ] ~~T2~~ Dropped", "[ ] ~~T2 b~~ (removed)", "[ ] T2 ~~b~~"])
def test_a_struck_spec_kit_task_is_set_aside_and_keeps_the_order(tmp_path, line):
    plan = markdown(tmp_path, "- [~] T1 a", f"- {line}", "- [ ] T3 ~~Old~~ new words")
    assert by_id(plan, "skip") == {"T1": "", "T2": "struck out", "T3": ""}
    assert "T1" in plan.tasks[2].implied and kinds(plan) == {("set_aside", "T2")}


def test_a_cited_document_is_no_territory(tmp_path):
    tasks = "- [ ] T1 [P] Add a.py as in data-model.md\n- [ ] T2 Add b.py by `data-model.md`, `api/v1.yml`"
    plan = load(tmp_path, {"specs/x/tasks.md": tasks, "specs/x/api/v1.yml": ""})
    assert by_id(plan, "files") == {"T1": ("a.py",), "T2": ("b.py",)}


def test_spec_kit_arrows(tmp_path):
    tasks = (f"- [ ] T{n} [P] Part" for n in range(1, 6))
    plan = markdown(tmp_path, *tasks, "## Dependencies", "```", "T1 (models) → T2, T3 -> T4 (not T5)", "```")
    assert by_id(plan, "deps") == {"T1": (), "T2": ("T1",), "T3": ("T1",), "T4": ("T2", "T3"), "T5": ()}


@pytest.mark.parametrize(
    ("note", "before"),
    [
        ("- **US2** depends on Foundational and on US1", "T1"),
        ("- **User Story 2 (Priority: P2)**: Builds on US1's models", "T1"),
        ("Setup ──▶ US1 (P1) → US2/US3", "T1"),
        ("- US1 → Polish, then US2", ""),
        ("- **US2** is independent of US1", ""),
        ("- US2: It does not depend on US1", ""),
    ],
)
def test_spec_kit_notes_on_stories(tmp_path, note, before):
    stories = ("## User Story 1", "- [ ] T1 a", "## User Story 2", "- [ ] T2 b")
    assert waits(markdown(tmp_path, *stories, "## Dependencies", note)) == {"T1": "", "T2": before}


def kiro_with_graph(root, waves):
    tasks = ("1. Cart", "1.1 a", "1.10 b", "2. Checkpoint", "3. Pay", "3.1 c", "3.2 d")
    graph = ("## Task Dependency Graph", "```json", f'{{"waves": {waves}}}', "```")
    return markdown(root, *(f"- [ ] {task}" for task in tasks), *graph)


@pytest.mark.parametrize(
    "waves",
    [
        '[{"id": 0, "tasks": ["1.1", "3.1"]}, {"id": 1, "tasks": ["1.10", "3.2"], "why": "`x`"}]',
        "[[1.1, 3.1], [1.10, 3.2]]",
        '[{"wave": 1, "tasks": [1, 3]}]',
    ],
)
def test_kiro_s_graph_replaces_the_order_of_the_file(tmp_path, waves):
    found = waits(kiro_with_graph(tmp_path, waves))
    assert [found[id] for id in ("1.1", "3.1", "1.10", "3.2")] == ["", "", "1.1 3.1", "1.1 3.1"]
    assert found["2"] == "1.1 1.10 3.1 3.2"


def test_kiro_s_graph_may_be_unreadable(tmp_path):
    plan = kiro_with_graph(tmp_path, "[{tasks: 1}]")
    assert waits(plan)["3.1"] == "1.1 1.10 2" and kinds(plan) == {("unreadable_graph",)}
