"""`try`, `edit`, `drop`, `add --amends` and `worker check`, as the operator and a worker use them."""

import subprocess

from tests.support.rig import until


def rescued(rig):
    return rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue").split()


def trial_worktrees(rig):
    return [line for line in rig.git("worktree", "list").splitlines() if "/try-" in line]


def test_try_runs_a_command_on_a_result_and_keeps_what_was_changed_there(rig):
    rig.commit({".gitignore": "deps\n"})
    rig.configure(worktree={"setup": ["echo installed > deps"], "teardown": ['echo >> "$OUT/down"']})
    rig.start({"id": "a", "run": "echo A > a"}, {"id": "b", "run": "echo B > b"}, slots=2)
    rig.wait_decision("a", "review")
    rig.wait_decision("b", "review")
    rig.dagmux("approve", "a")
    rig.wait_task("a", "merged")

    assert (
        rig.dagmux("try", "--", "sh", "-c", "cat a deps; test -e b || exit 7", code=7).stdout
        == "A\ninstalled\n"
    )
    assert rig.dagmux("try", "b", "--", "cat", "b").stdout == "B\n"
    assert rescued(rig) == []
    shell = rig.dagmux("try", "b", input="echo mine > b; echo $DAGMUX_PORT\n")
    assert f"Ports {shell.stdout.strip()} to" in shell.stderr
    [ref] = rescued(rig)
    assert ref in shell.stderr
    assert rig.git("show", f"{ref}:b") == "mine"
    assert "cannot be run" in rig.dagmux("try", "--", "no-such-program", code=127).stderr
    assert trial_worktrees(rig) == []

    rig.dagmux("approve", "b")
    rig.wait_run("complete")
    assert rig.dagmux("try", "--", "cat", "a", "b").stdout == "A\nB\n"
    assert rig.peek()["state"] == "complete"


def test_a_trial_in_use_is_left_alone_and_one_that_was_killed_is_cleaned(rig):
    rig.run({"id": "a", "run": "echo A > a"})
    command = ["dagmux", "try", "--", "sh", "-c", 'echo mine > new; echo in > "$OUT/in"; read _']
    with subprocess.Popen(command, cwd=rig.repo, env=rig.env, stdin=subprocess.PIPE) as trial:
        rig.wait_file("in")
        rig.dagmux("try", "--", "true")
        assert len(trial_worktrees(rig)) == 1
        trial.kill()
    rig.dagmux("clean")
    until(lambda: not trial_worktrees(rig))
    assert [rig.git("show", f"{ref}:new") for ref in rescued(rig)] == ["mine"]


def test_try_reports_a_set_up_that_fails(rig):
    rig.configure(worktree={"setup": ["test ! -e broken || { echo no such package; exit 1; }"]})
    rig.run({"id": "a", "run": "touch broken"})
    assert "no such package" in rig.dagmux("try", "--", "true", code=1).stderr
    assert trial_worktrees(rig) == []


def test_a_dropped_file_is_saved_and_the_rest_is_checked_again(rig):
    rig.commit({"kept.txt": "old\n", "gone.txt": "needed\n", "here": "moved\n"})
    work = "echo KEY=1 > .env.local; echo new > kept.txt; rm gone.txt; echo x > '*'; echo code > a.py"
    work += "; mv here there"
    rig.start({"id": "a", "run": work, "verify": 'echo >> "$OUT/checks"'}, flags=("--review", "auto"))
    first = rig.wait_decision("a", "review")
    assert "looks like a secret: .env.local" in first["summary"]

    reply = rig.dagmux("drop", "a", ".env.local", "kept.txt", "gone.txt", "*", "there").stdout
    [ref] = rescued(rig)
    assert ref in reply
    assert (rig.git("show", f"{ref}:.env.local"), rig.git("show", f"{ref}:kept.txt")) == ("KEY=1", "new")
    rig.wait_decision("a", "review", rev=first["rev"] + 1)
    assert (rig.out / "checks").read_text() == "\n\n"
    rig.dagmux("approve", "a")
    branch = rig.wait_run("complete")["integration_branch"]
    assert rig.git("diff", "--name-only", "main", branch) == "a.py"


def test_edit_takes_several_values_and_the_new_checks_judge_the_task(rig):
    rig.start({"id": "a", "run": "touch a b", "verify": "test -e typo"})
    rig.wait_decision("a", "failure")
    rig.dagmux("edit", "a", code=2)
    rig.dagmux("edit", "a", "--verify", "test -e a", "test -e b", "--files", "a", "--files", "c")
    rig.dagmux("approve", "a")
    assert "outside its territory: b" in rig.wait_decision("a", "review")["summary"]
    shown = rig.dagmux("show", "a").stdout
    assert "test -e a" in shown
    assert "test -e b" in shown


