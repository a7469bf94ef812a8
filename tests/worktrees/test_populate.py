import shutil

import pytest

from dagmux.config.model import WorktreeConfig
from dagmux.errors import DagmuxError
from dagmux.git.command import Git
from dagmux.host.local.copying import bring
from dagmux.host.local.submodules import keep_submodule_commits, populate
from tests.support.checkouts import commit, git, put, repository, worktree

LIB = "vendor/my lib"


@pytest.fixture
def root(tmp_path):
    """A checkout with a submodule that has one of its own."""
    inner = repository(tmp_path / "remote/inner", {"inner.txt": "inner"})
    lib = repository(tmp_path / "remote/lib", {"lib.txt": "1"})
    git(lib, "submodule", "add", inner, "inner")
    commit(lib, {})
    root = repository(tmp_path / "repo", {})
    git(root, "submodule", "add", "--name", "lib.v1", lib, LIB)
    git(root, "submodule", "update", "--init", "--recursive")
    commit(root, {})
    return root


def filled(root, name="tree"):
    tree = worktree(root, name)
    populate(Git(root), root, tree)
    return tree


def allow_local_remotes(root):
    git(root, "config", "--global", "protocol.file.allow", "always")


def test_a_plain_repository_costs_no_process(tmp_path, monkeypatch):
    root = repository(tmp_path / "repo", {"a": ""})
    tree = worktree(root)
    calls = []
    monkeypatch.setattr(Git, "run", lambda *arguments, **_: calls.append(arguments))
    populate(Git(root), root, tree)
    keep_submodule_commits(Git(root), root, tree)
    assert bring(root, tree, WorktreeConfig(copy=(".env",))) == []
    assert calls == []


def test_submodules_come_from_the_checkout_with_no_remote_in_reach(root, tmp_path):
    commit(root / LIB, {"lib.txt": "never pushed"})
    commit(root, {})
    shutil.rmtree(tmp_path / "remote")
    settings = (root / ".git/config").read_text()
    tree = filled(root)
    assert (tree / LIB / "lib.txt").read_text() == "never pushed"
    assert (tree / LIB / "inner/inner.txt").read_text() == "inner"
    assert git(tree / LIB, "remote", "get-url", "origin") == str(tmp_path / "remote/lib")
    assert git(tree, "status", "--porcelain") == ""
    assert (root / ".git/config").read_text() == settings
    assert git(root / LIB, "rev-parse", "--show-toplevel") == str(root / LIB)


def test_a_commit_that_the_checkout_lacks_comes_from_the_remote(root, tmp_path):
    allow_local_remotes(root)
    newer = commit(tmp_path / "remote/lib", {"lib.txt": "2"})
    git(root, "update-index", "--cacheinfo", "160000", newer, LIB)
    git(root, "commit", "-m", "Move the submodule on")
    assert (filled(root) / LIB / "lib.txt").read_text() == "2"


def test_a_submodule_that_the_checkout_lacks_is_cloned_or_its_failure_named(root, tmp_path):
    allow_local_remotes(root)
    git(tmp_path, "clone", root, "clone")
    assert (filled(tmp_path / "clone") / LIB / "inner/inner.txt").exists()
    shutil.rmtree(tmp_path / "remote")
    with pytest.raises(DagmuxError, match=f"Submodule {LIB}: .*does not exist"):
        filled(tmp_path / "clone", "second")


def test_a_workers_commit_in_a_submodule_is_left_alone_and_reaches_other_worktrees(root):
    tree, gates = filled(root), filled(root, "gates")
    commit(tree / LIB, {"lib.txt": "the worker's"})
    populate(Git(root), root, tree)
    assert (tree / LIB / "lib.txt").read_text() == "the worker's"
    result = commit(tree, {})
    populate(Git(root), root, tree)
    keep_submodule_commits(Git(root), root, tree)
    git(tree, "checkout", "HEAD~")
    populate(Git(root), root, tree)
    assert (tree / LIB / "lib.txt").read_text() == "1"
    git(root, "worktree", "remove", "--force", tree)
    git(gates, "checkout", result)
    populate(Git(root), root, gates)
    assert (gates / LIB / "lib.txt").read_text() == "the worker's"
    assert (root / LIB / "lib.txt").read_text() == "1"
    git(root, "merge", result)
    assert (filled(root, "later") / LIB / "lib.txt").read_text() == "the worker's"


def test_files_can_be_brought_into_a_submodule(root):
    put(root / LIB, {".env": "KEY=1"})
    tree = filled(root)
    assert bring(root, tree, WorktreeConfig(copy=("vendor",))) == [f"{LIB}/.env"]


@pytest.fixture
def lfs_root(tmp_path):
    if not shutil.which("git-lfs"):
        pytest.skip("needs git-lfs")
    root = repository(tmp_path / "repo", {})
    git(root, "lfs", "install", "--skip-smudge")
    git(root, "lfs", "track", "*.bin")
    commit(root, {"assets/model.bin": "weights"})
    return root


def test_lfs_pointers_become_their_content(lfs_root):
    tree = worktree(lfs_root)
    assert (tree / "assets/model.bin").read_text().startswith("version ")
    populate(Git(lfs_root), lfs_root, tree)
    assert (tree / "assets/model.bin").read_text() == "weights"
    assert git(tree, "status", "--porcelain") == ""


def test_lfs_without_its_program_is_named(lfs_root, tmp_path):
    tree = worktree(lfs_root)
    (tmp_path / "bin").mkdir()
    for program in ("git", "env"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    env = {"PATH": str(tmp_path / "bin"), "GIT_EXEC_PATH": str(tmp_path / "bin")}
    with pytest.raises(DagmuxError, match="'lfs' is not a git command") as error:
        populate(Git(lfs_root, env), lfs_root, tree)
    assert "Install git-lfs" in error.value.hint
