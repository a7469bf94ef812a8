import subprocess

import pytest

from dagmux.errors import Invalid
from tests.support.readers import by_id, gsd, kinds, load, waits

PHASE = ".planning/phases/03-api"


def phase(root, plans, folder=PHASE):
    files = {f"{folder}/{name if '.md' in name else name + '-PLAN.md'}": text for name, text in plans.items()}
    return load(root, files, folder)


def one(root, *keys, **body):
    return phase(root, {"03-01": gsd(*keys, **body)}).tasks[0]


@pytest.mark.parametrize(
    "written",
    [
        *("[03-01]", '["03-01"]', "03-01", "[01]", "['01']", "[1]", "1", "[3.1]", "[3-1]", "[03-01-PLAN]"),
        *("[03-01-PLAN.md]", "[03-01-data]", "[03-01-old-name]", "[Plan 01]", "\n  - 03-01", "\n- 03-01"),
        *("[03-01]  # the schema", "[03-01 (the schema)]", "\n  - plan: 03-01\n    why: schema", "[`03-01`]"),
        *(
            f"[{PHASE}/03-01-data-PLAN.md]",
            "[03-01, 01]",
            "\n\t- 03-01",
            "[\n  03-01,\n]",
            "[03-01-SUMMARY.md]",
        ),
    ],
)
def test_every_spelling_of_a_reference(tmp_path, written):
    task = phase(tmp_path, {"03-01-data": gsd(), "03-02": gsd(f"depends_on: {written}")}).tasks[1]
    assert (task.deps, task.external) == (("03-01-data",), ())


@pytest.mark.parametrize("written", ["[]", "", "none", "null", "~", "[none]", "None (first plan)"])
def test_ways_to_say_no_dependency(tmp_path, written):
    task = one(tmp_path, f"depends_on: {written}")
    assert (task.deps, task.external) == ((), ())


@pytest.mark.parametrize("written", ["02-01", "Phase 1", "34", "03-09", "the design review", "2.1", "03"])
def test_a_reference_outside_the_phase_counts_as_met_and_is_reported(tmp_path, written):
    plan = phase(tmp_path, {"03-01": gsd(), "03-03": gsd(f"depends_on: [{written}]")})
    assert (plan.tasks[1].deps, plan.tasks[1].external) == ((), (written,))
    assert ("external_dep", "03-03") in kinds(plan)


def test_numbers_are_never_octal_or_floats(tmp_path):
    plans = {
        "01": gsd(),
        "08": gsd(),
        "10": gsd(),
        "11": gsd("depends_on: [010]"),
        "12": gsd("depends_on: 2.10, 2.8"),
    }
    assert list(by_id(phase(tmp_path, plans, "2"), "deps").values())[3:] == [("10",), ("10", "08")]


@pytest.mark.parametrize("written", ["01", '"01"', "1", "01-types"])
def test_a_plan_s_own_number_may_be_its_phase_s_too(tmp_path, written):
    plans = {
        "01-types": gsd(),
        "02-flags": gsd(f"depends_on: [{written}]"),
        "03-help": gsd("depends_on: [02]"),
    }
    assert by_id(phase(tmp_path, plans, "01-core"), "deps") == {
        "01-types": (),
        "02-flags": ("01-types",),
        "03-help": ("02-flags",),
    }


def test_three_part_ids_do_not_share_a_summary(tmp_path):
    plans = {"12-1-01": gsd(), "12-1-02": gsd("depends_on: [12-1-01]"), "12-1-01-SUMMARY.md": ""}
    plan = phase(tmp_path, plans, "12-1-fixes")
    assert by_id(plan, "done") == {"12-1-01": True, "12-1-02": False}
    assert plan.tasks[1].deps == ("12-1-01",)


def test_look_alikes_are_no_plans_and_a_phase_summary_finishes_none(tmp_path):
    decoys = dict.fromkeys(["03-PLAN-CHECK.md", "03-PLAN-SUMMARY.md", "03-SUMMARY.md", "._03-01-PLAN.md"], "")
    plans = {"03-01-a": gsd(), "03-01-SUMMARY.md": "", "03-GAP-01": gsd(), "plans/PLAN-02-b.md": gsd()}
    assert by_id(phase(tmp_path, plans | decoys), "done") == {
        "02-b": False,
        "03-01-a": True,
        "03-GAP-01": False,
    }


