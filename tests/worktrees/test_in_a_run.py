"""Worktrees through the real engine, tmux and git."""

import shutil

import pytest

from tests.support.checkouts import git, repository
from tests.support.rig import until

COMMIT = "git -c user.name=Test -c user.email=test@example.invalid commit -q"


def merged_files(rig):
    return rig.git("ls-tree", "-r", "--name-only", rig.status()["integration_branch"]).splitlines()


def test_workers_and_gates_get_the_same_files_and_none_is_committed(rig):
    rig.commit({".gitignore": ".env\n*.pem\ndata/\nbuilt\n", ".worktreeinclude": "*.pem\n"})
    rig.write({".env": "KEY=1", "certs/a.pem": "pem", "data/big": "big", "local.cfg": "not ignored"})
    furnished = "test -L data && cat .env certs/a.pem data/big local.cfg built"
    worktree = {
        "copy": [".env", "local.cfg"],
        "link": ["data"],
        "setup": ["cp .env built"],
        "teardown": ['test -e built && echo "$DAGMUX_TASK" >> "$OUT/down"'],
    }
    rig.configure(worktree=worktree, gates={"furnished": furnished})
    before = set(rig.git("ls-files").splitlines())
    rig.run(
        {"id": "api", "run": f"{furnished} && touch api certs/README", "verify": [furnished]},
        {"id": "ui", "run": f"{furnished} && touch ui", "deps": ["api"]},
    )
    assert set(merged_files(rig)) - before == {"api", "certs/README", "ui"}
    until(lambda: sorted(rig.wait_file("down").split()) == ["api", "gates", "ui"], "every teardown")
    until(lambda: len(rig.git("worktree", "list").splitlines()) == 1, "the worktrees to go")
    assert (rig.repo / "data/big").read_text() == "big"


def test_what_was_brought_stays_out_of_an_agents_own_commit_too(rig):
    rig.commit({".gitignore": "data/\n"})
    rig.write({"data/big": "big", "local.cfg": "secret"})
    rig.configure(worktree={"copy": ["local.cfg"], "link": ["data"]})
    rig.agent(f"touch api; git add -A; {COMMIT} -m Work")
    rig.run({"id": "api", "prompt": "Work."})
    assert merged_files(rig) == [".gitignore", "README.md", "api"]


def test_a_failed_set_up_fails_that_task_alone_and_runs_again_on_retry(rig):
    setup = '[ "$DAGMUX_TASK" != bad ] || [ -e "$OUT/mended" ] || { echo no compiler here; exit 2; }'
    rig.configure(worktree={"setup": [setup, 'touch "$OUT/set-up-$DAGMUX_TASK"']})
    rig.run({"id": "bad", "run": "touch bad"}, {"id": "good", "run": "touch good"}, code=3)
    assert rig.states() == {"bad": "failed", "good": "merged"}
    assert "no compiler here" in rig.task("bad")["reason"]
    assert not (rig.out / "set-up-bad").exists()
    (rig.out / "mended").touch()
    rig.dagmux("retry", "bad")
    rig.wait_run("complete")
    assert (rig.out / "set-up-bad").exists()


def test_a_path_outside_the_checkout_is_refused_before_anything_starts(rig):
    rig.configure(worktree={"copy": ["../secrets"]})
    refused = rig.run({"id": "api", "run": "true"}, code=4)
    assert "../secrets" in refused.stderr
    assert rig.git("branch", "--list", "dagmux/*") == ""


def test_a_commit_in_a_submodule_passes_the_gates_and_outlives_its_worktree(rig):
    lib = repository(rig.folder / "remote/lib", {"lib.txt": "1\n"})
    git(rig.repo, "submodule", "add", lib, "lib")
    rig.git("commit", "-qm", "Add lib")
    shutil.rmtree(lib)
    rig.configure(gates={"lib": 'cat lib/lib.txt >> "$OUT/gates"'})
    rig.run(
        {"id": "bump", "run": f"cd lib && grep 1 lib.txt && echo 2 > lib.txt && {COMMIT} -am Two"},
        {"id": "use", "run": "cp lib/lib.txt used", "deps": ["bump"]},
    )
    assert rig.merged("used") == "2"
    assert rig.wait_file("gates").split()[-1] == "2"
    until(lambda: len(rig.git("worktree", "list").splitlines()) == 1, "the worktrees to go")
    assert (rig.repo / "lib/lib.txt").read_text() == "1\n"
    rig.dagmux("land", "--yes")
    rig.git("submodule", "update")
    assert (rig.repo / "lib/lib.txt").read_text() == "2\n"


def test_an_uncommitted_edit_in_a_submodule_is_committed_for_the_task(rig):
    git(rig.repo, "submodule", "add", repository(rig.folder / "remote/lib", {"lib.txt": "1\n"}), "lib")
    rig.git("commit", "-qm", "Add lib")
    rig.run({"id": "edit", "run": "echo 2 > lib/lib.txt"})
    merged = rig.git("rev-parse", f"{rig.status()['integration_branch']}:lib")
    assert rig.git("show", f"{merged}:lib.txt", cwd=rig.repo / "lib") == "2"


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
@pytest.mark.parametrize("options", [(), ("--skip-smudge",)])
def test_lfs_files_are_whole_for_workers_and_gates_and_pointers_in_commits(rig, options):
    rig.git("lfs", "install", *options)
    rig.git("lfs", "track", "*.bin")
    rig.git("add", ".gitattributes")
    rig.commit({"old.bin": "weights"})
    rig.configure(gates={"whole": "! grep -l ^version *.bin"})
    rig.run({"id": "train", "run": "grep -x weights old.bin && echo better > new.bin"})
    assert rig.merged("new.bin").startswith("version ")
    assert rig.git("diff", "--name-only", "main", rig.status()["integration_branch"]) == "new.bin"


def test_gate_1_warns_of_uncommitted_changes(rig):
    rig.write({"README.md": "edited"})
    shown = rig.dagmux("run", rig.plan({"id": "api", "run": "true"}), "--no-tui", code=3)
    assert "will not see your changes to README.md" in " ".join(shown.stdout.split())
