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
        {"id": "b", "run": 'cp "my lib/lib.txt" seen', "deps": ["a"]},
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
