"""Done is only a claim: what the engine asks of a task's diff, and what a checker adds."""

from pathlib import Path

from tests.support.merging import brief, events, put, task


def test_must_contain_is_judged_on_the_commit_and_sends_the_task_back(rig):
    rig.commit({".gitignore": "*.gen\n"})
    wanted = {"a.py": "def create", "b.py": "x", "c.gen": "x"}
    first = put({"a.py": "pass\n", "c.gen": "x"})
    second = put({"a.py": "def create(): ...\n", "b.py": "x\n", ".gitignore": ""})
    rig.run(task(rig, "t", f"if again; then\n{second}else\n{first}fi", must_contain=wanted))
    feedback = brief(rig, "t", 2)
    assert "a.py: it must contain `def create`" in feedback
    assert "b.py: this file is missing" in feedback
    assert "c.gen: this file is missing from your change (git ignores it)" in feedback
    assert rig.merged("a.py") == "def create(): ..."


def test_a_check_that_keeps_failing_fails_the_task_at_the_cap(rig):
    rig.run(task(rig, "t", "echo x >> a.txt", verify=["cat no-such-file"], max_rework=1), code=3)
    failed = rig.task("t")
    assert (failed["state"], failed["attempt"]) == ("failed", 2)
    assert "no-such-file" in failed["reason"] and "max_rework" in failed["reason"]
    assert events(rig, "merge") == []


def test_no_change_and_stray_deletions_go_to_a_person_under_automatic_review(rig):
    rig.commit({"own/old.txt": "x\n", "other.txt": "x\n"})
    rig.run(
        task(rig, "idle", "true"),
        task(rig, "deleter", "rm other.txt", files=["lib/"]),
        task(rig, "allowed", "true", allow_empty=True),
        task(rig, "tidier", "rm own/old.txt", files=["own/"]),
        task(rig, "wanderer", "echo x > stray.txt", files=["docs/"]),
        {"id": "command", "run": "true"},
        code=3,
    )
    assert [id for id, state in rig.states().items() if state != "merged"] == ["idle", "deleter"]
    assert "changes nothing" in rig.wait_decision("idle", "review")["summary"]
    assert "other.txt" in rig.wait_decision("deleter", "review")["summary"]


def test_strict_scope_sends_back_all_but_shared_files_and_tasks_without_territory(rig):
    rig.configure(scope="strict", merge={"shared": ["es.json"]})
    script = 'touch mine.txt es.json; if again; then rm "é [x].txt"; else touch "é [x].txt"; fi'
    rig.run(task(rig, "t", script, files=["mine.txt"]), task(rig, "free", "touch anywhere.txt"))
    feedback = brief(rig, "t", 2)
    assert "é [x].txt: this is outside your territory" in feedback and "es.json:" not in feedback
    assert rig.task("free")["attempt"] == 1
    assert "x]" not in rig.git("ls-tree", "--name-only", rig.peek()["integration_branch"])


def test_a_protected_file_and_a_running_tasks_territory_are_sent_back(rig):
    rig.configure(protected=["ci.yml"])
    script = "touch a.txt; if again; then rm b.txt ci.yml; touch $OUT/go; else touch b.txt ci.yml; fi"
    intruder = task(rig, "a", script, files=["a.txt"])
    rig.run(task(rig, "b", "hold go; echo b > b.txt", files=["b.txt"]), intruder, slots=2)
    feedback = brief(rig, "a", 2)
    assert "b.txt: this file belongs to `b`" in feedback and "ci.yml: this file is protected" in feedback
    assert rig.merged("b.txt") == "b"


def use_contract(rig):
    rig.commit({"contracts/shop.yml": (Path(__file__).parents[1] / "contracts/shop.yml").read_text()})
    rig.configure(contracts=["contracts/*.yml"])


def test_contracts_go_into_the_brief_and_each_failure_comes_back(rig):
    use_contract(rig)
    bad = {"src/ui/a.ts": "// moment\nimport m from 'moment'\n", "src/ui/index.ts": "export {}\n"}
    good = put({"src/ui/a.ts": "// not moment\n"}) + "rm src/ui/index.ts\n"
    total = {"src/cart/total.ts": "export function total() {}\n", "src/ui/index.ts": "export {}\n"}
    rig.run(
        task(rig, "ui", f"if again; then\n{good}else\n{put(bad)}fi", files=["src/**"]),
        task(rig, "last", f"if again; then\n{put(total)}else touch x; fi", files=[*total], deps=["ui"]),
    )
    assert "Do not import or depend on `moment`. It is too large" in brief(rig, "ui")
    feedback = brief(rig, "ui", 2)
    assert "src/ui/a.ts:2: uses the forbidden library `moment`. It is too large" in feedback
    assert "src/ui/index.ts:1: only a task that names this file" in feedback
    assert "total.ts" not in feedback
    assert "src/cart/total.ts:1: this required file does not exist" in brief(rig, "last", 2)


def test_gate_2_names_a_required_file_that_no_task_owed(rig):
    use_contract(rig)
    rig.run(task(rig, "t", "touch a.txt", files=["a.txt"]))
    shown = rig.dagmux("land", code=None)
    assert "src/cart/total.ts" in shown.stdout + shown.stderr


def test_a_broken_contract_stops_the_run_before_it_starts(rig):
    rig.commit({"c.yml": "rules:\n  non_negotiable:\n    - forbidden_patterns: [/(/]\n"})
    rig.configure(contracts=["c.yml"])
    assert "c.yml:3: cannot use the pattern" in rig.run({"id": "t", "run": "true"}, code=4).stderr
    assert rig.git("branch", "--list", "dagmux/*") == ""


def with_checker(rig, script, **keys):
    maker = 'echo "try $DAGMUX_ATTEMPT" > a.txt; dagmux worker note HUNCH; dagmux worker done -m BOAST'
    made = task(rig, "t", maker, review="agent", prompt="Write a.txt well.", **keys)
    rig.agent(script, name="critic")
    rig.configure(checker="critic")
    return made


def test_the_checker_sees_the_result_alone_cannot_change_it_and_drives_rework(rig):
    checker = """
        { cat "$DAGMUX_BRIEF"; git log --format=%B; env; } >> "$OUT/seen"
        result=$(cat a.txt)
        echo meddled > a.txt; git commit -qam meddled
        if [ "$result" = "try 2" ]; then dagmux worker verdict pass
        else dagmux worker verdict fail -m "Too hasty"; fi
    """
    rig.run(with_checker(rig, checker, verify=["test -s a.txt"]))
    seen = rig.wait_file("seen")
    assert seen.count("Write a.txt well.") == 2 and "`test -s a.txt` succeeds" in seen
    assert "BOAST" not in seen and "HUNCH" not in seen
    assert "Too hasty" in brief(rig, "t", 2)
    assert rig.merged("a.txt") == "try 2"
