"""What survives in the gates' worktree from one run of the gates to the next."""

import threading

import msgspec
import psutil
import pytest

from dagmux.config.model import Config
from dagmux.host.local import gates
from dagmux.host.local.worktree import Site, Worktree
from dagmux.host.model import JobSpec
from dagmux.repo import Repo
from dagmux.storage import environment

COUNT = 'echo >> "$OUT/set-ups"'


class Bench:
    def __init__(self, rig):
        self.rig = rig
        rig.commit({".gitignore": "dist\ndeps\ntarget\n.env\n*.log\n", "src/a.txt": "a", "lock": "1"})
        repo = Repo(rig.repo, rig.repo / ".git", rig.home / "state")
        self.site = Site(repo, "run", rig.repo, "", "", rig.home / "lock")
        self.path = self.site.paths.gates
        self.path.parent.mkdir(parents=True)
        (repo.common / "dagmux").mkdir()
        self.site.paths.env.write_bytes(environment.pack(rig.env))

    def run(self, gate="true", new_set_up=False, **worktree):
        """Run the gate on the checkout's last commit, and return the words of its failure."""
        config = msgspec.convert({"gates": {"g": gate}, "worktree": worktree}, Config)
        tree = Worktree(self.site, JobSpec(job="1", config=config, tip="", port=0), threading.Event())
        failure = gates.run(tree, self.rig.git("rev-parse", "HEAD"), new_set_up=new_set_up)
        return failure and failure.text

    def untracked(self):
        return set(self.rig.git("ls-files", "--others", cwd=self.path).split())

    def set_ups(self):
        return len((self.rig.out / "set-ups").read_text())

    def delete(self, path):
        self.rig.git("rm", "-q", path)
        self.rig.git("commit", "-qm", "Delete")


@pytest.fixture
def bench(rig):
    return Bench(rig)


LITTER = """mkdir -p dist/ro empty target/debug src/dist
touch dist/ro/x target/debug/x src/dist/x loose 'a b.log'
chmod 500 dist/ro; git init -q nested; ln -s "$OUT" link; touch staged; git add staged"""


def test_nothing_of_an_earlier_run_survives(bench, rig):
    (rig.out / "precious").touch()
    assert bench.run(LITTER) is None
    assert bench.run("! ls -d empty && ! ls staged") is None
    assert bench.untracked() == set()
    assert (rig.out / "precious").exists()


@pytest.mark.parametrize(
    ("caches", "kept"),
    [
        (["target", "loose"], {"target/debug/x"}),
        (["**/dist"], {"dist/ro/x", "src/dist/x"}),
        (["target/debug"], {"target/debug/x"}),
        (["**"], {"dist/ro/x", "src/dist/x", "target/debug/x", "a", "b.log"}),
    ],
)
def test_caches_survive_where_git_ignores_them(bench, caches, kept):
    bench.run(LITTER, caches=caches)
    bench.run(caches=caches)
    assert bench.untracked() == kept


def test_what_set_up_supplied_stays_but_not_what_a_gate_put_beside_it(bench, rig):
    rig.write({".env": "x", "data/big": "x"})
    keys = {
        "setup": [f"[ -d deps ] || {{ mkdir deps; touch deps/lib; {COUNT}; }}"],
        "caches": ["deps/.cache"],
    }
    keys |= {"copy": [".env"], "link": ["data"]}
    bench.run("mkdir deps/.cache; touch deps/built deps/.cache/x", **keys)
    bench.run(**keys)
    assert bench.untracked() == {".env", "data", "deps/lib", "deps/.cache/x"}
    assert (bench.set_ups(), (rig.repo / "data/big").exists()) == (1, True)


