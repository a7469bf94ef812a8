"""`dagmux plan`, with a script in the agent's place."""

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
    rig.dagmux("approve", "start", "--run", "login")

    # The example in the planner's prompt passes the check that the planner has to pass.
    rig.write({"example.toml": rig.wait_file("brief1").split("```toml")[1].split("```")[0]})
    rig.dagmux("check", "--strict", "example.toml")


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
