"""Documents of numbered steps: an agent's plan mode, superpowers, OpenSpec and Conductor."""

import pytest

from dagmux.advice.findings import findings
from dagmux.config.model import Config
from dagmux.errors import Invalid, Usage
from tests.support.readers import SAMPLES, by_id, kinds, load, waits

CHAIN = {"1": "", "2": "1", "3": "1 2"}
CONTEXT = "# Shop\n\n## Context\n\n1. It is slow.\n2. It is old.\n\n"
CRITERIA = "## Validation\n\n- [ ] Tests pass\n- [ ] Lint passes\n"


def parts(template):
    return "".join(template.format(n=n) + "\n\n" for n in (1, 2, 3))


def steps(tmp_path, text, **options):
    return load(tmp_path, {"PLAN.md": text}, **options)


def said(plan, kind):
    return " ".join(finding.message for finding in plan.findings if finding.kind == kind)


@pytest.mark.parametrize(
    "body",
    [
        "## Work\n\n" + parts("### Step {n}: Part {n}\n\nDetail {n}"),
        parts("## Phase {n} — Part {n}\n\n- [ ] Detail {n}\n- [ ] More"),
        "## Changes\n\n" + parts("### {n}. Part {n}\n\nDetail {n}"),
        "## Steps\n\n" + parts("{n}. Part {n}\n   - Detail {n}"),
        "## Steps\n\n" + parts("1. Part {n}\n   - Detail {n}"),
        "## Approach\n\n" + parts("**Step {n}: Part {n}**\n\nDetail {n}"),
        "## Outline\n\n" + parts("### M{n}: Part {n}\n\nDetail {n}"),
        "## Ideas\n\n### Step A: One\n\n### Step B: Two\n\n## Work\n\n"
        + parts("### Task {n}: Part {n}\nDetail {n}"),
        parts("## Directive {n} — Part {n}\n\nDetail {n}"),
        "## Tasks\n\n"
        + parts("### {n}. Part {n}\nDetail {n}")
        + "## Agent workflow\n\n### Step 1: Write\n\n### Step 2: Test\n\n",
        "## Plan review\n\n### 1. Fine\n\n### 2. Safe\n\n## Steps\n\n"
        + parts("### {n}. Part {n}\nDetail {n}"),
        "## Steps\n\n"
        + parts("{n}. Part {n}\n   - Detail {n}")
        + "**Open Questions**\n1. Why?\n2. When?\n\n",
        parts("## Step {n}: Part {n}\n\n```md\n## Step 9: Quoted\n```\n\nDetail {n}"),
    ],
)
def test_steps_run_in_order_and_criteria_are_no_tasks(tmp_path, body):
    plan = steps(tmp_path, CONTEXT + body + CRITERIA)
    assert (plan.format, waits(plan)) == ("steps", CHAIN)
    second = plan.tasks[1]
    assert second.title == "Part 2" and "Detail 2" in second.prompt and "Detail 3" not in second.prompt
    assert "It is slow." in second.prompt and "Lint passes" in second.prompt
    assert '"Context"' in said(plan, "left_out") and "2 unticked items" in said(plan, "left_out")


@pytest.mark.parametrize(
    ("third", "last"),
    [
        ("## Step 3: C\n\n**Depends on:** Step 1", "1"),
        ("## Step 3: C\n\nCan run in parallel with Step 2.", "1"),
        ("## Step 3: C\n\n## Notes\n\nSteps 2 and 3 can run in parallel.", "1"),
        ("## Step 3: C\n\nSteps 2 and 3 cannot run in parallel.", "1 2"),
        ("## Step 3: Parallel downloads\n\nIt requires Step 1.", "1 2"),
        ("## Step 3: C\n\n**Dependencies:** 1 new library", "1 2"),
    ],
)
def test_only_a_sign_from_the_author_lets_steps_run_at_once(tmp_path, third, last):
    assert waits(steps(tmp_path, f"## Step 1: A\n\n## Step 2: B\n\n{third}\n")) == CHAIN | {"3": last}


@pytest.mark.parametrize(
    ("sentence", "changed"),
    [
        ("After Step 1, Steps 2 and 3 can run in parallel.", {"3": "1"}),
        ("Step 4 can start after Step 1 in parallel with Steps 2-3.", {}),
        ("Step 4 can run in parallel with Steps 2-3.", {"4": "1 2"}),
        ("Steps 3-4 can run in parallel with Steps 1-2.", {"3": "1"}),
    ],
)
def test_a_sentence_frees_only_the_steps_that_it_sets_side_by_side(tmp_path, sentence, changed):
    plan = steps(tmp_path, parts("## Step {n}: Part") + f"## Step 4: Part\n\n## Notes\n\n{sentence}\n")
    assert waits(plan) == CHAIN | {"4": "1 2 3"} | changed


