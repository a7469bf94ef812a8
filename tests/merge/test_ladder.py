"""The merge ladder and the collision radar, through the real engine."""

import json
from pathlib import Path

from tests.support.merging import brief, events, merge_in_turn, put, rungs, start_together, task


def adds_key(rig, id, more="", **keys):
    """A task that adds its id to es.json, at the place where every such task does."""
    content = json.dumps({"hola": 1, id: 2}, indent=2) + "\n"
    return task(rig, id, put({"es.json": content}) + more, **keys)


def with_catalogue(rig, **files):
    rig.commit({"es.json": '{\n  "hola": 1\n}\n', **files})


def rivals(rig, resolve):
    """Two tasks that set one line differently; `b` answers the conflict with `resolve`."""
    rig.commit({"limit.txt": "0\n"})
    a = task(rig, "a", "echo 1 > limit.txt; dagmux worker done -m 'Set it to one'", prompt="Lower the limit.")
    b = task(rig, "b", f"if again; then {resolve}; else echo 2 > limit.txt; echo own > own.txt; fi")
    start_together(rig, a, b)
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")


def test_a_structural_merge_keeps_the_approval_passes_the_gates_and_is_recorded(rig):
    with_catalogue(rig)
    rig.configure(merge={"shared": ["*.json"]}, gates={"json": 'cp es.json "$OUT/gated"'})
    start_together(rig, *(adds_key(rig, id, files=["es.json"]) for id in "ab"))
    merge_in_turn(rig, "a", "b")
    assert (
        rig.merged("es.json") == '{\n  "hola": 1,\n  "a": 2,\n  "b": 2\n}' == rig.wait_file("gated").strip()
    )
    assert rungs(rig) == {"a": "git", "b": "structural"}
    assert rig.git("status", "--porcelain", "--ignored") == ""
    assert "merge" not in (rig.repo / ".git/config").read_text()


def test_optimistic_overlap_runs_together_and_structural_can_be_switched_off(rig):
    with_catalogue(rig)
    rig.configure(overlap="optimistic", merge={"structural": False}, max_conflicts=0)
    start_together(rig, *(adds_key(rig, id, files=["es.json"]) for id in "ab"))
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")
    assert "es.json" in rig.wait_task("b", "failed")["reason"]


def test_a_key_that_two_tasks_add_apart_is_not_silently_doubled(rig):
    middle = '  "b": 1,\n  "c": 1,\n  "d": 1,\n  "e": 1'
    rig.commit({"es.json": f"{{\n{middle}\n}}\n"})
    top = task(rig, "top", put({"es.json": f'{{\n  "save": "Guardar",\n{middle}\n}}\n'}))
    end = put({"es.json": f'{{\n{middle},\n  "save": "Salvar"\n}}\n'})
    start_together(rig, top, task(rig, "end", f"again || {{\n{end}}}"))
    merge_in_turn(rig, "top")
    rig.dagmux("approve", "end")
    rig.until(lambda status: status["tasks"][1]["state"] != "approved")
    assert rig.merged("es.json").count("save") == 1
    assert "`save`" in brief(rig, "end", 2)


def test_mergiraf_on_the_callers_path_comes_before_the_built_in_merge(rig):
    program = rig.folder / "bin/mergiraf"
    program.parent.mkdir()
    program.write_text("""#!/bin/sh\necho '{"by": "mergiraf"}' > "$4"\n""")
    program.chmod(0o755)
    rig.env["PATH"] = f"{program.parent}:{rig.env['PATH']}"
    with_catalogue(rig)
    start_together(rig, adds_key(rig, "a"), adds_key(rig, "b"))
    merge_in_turn(rig, "a", "b")
    assert (rungs(rig)["b"], rig.merged("es.json")) == ("mergiraf", '{"by": "mergiraf"}')


def test_a_lock_file_is_regenerated_from_the_merged_manifest(rig):
    lock = "tr -cd a-z < es.json > deps.lock"
    with_catalogue(rig, **{"deps.lock": "hola"})
    rig.configure(merge={"regenerate": {"deps.lock": f"{lock}; touch litter"}})
    start_together(rig, adds_key(rig, "a", lock), adds_key(rig, "b", lock))
    merge_in_turn(rig, "a", "b")
    assert (rungs(rig)["b"], rig.merged("deps.lock")) == ("regenerate", "holaab")
    assert "litter" not in rig.git("ls-tree", rig.peek()["integration_branch"])


