"""Submodules, LFS files and locks, between this machine and a host that can fetch nothing itself."""

import shutil

import pytest

from tests.support.rig import until

ON_BOX = ("--host", "box")


def test_submodules_go_there_and_a_commit_in_one_comes_back(rig, box):
    local = ("-c", "protocol.file.allow=always")
    for name in ("inner", "lib"):
        folder = rig.folder / name
        rig.git("init", "-q", str(folder))
        (folder / f"{name}.txt").write_text(f"{name}\n")
        if name == "lib":
            rig.git(*local, "submodule", "add", str(rig.folder / "inner"), "inner", cwd=folder)
        rig.git("add", ".", cwd=folder)
        rig.git("commit", "-m", "Begin", cwd=folder)
    rig.git(*local, "submodule", "add", str(rig.folder / "lib"), "my lib")
    rig.git(*local, "submodule", "update", "--init", "--recursive")
    rig.git("commit", "-m", "Add the library")
    identity = "-c user.name=W -c user.email=w@example.invalid"
    rig.run(
        {"id": "a", "run": f'cd "my lib"; cat inner/inner.txt >> lib.txt; git {identity} commit -qam More'},
        {"id": "b", "run": 'cp "my lib/lib.txt" seen; touch "my lib/uncommitted"', "deps": ["a"]},
        flags=ON_BOX,
    )
    assert rig.merged("seen").split() == ["lib", "inner"]
    commit = rig.git("rev-parse", "dagmux/plan/integration:my lib")
    assert rig.git("show", f"{commit}:lib.txt", cwd=rig.repo / "my lib").split() == ["lib", "inner"]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_go_there_and_a_new_one_comes_back(rig, box):
    rig.git("lfs", "install")
    rig.git("lfs", "track", "*.bin")
    rig.git("add", ".gitattributes")
    rig.commit({"model.bin": "weights\n"})
    rig.run({"id": "a", "run": "cat model.bin model.bin > twice.bin"}, flags=ON_BOX)
    assert "oid sha256" in rig.merged("twice.bin")
    rig.dagmux("land", "--yes")
    assert (rig.repo / "twice.bin").read_text() == "weights\nweights\n"


def test_a_lock_covers_one_host_unless_it_is_for_all_and_then_lasts_through_a_cut(rig, box):
    rig.configure(locks_on_all_hosts=["db"])
    holds = "dagmux lock db own -- sh -c 'echo x > $OUT/held; until test -e $OUT/go; do sleep 0.05; done'"
    rig.start({"id": "there", "run": holds, "host": "box"}, review="auto", flags=(*ON_BOX, "--host", "local"))
    box.wait_file("held")
    box.cut()
    rig.wait_task("there", "running", activity="unreachable")
    rig.dagmux("lock", "own", "--", "true")
    rig.dagmux("add", "--id", "here", "--command", 'dagmux lock db -- touch "$OUT/got" f')
    rig.until(lambda status: {"name": "db", "holder": "there", "waiting": ["here"]} in status["locks"])
    (box.out / "go").touch()
    assert not (rig.out / "got").exists()
    box.heal()
    until((rig.out / "got").exists, rig.status)


def test_the_base_and_its_tags_have_their_names_there(rig, box):
    rig.git("tag", "--annotate", "-m", "First", "v1")
    rig.git("update-ref", "refs/remotes/origin/main", "HEAD")
    rig.commit({"later": "x"})
    names = "git describe main origin/main > names"
    rig.run({"id": "a", "run": names, "verify": ["git diff --check main...HEAD"]}, flags=ON_BOX)
    assert rig.merged("names").split() == [rig.git("describe", "main"), "v1"]


def test_the_operators_commit_to_the_copy_of_a_sessions_branch_is_saved(rig, box):
    commits = 'while dagmux worker next; do git commit -q --allow-empty -m "Of the agent"; done'
    agents = {"script": {"command": ["sh", "-c", commits], "interactive": True}}
    rig.configure(agent="script", agents=agents, worktree={"snapshot_seconds": 1})
    rig.dagmux("new", "--name", "job", *ON_BOX, "--yes")
    until(lambda: rig.task("job")["pane"])
    assert "works on the branch job" in rig.dagmux("new", "--branch", "job", code=3).stderr
    rig.git("switch", "job")
    rig.commit({"mine": "x"}, "Mine")
    rig.git("switch", "main")
    rig.dagmux("send", "job", "Commit")
    until(lambda: rig.git("log", "-1", "--format=%s", "job") == "Of the agent")
    assert rig.git("for-each-ref", "--format=%(subject)", "refs/dagmux/rescue") == "Mine"
