"""A task is a diff: whatever a worker does to its branch, only its own reviewed change lands."""

import pytest

from tests.support.merging import brief, merge_in_turn, start_together, task

OWN = "echo own > own; git add own; git commit -qm own"
REWRITES = {
    "merge": f"{OWN}; git merge -q --no-edit origin/main",
    "rebase": f"{OWN}; git rebase -q origin/main",
    "squash": f"{OWN}; git rebase -q origin/main; git reset -q --soft origin/main; git commit -qm all",
    "reset": f"git reset -q --hard origin/main; {OWN}",
    "amend": "echo own > own; git add own; git commit -q --amend --no-edit",
    "reword": "echo own > own; git add own; git commit -q --amend -m other",
}


def changed(rig, id):
    return [
        line.split(" b/")[1] for line in rig.dagmux("diff", id).stdout.splitlines() if "diff --git" in line
    ]


@pytest.mark.parametrize("how", REWRITES)
def test_only_the_workers_own_change_is_reviewed_and_lands(rig, how):
    rig.commit({"theirs": "x\n"}, "Somebody else's")
    rig.git("update-ref", "refs/remotes/origin/main", "HEAD")
    rig.git("reset", "-q", "--hard", "HEAD^")
    first = {"id": "a", "run": "echo a > a", "review": "auto"}
    rig.start(first, task(rig, "b", REWRITES[how], deps=["a"], files=["own"]))
    assert rig.wait_task("b", "review")["flags"] == []
    assert changed(rig, "b") == ["own"]
    merge_in_turn(rig, "b")
    log = rig.git("log", "--format=%s", "--name-status", f"main..{rig.peek()['integration_branch']}")
    assert log.split() == ["Do", "b.", "A", "own", "a", "A", "a"]


@pytest.mark.parametrize("history", ["linear", "merge"])
@pytest.mark.parametrize("ending", ["git commit -qm all", "echo more >> moved", "git commit -qm 1; squash"])
def test_a_squash_keeps_the_removal_of_what_an_earlier_task_added(rig, history, ending):
    work = "squash() { git reset -q --soft main; }; git mv a moved; git commit -qm wip; squash; "
    first = {"id": "a", "run": "seq 20 > a", "review": "auto"}
    rig.start(first, task(rig, "b", work + ending, deps=["a"]), merge={"history": history})
    rig.wait_task("b", "review")
    assert "rename from a" in rig.dagmux("diff", "b").stdout
    merge_in_turn(rig, "b")
    assert "a" not in rig.merged("").split() and rig.merged("moved").startswith("1\n")


@pytest.mark.parametrize("sync", [False, True])
@pytest.mark.parametrize("work", [OWN, "echo own > own"], ids=["committed", "uncommitted"])
def test_a_squash_onto_a_base_that_has_moved_undoes_nothing_of_the_base(rig, work, sync):
    rig.start(task(rig, "b", f"{work}; hold go; git reset -q --soft main; git add .; git commit -qm all"))
    brief(rig, "b")
    rig.commit({"theirs": "x\n"})
    if sync:
        rig.dagmux("sync")
    (rig.out / "go").touch()
    rig.wait_task("b", "review")
    assert changed(rig, "b") == ["own"]
    merge_in_turn(rig, "b")
    rig.dagmux("land", "--yes")
    assert rig.git("show", "main:theirs") == "x" and rig.git("show", "main:own") == "own"


def test_a_worker_that_starts_over_from_the_base_may_change_what_the_base_changed(rig):
    rig.commit({"f": "old\n"})
    rig.start(task(rig, "b", "hold go; git reset -q --hard main; echo mine > f"))
    brief(rig, "b")
    rig.commit({"f": "new\n"})
    rig.dagmux("sync")
    (rig.out / "go").touch()
    rig.wait_task("b", "review", attempt=1)
    assert "-new\n+mine" in rig.dagmux("diff", "b").stdout


@pytest.mark.parametrize("work", ["git add -A", "git add -A; git commit -qm all"])
def test_a_file_that_set_up_made_stays_out_until_the_worker_changes_it(rig, work):
    setup = {"setup": ["echo made | tee made > edited"]}
    rig.start(task(rig, "a", f"echo more >> edited; {work}", verify=["test -e made"]), worktree=setup)
    assert rig.wait_task("a", "review")["flags"] == ["left out, since set-up made it: made"]
    assert changed(rig, "a") == ["edited"]
    merge_in_turn(rig, "a")
    assert "made" not in rig.merged("").split()


def test_the_live_diff_is_the_workers_own_change_and_gc_prunes_nothing_needed(rig):
    rig.commit({"lock": "1\n"})
    rig.commit({"theirs": "x\n"}, "Somebody else's")
    rig.git("update-ref", "refs/remotes/origin/main", "HEAD")
    rig.git("reset", "-q", "--hard", "HEAD^")
    work = f"{REWRITES['merge']}; echo yes > $OUT/merged; until [ -e $OUT/go ]; do sleep 0.1; done"
    first = {"id": "a", "run": "echo a > a", "review": "auto"}
    setup = {"setup": ["echo set-up >> lock; touch made"]}
    rig.start(first, task(rig, "b", work, deps=["a"]), worktree=setup, merge={"before_review": False})
    rig.wait_file("merged")
    assert changed(rig, "b") == ["own"]
    rig.git("gc", "-q", "--prune=now")
    (rig.out / "go").touch()
    rig.wait_task("b", "review")
    rig.git("gc", "-q", "--prune=now")
    assert changed(rig, "b") == ["own"]
    merge_in_turn(rig, "b")
    assert rig.merged("lock") == "1"