@pytest.mark.parametrize(
    ("second", "is_stated"),
    [
        ("B\n\nExpected: it passes (after Step 3 wires it up).", False),
        ("B\n\nThe full view requires Step 3.", False),
        ("B\n\n(After Step 3 this test goes.)", False),
        ("B (after Step 3)", True),
        ("B\n\n- Depends on Step 3", True),
    ],
)
def test_a_remark_in_passing_does_not_reverse_the_order(tmp_path, second, is_stated):
    plan = steps(tmp_path, f"## Step 1: A\n\n## Step 2: {second}\n\n## Step 3: C\n")
    assert waits(plan)["2"] == ("1 3" if is_stated else "1")
    assert (("doubtful_order", "2") in kinds(plan)) is not is_stated


@pytest.mark.parametrize("last", ["Out of scope for this release", "Implementation order", "No API changes"])
def test_a_numbered_heading_that_asks_for_no_work_is_no_step(tmp_path, last):
    plan = steps(tmp_path, "# Shop plan\n\n" + parts("## {n}. Part") + f"## 4. {last}\n\nWords.\n")
    assert waits(plan) == CHAIN and last in said(plan, "left_out")


def test_one_count_through_several_groups_is_read_whole(tmp_path):
    text = (
        "# Shop\n\n## The crash\n\n### 1.1 Guard\n\n## Implement the menu\n\n### 2.1 Soups\n\n### 2.2 Cakes\n"
    )
    assert list(waits(steps(tmp_path, text, format="steps"))) == ["1.1", "2.1", "2.2"]


@pytest.mark.parametrize(("file", "is_warned"), [("ui/form.tsx", True), ("api/2.py", False)])
def test_changes_that_no_step_makes_are_warned_of(tmp_path, file, is_warned):
    text = f"# Shop\n\n## UI changes\n\nEdit `{file}`.\n\n## Backend changes\n\n" + parts(
        "### {n}. `api/{n}.py`"
    )
    warning = said(steps(tmp_path, text), "unassigned_work")
    assert ('PLAN.md:3: No task does what "UI changes" describes' in warning) is is_warned


def test_a_phase_beside_the_steps_that_were_taken_is_warned_of(tmp_path):
    text = (
        "# Shop\n\n## Changes\n\n" + parts("### {n}. Part") + "## Release steps\n\n1. Edit `ci/build.yml`\n"
    )
    assert '"Release steps"' in said(steps(tmp_path, text), "unassigned_work")


@pytest.mark.parametrize(
    "text",
    [
        "1. One button\n2. Another\n\n## Backend\n\nWords.\n\n## Frontend\n\nWords.\n",
        "## Backend\n\nWords.\n\n## Implementation details\n\n1. It turns red\n2. It resets\n",
        "## Backend\n\nWords.\n\n## Approach\n\n- Deleting:\n  1. It turns red\n  2. It resets\n",
        "## Backend\n\nWords.\n\n## Fixes already applied\n\n1. Lookup\n2. Size\n",
        "## Backend\n\nWords.\n\n## Audit\n\n### R1 — Slow\n\nWords.\n\n### R2 — Old\n\nWords.\n",
    ],
)
def test_an_incidental_list_does_not_take_the_place_of_the_plan(tmp_path, text):
    assert list(waits(steps(tmp_path, f"# Shop\n\n{text}"))) == ["plan"]


@pytest.mark.parametrize("number", ["D{n} —", "2b.{n}"])
def test_steps_with_a_letter_in_their_number(tmp_path, number):
    plan = steps(tmp_path, "# Shop\n\n## Work\n\n" + parts(f"### {number} Part\n\n1. Load\n2. Save"))
    assert [task.title for task in plan.tasks] == ["Part"] * 3


def test_a_superpowers_plan_whose_tasks_are_boxes(tmp_path):
    text = "# Shop\n\n> Use superpowers:executing-plans\n\n" + parts("- [ ] **Task {n}: Part**\n  - Detail")
    plan = steps(tmp_path, text)
    assert (plan.format, waits(plan)) == ("superpowers", CHAIN)


def test_a_remark_with_a_call_hides_no_file(tmp_path):
    text = parts("## Step {n}: Part\n\n**Files:**\n- Modify: `a/b.py` (`.strip()` it), `a/c.py` (log)")
    assert steps(tmp_path, text).tasks[0].files == ("a/b.py", "a/c.py")


