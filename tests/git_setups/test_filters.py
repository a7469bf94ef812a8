"""Filters that need a key or an install, and files that git would store anew."""

import pytest

from tests.support.programs import doctor, gate_1, program, shell

ROT13 = "tr a-z n-za-m"
EDIT = {"id": "a", "run": "grep -x hello secret && echo more >> secret && echo new > other"}
ATTRIBUTES = "secret filter={0}\nother filter={0}\n"


def assert_lands_filtered(rig, **keys):
    rig.run(EDIT, gates={"plain": "grep -x hello secret"}, **keys)
    assert b"more" not in bytes.fromhex(
        shell(rig, "git show dagmux/plan/integration:secret | od -An -tx1 -v")
    )
    rig.dagmux("land", "--yes")
    assert [(rig.repo / name).read_text() for name in ("secret", "other")] == ["hello\nmore\n", "new\n"]


def test_the_real_git_crypt(rig, real):
    shell(rig, f"{real('git-crypt')} init")
    rig.commit({".gitattributes": ATTRIBUTES.format("git-crypt"), "secret": "hello\n"})
    assert "filter_locked" not in doctor(rig)
    assert_lands_filtered(rig)
    rig.dagmux("clean")
    assert [path.parent.parent.name for path in rig.repo.glob(".git/**/git-crypt/keys")] == [".git"]
    shell(rig, "git-crypt lock")
    assert "git-crypt unlock" in doctor(rig)["filter_locked"]


def test_a_filter_whose_key_lies_in_each_worktrees_git_folder(rig):
    rig.write({".git/git-crypt/keys/default": "key"})
    for way in ("clean", "smudge"):
        command = f'test -e "$(git rev-parse --git-dir)/git-crypt/keys/default" && {ROT13}'
        rig.git("config", f"filter.git-crypt.{way}", command)
    rig.git("config", "filter.git-crypt.required", "true")
    rig.commit({".gitattributes": ATTRIBUTES.format("git-crypt"), "secret": "hello\n"})
    assert_lands_filtered(rig)


@pytest.fixture(params=["true", "false"], ids=["required", "optional"])
def installed_filter(rig, request):
    program(rig.repo / "tools/rot", ROT13)
    for key, value in {"clean": "tools/rot", "smudge": "tools/rot", "required": request.param}.items():
        rig.git("config", f"filter.rot.{key}", value)
    rig.commit({".gitattributes": ATTRIBUTES.format("rot"), ".gitignore": "tools\n", "secret": "hello\n"})


def test_a_filter_that_setup_installs(rig, installed_filter):
    assert_lands_filtered(rig, worktree={"setup": [f"cp -R {rig.repo}/tools ."]})


def test_a_filter_that_nothing_installs_is_named(rig, installed_filter):
    assert "`tools/rot`" in doctor(rig)["filter_missing"]
    assert "`tools/rot`, which a worktree does not have" in gate_1(rig)
    if rig.git("config", "filter.rot.required") == "true":
        rig.dagmux("approve", "start")
        assert "Let `[worktree] setup` install it" in rig.wait_task("a", "failed")["reason"]
        rig.dagmux("abort")
        assert "Kept" not in rig.dagmux("clean").stdout
        assert len(rig.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("rule", ["text eol=lf", "filter=strip", "filter=salt"])
def test_files_that_a_task_did_not_touch_keep_their_bytes(rig, rule):
    rig.commit({"old.txt": "0\none\r\n", "edited.txt": "0\none\r\n", "mode.txt": "0\n"})
    rig.commit({".gitattributes": f"*.txt {rule}\n"})
    rig.git("config", "filter.strip.clean", "tr -d '\\r'")
    rig.git("config", "filter.salt.clean", "echo $$; cat")
    rig.git("config", "filter.salt.smudge", "sed 1d")
    task = {"id": "a", "run": "touch old.txt; echo two >> edited.txt; chmod +x mode.txt", "verify": ["true"]}
    rig.start(task, gates={"ok": "true"})
    rig.wait_decision("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    changed = rig.git("diff", "--name-only", "main", "dagmux/plan/integration")
    assert changed.split() == ["edited.txt", "mode.txt"]
    assert not rig.git("for-each-ref", "refs/dagmux/rescue")
