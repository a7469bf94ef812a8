"""What goes wrong for one worker or one run stays there."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.rig import until

BREAK_A_RULE = """
import sys
if "dagmux.engine" in sys.orig_argv:
    import os
    from dagmux.run import step
    settle = step._settle
    def faulty(draft, *rest):
        if draft.run.name == "bad" and os.path.exists(os.environ["OUT"] + "/broken"):
            raise KeyError("planted")
        return settle(draft, *rest)
    step._settle = faulty
"""


def test_a_filter_that_hangs_at_an_approval_delays_no_other_task(rig):
    rig.commit({".gitattributes": "*.slow filter=slow\n"})
    hang = 'while test -e "$OUT/hang"; do echo x > "$OUT/hanging"; sleep 0.05; done'
    rig.git("config", "filter.slow.clean", f"{hang}; cat")
    rig.start({"id": "slow", "run": "echo 1 > a.slow"}, {"id": "quick", "run": "echo 1 > b"}, slots=2)
    rig.wait_decision("slow", "review")
    rig.wait_decision("quick", "review")
    (rig.out / "hang").touch()
    Path(rig.task("slow")["worktree"], "a.slow").touch()  # git filters only a file that may have changed.
    with ThreadPoolExecutor() as pool:
        approval = pool.submit(rig.dagmux, "approve", "slow")
        rig.wait_file("hanging")
        rig.dagmux("approve", "quick")
        rig.wait_task("quick", "merged")
        (rig.out / "hang").unlink()
    assert approval.result().returncode == 0
    rig.wait_run("complete")


def test_a_rule_that_raises_sets_its_own_run_aside_and_no_other(rig):
    (rig.folder / "sitecustomize.py").write_text(BREAK_A_RULE)
    rig.env["PYTHONPATH"] = str(rig.folder)
    waits = 'echo x | tee f > "$OUT/$DAGMUX_TASK"; until test -e "$OUT/go"; do sleep 0.05; done'
    for name in ("bad", "good"):
        plan = rig.plan({"id": name, "run": waits}, file=f"{name}.toml", review="auto")
        rig.dagmux("run", plan, "--yes", "--detach")
        rig.wait_file(name)
    engine = rig.status("--run", "good")["engine_pid"]

    (rig.out / "broken").touch()
    (decision,) = until(lambda: rig.status("--run", "bad")["decisions"], "the run to be set aside")
    assert "planted" in decision["detail"]
    (rig.out / "go").touch()
    rig.dagmux("wait", "--run", "good", "--state", "complete")
    assert rig.status("--run", "good")["engine_pid"] == engine

    (rig.out / "broken").unlink()
    rig.dagmux("resume", "--run", "bad")
    rig.dagmux("wait", "--run", "bad", "--state", "complete")
    log = rig.repo / ".git/dagmux/engine.log"
    assert log.read_text().count("Traceback") == 1
    log.write_text("")


def test_no_task_id_collides_with_a_name_of_dagmuxs_own(rig):
    ids = ("requests", "entries", "inputs", "gates", "operator", "mail", "env", "host")
    rig.agent('grep -q "Write $DAGMUX_TASK" "$DAGMUX_BRIEF" && echo x > "$DAGMUX_TASK.txt"')
    rig.configure(gates={"tests": "true"})
    rig.run(*({"id": id, "prompt": f"Write {id}"} for id in ids), slots=4)
    assert [rig.merged(f"{id}.txt") for id in ids] == ["x"] * len(ids)
