"""Sessions on a base that moves, after a reboot in mid-landing, and at the command line's prompts."""

import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from dagmux.client.new_session import name_for
from tests.support.console import Console
from tests.support.rig import until
from tests.support.sessions import AGENT


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("Répare la fenêtre", "repare-la-fenetre"),
        ("Größe ändern", "grosse-andern"),
        ("Don\u2019t retry", "dont-retry"),
        ("\x1b[31mFAILED\x1b[0m login", "failed-login"),
        ("Исправь тест", "session"),
    ],
)
def test_a_name_keeps_the_prompts_words_whole(prompt, name):
    assert name_for(prompt) == name


def test_from_and_onto_choose_the_start_and_the_base_and_sync_follows_the_base(rig, sessions):
    rig.git("tag", "v1")
    rig.git("branch", "dev")
    rig.git("branch", "release")
    rig.commit({"main.txt": "m\n"}, "On main")
    (sessions.new("one", "--from", "dev") / "one.txt").write_text("1\n")
    sessions.land("one")
    assert sessions.subjects("dev") == ["Do it", "A commit"]

    tree = sessions.new("two", "--from", "v1", "--onto", "release", prompt="Add two")
    (tree / "two.txt").write_text("2\n")
    rig.git("branch", "--force", "release", "dev")
    rig.dagmux("sync", "--run", "two")
    assert (tree / "one.txt").exists() and "one.txt" not in rig.dagmux("diff", "two").stdout
    own = rig.git("log", "--first-parent", "--format=%s", "two").splitlines()
    assert own == ["Merge newer commits into two", "Add two", "A commit"]
    sessions.land("two")
    assert sessions.subjects("release") == ["Add two", "Do it", "A commit"]
    assert sessions.subjects() == ["On main", "A commit"]

    assert "`dagmux --run two` opens it" in rig.dagmux("new", "--branch", "two", code=3).stderr
    assert rig.status("--run", "two")["integration_branch"] is None
    rig.dagmux("close", "two")
    assert "two  closed  Add two" in rig.dagmux("status", "--run", "two").stdout


def test_a_merge_that_a_reboot_cut_short_is_not_taken_for_the_agents_work(rig, sessions):
    rig.commit({".gitattributes": "z filter=slow\n", "a": "top\n", "b": "1\n2\n3\n", "z": "old\n"})
    rig.git("config", "filter.slow.smudge", "sh -c 'rm \"$OUT/armed\" 2> /dev/null && sleep 600; cat'")
    tree = sessions.new("job")
    (tree / "a").write_text("top\nmine\n")
    rig.commit({"a": "top\ntheirs\n", "b": "one\n2\n3\n", "c": "new\n", "z": "new\n"})
    (rig.out / "armed").touch()
    with subprocess.Popen(["dagmux", "sync"], cwd=rig.repo, env=rig.env):
        until(lambda: not (rig.out / "armed").exists(), "git to reach the last file")
        rig.kill_all()
    assert "<<<<<<<" in (tree / "a").read_text()
    (tree / "b").write_text("one\n2\nlater\n")

    rig.dagmux("resume", "job")
    until(lambda: rig.git("rev-parse", "MERGE_HEAD", cwd=tree, check=False) != "MERGE_HEAD", "the merge")
    assert rig.git("diff", "--name-only", "main...job").split() == ["a", "b"]
    assert rig.git("show", "job:a") == "top\nmine"
    assert (tree / "a").read_text().count("theirs") == 1
    assert [(tree / name).read_text() for name in "bcz"] == ["one\n2\nlater\n", "new\n", "new\n"]


def test_a_worktree_that_is_lost_in_a_merge_comes_back_in_that_merge(rig, sessions):
    rig.configure(worktree={"snapshot_seconds": 1})
    tree = sessions.new("job")
    (tree / "README.md").write_text("mine\n")
    rig.commit({"README.md": "theirs\n", "other": "x\n"})
    rig.dagmux("sync", code=3)
    (tree / "README.md").write_text("both\n")
    until(lambda: rig.git("show", "refs/dagmux/snapshots/job/job:README.md", check=False) == "both")
    rig.dagmux("stop", "job")
    shutil.rmtree(tree)

    rig.dagmux("resume", "job")
    sessions.starts("job", 2)
    assert rig.git("rev-parse", "MERGE_HEAD", cwd=tree) == rig.git("rev-parse", "main")
    assert "other" not in sessions.land("job").stdout
    assert rig.git("show", "--format=", "--name-only", "main") == "README.md"
    assert (rig.repo / "README.md").read_text() == "both\n"


