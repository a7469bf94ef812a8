"""The gates in a real run: before review, in an outage, and against seeded bad luck."""

import json
import random
import subprocess

import pytest

from tests.support.merging import brief, events, task

COUNT = 'echo >> "$OUT/gate-runs"'


def test_a_red_task_is_mended_before_its_review_and_approval_runs_no_gate(rig):
    rig.configure(gates={"tests": f"{COUNT}; ! grep BUG a.txt 2>/dev/null"})
    rig.start(task(rig, "a", "if again; then echo fine; else echo BUG; fi > a.txt"))
    assert "The gate `tests`" in brief(rig, "a", 2)
    rig.wait_task("a", "review", attempt=2, gates="passed")
    assert "gates pass" in rig.dagmux("show", "a").stdout
    before = rig.wait_file("gate-runs")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert (rig.merged("a.txt"), rig.wait_file("gate-runs"), len(before)) == ("fine", before, 4)


def test_a_conflict_is_resolved_before_review_and_the_review_shows_all_the_work(rig):
    rig.commit({"f": "old\n"})
    second = task(rig, "b", "if again; then echo both > f; else echo b > f; echo b > own; fi")
    rig.start(task(rig, "a", "echo a > f"), second, flags=("--slots", 2))
    rig.wait_task("b", "review")
    rig.wait_task("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_task("b", "review", attempt=2)
    diff = rig.dagmux("diff", "b").stdout
    assert "+both" in diff and "own" in diff


def test_an_outage_sends_nobody_back_and_one_approval_ends_it(rig):
    rig.configure(gates={"tests": '[ -e "$OUT/up" ] || { echo connection refused; false; }'})
    rig.run(*(task(rig, id, f"touch {id}") for id in "abc"), flags=("--slots", 2), code=3)
    (decision,) = rig.status()["decisions"]
    assert rig.states() == dict.fromkeys("abc", "approved") and "connection refused" in decision["detail"]
    (rig.out / "up").touch()
    rig.dagmux("approve", decision["id"])
    rig.wait_run("complete")
    assert events(rig, "sent_back") == []


def test_a_check_that_cannot_run_costs_a_round_only_where_the_task_broke_it(rig):
    rig.commit({"check.sh": "sh helper.sh\n", "helper.sh": "true\n"})
    breaks = "if again; then echo : > helper.sh; else echo no-such-tool > helper.sh; fi"
    typo = task(rig, "typo", "touch x", verify=["no-such-tool"])
    rig.run(typo, task(rig, "breaks", breaks, verify=["sh check.sh"]), code=3)
    found = {one["id"]: (one["state"], one["attempt"]) for one in rig.status()["tasks"]}
    assert found == {"typo": ("failed", 1), "breaks": ("merged", 2)}
    assert "cannot run" in rig.task("typo")["reason"]


BUILD = "mkdir -p dist; cp src/* dist/; for test in dist/test_*; do sh $test || exit 1; done"
"""A build that never clears its output folder."""

UNRELIABLE = """
    {count}
    number=$(wc -l < "$OUT/gate-runs") tree=$(git rev-parse HEAD^{{tree}})
    if [ $number -ge {outage} ] && [ ! -e "$OUT/up" ]; then echo connection refused; exit 1; fi
    {build}
    for flake in {flakes}; do
        if [ $number -eq $flake ] && mkdir "$OUT/flaked.$tree"; then echo timed out; exit 1; fi
    done
"""
REWRITES = [
    "true",
    "git add -A; git commit -qm one; git commit -q --amend -m two",
    "git add -A; git commit -qm one; git reset -q --soft HEAD^",
    "touch junk; git add -A; git commit -qm one; git rm -q junk; git commit -qm two",
    'git add -A; git commit -qm one; git rebase -q "dagmux/$DAGMUX_RUN/integration"',
    'git add -A; git commit -qm one; git merge -q --no-edit "dagmux/$DAGMUX_RUN/integration"',
]
BAD = {"fails": "echo 'echo wrong; false' > src/test_fails", "deletes": "rm -f src/needed"}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_bad_luck_lands_nothing_broken_and_fails_no_good_task(rig, seed):
    luck = random.Random(seed)
    rig.commit({".gitignore": "dist\n", "src/needed": "", "src/test_base": "cat dist/needed\n"})
    flakes = " ".join(map(str, luck.sample(range(1, 16), 6)))
    gate = UNRELIABLE.format(count=COUNT, outage=luck.randint(2, 9), flakes=flakes, build=BUILD)
    review = "human" if seed % 2 else "auto"
    rig.configure(gates={"tests": gate}, max_rework=0, review=review)
    scripts = {f"good{n}": f"echo true > src/test_{n}" for n in range(4)} | BAD
    order = luck.sample(list(scripts), len(scripts))
    tasks = [task(rig, id, f"{scripts[id]}\n{luck.choice(REWRITES)}") for id in order]
    rig.start(*tasks, flags=("--slots", 3))

    def operate(status):
        """Approve what is asked, and bring the service back once the outage has been reported."""
        for decision in status["decisions"]:
            if decision["kind"] == "attention":
                (rig.out / "up").touch()
            if decision["kind"] in ("attention", "review"):
                rig.dagmux("approve", decision["id"], code=None)  # The gates may just have sent it back.
        return status["state"] in ("deadlocked", "complete")

    rig.until(operate)
    assert rig.states() == {id: "failed" if id in BAD else "merged" for id in order}
    integration = rig.peek()["integration_branch"]
    rig.git("clone", "-q", "-b", integration, ".", rig.folder / "fresh")
    for commit in rig.git("rev-list", "--first-parent", f"main..{integration}").split():
        rig.git("checkout", "-q", commit, cwd=rig.folder / "fresh")
        assert subprocess.run(["sh", "-c", f"rm -rf dist; {BUILD}"], cwd=rig.folder / "fresh").returncode == 0


def test_a_flaky_run_is_counted_and_shown(rig):
    rig.configure(gates={"tests": '! mkdir "$OUT/flaked"'})
    rig.run({"id": "a", "run": "touch a"})
    assert json.loads(rig.dagmux("report", "--json").stdout)["flaky_gate_runs"] == 1
    assert "3, of which 1 red (1 flaky)" in rig.dagmux("report").stdout
    assert "flaky: tests fails on a" in rig.dagmux("events").stdout


def test_a_gate_that_mends_files_fails_the_task_and_names_them(rig):
    rig.configure(gates={"format": "[ ! -e a.txt ] || echo tidy > a.txt"})
    rig.run(task(rig, "a", "if again; then echo tidy; else echo untidy; fi > a.txt"))
    assert "changed tracked files" in brief(rig, "a", 2)
    assert rig.merged("a.txt") == "tidy"
