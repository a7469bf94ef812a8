"""`dagmux plan`, with a script in the agent's place."""

from dagmux.plan.load import load_plan

PLAN = """
[[task]]
id = "api"
prompt = "Write the endpoints."
files = ["api.py"]
[[task]]
id = "ui"
prompt = "Write the form."
files = ["{}"]
"""
GOOD, OVERLAPPING = PLAN.format("ui.py"), PLAN.format("api.py")


def planner(rig, *drafts, first=""):
    """An agent that hands in these drafts, one a round, and keeps each brief."""
    for number, draft in enumerate(drafts, 1):
        (rig.out / f"draft{number}").write_text(draft)
    rig.agent(f"""
        {first}
        cp "$DAGMUX_BRIEF" "$OUT/brief$DAGMUX_ATTEMPT"
        cp "$OUT/draft$DAGMUX_ATTEMPT" "$DAGMUX_RESULT"
    """)


def test_findings_go_back_and_the_result_waits_at_gate_one(rig):
    planner(rig, OVERLAPPING, GOOD)
    rig.dagmux("plan", "Add {sign-in}.", "-o", "plans/auth.toml", "--yes", "--run", "login")
    assert "Add {sign-in}." in rig.wait_file("brief1")
    assert "api.py" in rig.wait_file("brief2") and "api.py" not in rig.wait_file("brief1")
    assert (rig.repo / "plans/auth.toml").read_text() == GOOD
    assert (rig.status()["state"], rig.states()) == ("proposed", {"api": "pending", "ui": "pending"})
    assert "exists already" in rig.dagmux("plan", "Other.", "-o", "plans/auth.toml", code=3).stderr

    # The example in the planner's prompt passes the check that the planner has to pass.
    rig.write({"example.toml": rig.wait_file("brief1").split("```toml")[1].split("```")[0]})
    rig.dagmux("check", "--strict", "example.toml")
    rig.dagmux("approve", "start", "--run", "login")


def test_after_three_rounds_the_last_draft_is_kept_with_what_remains(rig):
    planner(rig, "not toml", "", OVERLAPPING, GOOD)
    said = rig.dagmux("plan", "Add sign-in.", "-o", "auth.toml", code=4).stderr
    assert "last draft" in said and "api.py" in said
    assert (rig.repo / "auth.toml").read_text() == OVERLAPPING
    assert not (rig.out / "brief4").exists()


def test_the_same_goal_again_is_planned_anew(rig):
    for draft in (GOOD, GOOD + "minutes = 5\n"):
        planner(rig, draft)
        rig.dagmux("plan", "Add sign-in.", "-o", "auth.toml", "--force", "--write-only")
        assert (rig.repo / "auth.toml").read_text() == draft


def test_a_question_without_a_terminal_is_picked_up_by_the_same_command(rig):
    planner(rig, GOOD, first='dagmux worker ask --wait "With OAuth?"')
    command = ("plan", "Add sign-in.", "-o", "auth.toml", "--write-only")
    assert "With OAuth?" in rig.dagmux(*command, code=3).stdout
    rig.dagmux("answer", "planner", "No.")
    rig.wait_run("complete")
    rig.dagmux(*command)
    assert (rig.repo / "auth.toml").read_text() == GOOD


def test_a_planner_that_fails_writes_nothing(rig):
    rig.agent("echo out of credit; exit 1")
    assert "out of credit" in rig.dagmux("plan", "Add sign-in.", "-o", "auth.toml", code=3).stderr
    assert not (rig.repo / "auth.toml").exists()


STEPS = "# Shop\n\n" + "".join(f"## Step {n}: Part {n}\n\n- [ ] Build part {n}\n\n" for n in range(1, 5))
ORDER = {"1": [], "2": ["1"], "3": ["1"], "4": ["2", "3"]}


def order(deps):
    return "".join(f'[[task]]\nid = "{id}"\ndeps = {ids}\nfiles = ["{id}.py"]\n' for id, ids in deps.items())


def test_the_offer_for_a_chain_leads_to_gate_one_with_the_difference(rig):
    rig.commit({"PLAN.md": STEPS})
    planner(rig, order(ORDER))
    offer = rig.dagmux("check", "PLAN.md").stdout.partition("may run at once: `dagmux ")[2].partition("`")[0]
    rig.dagmux("run", "PLAN.md", "--detach")
    rig.dagmux(*offer.split())
    assert "Build part 3" in rig.wait_file("brief1")

    gate = rig.dagmux("run", "plan-parallel.toml", code=3).stdout
    assert "had 4 tasks, and now has 3" in gate and "`3` waited for `2`, and now waits for `1`" in gate
    assert "may run at once" not in gate
    assert rig.status("--run", "plan")["state"] == "aborted"

    rig.agent('grep "Build part $DAGMUX_TASK" "$DAGMUX_BRIEF" > "$DAGMUX_TASK.py"')
    rig.dagmux("run", "plan-parallel.toml", "--yes", "--review", "auto")
    assert rig.merged("PLAN.md").count("[x]") == 4


def test_tasks_that_name_one_file_keep_their_order_whatever_the_planner_says(rig):
    rig.commit({"PLAN.md": STEPS.replace("- [ ] Build part 3", "**Files:** `1.py`")})
    planner(rig, order({id: [] for id in ORDER}))
    rig.dagmux("plan", "--from", "PLAN.md", "-o", "new.toml", "--write-only")
    assert [task.needs for task in load_plan(str(rig.repo / "new.toml")).tasks] == [(), (), ("1",), ()]


def test_an_order_that_drops_a_task_changes_nothing(rig):
    rig.commit({"PLAN.md": STEPS})
    planner(rig, order({"1": [], "2": [], "3": []}))
    assert "dropped 4" in rig.dagmux("plan", "--from", "PLAN.md", "-o", "new.toml", code=4).stderr
    assert not (rig.repo / "new.toml").exists()


def test_a_plan_whose_run_has_started_is_not_reordered(rig):
    rig.commit({"PLAN.md": STEPS})
    rig.agent("echo 1 > work")
    rig.dagmux("run", "PLAN.md", "--yes", "--detach")
    assert "has started" in rig.dagmux("plan", "--from", "PLAN.md", "-o", "new.toml", code=3).stderr
