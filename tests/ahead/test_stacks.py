"""Working ahead with real git: what each review shows, and what lands."""

import json

import pytest

from tests.support.rig import until

# Each attempt runs the script that the test has left for its task.
AGENT = 'sh "$OUT/$DAGMUX_TASK.sh"'
LINES = "".join(f"line {n}\n" for n in range(20))


def will(rig, **scripts):
    for task, script in scripts.items():
        (rig.out / f"{task}.sh").write_text(script)


def edit(old, new):
    return f"sed 's/^{old}$/{new}/' f > f.new && mv f.new f"


def start_chain(rig, **scripts):
    rig.commit({"f": LINES})
    rig.agent(AGENT)
    will(rig, **scripts)
    ids = list(scripts)
    tasks = [{"id": id, "prompt": "p", "deps": ids[max(0, at - 1) : at]} for at, id in enumerate(ids)]
    rig.start(*tasks, flags=("--ahead", "4", "--slots", "1"))
    rig.wait_decision(ids[-1], "review")


def changed_lines(rig, task, *flags):
    lines = rig.dagmux("diff", task, *flags).stdout.splitlines()
    return [line for line in lines if line[:1] in "+-" and line[:3] not in ("+++", "---")]


def wait_restacked(rig, task, state):
    def is_through(status):
        moved = any(entry.kind == "restack" and entry.task == task for entry in rig.handle().events())
        return moved and rig.task(task)["state"] == state

    rig.until(is_through)


@pytest.mark.parametrize("history", ["linear", "merge"])
def test_a_reworked_parent_goes_beneath_its_stack_and_its_old_lines_never_land(rig, history):
    rig.configure(merge={"history": history}, gates={"test": "! grep -q broken f"})
    start_chain(rig, a=f"{edit('line 1', 'first try')}; echo x > old", b=edit("line 9", "b"), c="echo c > c")
    assert rig.task("c")["built_on"] == ["a", "b"]
    assert changed_lines(rig, "b") == ["-line 9", "+b"]
    assert "b, c (3 changed lines) are built on it." in rig.dagmux("show", "a").stdout

    will(rig, a=f"{edit('first try', 'second try')}; rm old")
    rig.dagmux("approve", "b")
    rig.dagmux("reject", "a", "-m", "Once more.")
    wait_restacked(rig, "c", "review")
    assert rig.task("b")["reason"] == "waits for a beneath it"
    assert changed_lines(rig, "c") == ["+c"]
    rig.dagmux("approve", "c")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    figures = json.loads(rig.dagmux("report", "--json").stdout)["ahead"]
    assert (figures["started"], figures["restacks"]) == (2, 2)
    assert figures["gained"] > 0 < figures["redone"]
    rig.dagmux("land", "--yes")

    assert (rig.repo / "f").read_text() == LINES.replace("line 1\n", "second try\n").replace("line 9", "b")
    assert sorted(rig.git("ls-files").split()) == ["README.md", "c", "f"]
    assert ("first try" in rig.git("log", "-p")) == (history == "merge")  # That keeps a's own commits.
    assert "Kept the branch" not in rig.dagmux("clean").stdout


def test_a_conflict_with_the_new_version_goes_to_the_agent_and_back_to_review(rig):
    start_chain(rig, a=edit("line 1", "a1"), b=edit("a1", "a1 and b"))
    rig.dagmux("approve", "b")
    resolve = """cp "$DAGMUX_BRIEF" "$OUT/brief"; git show MERGE_HEAD:f | sed 's/^a2$/a2 and b/' > f"""
    will(rig, a=edit("a1", "a2"), b=resolve)
    rig.dagmux("reject", "a", "-m", "Make it a2.")
    rig.wait_task("b", "review", attempt=2)
    assert "`a` has a new version. The operator had asked: Make it a2." in rig.wait_file("brief")
    assert changed_lines(rig, "b") == ["-a2", "+a2 and b"]


@pytest.mark.parametrize(
    ("attributes", "rework"),
    [("", "rm log"), ("log merge=union\n", "echo better > log")],
    ids=["kept", "union"],
)
def test_a_rejected_line_that_a_restack_keeps_is_shown_to_a_person(rig, attributes, rework):
    rig.commit({".gitattributes": attributes})
    rig.agent(AGENT)
    will(rig, a="echo a > a; echo rejected > log", b="echo b >> log")
    child = {"id": "b", "prompt": "p", "deps": ["a"], "review": "auto"}
    rig.start({"id": "a", "prompt": "p"}, child, flags=("--ahead", "4"))
    rig.wait_task("b", "approved")
    will(rig, a=rework, b="git add log")
    rig.dagmux("reject", "a", "-m", "Not that line.")
    assert "taken out beneath it: log" in rig.wait_decision("b", "review")["summary"]
    assert "+rejected" in changed_lines(rig, "b")