def test_a_follow_up_is_told_the_prompt_and_summary_of_its_task(rig):
    rig.agent("""
        cp "$DAGMUX_BRIEF" "$OUT/$DAGMUX_TASK"; echo "$DAGMUX_TASK" >> api.py
        dagmux worker done -m "Add the orders endpoint"
    """)
    rig.run({"id": "api", "prompt": "Serve orders as JSON", "files": "api.py", "verify": "test -s api.py"})
    rig.dagmux("add", "Return 404 too", "--id", "fix", "--amends", "api")
    rig.wait_task("fix", "merged")
    for words in ("Return 404 too", "Serve orders as JSON", "Add the orders endpoint", "`test -s api.py`"):
        assert words in rig.wait_file("fix")
    assert rig.merged("api.py") == "api\nfix"


def test_pieces_and_added_tasks_get_the_plans_defaults(rig):
    rig.agent("""
        touch "$DAGMUX_TASK"
        [ "$DAGMUX_TASK" != a ] || dagmux worker split --id piece --prompt "The rest" --files piece --wait
    """)
    verify = ['echo "$DAGMUX_TASK" >> "$OUT/verified"', "test -e {item}"]
    own = {"id": "a", "prompt": "p", "files": "a", "verify": "true"}
    rig.run(own, defaults={"verify": verify}, splits="accept")
    rig.dagmux("add", "More", "--id", "added")
    rig.dagmux("add", "More", "--id", "unchecked", "--verify", "")
    rig.wait_task("added", "merged")
    rig.wait_task("unchecked", "merged")
    assert (rig.out / "verified").read_text().split() == ["piece", "added"]


def test_worker_check_runs_every_check_under_the_agent_and_costs_no_round(rig):
    rig.configure(gates={"lint": 'echo "$IN_SANDBOX" >> "$OUT/gate"; test -e a || { echo no a; exit 1; }'})
    rig.agent("""
        export IN_SANDBOX=yes; mkdir sub; cd sub
        dagmux worker check > "$OUT/first"; echo "exit $?" >> "$OUT/first"
        echo hello > ../a
        dagmux worker check > "$OUT/second"; echo "exit $?" >> "$OUT/second"
        grep -c 'dagmux worker check' "$DAGMUX_BRIEF" > "$OUT/named"
    """)
    checks = {"verify": ["test -s a", "touch stray.log"], "must_contain": {"a": "hello"}}
    rig.run({"id": "a", "prompt": "p", "max_rework": 0, **checks})
    first, second = rig.wait_file("first"), rig.wait_file("second")
    for words in ("FAIL  verify: test -s a", "FAIL  gate lint", "no a", "FAIL  must_contain", "exit 3"):
        assert words in first
    assert "now part of your change: stray.log" in first
    assert second.endswith("All checks pass.\nexit 0\n")
    assert rig.wait_file("gate").split("\n")[:2] == ["yes", "yes"]
    assert rig.wait_file("named") != "0\n"
    assert rig.task("a")["attempt"] == 1


def test_worker_check_fails_a_gate_that_rewrites_a_file_as_the_queue_would(rig):
    rig.configure(gates={"format": "echo tidy > a"})
    work = 'echo messy > a; dagmux worker check > "$OUT/first"; dagmux worker check > "$OUT/second"'
    rig.run({"id": "a", "run": work})
    assert "changed tracked files: a." in rig.wait_file("first")
    assert "FAIL  gate format" in rig.wait_file("first")
    assert "All checks pass." in rig.wait_file("second")


def test_worker_check_does_not_count_what_the_worker_took_in_from_the_base(rig):
    rig.agent("""
        echo mine > a; echo started > "$OUT/started"
        until git cat-file -e main:theirs; do sleep 0.05; done
        git merge -q main; touch stray
        dagmux worker check > "$OUT/draft"; mv "$OUT/draft" "$OUT/check"; rm stray
    """)
    rig.start({"id": "a", "prompt": "p", "files": "a"}, scope="strict")
    rig.wait_file("started")
    rig.commit({"theirs": "someone else's\n"})
    assert "stray: this is outside your territory" in rig.wait_file("check")
    assert "theirs" not in rig.wait_file("check")


def test_hazards_stop_a_task_under_automatic_review_unless_turned_off(rig):
    rig.commit({f"old/{number}": f"{number}\n" for number in range(40)})
    rig.configure(escalate={"secrets": False})
    rig.start(
        {"id": "wipe", "run": "rm -r old"}, {"id": "env", "run": "touch .env"}, flags=("--review", "auto")
    )
    assert "deletes 40 files" in rig.wait_decision("wipe", "review")["summary"]
    rig.dagmux("skip", "wipe")
    rig.wait_task("env", "merged")


def test_worker_check_says_that_set_up_has_not_followed_a_changed_input(rig):
    rig.commit({".gitignore": "built\n", "deps": "1\n"})
    rig.configure(worktree={"setup": ["cp deps built"], "setup_inputs": ["deps"]})
    work = 'echo 2 > deps; dagmux worker check > "$OUT/said"; true'
    rig.run({"id": "a", "run": work, "verify": ["cmp deps built"]})
    assert "If you have changed deps, set-up runs again" in rig.wait_file("said")
    assert "run it yourself: cp deps built" in rig.wait_file("said")
