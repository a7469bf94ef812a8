import json
import tomllib
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given

from dagmux.config.model import Config, MergeConfig
from dagmux.plan.check import findings
from dagmux.plan.graph import ancestors
from dagmux.plan.model import Plan, Task
from dagmux.plan.territory import overlap
from tests.support.checkouts import repository
from tests.support.graphs import cli, graphs


def found(kind, *tasks, config=None, root=Path("/nowhere")):
    plan = Plan("p", "p.toml", "toml", tasks)
    return [finding for finding in findings(plan, config or Config(), root=root) if finding.kind == kind]


@given(graphs())
def test_overlaps_are_exactly_the_unordered_pairs_that_meet(tasks):
    by_id = {task.id: task for task in tasks}
    expected = [
        (a.id, b.id)
        for a, b in combinations(tasks, 2)
        if overlap(a.files, b.files)
        and a.id not in ancestors(by_id, b.id)
        and b.id not in ancestors(by_id, a.id)
    ]
    assert [finding.tasks for finding in found("overlap", *tasks)] == expected


def test_finished_and_shared_work_overlaps_nothing():
    tasks = Task("a", files=("x.py", "en.json"), done=True), Task("b", files=("x.py", "en.json"))
    config = Config(merge=MergeConfig(shared=("*.json",)))
    assert found("overlap", *tasks, Task("c", files=("en.json",)), config=config) == []


def test_a_hot_file_is_one_finding_and_the_bottleneck():
    tasks = [Task(f"t{n}", files=("index.ts", f"f{n}.ts")) for n in range(500)]
    (finding,) = found("overlap", *tasks)
    assert len(finding.tasks) == 500
    assert "495 more overlap on index.ts" in finding.message
    assert found("bottleneck", *tasks)[0].message.startswith("index.ts, which 500 tasks change")


def test_findings_of_one_kind_are_capped():
    tasks = [Task(f"t{n}", files=(f"f{n // 2}.ts",)) for n in range(500)]
    overlaps = found("overlap", *tasks)
    assert len(overlaps) == 101
    assert overlaps[-1].message.startswith("150 more")


def test_the_longest_chain_is_the_bottleneck():
    (finding,) = found("bottleneck", Task("a", minutes=10), Task("b", deps=("a",), minutes=10), Task("c"))
    assert finding.tasks == ("a", "b")
    assert "1.5x" in finding.message


@pytest.mark.parametrize("files", [("src/db.py",), ("src/**",)])
@pytest.mark.parametrize("prompt", ["Import `src/db.py`.", "Use it (see ./src/db.py).", "[db](src/db.py)"])
def test_a_mention_of_a_file_that_another_task_creates(tmp_path, prompt, files):
    maker, user = Task("db", files=files), Task("api", prompt=prompt)
    assert [f.tasks for f in found("missing_dep", maker, user, root=tmp_path)] == [("api", "db")]
    assert found("missing_dep", maker, Task("api", prompt=prompt, deps=("db",)), root=tmp_path) == []
    (tmp_path / "src").mkdir()
    (tmp_path / "src/db.py").touch()
    assert found("missing_dep", maker, user, root=tmp_path) == []


def test_lock_prone_commands():
    installs = Task("a", run="npm --silent install"), Task("b", prompt="Run pnpm test, not npm init.")
    assert [(f.level, f.tasks) for f in found("lock_prone", *installs)] == [("info", ("a",))]
    spellings = Task("a", prompt="Run npm ci or npm i."), Task("b", prompt="Run npm install.")
    assert [f.tasks for f in found("lock_prone", *spellings)] == [("a", "b")]
    migrations = [Task(id, verify=("npx prisma migrate dev",)) for id in "ab"]
    assert [f.level for f in found("lock_prone", *migrations)] == ["warning"]
    locked = Config(locks={"db": ("prisma migrate",)})
    assert [f.level for f in found("lock_prone", *migrations, config=locked)] == ["info"]


def test_gaps():
    tasks = Task("a", outputs=("User",), files=("src/*.{ts,js}",)), Task("b", consumes=("Usr",), title="B")
    assert "Did you mean `User`?" in found("no_producer", *tasks)[0].message
    kinds = ("unknown_territory", "odd_path", "no_prompt")
    assert [found(kind, *tasks)[0].tasks for kind in kinds] == [("b",), ("a",), ("a",)]


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """A plan with one overlap, in a folder that is no repository."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    path = tmp_path / "plan.toml"
    path.write_text("".join(f'[[task]]\nid = "{id}"\nrun = "true"\nfiles = ["x.py"]\n' for id in "ab"))
    return path


def test_strict_makes_an_overlap_an_error(plan):
    lenient, strict = cli("check", plan), cli("check", plan, "--strict", "--json")
    assert (lenient.exit_code, strict.exit_code) == (0, 4)
    assert "`a` and `b` overlap on x.py" in lenient.stdout
    assert "or split the file" in lenient.stdout
    report = json.loads(strict.stdout)
    assert [(task["id"], task["files"]) for task in report["tasks"]] == [("a", ["x.py"]), ("b", ["x.py"])]
    assert (report["findings"][0]["level"], report["findings"][0]["kind"]) == ("error", "overlap")


def test_json_is_printed_for_an_unreadable_plan_too(plan):
    plan.write_text("[[task]]\nid = ")
    result = cli("check", plan, "--json")
    assert result.exit_code == 4
    assert json.loads(result.stdout)["findings"][0]["kind"] == "unreadable"
    assert "plan.toml:2" in result.stderr


def test_import_never_overwrites_unasked(plan, tmp_path):
    out = tmp_path / "out.toml"
    out.write_text("mine")
    assert (cli("import", plan, "-o", out).exit_code, out.read_text()) == (3, "mine")
    assert cli("import", plan, "-o", plan, "--force").exit_code == 3
    assert cli("import", plan, "-o", out, "--force").exit_code == 0
    assert [task["id"] for task in tomllib.loads(out.read_text())["task"]] == ["a", "b"]


def test_a_misspelt_agent_is_found_before_the_run():
    tasks = Task("a", agent="cluade"), Task("b", agent="codex"), Task("c", run="true", agent="nobody")
    (finding,) = found("unknown_agent", *tasks)
    assert finding.tasks == ("a",) and "`claude`" in finding.message


def test_an_item_that_nothing_fills_in_is_an_odd_path():
    (finding,) = found("odd_path", Task("a", files=("{item}.py",)))
    assert "for_each" in finding.message


def test_a_line_of_its_own_file_is_no_missing_dependency():
    owner = Task("a", prompt="See src/b.py#L10.", files=("src/b.py",))
    assert found("missing_dep", owner, Task("b", files=("src/",))) == []


def test_whole_minutes_are_whole_numbers(tmp_path):
    (tmp_path / "p.toml").write_text('[[task]]\nid = "a"\nminutes = 30\n')
    result = json.loads(cli("simulate", tmp_path / "p.toml", "--json").stdout, parse_float=str)
    assert (result["makespan"], result["schedule"]) == (30, [{"id": "a", "start": 0, "end": 30}])


def test_a_contract_that_would_stop_the_run_is_an_error(tmp_path, monkeypatch):
    files = {"p.toml": 'contracts = ["c.yml"]\n[[task]]\nid = "a"\n', "c.yml": "anti-patterns: {}\n"}
    monkeypatch.chdir(repository(tmp_path / "shop", files))
    result = cli("check", "p.toml", "--json")
    assert result.exit_code == 4 and "c.yml:1" in json.loads(result.stdout)["findings"][0]["message"]