def test_a_failed_regeneration_goes_to_the_agent_with_only_what_is_left_to_resolve(rig):
    more = 'if again; then cp es.json "$OUT/given"; echo both > deps.lock; exit; fi\n'
    with_catalogue(rig, **{"deps.lock": "none\n"})
    rig.configure(merge={"regenerate": {"*.lock": "echo offline; false"}})
    b = adds_key(rig, "b", "echo b > deps.lock")
    (rig.out / "work.b").write_text(more + (rig.out / "work.b").read_text())
    start_together(rig, adds_key(rig, "a", "echo a > deps.lock"), b)
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")
    assert "offline" in brief(rig, "b", 2)
    assert json.loads(rig.wait_file("given")) == {"hola": 1, "a": 2, "b": 2}


def test_the_agent_gets_the_conflict_and_the_others_intent_and_its_resolution_is_reviewed(rig):
    rivals(rig, 'cp limit.txt "$OUT/given"; echo 3 > limit.txt')
    feedback = brief(rig, "b", 2)
    assert all(part in feedback for part in ("limit.txt", "Lower the limit.", "Set it to one"))
    assert "<<<<<<<" in rig.wait_file("given")
    rig.wait_task("b", "review", attempt=2)
    resolution = rig.dagmux("diff", "b").stdout
    assert "+3" in resolution and "own.txt" not in resolution
    merge_in_turn(rig, "b")
    assert (rungs(rig)["b"], rig.merged("limit.txt"), rig.merged("own.txt")) == ("agent", "3", "own")
    assert (rig.task("b")["rung"], rig.wait_run("complete")["tasks"][1]["attempt"]) == ("agent", 2)


def test_markers_never_merge_and_the_operator_is_the_last_rung(rig):
    rig.configure(max_rework=1)
    rivals(rig, "git add -A")
    failed = rig.wait_task("b", "failed")
    assert "Conflict markers" in failed["reason"] and rig.merged("limit.txt") == "1"
    Path(failed["worktree"], "limit.txt").write_text("4\n")
    rig.dagmux("approve", "b")
    rig.wait_task("b", "review")
    merge_in_turn(rig, "b")
    assert (rungs(rig)["b"], rig.merged("limit.txt")) == ("operator", "4")


def test_a_fresh_retry_saves_the_old_work_and_starts_from_the_tip(rig):
    rig.commit({"log.txt": ""})
    start_together(rig, *({"id": id, "run": f"echo {id} >> log.txt"} for id in "ab"))
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")
    rig.wait_task("b", "failed")
    rig.dagmux("retry", "b", "--fresh")
    rig.wait_task("b", "review")
    merge_in_turn(rig, "b")
    assert (rungs(rig)["b"], rig.merged("log.txt")) == ("git", "a\nb")
    saved = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux").split()
    assert "b" in [rig.git("show", f"{ref}:log.txt") for ref in saved]


def test_the_radar_foretells_real_conflicts_only_and_leaves_the_index_alone(rig):
    with_catalogue(rig)
    rig.configure(worktree={"snapshot_seconds": 0.2})
    watch = 'index=$(git rev-parse --git-path index); cp "$index" "$OUT/before.$DAGMUX_TASK"\n'
    compare = 'hold go; cmp "$index" "$OUT/before.$DAGMUX_TASK"'
    tasks = [adds_key(rig, id, f"{watch}echo {id} > new.txt; {compare}") for id in "ab"]
    rig.start(*tasks, adds_key(rig, "c", "hold go"), slots=3)
    status = rig.until(lambda status: status["collisions"] and status)
    assert status["collisions"] == [{"tasks": ["a", "b"], "paths": ["new.txt"]}]
    assert {task["state"] for task in status["tasks"]} == {"running"}
    assert events(rig, "collision")[0]["text"] == "a and b will conflict in new.txt"

    Path(status["tasks"][1]["worktree"], "new.txt").unlink()
    rig.until(lambda status: not status["collisions"])
    (rig.out / "go").touch()
    rig.until(lambda status: all(task["state"] in ("review", "failed") for task in status["tasks"]))
    assert set(rig.states().values()) == {"review"}