def test_a_message_whose_reader_is_killed_before_it_confirms_comes_again(rig, sessions):
    claim = 'until mv "$DAGMUX_MAILBOX"/inbox/* "$DAGMUX_MAILBOX/taken"; do sleep 0.02; done'
    once = f'if ! test -e "$OUT/once"; then touch "$OUT/once"; {claim}; kill -9 $$; fi'
    rig.agent(once + AGENT, interactive=True, args=["{prompt}"])
    rig.dagmux("new", "Do it", "--name", "job")
    until((rig.out / "once").exists)
    rig.dagmux("send", "job", "One more thing")
    until(lambda: sessions.status("job")["state"] == "stopped")
    rig.dagmux("resume", "job")
    sessions.heard("job", "One more thing")
    until(lambda: sessions.task("job")["undelivered"] == 0)


def test_a_landing_that_a_reboot_cut_short_is_no_bar_to_the_next(rig, sessions):
    rig.configure(gates={"tests": "test -e $OUT/gating || { touch $OUT/gating; sleep 600; }"})
    (sessions.new("job") / "job.txt").write_text("j\n")
    with subprocess.Popen(["dagmux", "land", "--yes"], cwd=rig.repo, env=rig.env):
        until((rig.out / "gating").exists)
        rig.kill_all()
    assert "was interrupted" in sessions.land("job").stdout
    assert sessions.subjects() == ["Do it", "A commit"] and len(sessions.starts("job")) == 1


def test_the_prompt_takes_a_no_an_edit_and_a_yes(rig, sessions):
    (sessions.new("job") / "job.txt").write_text("j\n")
    console = Console(rig, EDITOR="perl -pi -e s/Do/Did/")
    console.run("dagmux", "land")
    console.sees("+j", "Land on main?")
    console.press("Enter")
    console.sees("Nothing was landed")
    console.run("clear")
    console.run("dagmux", "land")
    console.sees("Land on main?", without="Nothing was landed")
    console.press("e", "Enter")
    console.sees("Did it")
    console.press("y", "Enter")
    console.sees("Landed `job`")
    assert sessions.subjects() == ["Did it", "A commit"]


def test_the_shell_beside_an_agent_lands_but_starts_no_run(rig, sessions):
    (sessions.new("job") / "job.txt").write_text("j\n")
    panes = set(rig.tmux("list-panes", "-a", "-F", "#{pane_id}").split())
    rig.dagmux("shell", "job")
    (shell,) = set(rig.tmux("list-panes", "-a", "-F", "#{pane_id}").split()) - panes
    script = "dagmux land --run $DAGMUX_TASK --yes; dagmux new --detach 2> $OUT/new"
    rig.tmux("send-keys", "-t", shell, f"sh -c {shlex.quote(script)} | cat", "Enter")
    assert "another terminal" in rig.wait_file("new")
    assert (rig.repo / "job.txt").exists()


def test_a_session_lands_as_one_commit_after_its_settings_are_read_anew(rig, sessions):
    rig.configure(merge={"history": "merge"})
    tree = sessions.new("job")
    rig.dagmux("resume", "--run", "job")
    for name in ("a", "b"):
        (tree / name).write_text(name)
        rig.git("add", name, cwd=tree)
        rig.git("commit", "-m", name, cwd=tree)
    sessions.land("job")
    assert sessions.subjects() == ["Do it", "A commit"]


def test_the_remedy_for_a_deleted_worktree_brings_it_back(rig, sessions):
    tree = sessions.new("job")
    (tree / "job.txt").write_text("j\n")
    rig.git("add", ".", cwd=tree)
    rig.git("commit", "-m", "Add the job", cwd=tree)
    shutil.rmtree(tree)
    assert "`dagmux stop job` and then `dagmux resume --run job`" in sessions.land("job", code=1).stderr
    rig.dagmux("stop", "job")
    rig.dagmux("resume", "--run", "job")
    sessions.starts("job", 2)
    sessions.land("job")
    assert sessions.subjects() == ["Add the job", "A commit"]


def test_a_set_up_that_a_reboot_cut_short_is_resumed_with_the_prompt(rig, sessions):
    first_time = "test -e $OUT/begun || { touch $OUT/begun; sleep 600; }"
    rig.configure(worktree={"setup": [first_time, "until test -e $OUT/go; do sleep 0.1; done"]})
    rig.dagmux("new", "Do it", "--name", "job")
    until((rig.out / "begun").exists)
    rig.kill_all()
    assert "is being set up" in rig.dagmux("resume").stdout
    (rig.out / "go").touch()
    assert sessions.starts("job") == ["1:Do it"]


def test_an_agent_without_hooks_ends_its_turn_by_exiting_and_a_message_starts_the_next(rig, sessions):
    rig.agent('echo "$1" >> "$OUT/job.starts"', args=["{prompt}"])
    rig.dagmux("new", "First", "--name", "job")
    until(lambda: sessions.status("job")["state"] == "waiting")
    rig.dagmux("send", "job", "Second")
    assert sessions.starts("job", 2) == ["First", "Second"]
    until(lambda: rig.dagmux("events").stdout.count("your turn") == 2)
    assert sessions.status("job")["decisions"] == []


