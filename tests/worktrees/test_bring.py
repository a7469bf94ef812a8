import os

import pytest

from dagmux.config.model import WorktreeConfig
from dagmux.errors import Invalid
from dagmux.host.local.copying import bring
from tests.support.checkouts import commit, git, put, repository, worktree


@pytest.fixture
def root(tmp_path):
    tracked = {
        ".gitignore": ".env\n*.local\n*.pem\nnode_modules/\n",
        ".env.example": "A=",
        "conf/app.toml": "1",
    }
    root = repository(tmp_path / "repo", tracked)
    ignored = [".env", "conf/db.local", "app/[id]/密钥.local", "certs/a.pem", "node_modules/x/i.js"]
    put(root, {name: name for name in ignored})
    return root


def test_copies_files_globs_and_folders_and_is_repeatable(root):
    (root / ".env").chmod(0o600)
    (root / "node_modules/y").symlink_to("x")
    os.mkfifo(root / "node_modules/pipe")
    tree = worktree(root)
    config = WorktreeConfig(copy=(".env*", "./conf/", "app/[id]/*", "certs", "node_modules", "absent"))
    brought = bring(root, tree, config)
    assert brought == [".env", "app/[id]/密钥.local", "certs/a.pem", "conf/db.local", "node_modules"]
    assert (tree / ".env").stat().st_mode & 0o777 == 0o600
    assert (tree / "node_modules/y/i.js").read_text() == "node_modules/x/i.js"
    (tree / ".env").write_text("the worker's")
    assert bring(root, tree, config) == brought
    assert (tree / ".env").read_text() == "the worker's"
    assert sorted(each.name for each in root.parent.iterdir()) == ["repo", "tree"]


def test_tracked_files_come_from_the_commit_alone(root):
    tree = worktree(root)
    put(root, {".env.example": "edited", "conf/app.toml": "edited"})
    (tree / "conf/app.toml").unlink()
    config = WorktreeConfig(copy=(".env.example", "conf"), link=("conf", ".env.example"))
    assert bring(root, tree, config) == ["conf/db.local"]
    assert git(tree, "status", "--porcelain") == "D conf/app.toml"


def test_a_link_wins_over_a_copy_and_nothing_is_written_through_it(root):
    tree = worktree(root)
    config = WorktreeConfig(link=("node_modules/",), copy=("node_modules", "node_modules/x/i.js"))
    assert bring(root, tree, config) == bring(root, tree, config) == ["node_modules"]
    assert (tree / "node_modules").readlink() == root / "node_modules"


def test_a_folder_that_the_branch_turned_into_a_link_is_not_entered(root, tmp_path):
    tree = worktree(root)
    (tmp_path / "elsewhere").mkdir()
    (tree / "certs").symlink_to(tmp_path / "elsewhere")
    commit(tree, {})
    assert bring(root, tree, WorktreeConfig(copy=("certs",), link=("certs/a.pem",))) == []
    assert not list((tmp_path / "elsewhere").iterdir())


def test_a_file_that_is_itself_a_link_arrives_as_its_content(root, tmp_path):
    put(tmp_path, {"secrets/env": "KEY=1"})
    (root / "key.local").symlink_to("../secrets/env")
    tree = worktree(root)
    assert bring(root, tree, WorktreeConfig(copy=("key.local",))) == ["key.local"]
    assert not (tree / "key.local").is_symlink()
    assert (tree / "key.local").read_text() == "KEY=1"


def test_everything_leaves_out_gits_own_folder(root):
    tree = worktree(root)
    brought = bring(root, tree, WorktreeConfig(copy=("*",)))
    assert ".env" in brought
    assert not [path for path in brought if path.startswith(".git")]


@pytest.mark.parametrize("path", ["../x", "/x", "a/../../x", "~/x", ".git/hooks", ".", ""])
@pytest.mark.parametrize("key", ["copy", "link"])
def test_a_path_outside_the_checkout_is_refused(root, key, path):
    with pytest.raises(Invalid, match=f"{key}: .* is not a path inside the checkout"):
        bring(root, worktree(root), WorktreeConfig(**{key: (path,)}))


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "  \r")])
def test_worktreeinclude_brings_what_it_matches_and_git_ignores(root, start, end):
    lines = [".env*", "# a comment", "*.local", "!db.local", "certs/", "node_modules/", "draft.txt"]
    (root / ".worktreeinclude").write_bytes((start + end.join(lines)).encode())
    put(root, {"draft.txt": "not ignored", "certs/README": "not ignored"})
    tree = worktree(root)
    assert bring(root, tree, WorktreeConfig()) == [
        ".env",
        "app/[id]/密钥.local",
        "certs/a.pem",
        "node_modules",
    ]
    assert (tree / "node_modules/x/i.js").exists()


def test_worktreeinclude_can_take_part_of_an_ignored_folder(root):
    put(root, {".worktreeinclude": "*.js\n", "node_modules/x/big.bin": ""})
    tree = worktree(root)
    assert bring(root, tree, WorktreeConfig()) == ["node_modules/x/i.js"]
    assert not (tree / "node_modules/x/big.bin").exists()


def test_a_worktreeinclude_that_is_not_utf_8_is_named(root):
    (root / ".worktreeinclude").write_text(".env\n", encoding="utf-16")
    with pytest.raises(Invalid, match=r"\.worktreeinclude:1: not UTF-8"):
        bring(root, worktree(root), WorktreeConfig())