def test_a_sentence_about_phases_does_not_free_waves(tmp_path):
    text = parts("## Wave {n}: Part") + "## Notes\n\nRun {} 2 in parallel with {} 1.\n"
    assert waits(steps(tmp_path, text.format("Phase", "Phase"))) == CHAIN
    assert waits(steps(tmp_path, text.format("Wave", "Wave")))["2"] == ""


def test_tasks_in_phases_win_over_a_summary_of_waves(tmp_path):
    text = "# Shop\n\n## Phase 1: All\n\n" + parts("### Task {n}: Part") + "## Execution summary\n\n"
    plan = steps(tmp_path, text + parts("### Wave {n} (mixed)"))
    assert [task.title for task in plan.tasks] == ["Part"] * 3


def test_lettered_decisions_beside_numbered_steps_are_no_tasks(tmp_path):
    text = "# Shop\n\n## Agreed\n\n" + parts("### D{n} — Choice") + "## Changes\n\n" + parts("### {n}. Part")
    assert waits(steps(tmp_path, text)) == CHAIN


def test_phases_that_are_listed_twice_are_warned_of(tmp_path):
    text = "# Shop\n\n" + "".join(
        f"## {part}\n\n" + parts("### Phase {n}: Part") for part in ("Screens", "Plan")
    )
    assert ("repeated_id", "1-2", "2-2", "3-2") in kinds(steps(tmp_path, text))


def test_a_step_0_beside_a_list_of_steps_is_warned_of(tmp_path):
    text = "# Shop\n\n## Steps\n\n" + parts("{n}. Part") + "## Step 0: Before any code\n\nInstall it.\n"
    assert '"Step 0: Before any code"' in said(steps(tmp_path, text), "unassigned_work")


def test_a_step_that_announces_no_change_may_make_none(tmp_path):
    plan = steps(tmp_path, "## Step 1: `a/b.py` — no changes\n\n## Step 2: Show that no change was saved\n")
    assert [task.allow_empty for task in plan.tasks] == [True, False]


def test_a_ticked_box_finishes_the_boxes_beneath_it(tmp_path):
    text = "## Phase 1: A\n\n- [x] Menu\n  - [ ] Soups\n\n## Phase 2: B\n\n- [ ] Bill\n  - [x] Sum\n"
    assert by_id(steps(tmp_path, text), "done") == {"1": True, "2": False}


def test_a_superpowers_plan_in_another_language_keeps_its_tasks_whole(tmp_path):
    text = parts("## 任务 {n}: Part\n\n- [ ] {n}.1 Write\n- [ ] {n}.2 Test")
    plan = load(tmp_path, {"docs/superpowers/plans/shop.md": text})
    assert (plan.format, waits(plan)) == ("superpowers", CHAIN)


@pytest.mark.parametrize(
    "text",
    [
        "# Chores\n\n## Backend\n\n- [ ] Cache\n- [ ] Log\n\n## Tests\n\n- [ ] Cover\n",
        "- [ ] Item 1: Cache\n- [ ] Item 2: Log\n- [ ] Item 3: Cover\n",
        "- [ ] PR 12: Cache\n- [ ] PR 31: Log\n- [ ] Cover\n",
        "## Fix 404 pages\n\n- [ ] Cache\n- [ ] Log\n\n## Change A to B\n\n- [ ] Cover\n",
        "1. [ ] Cache\n2. [ ] Log\n3. [ ] Cover\n",
        "- [ ] Task 1: Cache\n- [ ] Task 2: Log\n- [ ] Task 3: Cover\n",
        "# Chores\n\n## Steps to build\n\n1. Clone\n2. Make\n\n"
        "## Tasks\n\n- [ ] Cache\n- [ ] Log\n- [ ] Cover\n",
    ],
)
def test_a_plain_checklist_still_runs_side_by_side(tmp_path, text):
    plan = steps(tmp_path, text)
    assert (plan.format, list(waits(plan).values())) == ("checklist", ["", "", ""])


def test_a_second_reading_is_named_and_format_settles_it(tmp_path):
    text = parts("## Phase {n}: Part {n}\n\n- [ ] Build {n}\n- [ ] Test {n}")
    assert "6 tasks, `--format checklist`" in said(steps(tmp_path, text), "other_reading")
    for format, count in (("steps", 3), ("checklist", 6)):
        plan = steps(tmp_path, text, format=format)
        assert (plan.format, len(plan.tasks), said(plan, "other_reading")) == (format, count, "")
    with pytest.raises(Usage, match="Did you mean `checklist`"):
        steps(tmp_path, text, format="checklst")


@pytest.mark.parametrize("format", ["toml", *SAMPLES])
def test_any_reader_gives_a_plan_or_an_error_for_any_source(tmp_path, format):
    for other, (source, files) in SAMPLES.items():
        try:
            plan = load(tmp_path / other, files, source, format=format)
        except Invalid as error:
            assert other != format and str(tmp_path) in error.message
        else:
            assert plan.format == format