def test_work_that_comes_back_with_a_resume_is_not_taken_for_what_set_up_made(rig, sessions):
    hang = "if test -e $OUT/hang; then mv $OUT/hang $OUT/hanging; sleep 600; fi"
    rig.configure(worktree={"setup": [f"touch generated; {hang}", "echo done >> $OUT/set-up"]})
    (sessions.new("job") / "draft.txt").write_text("half\n")
    rig.dagmux("close", "job")
    until(lambda: sessions.status("job")["state"] == "closed")
    (rig.out / "hang").touch()
    rig.dagmux("resume", "--run", "job")
    until((rig.out / "hanging").exists)
    rig.kill_all()
    rig.dagmux("resume", "--run", "job")
    sessions.starts("job", 2)
    sessions.land("job")
    assert rig.git("ls-files").split() == ["README.md", "draft.txt"]
    assert rig.wait_file("set-up") == "done\ndone\n"


def test_a_resume_that_is_cut_short_in_its_checkout_makes_the_worktree_again(rig, sessions):
    rig.commit({".gitattributes": "README.md filter=slow\n"})
    tree = sessions.new("job")
    rig.dagmux("close", "job")
    until(lambda: sessions.status("job")["state"] == "closed")
    rig.git("config", "filter.slow.smudge", "touch $OUT/hanging; sleep 600")
    rig.dagmux("resume", "--run", "job")
    until((rig.out / "hanging").exists)
    rig.kill_all()
    rig.git("config", "--unset", "filter.slow.smudge")
    rig.dagmux("resume", "--run", "job")
    sessions.starts("job", 2)
    assert rig.git("status", "--short", cwd=tree) == ""


def test_a_file_that_the_agent_writes_while_set_up_runs_again_still_lands(rig, sessions):
    wait = "test ! -e package.json || { touch $OUT/begun; until test -e $OUT/go; do sleep 0.05; done; }"
    rig.configure(worktree={"setup": [f"date > generated; {wait}"]})
    tree = sessions.new("job")
    rig.commit({"package.json": "{}\n"})
    with subprocess.Popen(["dagmux", "sync"], cwd=rig.repo, env=rig.env):
        until((rig.out / "begun").exists)
        (tree / "draft.txt").write_text("half\n")
        (rig.out / "go").touch()
    sessions.land("job")
    assert rig.git("ls-files").split() == ["README.md", "draft.txt", "package.json"]


def test_a_session_says_that_it_keeps_gates_which_the_file_no_longer_has(rig, sessions):
    advice = "`dagmux resume job` reads it"
    rig.commit({"dagmux.toml": '[gates]\ntests = "false"\n'})
    tree = sessions.new("job", "--yes")
    (tree / "job.txt").write_text("j\n")
    assert advice not in sessions.land("job", code=3).stderr

    rig.commit({"dagmux.toml": '[gates]\ntests = "true"\n'})
    assert advice in rig.dagmux("status").stdout
    assert advice in sessions.land("job", code=3).stderr
    rig.dagmux("resume", "job", "--yes")
    assert advice not in sessions.land("job").stdout
    assert len(sessions.starts("job")) == 1

    rig.commit({"dagmux.toml": '[gates]\ntests = "true"\nlint = "false"\n'})
    (tree / "more.txt").write_text("m\n")
    assert advice in rig.dagmux("land", "job", code=3).stdout
    rig.dagmux("close", "job")
    assert advice not in rig.dagmux("status", "--run", "job").stdout


def test_a_retry_says_that_it_repeats_a_set_up_which_the_file_has_corrected(rig, sessions):
    advice = "`dagmux resume job` reads it"
    rig.commit({"dagmux.toml": '[worktree]\nsetup = ["false"]\n'})
    rig.dagmux("new", "Do it", "--name", "job", "--yes")
    until(lambda: sessions.task("job")["state"] == "failed")

    rig.commit({"dagmux.toml": '[worktree]\nsetup = ["true"]\n'})
    assert advice in rig.dagmux("retry", "job").stdout
    until(lambda: sessions.task("job")["state"] == "failed")
    rig.dagmux("resume", "job", "--yes")
    assert sessions.starts("job") == ["1:Do it"]


def test_sessions_that_land_at_once_take_turns(rig, sessions):
    names = ("a", "b", "c")
    together = 'touch "$OUT/gate.$$"; until [ "$(ls "$OUT" | grep -c ^gate)" -ge 3 ]; do sleep 0.05; done'
    rig.configure(gates={"together": together})
    for name in names:
        (sessions.new(name) / name).touch()
    with ThreadPoolExecutor() as pool:
        list(pool.map(sessions.land, names))
    assert rig.git("ls-tree", "--name-only", "main").split() == ["README.md", *names]
