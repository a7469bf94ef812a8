"""What a Markdown plan says that its tasks do not follow."""

import pytest

from tests.support.readers import by_id, kinds, load, waits

STEPS = "## Step 1: A\n\n## Step 2: B\n\n## Step 3: C\n\n"
PHASES = "".join(f"## Phase {n}: Part\n\n### Task {n}.1: A\n\n### Task {n}.2: B\n\n" for n in (1, 2, 3))
BOXES = "- [ ] Cache\n- [ ] Log\n"
CHAIN = {"1": "", "2": "1", "3": "1 2"}


def read(tmp_path, text, **options):
    return load(tmp_path, {"PLAN.md": text}, **options)


def said(plan, kind):
    """The level and the message of each finding of a kind, with the file's folder left out."""
    found = (finding for finding in plan.findings if finding.kind == kind)
    return [(finding.level, finding.message.replace(plan.source, "PLAN.md")) for finding in found]


@pytest.mark.parametrize(
    "sentence",
    [
        "Do step 3 before step 2.",
        "Step 3 must be done before Steps 1-2.",
        "Step 2 comes after Step 3.",
        "Suggested order: Step 1 → Step 3 (the risky one) → Step 2",
        "Order: Step 1 -> 3 -> 2",
        "Step 3, then Step 2.",
    ],
)
def test_an_order_in_prose_that_the_tasks_break_is_quoted(tmp_path, sentence):
    plan = read(tmp_path, f"{STEPS}## Notes\n\nTake care. {sentence}\n")
    [(level, message)] = said(plan, "doubtful_order")
    assert level == "warning" and message.startswith(f'PLAN.md:9: The plan says "{sentence}", but')
    assert waits(plan) == CHAIN


@pytest.mark.parametrize(
    "text",
    [
        STEPS + "Do step 1 before step 3. Step 3 comes after Step 2. Step 1 → Step 2 → Step 3.",
        STEPS + "Do not do step 3 before step 2.",
        STEPS + "If you do step 3 before step 2, it breaks.",
        STEPS + "Do phase 3 before phase 2.",
        STEPS + "Do step 9 before step 2.",
        STEPS + "```\nStep 3 → Step 2\n```",
        STEPS.replace("Step", "Task") + "Do step 3 before step 2.",
        STEPS.replace("C", "C ✅") + "Do step 3 before step 2.",
        STEPS.replace("B", "B\n\nDepends on: Step 3") + "Do step 3 before step 2.",
        PHASES + "Phase 1 must complete before Phase 3.",
    ],
)
def test_an_order_that_holds_or_is_about_something_else_is_not_quoted(tmp_path, text):
    assert said(read(tmp_path, text), "doubtful_order") == []


@pytest.mark.parametrize(
    "text",
    [
        PHASES + "Land Phase 3 before Phase 2.",
        "## Steps\n\n1. A\n2. B\n3. C\n\nDo step 3 before step 2.",
        STEPS.replace("C", "C\n\nDepends on: Step 1") + "Do step 2 before step 3.",
    ],
)
def test_phases_bare_numbers_and_steps_side_by_side_can_break_an_order(tmp_path, text):
    assert [level for level, _ in said(read(tmp_path, text), "doubtful_order")] == ["warning"]


def test_leave_to_run_side_by_side_is_quoted_only_where_it_is_not_used(tmp_path):
    sentence = "Phase 2 can run in parallel with Phase 3."
    plan = read(tmp_path, PHASES + sentence)
    [(level, message)] = said(plan, "unused_parallelism")
    assert level == "info" and f'"{sentence}", but those tasks run in turn' in message
    assert waits(plan)["3.1"] == "1.1 1.2 2.1 2.2"
    for other in ("Steps 2 and 3 can run in parallel.", "Step 2 makes downloads parallel."):
        assert said(read(tmp_path, STEPS + other), "unused_parallelism") == []


