"""The drivers under real git."""

import os
import subprocess

import pytest

from dagmux.merge.driver import options

ADDED = ('{"a": 1}\n', '{"a": 1, "b": 2}\n', '{"a": 1, "c": 3}\n')
JOINED = '{"a": 1, "b": 2, "c": 3}\n'
APART = tuple(
    f"def f():\n    a = {a}\n    x = 0\n    y = 0\n    b = {b}\n" for a, b in ("00", "10", "01", "11")
)


class Fork:
    """A repository with the branches `ours` and `theirs`."""

    def __init__(self, folder):
        self.root, self.folder, self.bin = (
            folder / "it's a repo",
            folder / 'state "100%A"',
            folder / "b'in %P",
        )
        self.root.mkdir()
        self.bin.mkdir()
        self.env = {
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "HOME": str(folder),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.git("init", "-q")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.invalid")

    def git(self, *arguments, check=True):
        return subprocess.run(
            ["git", *arguments], cwd=self.root, env=self.env, capture_output=True, check=check
        )

    def commit(self, files):
        for index, branch in enumerate(("base", "ours", "theirs")):
            self.git("checkout", "-qb", branch, *["base"] * bool(index))
            for path, versions in files.items():
                if versions[index] is not None:
                    (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                    (self.root / path).write_text(versions[index])
            self.git("add", "-A")
            self.git("commit", "-qm", branch, "--allow-empty")

    def merge(self, rung=None, conflicted=None):
        """The merged tree, and the paths in conflict."""
        chosen = dict(options(self.folder, self.env, conflicted))[rung] if rung else []
        command = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "ours", "theirs"]
        result = self.git(*chosen, *command, check=False)
        assert result.returncode in (0, 1) and b"Traceback" not in result.stderr, result.stderr
        tree, *conflicts = filter(None, result.stdout.decode().split("\0"))
        return tree, conflicts

    def show(self, tree, path):
        return self.git("cat-file", "blob", f"{tree}:{path}").stdout.decode()

    def install_mergiraf(self, script):
        (self.bin / "mergiraf").write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / "mergiraf").chmod(0o755)


@pytest.fixture
def fork(tmp_path):
    return Fork(tmp_path)


@pytest.mark.parametrize("by_path", [False, True])
def test_any_path_merges_and_the_repository_is_untouched(fork, by_path):
    paths = ["a b.json", 'it\'s "x".json', "app/[id]/$HOME *.json", "-語\n\\.json", "!#.json"]
    fork.commit(dict.fromkeys(paths, ADDED))
    config = (fork.root / ".git/config").read_bytes()
    conflicts = fork.merge()[1]
    assert sorted(conflicts) == sorted(paths)

    tree, left = fork.merge("structural", conflicts if by_path else None)
    assert left == []
    assert [fork.show(tree, path) for path in paths] == [JOINED] * len(paths)
    assert fork.git("status", "--porcelain", "--ignored").stdout == b""
    assert (fork.root / ".git/config").read_bytes() == config
    assert fork.merge()[1] == conflicts


@pytest.mark.parametrize("conflicted", [None, ["new.json"]])
def test_what_git_merges_stays_as_git_merges_it(fork, conflicted):
    fork.commit({"m.py": APART, "new.json": (None, *ADDED[1:])})
    tree, left = fork.merge("structural", conflicted)
    assert left == []
    assert fork.show(tree, "m.py") == fork.show(fork.merge()[0], "m.py") == APART[3]
    assert fork.show(tree, "new.json") == JOINED


def test_a_real_conflict_keeps_its_markers(fork):
    fork.commit(
        {"a.json": ADDED, "m.py": ("A = 0\n", "A = 1\n", "A = 2\n"), "binary.js": ("\0a", "\0b", "\0c")}
    )
    tree, left = fork.merge("structural")
    assert left == ["binary.js", "m.py"]
    assert fork.show(tree, "m.py") == "<<<<<<< ours\nA = 1\n=======\nA = 2\n>>>>>>> theirs\n"


def test_the_users_own_attributes_still_count(fork, tmp_path):
    (tmp_path / "mine").write_text("NEWS merge=union\nhands-off.json merge=binary\n")
    fork.git("config", "--global", "core.attributesFile", "~/mine")
    fork.commit({"NEWS": ("", "a\n", "b\n"), "a.json": ADDED, "hands-off.json": ADDED})
    assert fork.merge("structural")[1] == ["hands-off.json"]


def test_rungs_that_cannot_help_are_left_out(fork):
    env = fork.env | {"PATH": os.defpath}
    assert options(fork.folder, env, ["a.zig", "package-lock.json"]) == []
    fork.install_mergiraf("exit 1")
    assert [name for name, _ in options(fork.folder, fork.env)] == ["mergiraf", "structural"]
    assert [name for name, _ in options(fork.folder, fork.env, ["a.zig"])] == ["mergiraf"]
    assert options(fork.folder, fork.env, ["web/pnpm-lock.yaml", "uv.lock", "go.sum"]) == []


def test_mergiraf_gets_only_what_git_cannot_merge(fork):
    fork.install_mergiraf('[ "$1 $2 $6" = "merge --git -p" ] && { cat "$3" "$5"; echo "$7"; } >> "$4"')
    fork.commit({"it's.zig": ("0\n", "1\n", "2\n"), "m.py": APART})
    tree, left = fork.merge("mergiraf")
    assert left == []
    assert fork.show(tree, "it's.zig") == "1\n0\n2\nit's.zig\n"
    assert fork.show(tree, "m.py") == APART[3]


@pytest.mark.parametrize(
    "script", ["exit 1", "kill -9 $$", 'echo "{" > "$4"', """echo '{"a": 1, "a": 2}' > "$4" """]
)
def test_a_failure_of_mergiraf_is_only_a_conflict(fork, script):
    fork.install_mergiraf(script)
    fork.commit({"a.json": ADDED})
    assert fork.merge("mergiraf")[1] == ["a.json"]


def test_mergiraf_may_not_change_line_endings(fork):
    fork.install_mergiraf('echo 12 > "$4"')
    fork.commit({"dos.go": ("0\r\n", "1\r\n", "2\r\n"), "unix.go": ("0\n", "1\n", "2\n")})
    assert fork.merge("mergiraf")[1] == ["dos.go"]


def test_mergiraf_and_the_built_in_merge_can_each_take_a_file(fork):
    fork.install_mergiraf('[ "$7" = a.zig ] && echo 12 > "$4"')
    fork.commit({"a.zig": ("0\n", "1\n", "2\n"), "a.json": ADDED})
    tree, left = fork.merge("structural", ["a.zig", "a.json"])
    assert (left, fork.show(tree, "a.zig"), fork.show(tree, "a.json")) == ([], "12\n", JOINED)


@pytest.mark.parametrize("by_path", [False, True])
def test_a_plain_list_reaches_the_driver(fork, by_path):
    paths = ["api/requirements/dev.txt", "requirements-test.txt", "web/.gitignore"]
    fork.commit(dict.fromkeys(paths, ("a\n", "a\nc\n", "a\nb\n")))
    tree, conflicts = fork.merge("structural", paths if by_path else None)
    assert not conflicts
    assert {fork.show(tree, path) for path in paths} == {"a\nb\nc\n"}
