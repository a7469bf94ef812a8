"""Gate 1 warns of each way in which a check can reach the operator's checkout."""

import os
import subprocess

import msgspec
import pytest

from dagmux.config.model import Config
from dagmux.plan.model import Task
from dagmux.setup.checkout_reach import findings
from tests.support.checkouts import put, repository
from tests.support.locks import script


@pytest.fixture
def root(tmp_path):
    files = {"packages/lib/index.js": "", ".gitignore": "node_modules\n.venv\n.env\ndata\n"}
    return repository(tmp_path / "my repo", files).resolve()


def warned(root, env=None, verify=(), trees=None, level="warning", **config):
    env = {"PATH": os.defpath, "PWD": str(root), "HOME": str(root.parent), **(env or {})}
    tasks = [Task("a", run="true", verify=tuple(verify))]
    found = findings(root, env, msgspec.convert(config, Config), tasks, trees or root.parent / "trees")
    return "\n".join(finding.message for finding in found if finding.level == level)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def commit(root):
    identity = ("-c", "user.name=T", "-c", "user.email=t@example.invalid")
    for command in (("add", "-A"), (*identity, "commit", "-qm", "More")):
        subprocess.run(["git", *command], cwd=root, check=True)


def test_an_ordinary_set_up_has_no_warning(root):
    put(root, {"node_modules/a/cli.js": "", ".env": f"X={root}2/x", "data/big": ""})
    link(root / "node_modules/.bin/a", "../a/cli.js")
    keys = {
        "worktree": {"link": ["node_modules", "data"], "copy": [".env"]},
        "gates": {"t": "sh -c 'ls | wc'"},
    }
    assert warned(root, {"OLDPWD": f"{root}/packages", "NODE_PATH": "packages"}, **keys) == ""
    assert "data, node_modules in your checkout" in warned(root, level="info", **keys)


def test_a_workspaces_node_modules_leads_back_when_linked_and_not_when_copied(root):
    link(root / "node_modules/@shop/lib", "../../packages/lib")
    assert "node_modules/@shop/lib leads back" in warned(root, worktree={"link": ["**/node_modules"]})
    assert warned(root, worktree={"copy": ["node_modules"]}) == ""


def test_a_copied_absolute_link(root):
    link(root / "node_modules/lib", root / "packages/lib")
    assert "copies node_modules, and node_modules/lib" in warned(root, worktree={"copy": ["node_modules"]})
    put(root, {".worktreeinclude": "node_modules/\n"})
    assert "node_modules/lib" in warned(root)


@pytest.mark.parametrize("path", [".venv/bin/pytest", ".venv/lib/site-packages/shop.pth", ".env"])
def test_a_copied_file_that_holds_the_checkouts_path(root, path):
    put(root, {path: f"#!{root}/x\n"})
    assert "leads back" in warned(root, worktree={"copy": [path.partition("/")[0]]})


def test_a_committed_link_or_path(root):
    link(root / "absolute", root / "packages")
    link(root / "relative", "packages")
    put(root, {"web/package.json": f'"file:{root}/packages/lib"', "NOTES.md": str(root)})
    commit(root)
    assert "committed in absolute, web/package.json, so" in warned(root)


def test_variables(root):
    link(root.parent / "alias", root)
    env = {"PATH": f"{root}/node_modules/.bin:{os.defpath}", "CFLAGS": f"-O2 -I{root}/include"}
    assert "$CFLAGS, $NODE_PATH, $PATH, so" in warned(
        root, env | {"NODE_PATH": f"{root.parent}/alias/packages"}
    )


@pytest.mark.parametrize(
    "command", ["cd '{root}' && make", 'make -C "$HOME/my repo"', "cd $(git rev-parse --git-common-dir)/.."]
)
def test_commands(root, command):
    command = command.format(root=root)
    assert "is named in" in warned(root, gates={"t": command})
    assert "is named in" in warned(root, verify=[command])
    assert "is named in" in warned(root, worktree={"setup": [command]})


def test_a_program_on_the_path_that_is_installed_from_the_checkout(root, tmp_path):
    script(root / "cli.js", "true")
    script(tmp_path / "tool/bin/pyshop", "true")
    put(tmp_path / "tool", {"pyvenv.cfg": "", "lib/python3/site-packages/shop.pth": f"{root}/src\n"})
    link(tmp_path / "bin/shop", root / "cli.js")
    link(tmp_path / "bin/pyshop", tmp_path / "tool/bin/pyshop")
    env = {"PATH": f"{tmp_path}/bin:{os.defpath}"}
    assert "pyshop, shop on your PATH" in warned(root, env, verify=["CI=1 shop test && pyshop"])


def test_worktrees_inside_the_checkout(root):
    assert "XDG_STATE_HOME" in warned(root, trees=root / ".state/trees")


def test_the_warning_reaches_gate_1(rig):
    rig.commit({"packages/lib/index.js": "", ".gitignore": "node_modules\n"})
    link(rig.repo / "node_modules/lib", "../packages/lib")
    rig.configure(worktree={"link": ["node_modules"]})
    done = rig.dagmux("run", rig.plan({"id": "a", "run": "true"}), "--no-tui", code=3)
    assert "node_modules/lib leads back" in " ".join((done.stdout + done.stderr).split())