@pytest.mark.parametrize("damage", ["echo more >> deps/lib", "rm deps/lib", "echo more >> .env"])
def test_a_supplied_file_that_a_gate_changed_is_supplied_again(bench, rig, damage):
    rig.write({".env": "x\n"})
    keys = {"setup": ["[ -d deps ] || { mkdir deps; echo x > deps/lib; }"], "copy": [".env"]}
    keys |= {"setup_inputs": ["lock"], "caches": ["deps/.cache"]}
    bench.run(f"mkdir deps/.cache; {damage}", **keys)
    assert bench.run('[ "$(cat deps/lib .env | tr -d "\\n")" = xx ]', **keys) is None


def test_set_up_starts_from_nothing_when_its_inputs_change_and_else_does_not_run(bench, rig):
    keys = {"setup": [f'mkdir -p deps; touch "deps/$(cat lock)"; {COUNT}'], "setup_inputs": ["lock"]}
    bench.run(**keys)
    rig.commit({"src/b.txt": "b"})
    bench.run(**keys)
    assert (bench.set_ups(), bench.untracked()) == (1, {"deps/1"})
    rig.commit({"lock": "2"})
    bench.run(**keys)
    assert (bench.set_ups(), bench.untracked()) == (2, {"deps/2"})
    bench.run(new_set_up=True, **keys)
    assert bench.set_ups() == 3


def test_what_set_up_built_from_a_deleted_source_goes_too(bench, rig):
    rig.commit({"src/b.txt": "b"})
    keys = {"setup": ["mkdir -p dist; cp src/* dist"]}
    assert bench.run("cat dist/a.txt", **keys) is None
    bench.delete("src/a.txt")
    assert "failed" in bench.run("cat dist/a.txt", **keys)


@pytest.mark.parametrize(
    "change",
    ["echo b > src/a.txt", "rm src/a.txt", "chmod +x src/a.txt", "echo b > src/a.txt; git commit -qam Fix"],
)
def test_a_gate_that_changes_a_tracked_file_has_failed_and_says_which(bench, change):
    failure = bench.run(change)
    assert (
        "The gate `g`" in failure and "changed tracked files" in failure and failure.endswith("\nsrc/a.txt")
    )
    assert bench.run("touch src/a.txt; grep a src/a.txt") is None


def test_a_tracked_file_that_set_up_changes_fails_no_gate_unless_the_gate_changes_it_again(bench):
    keys = {"setup": ["echo 2 > lock"], "setup_inputs": ["lock"]}
    assert [bench.run("grep 2 lock", **keys) for _ in range(2)] == [None, None]
    assert bench.run("echo 3 > lock", **keys).endswith("\nlock")


def test_a_submodule_is_cleared_too(bench, rig):
    rig.git("clone", "-q", ".", rig.folder / "library")
    rig.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(rig.folder / "library"), "my lib"
    )
    rig.git("commit", "-qm", "Add a submodule")
    assert bench.run("cd 'my lib'; touch x.log loose; echo 2 > lock").endswith("\nmy lib")
    assert bench.run("cd 'my lib'; grep 1 lock && ! ls x.log && ! ls loose") is None


def test_a_server_that_a_gate_left_running_is_ended(bench, rig):
    bench.run('sleep 600 & echo $! > "$OUT/pid"')
    server = psutil.Process(int(rig.wait_file("pid")))
    bench.run()
    assert not server.is_running() or server.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("listed_in", "install"),
    [("api/requirements-dev.txt", "cat api/*"), ("tools/packages.list", "cat ./tools/packages.list")],
)
def test_a_package_that_is_no_longer_listed_goes_even_without_setup_inputs(bench, rig, listed_in, install):
    setup = [f"test -d deps || {COUNT}; mkdir -p deps; for name in $({install}); do touch deps/$name; done"]
    rig.commit({listed_in: "kept rejected"})
    assert bench.run(setup=setup) is None
    rig.commit({"src/a.txt": "changed"})
    assert (bench.run(setup=setup), bench.set_ups()) == (None, 1)
    rig.commit({listed_in: "kept"})
    assert bench.run(setup=setup) is None
    assert bench.untracked() == {"deps/kept"}
