"""Sessions and a plan's run in one repository."""

from tests.support.rig import until

PLAN = '[[task]]\nid = "one"\nrun = "true"\n'


def test_a_session_takes_no_command_from_a_plan_and_the_radar_compares_them(rig, sessions):
    rig.start({"id": "edit", "run": "echo plan > README.md; sleep 600"}, flags=["--slots", "1"])
    tree = sessions.new("job")
    (tree / "README.md").write_text("session\n")
    assert rig.status()["run"] == "plan" and "job" in rig.dagmux("status").stdout
    rig.dagmux("send", "job", "Hello")
    sessions.heard("job", "Hello")
    rig.dagmux("add", "--id", "more", "--command", "true")
    assert "more" in rig.states()

    seen = until(lambda: sessions.status("job")["collisions"])
    assert seen == [{"tasks": ["plan/edit", "job"], "paths": ["README.md"]}]
    assert until(lambda: rig.peek()["collisions"])[0]["tasks"] == ["edit", "job"]
    rig.dagmux("abort")
    until(lambda: not sessions.status("job")["collisions"])
    assert rig.status()["run"] == "job"


def test_a_session_hands_in_a_plan_which_waits_at_gate_1(rig, sessions):
    (rig.out / "good.toml").write_text(PLAN)
    (rig.out / "bad.toml").write_text(PLAN + 'deps = ["two"]\n')
    script = """
        dagmux worker plan $OUT/bad.toml --wait > $OUT/first
        dagmux worker plan $OUT/good.toml --wait > $OUT/second
    """
    rig.agent(script)
    rig.dagmux("new", "--name", "big")
    assert "refused" in rig.wait_file("first") and "two" in rig.wait_file("first")
    assert "Gate 1" in rig.wait_file("second")
    assert rig.wait_decision("start", "start") and rig.states() == {"one": "pending"}
    until(lambda: sessions.task("big")["activity"] == "your turn")
    assert [entry.kind for entry in sessions.events("big")].count("turn") == 1
