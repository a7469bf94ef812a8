"""Linear history: one commit for each task, with a message that the repository's hooks have accepted."""

import subprocess

import pytest

from tests.support.merging import brief, task

CONVENTIONAL = "grep -Eq '^(feat|fix): ' \"$1\" || { echo 'subject must start with feat: or fix:'; exit 1; }"


def hook(rig, name, script):
    path = rig.repo / ".git/hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def landed(rig, format="%s"):
    """What each of the run's commits has for `format`, oldest first."""
    log = rig.git("log", "--reverse", f"--format={format}%x00", f"main..{rig.peek()['integration_branch']}")
    return [entry.strip() for entry in log.split("\0")[:-1]]


def test_each_task_is_one_commit_with_the_best_message_there_is(rig):
    rig.commit({"x": ""}, "feat: the house style")
    busy = """
        echo secret > .env.local; git add -A; git commit -qm wip
        git rm -q .env.local; echo 1 > a; git add a; git commit -qm more; echo 2 >> a
        dagmux worker done -m 'feat: add a' -m '# Why: because.'
    """
    rig.run(
        task(rig, "a", busy, title="Unused", commit_message="Unused"),
        task(rig, "b", "touch b", title="Unused", commit_message="feat: from the plan", deps=["a"]),
        task(rig, "c", "touch c", title="The title", deps=["b"]),
        task(rig, "d", "touch d", deps=["c"]),
    )
    assert landed(rig, "%B") == [
        "feat: add a\n\n# Why: because.",
        "feat: from the plan",
        "The title",
        "Do d.",
    ]
    assert all(len(parents.split()) == 1 for parents in landed(rig, "%P"))
    assert "- feat: the house style" in brief(rig, "a")
    assert rig.git("log", "-1", "--format=%s", rig.task("a")["branch"] + "^") == "more"

    rig.dagmux("land", "--yes")
    assert rig.git("log", "--format=%h", "main", "--", ".env.local") == ""
    rig.dagmux("clean")
    assert rig.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_merge_history_keeps_the_workers_commits(rig):
    rig.run(task(rig, "a", "touch a; git add a; git commit -qm mine", title="A"), merge={"history": "merge"})
    assert landed(rig) == ["mine", "Merge a: A"]


def test_the_first_summary_stays_and_the_reviewer_can_replace_it(rig):
    hook(rig, "commit-msg", CONVENTIONAL)
    script = "if again; then echo 2 > a; dagmux worker done -m 'Mended it.'; "
    script += "else echo 1 > a; dagmux worker done -m 'feat: a'; fi"
    rig.start(task(rig, "a", script))
    rig.wait_decision("a", "review")
    rig.dagmux("reject", "a", "-m", "No.")
    shown = rig.wait_task("a", "review", attempt=2)
    assert (shown["summary"], shown["commit_message"]) == ("feat: a", "feat: a")
    assert all(text in rig.dagmux("show", "a").stdout for text in ("feat: a", "Mended it."))

    assert "must start with" in rig.dagmux("approve", "a", "--commit-message", "Nope", code=3).stderr
    rig.dagmux("approve", "a", "--commit-message", "fix: better\n\nWith a body.")
    rig.wait_task("a", "merged")
    assert landed(rig, "%B") == ["fix: better\n\nWith a body."]


@pytest.mark.parametrize("own_commit", ["", "git add a; git commit -qnm unchecked"])
def test_a_refused_message_goes_back_with_a_way_to_give_another(rig, own_commit):
    hook(rig, "commit-msg", f'{CONVENTIONAL}\nprintf "\\nChange-Id: I1\\n" >> "$1"')
    script = f"""
        if again; then dagmux worker done --commit-message 'feat: a'; exit; fi
        touch a; {own_commit}
        dagmux worker done -m 'Added a'
    """
    rig.run(task(rig, "a", script))
    assert "must start with" in brief(rig, "a", 2) and "worker done --commit-message TEXT`" in brief(
        rig, "a", 2
    )
    assert landed(rig, "%B") == ["feat: a\n\nChange-Id: I1"]


def test_without_an_agent_the_operator_gives_the_new_message(rig):
    hook(rig, "commit-msg", CONVENTIONAL)
    rig.start({"id": "a", "run": "touch a", "review": "auto"})
    assert "dagmux approve a --commit-message" in rig.wait_decision("a", "failure")["detail"]
    rig.dagmux("approve", "a", "--commit-message", "feat: a")
    rig.wait_task("a", "merged")
    assert landed(rig) == ["feat: a"]


@pytest.mark.parametrize("own_commit", ["", "git add a; git commit -qnm unchecked"])
@pytest.mark.parametrize("stages", ["", "git add $f;"])
def test_a_hook_that_mends_files_gets_a_second_try_before_review(rig, own_commit, stages):
    mend = f"if grep -q messy $f; then echo tidy > $f; {stages} exit 1; fi"
    hook(rig, "pre-commit", f"for f in $(git diff --cached --name-only); do {mend}; done")
    rig.start(task(rig, "a", f"echo messy > a; {own_commit}"))
    rig.wait_task("a", "review", attempt=1)
    assert "+tidy" in rig.dagmux("diff", "a").stdout
    rig.dagmux("approve", "a")
    rig.wait_task("a", "merged")
    assert rig.merged("a") == "tidy"


def test_a_hook_that_never_stops_mending_is_a_refusal(rig):
    hook(rig, "pre-commit", "echo x | tee -a a >> $OUT/runs; exit 1")
    rig.run({"id": "a", "run": "touch a"}, code=3)
    assert (rig.out / "runs").read_text() == "x\nx\n"


def test_a_refusal_without_words_is_put_down_to_the_hooks(rig):
    hook(rig, "commit-msg", "exit 1")
    rig.run({"id": "a", "run": "touch a"}, code=3)
    assert "commit-msg hook refused it, and printed nothing" in rig.dagmux("show", "a").stdout


def test_the_checker_cannot_read_the_summary_in_the_log(rig):
    rig.agent("git log --format=%B > $OUT/log; dagmux worker verdict pass", name="judge")
    rig.run(task(rig, "a", "touch a; dagmux worker done -m 'Trust me'", review="agent"), checker="judge")
    assert "Trust me" not in rig.wait_file("log") and landed(rig) == ["Trust me"]


def test_landed_and_replayed_commits_are_signed(rig):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", rig.home / "key"], check=True)
    for key, value in {"gpg.format": "ssh", "user.signingKey": rig.home / "key", "commit.gpgSign": 1}.items():
        rig.git("config", key, str(value))
    rig.run({"id": "a", "run": "touch a"})
    assert "gpgsig" in rig.git("cat-file", "commit", landed(rig, "%H")[0])
    rig.commit({"later": ""})
    rig.dagmux("land", "--yes")
    assert "gpgsig" in rig.git("cat-file", "commit", "main")


def test_the_commit_of_an_issues_task_closes_it(rig):
    def issue(id, repo):
        origin = {"format": "github", "path": "", "key": "7", "repo": repo}
        return {"id": id, "run": f"touch {id}", "origin": origin}

    rig.git("remote", "add", "origin", "git@example.invalid:acme/shop.git")
    rig.run(issue("a", "acme/shop"), {**issue("b", "acme/other"), "deps": ["a"]})
    assert landed(rig, "%B") == ["a\n\nCloses #7", "b\n\nCloses acme/other#7"]
    rig.dagmux("land", "--yes", "--squash", "--message", "Both")
    assert rig.git("log", "-1", "--format=%B") == "Both\n\nCloses #7\n\nCloses acme/other#7"