def test_a_bare_plan_and_a_single_file(tmp_path):
    assert list(by_id(phase(tmp_path, {"PLAN.md": gsd()}, "04-ui"))) == ["04"]
    files = {f"{PHASE}/03-02-PLAN.md": gsd("depends_on: [03-01]"), f"{PHASE}/03-01-PLAN.md": gsd()}
    assert by_id(load(tmp_path, files), "external") == {"03-02": ("03-01",)}


def test_frontmatter_that_is_not_yaml(tmp_path):
    task = one(
        tmp_path,
        "title: Fix: everything",
        "files-modified: [app/[id]/page.tsx, 'src/{a,b}.ts', notes.md (generated)]",
        "must_haves:",
        "  truths:",
        "    - `npm test` passes: always",
        "  artifacts:",
        "    - path: src/a.ts",
        '      provides: "the "main" thing"',
        "      contains: @click.group",
        "    - path: src/b.ts",
        r'      contains: "def one, def two.*\"three\""',
    )
    assert task.title == "Fix: everything"
    assert task.files == ("app/[id]/page.tsx", "src/a.ts", "src/b.ts", "notes.md")
    assert task.must_contain == {"src/a.ts": ("@click.group",), "src/b.ts": ("def one", "def two", '"three"')}


def test_paths_that_yaml_takes_for_something_else(tmp_path):
    task = one(
        tmp_path,
        "files_modified:",
        "  - *.md",
        "  - [id]/page.tsx",
        f"  - {tmp_path}/a.py",
        "  - ./b.py # new",
    )
    assert task.files == ("*.md", "[id]/page.tsx", "a.py", "b.py")


@pytest.mark.parametrize("above", ["", "\n\n", "<!-- mind\n---\nthis -->\n\n", "# Plan 3\n\n"])
def test_what_may_stand_above_the_frontmatter(tmp_path, above):
    assert phase(tmp_path, {"03-01": above + gsd("wave: 2")}).tasks[0].wave == 2


def test_a_rule_under_a_title_is_no_frontmatter_and_an_unclosed_one_is_an_error(tmp_path):
    assert kinds(phase(tmp_path, {"03-01": "# Plan\n\n---\n\nGoal: build it.\n"})) == {
        ("no_frontmatter", "03-01")
    }
    with pytest.raises(Invalid, match=r"03-01-PLAN\.md:1: the frontmatter .* never ends"):
        phase(tmp_path, {"03-01": "---\nwave: 1\n"})


def test_an_empty_plan_is_an_error_whatever_its_extension_s_case(tmp_path):
    with pytest.raises(Invalid, match=r"03-01-PLAN\.MD: is empty"):
        load(tmp_path, {"03-x/03-01-PLAN.MD": ""}, "03-x")


def test_artifacts_outside_the_repository_are_only_findings(tmp_path):
    artifacts = (
        "  artifacts: [{path: ~/.rc}, {path: /etc/x}, {path: 'a/*.js'}, {path: a.py}, b.py, It is fast]"
    )
    plan = phase(tmp_path, {"03-01": gsd("must_haves:", artifacts)})
    assert plan.tasks[0].must_contain == {"a.py": (), "b.py": ()}
    assert "`~/.rc`, `/etc/x`, `a/*.js`" in plan.findings[0].message


@pytest.mark.parametrize(
    ("key", "body", "checkpoint"),
    [
        ("autonomous: True", "", False),
        ("autonomous: false", "", True),
        ("autonomous: partly", "", True),
        ("autonomous: true", '<task gate="blocking" type="checkpoint:decision">', True),
    ],
)
def test_checkpoints(tmp_path, key, body, checkpoint):
    task = one(tmp_path, key, body=body)
    assert task.checkpoint == checkpoint == ("dagmux worker ask --wait" in task.prompt)


def test_the_prompt_holds_the_whole_plan_and_the_rules(tmp_path):
    text = gsd(body="<objective>\nServe carts. Then rest.\n</objective>\n")
    plan = phase(tmp_path, {"03-01": text})
    assert plan.protected == (".planning/STATE.md", ".planning/ROADMAP.md")
    assert plan.tasks[0].title == "Serve carts"
    for part in (text.strip(), f"`{PHASE}/03-01-SUMMARY.md`", "Do not change `.planning/STATE.md` or"):
        assert part in plan.tasks[0].prompt