@pytest.mark.parametrize("work", ["echo own >> lib", "cp lib use"], ids=["conflict", "red"])
def test_a_task_that_builds_on_a_newer_base_waits_for_a_sync_and_is_not_blamed(rig, work):
    rig.commit({"lib": "old\n"})
    b = task(rig, "b", f"hold go; git merge -q --no-edit main; {work}", deps=["a"], review="auto")
    first = {"id": "a", "run": "echo a > a", "review": "auto"}
    rig.start(first, b, gates={"uses": "test ! -e use || cmp use lib"})
    brief(rig, "b")
    rig.commit({"lib": "new\n"})
    (rig.out / "go").touch()
    assert "dagmux sync" in rig.wait_decision("b", "attention")["detail"]
    rig.dagmux("sync")
    assert rig.wait_task("b", "merged")["attempt"] == 1
    assert rig.merged("lib").startswith("new")


def test_a_task_that_removes_what_a_newer_base_adds_waits_for_a_sync(rig):
    rig.start(task(rig, "b", "hold go; git merge -q main; rm junk; touch own", review="auto"))
    brief(rig, "b")
    rig.commit({"junk": "x\n"})
    (rig.out / "go").touch()
    assert "dagmux sync" in rig.wait_decision("b", "attention")["detail"]
    rig.dagmux("sync")
    rig.wait_task("b", "merged")
    rig.dagmux("land", "--yes")
    assert rig.git("ls-files").split() == ["README.md", "own"]


def test_a_worker_that_aborts_the_merge_overwrites_nobody(rig):
    lines = "".join(f"{n}\\n" for n in range(20))
    b = f"if again; then git merge --abort; else printf '{lines}b' > f; fi"
    start_together(rig, task(rig, "a", f"printf '{lines}a' > f"), task(rig, "b", b, review="human"))
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")
    rig.wait_task("b", "review", attempt=2)
    rig.dagmux("approve", "b")
    rig.wait_task("b", "review", attempt=3)
    assert rig.merged("f").endswith("a")


@pytest.mark.parametrize("work", ["true", "git commit -qam all", "sed -i.bak s/5/five/ lock; rm lock.bak"])
def test_what_set_up_changed_is_not_the_tasks_work(rig, work):
    rig.commit({"lock": "1\n2\n3\n4\n5\n", "gone": ""})
    setup = ["sed -i.bak s/1/set-up/ lock; rm -f lock.bak gone"]
    rig.start(task(rig, "a", work, verify=["grep -q set-up lock"], review="auto"), worktree={"setup": setup})
    if "five" in work:
        rig.wait_task("a", "merged")
        assert (rig.merged("lock"), rig.merged("gone")) == ("1\n2\n3\n4\nfive", "")
    else:
        assert rig.wait_task("a", "review")["flags"] == ["changes nothing"]
        merge_in_turn(rig, "a")
    rig.wait_run("complete")
    assert rig.git("for-each-ref", "refs/dagmux/rescue") == ""


def test_a_conflict_in_a_file_that_set_up_changed_reaches_the_worker(rig):
    rig.commit({"lock": "1\n2\n3\n4\n5\n"})
    a = task(rig, "a", "echo a > f; echo 6 >> lock")
    b = task(rig, "b", "echo b > f")
    start_together(rig, a, b, worktree={"setup": ["sed -i.bak s/1/set-up/ lock; rm lock.bak"]})
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")
    rig.wait_task("b", "review", attempt=2)
    merge_in_turn(rig, "b")
    assert (rig.merged("lock"), rig.merged("f")) == ("1\n2\n3\n4\n5\n6", "b")


CONFLICTS = {
    "long markers": ("f conflict-marker-size=20\n", "echo a > f"),
    "short markers": ("f conflict-marker-size=3\n", "echo a > f"),
    "binary": ("f binary\n", "echo a > f"),
    "deleted": ("", "rm f"),
}


@pytest.mark.parametrize("kind", CONFLICTS)
def test_a_conflict_that_the_worker_ignores_is_not_resolved(rig, kind):
    attributes, first = CONFLICTS[kind]
    rig.commit({".gitattributes": attributes, "f": "base\n"})
    start_together(rig, task(rig, "a", first), task(rig, "b", "again || echo b > f"), max_rework=0)
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")
    assert "The check `commit` failed" in rig.wait_decision("b", "failure")["detail"]


def test_keeping_a_deleted_file_shows_in_the_review(rig):
    rig.commit({"f": "base\n"})
    start_together(
        rig, task(rig, "a", "rm f"), task(rig, "b", "if again; then git add f; else echo b > f; fi")
    )
    merge_in_turn(rig, "a")
    rig.dagmux("approve", "b")
    rig.wait_task("b", "review", attempt=2)
    assert "without markers" in brief(rig, "b", 2) and "new file" in rig.dagmux("diff", "b").stdout


@pytest.mark.parametrize("history", ["linear", "merge"])
def test_merges_obey_gitattributes(rig, history):
    rig.commit({"docs/.gitattributes": "CHANGES merge=union\n", "docs/CHANGES": "old\n"})
    tasks = [{"id": id, "run": f"echo {id} >> docs/CHANGES"} for id in "ab"]
    start_together(rig, *tasks, merge={"history": history})
    merge_in_turn(rig, "a", "b")
    rig.commit({"docs/CHANGES": "old\nbase\n"})
    rig.dagmux("land", "--yes")
    assert sorted((rig.repo / "docs/CHANGES").read_text().split()) == ["a", "b", "base", "old"]