@pytest.mark.parametrize("step", ["- [ ] **Step 1: Test it**", "**Step 1: Test it**"])
def test_superpowers_in_both_forms(tmp_path, step):
    task = "### Task {n}: Part\n\n**Files:**\n"
    task += "- Modify: `src/{n}.py:3-9` (see `other.py`)\n- Test: `t/{n}.py`\n\n"
    text = (
        "# Shop\n\n> REQUIRED SUB-SKILL: Use superpowers:executing-plans\n\n" + parts(task + step) + CRITERIA
    )
    plan = load(tmp_path, {"plans/2026-01-05-shop.md": text, "plans/2026-01-05-shop-design.md": "Be quick."})
    assert (plan.format, plan.name, waits(plan)) == ("superpowers", "shop", CHAIN)
    first = plan.tasks[0]
    assert first.files == ("src/1.py", "t/1.py")
    assert "Test it" in first.prompt and "Be quick." in first.prompt and "executing-plans" not in first.prompt


def test_openspec_s_sections_carry_the_change_s_documents_and_marks(tmp_path):
    source, files = SAMPLES["openspec"]
    ticked = files[source].replace("[ ] 1.1", "[x] 1.1").replace("[ ] 2.1", "[x] 2.1")
    plan = load(tmp_path, files | {source: ticked})
    assert by_id(plan, "done") == {"1": True, "2": False} and kinds(plan) == {("already_started", "2")}
    assert all(text in plan.tasks[1].prompt for text in ("2.2 Print", "Guests are hungry.", "SHALL list"))


def test_a_section_of_criteria_need_not_change_anything(tmp_path):
    titles = ("1. Search criteria form", "2. 验证码登录", "Success Criteria", "功能验收")
    text = "".join(f"## {title}\n- [ ] Do it\n" for title in titles)
    plan = load(tmp_path, {"openspec/changes/shop/tasks.md": text})
    assert [task.allow_empty for task in plan.tasks] == [False, False, True, True]


def test_conductor_s_marks_and_checkpoints(tmp_path):
    source, files = SAMPLES["conductor"]
    text = (
        "## Phase 1: Menu [checkpoint: 0a1b2c3]\n- [x] Task: Dishes 0a1b2c4\n- [~] Task: Prices\n"
        "    - [ ] Round them\n- [ ] Task: Conductor - User Manual Verification 'Menu'\n"
        "## Phase 2: Bill\n- [ ] Task: Sum\n"
    )
    plan = load(tmp_path, files | {source: text})
    dishes, prices, checkpoint, last = plan.tasks
    assert dishes.done and checkpoint.checkpoint and not (prices.done or prices.skip)
    assert "Round them" in prices.prompt and "Guests are hungry." in prices.prompt
    assert waits(plan)[last.id] == "dishes prices verify-phase-1"
    assert kinds(plan) == {("already_started", "prices")}


def test_a_track_s_boxes_are_ordered_tasks_without_their_label(tmp_path):
    source, files = SAMPLES["conductor"]
    plan = load(tmp_path, files | {source: files[source].replace("Task: ", "")})
    assert (plan.format, waits(plan)) == ("conductor", {"dishes": "", "sum": "dishes"})


def test_a_design_with_one_list_of_boxes_names_its_other_reading(tmp_path):
    prose = "".join(f"## {title}\n\nWords.\n\n" for title in ("Aim", "Data", "Errors", "Flags"))
    plan = steps(tmp_path, f"{prose}## Work\n\n- [ ] Cache\n- [ ] Log\n")
    assert plan.format == "checklist" and "--format steps" in said(plan, "other_reading")


def test_no_document_outside_the_repository_is_quoted(tmp_path):
    (tmp_path / "secret-spec.md").write_text("Private.")
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/link-spec.md").symlink_to(tmp_path / "secret-spec.md")
    plan = steps(tmp_path / "repo", parts("## Step {n}: Read ../secret-spec.md and link-spec.md"))
    assert not any("Private." in task.prompt for task in plan.tasks)


@pytest.mark.parametrize(("own", "missing"), [("", []), ("Import `src/a.py`.", [("2", "1")])])
def test_only_a_step_s_own_text_suggests_a_missing_dependency(tmp_path, own, missing):
    text = f"## Context\n\nSee `src/a.py`.\n\n## Step 1: Write `src/a.py` [P]\n\n## Step 2: B [P]\n\n{own}"
    found = findings(steps(tmp_path, text), Config(), root=tmp_path)
    assert [finding.tasks for finding in found if finding.kind == "missing_dep"] == missing