@pytest.mark.parametrize("body", [STEPS, BOXES])
@pytest.mark.parametrize(
    ("head", "line", "status"),
    [
        ("# Shop\n\n**Status**: ✅ Complete", 3, "✅ Complete"),
        ("# Shop\n\n> **Status:** Fully implemented", 3, "Fully implemented"),
        ("# Shop\n\n* Status: `superseded`", 3, "superseded"),
        ("---\nstatus: done\n---\n# Shop", 2, "done"),
        ("# Shop\n\n## Goal\n\nSell.\n\n## Status\n\nShipped in May.", 9, "Shipped in May."),
    ],
)
def test_a_plan_that_calls_itself_finished_is_warned_of(tmp_path, head, line, status, body):
    plan = read(tmp_path, f"{head}\n\n{body}")
    [(level, message)] = said(plan, "disputed_status")
    assert level == "warning" and message.startswith(f'PLAN.md:{line}: The plan\'s status is "{status}", but')
    assert not any(by_id(plan, "done").values())


@pytest.mark.parametrize(
    "text",
    [
        "# Shop\n\nStatus: Design complete, awaiting work\n\n" + STEPS,
        "# Shop\n\nStatus: In progress (step 1 complete)\n\n" + STEPS,
        "# Shop\n\n## Earlier work\n\nStatus: Done\n\n" + STEPS,
        "# Shop\n\n## Status\n\n### Completed\n\nThe menu.\n\n" + STEPS,
        STEPS.replace("A", "A\n\nStatus: Done"),
        PHASES.replace("Part", "Part\n\nStatus: Done", 1),
        "# Shop\n\nStatus: Done\n\n- [x] Cache\n",
    ],
)
def test_a_status_that_is_open_or_a_part_s_or_true_is_not_warned_of(tmp_path, text):
    assert said(read(tmp_path, text), "disputed_status") == []


@pytest.mark.parametrize(("own", "expected"), [("status: shipped\n", 1), ("", 0)])
def test_a_cursor_plan_s_status_is_not_that_of_a_todo(tmp_path, own, expected):
    todos = "todos:\n  - id: a\n    status: completed\n  - id: b\n    content: Get sign-off from legal\n"
    plan = read(tmp_path, f"---\n{todos}{own}---\n\n# Shop\n")
    assert len(said(plan, "disputed_status")) == expected and ("needs_person", "b") in kinds(plan)


@pytest.mark.parametrize(
    ("heading", "item", "is_doubted"),
    [
        ("Approach", "{n}. Part", True),
        ("Build plan\n\n### Login flow", "{n}. Part", True),
        ("Page structure", "### {n}. Part", True),
        ("Approach", "### {n}. Part", False),
        ("Approach", "{n}. Step {n}: Part", False),
        ("Approach", "**Step {n}: Part**", False),
        ("Backend", "### {n}. Part", False),
        ("Implementation", "{n}. Part", False),
        ("Steps", "{n}. Part", False),
    ],
)
def test_numbers_that_may_only_describe_the_result_are_warned_of(tmp_path, heading, item, is_doubted):
    text = f"# Shop\n\n## {heading}\n\n" + "".join(item.format(n=n) + "\n\n" for n in (1, 2, 3))
    plan = read(tmp_path, text)
    doubt = f'The numbered items under "{heading.rpartition("# ")[2]}" became the tasks'
    assert any(doubt in message for _, message in said(plan, "other_reading")) is is_doubted
    assert waits(plan) == CHAIN
    assert said(read(tmp_path, text, format="steps"), "other_reading") == []


@pytest.mark.parametrize(
    ("box", "is_warned"),
    [
        ("[ ] Ask the user to confirm the path", True),
        ("[ ] Get approval", True),
        ("[ ] Request the owner's sign-off before the release", True),
        ("[ ] User approves the design", True),
        ("[x] Get approval", False),
        ("[ ] Add an approval page", False),
        ("[ ] Get approval status from the API", False),
        ("[ ] Check with the user's token", False),
    ],
)
def test_a_box_for_a_person_is_warned_of(tmp_path, box, is_warned):
    checklist = read(tmp_path, f"{BOXES}- {box}\n")
    steps = read(tmp_path, f"{STEPS}- [ ] Draw it\n- {box}\n")
    for plan in (checklist, steps):
        assert (("needs_person", plan.tasks[2].id) in kinds(plan)) is is_warned
        assert [f'"{box[4:]}"' in message for _, message in said(plan, "needs_person")] == [True] * is_warned
        assert not plan.tasks[2].skip