def test_waves_order_only_plans_that_declare_nothing(tmp_path):
    plans = {
        "03-01": gsd("wave: 0"),
        "03-02": gsd("wave: 0"),
        "03-03": gsd("wave: 1", "depends_on: [01]"),
        "03-04": gsd("wave: 2"),
        "03-05": gsd("wave: 1", "gap_closure: true"),
        "03-06": gsd("wave: 1", "gap_closure: true"),
    }
    plan = phase(tmp_path, plans)
    built = "03-01 03-02 03-03 03-04"
    assert list(waits(plan).values()) == ["", "", "03-01", "03-01 03-02 03-03", built, built]
    assert kinds(plan) == {("implied_wave", "03-04"), ("gap_closure", "03-05"), ("gap_closure", "03-06")}


def test_a_wave_never_makes_a_cycle_with_a_declared_dependency(tmp_path):
    plans = {"03-01": gsd("wave: 1", "depends_on: [03-03]"), "03-02": gsd("wave: 1"), "03-03": gsd("wave: 2")}
    assert waits(phase(tmp_path, plans)) == {"03-01": "03-02 03-03", "03-02": "", "03-03": "03-02"}


def test_a_summary_that_admits_failure_is_reported(tmp_path):
    plan = phase(tmp_path, {"03-01": gsd(), "03-01-SUMMARY.md": "---\nstatus: partial\n---\n"})
    assert plan.tasks[0].done and kinds(plan) == {("doubtful_summary", "03-01")}


def project(root, roadmap, **extra):
    files = {f".planning/phases/{n}-x/01-PLAN.md": gsd() for n in ("1", "2", "2.1", "10")}
    return load(root, files | {".planning/ROADMAP.md": roadmap} | extra, ".planning")


def test_without_a_word_from_the_roadmap_phases_run_in_turn(tmp_path):
    assert waits(project(tmp_path, "")) == {
        "1-01": "",
        "2-01": "1-01",
        "2.1-01": "1-01 2-01",
        "10-01": "1-01 2-01 2.1-01",
    }


@pytest.mark.parametrize(
    ("line", "before"),
    [
        ("**Depends on**: Nothing (first phase)", ""),
        ("**Depends on:** Phase 01 (can run beside Phase 2)", "1-01"),
        ("- Depends on: Phase 1, Phase 2.1", "1-01 2.1-01"),
        ("**Depends on**: Phases 1 and 2", "1-01 2-01"),
        ("**Depends on**: Phases 1-2.1", "1-01 2-01 2.1-01"),
        ("**Depends on**: Phase 2 - needs its 1 table", "2-01"),
    ],
)
def test_the_roadmap_orders_phases(tmp_path, line, before):
    free = "".join(f"### Phase {n}: X\n**Depends on**: None\n" for n in ("1", "2", "2.1"))
    assert waits(project(tmp_path, f"{free}#### Phase 10: Last\n{line}\n"))["10-01"] == before


def test_a_finished_or_unplanned_phase_passes_the_wait_on(tmp_path):
    done = {f".planning/phases/{n}-x/01-SUMMARY.md": "" for n in ("2", "2.1")}
    plan = project(tmp_path, "### Phase 3: Later\n", **done)
    assert "1-01" in by_id(plan, "implied")["10-01"]
    assert kinds(plan) == {("unplanned_phase", "10-01")}


def test_references_reach_other_phases(tmp_path):
    later = {".planning/phases/10-x/02-PLAN.md": gsd("depends_on: [02-01, Phase 1, 01, 07-01]")}
    task = project(tmp_path, "", **later).tasks[-1]
    assert (task.deps, task.external) == (("2-01", "1-01", "10-01"), ("07-01",))


def test_a_cycle_of_phases_is_named(tmp_path):
    with pytest.raises(Invalid, match=r"ROADMAP\.md: these phases wait in a cycle: . -> . -> ."):
        project(tmp_path, "### Phase 1: A\n**Depends on**: Phase 2\n")


@pytest.mark.parametrize(
    "written",
    [
        *("[03-01..03-03]", "03-01 through 03-03", "Plans 01 to 03", "Plans 01, 02 and 03", "01 & 02 & 03"),
        *("03-01 (schema, types), 03-02 (api), 03-03", "[03-api-01, 03-api/02, 03/03-PLAN.md]"),
    ],
)
def test_ways_to_name_several_plans(tmp_path, written):
    plans = {f"03-0{n}": gsd() for n in (1, 2, 3, 4)} | {"03-05": gsd(f"depends_on: {written}")}
    task = phase(tmp_path, plans).tasks[-1]
    assert (task.deps, task.external) == (("03-01", "03-02", "03-03"), ())