def test_a_lock_file_in_conflict_is_regenerated_and_reviewed_again(rig):
    rig.configure(merge={"regenerate": {"lock": "cat *.dep > lock"}})
    start_chain(rig, a="echo a1 > a.dep; cat *.dep > lock", b="echo b > b.dep; cat *.dep > lock")
    rig.dagmux("approve", "b")
    will(rig, a="echo a2 > a.dep; cat *.dep > lock")
    rig.dagmux("reject", "a", "-m", "No.")
    wait_restacked(rig, "b", "review")
    assert (rig.task("b")["attempt"], changed_lines(rig, "b")) == (1, ["+b", "+b"])


def test_a_rejected_child_works_on_and_its_changes_since_the_review_stay_its_own(rig):
    start_chain(rig, a="echo a1 > a", b="echo b1 > b")
    will(rig, a="echo a2 > a", b="echo b2 >> b")
    rig.dagmux("reject", "b", "-m", "More.")
    rig.wait_task("b", "review", attempt=2)
    rig.dagmux("reject", "a", "-m", "No.")
    wait_restacked(rig, "b", "review")
    assert changed_lines(rig, "b", "--since-review") == ["+b2"]


@pytest.mark.parametrize("history", ["linear", "merge"])
def test_no_line_of_a_skipped_parent_lands_through_its_descendants(rig, history):
    rig.configure(merge={"history": history})
    start_chain(rig, a=f"{edit('line 1', 'secret')}; echo secret > a", b=edit("line 9", "b"), c="echo c > c")
    rig.dagmux("approve", "c")
    assert "Decide what becomes of b." in rig.dagmux("skip", "a").stdout
    assert "dagmux approve b" in rig.dagmux("show", "b").stdout
    rig.dagmux("approve", "b")
    wait_restacked(rig, "c", "approved")
    rig.dagmux("approve", "b")
    rig.wait_run("complete")
    rig.dagmux("land", "--yes")
    assert (rig.repo / "f").read_text() == LINES.replace("line 9", "b")
    assert "secret" not in rig.git("log", "-p", "-m")


def test_gate_1_and_simulate_say_what_working_ahead_gains(rig):
    plan = rig.plan(
        {"id": "a", "prompt": "p", "minutes": 10},
        {"id": "gen", "run": "true", "deps": ["a"], "minutes": 10},
        {"id": "publish", "run": "true", "deps": ["gen"], "minutes": 10, "ahead": False},
    )
    shown = rig.dagmux("run", plan, "--no-tui", code=3).stdout
    assert "Working ahead by 1 would take about" in shown
    assert "and again if that changes: gen. " in shown
    rig.dagmux("ahead", "1")
    assert rig.status()["ahead"] == 1
    reviews = json.loads(rig.dagmux("simulate", plan, "--ahead", "2", "--every", "480", "--json").stdout)[
        "reviews"
    ]
    assert reviews["with_ahead"]["minutes"] < reviews["without"]["minutes"] - 400
    assert "If you look in hourly" in rig.dagmux("simulate", plan, "--ahead", "2").stdout


def test_an_agent_without_hooks_that_was_spoken_to_in_review_holds_up_no_restack_for_long(rig):
    listen = 'touch b; dagmux worker done; while dagmux worker next >> "$OUT/heard"; do :; done'
    rig.agent(listen, name="stays", interactive=True)
    rig.agent("echo x >> a")
    tasks = [{"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p", "deps": ["a"], "agent": "stays"}]
    rig.start(*tasks, flags=("--ahead", "4"))
    rig.wait_decision("b", "review")
    rig.dagmux("send", "b", "Why so?")
    rig.wait_file("heard")
    rig.dagmux("approve", "b")
    rig.dagmux("reject", "a", "-m", "Once more.")
    wait_restacked(rig, "b", "approved")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")


def test_a_dependent_names_the_sync_that_its_parent_needs(rig):
    rig.commit({"f": LINES})
    rig.agent(AGENT)
    wait = 'touch "$OUT/began"; until [ -e "$OUT/go" ]; do sleep 0.05; done'
    will(rig, a=f"{wait}; git merge -q main; {edit('newer', 'of a')}", b="touch b")
    rig.start({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p", "deps": ["a"]}, flags=("--ahead", "4"))
    until((rig.out / "began").exists)
    rig.commit({"f": LINES.replace("line 3\n", "newer\n")})
    (rig.out / "go").touch()
    until(lambda: "run `dagmux sync`" in rig.task("b")["reason"])
    rig.dagmux("sync")
    assert rig.wait_task("b", "review")["built_on"] == ["a"]