@pytest.mark.parametrize("written", ["02-base/01", "02-base-01", "02-01..02-03", "Phases 1 and 2"])
def test_another_phases_plan_is_not_taken_for_one_of_this_phase(tmp_path, written):
    plans = {"03-01": gsd(), "03-02": gsd(), "03-03": gsd(f"depends_on: {written}")}
    task = phase(tmp_path, plans).tasks[-1]
    assert task.external and not task.deps


@pytest.mark.parametrize(
    "written",
    [
        *("a.py, src/b.py", "a.py (new, small), src/b.py", "\n  - NEW: a.py\n  - modify: src/b.py"),
        *("\n  created: [a.py]\n  modified:\n    - src/b.py", "\n  - a.py: the entry\n  - path: src/b.py"),
    ],
)
def test_ways_to_list_files(tmp_path, written):
    assert one(tmp_path, f"files_modified: {written}").files == ("a.py", "src/b.py")


@pytest.mark.parametrize("keys", ["files_modified: [a.py]", "---\nfiles_modified: [a.py]\n---"])
def test_frontmatter_in_a_code_block(tmp_path, keys):
    [task] = phase(tmp_path, {"03-01": f"# Plan\n\n```yaml  \n{keys}\n```\nText\n"}).tasks
    assert task.files == ("a.py",)


def test_an_objective_on_one_line_is_the_title(tmp_path):
    assert one(tmp_path, body="<objective>Add <Menu></objective>\n").title == "Add <Menu>"


@pytest.mark.parametrize(
    ("contains", "content"),
    [
        ("signIn|logIn", "logIn()"),
        (r"signIn\|logIn", "signIn()"),
        ("signIn(|logIn(", "logIn()"),
        ("export (const|function) menu", "export function menu"),
        (r"def\s+menu\(", "def  menu():"),
        (r"v\d+", "v12"),
        (r"\section{Menu}", r"\section{Menu}"),
        ("-x|$(touch ran)", "$(touch ran)"),
    ],
)
def test_alternatives_and_patterns_are_checked(tmp_path, contains, content):
    task = one(tmp_path, "must_haves:", "  artifacts:", "    - path: a b.ts", f"      contains: '{contains}'")
    [command] = task.verify
    for text, passes in ((content, True), ("export let other", False)):
        (tmp_path / "a b.ts").write_text(text)
        assert (subprocess.run(command, shell=True, cwd=tmp_path).returncode == 0) == passes
    assert task.must_contain == {"a b.ts": ()} and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("entry", "deps"),
    [
        ("{phase: 2, provides: carts}", ("02-01", "02-02")),
        ("{phase: 02-v2-cart}", ("02-01", "02-02")),
        ("{phase: 02-v2-cart, plan: 01}", ("02-01",)),
        ("{phase: 02-02}", ("02-02",)),
        ("{phase: 03-api, plan: 03-01}", ("03-01",)),
    ],
)
def test_a_reference_written_as_a_table(tmp_path, entry, deps):
    files = {f".planning/phases/02-v2-cart/02-0{n}-PLAN.md": gsd() for n in (1, 2)}
    files |= {f"{PHASE}/03-01-PLAN.md": gsd(), f"{PHASE}/03-02-PLAN.md": gsd(f"depends_on: [{entry}]")}
    assert by_id(load(tmp_path, files, ".planning"), "deps")["03-02"] == deps


@pytest.mark.parametrize(
    ("exports", "names"),
    [
        ("[GET, $store]", ("GET", "$store")),
        ("total, add(a, b)", ("total", "add")),
        ("[default, default Cart, Cart.total(), pay (new)]", ("Cart", "total", "pay")),
        ('["one test for each route, briefly", none]', ()),
    ],
)
def test_exports_must_be_in_the_file(tmp_path, exports, names):
    artifact = ("    - path: a.ts", f"      exports: {exports}", "      min_lines: 40")
    task = one(tmp_path, "must_haves:", "  artifacts:", *artifact)
    assert (task.must_contain, task.min_lines, task.verify) == ({"a.ts": names}, {"a.ts": 40}, ())
