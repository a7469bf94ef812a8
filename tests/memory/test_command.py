import json
import subprocess

import pytest
from click.testing import CliRunner

from dagmux_cli.app import dagmux


@pytest.fixture
def memory(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "repo"], check=True)
    monkeypatch.chdir(tmp_path / "repo")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return lambda *arguments: CliRunner().invoke(dagmux, ["memory", *arguments], catch_exceptions=False)


def test_add_search_and_forget(memory):
    assert memory("add", "Prices are in \x1b[31mcents", "--files", "billing/**").exit_code == 0
    assert memory("search", "price").stdout.startswith(
        "1  Prices are in cents\n   from the operator on billing/**, "
    )
    (entry,) = json.loads(memory("search", "cents", "--json").stdout)
    assert (entry["id"], entry["kind"], entry["files"], entry["task"]) == (1, "fact", ["billing/**"], None)
    assert "Prices" in memory("forget", "1").stdout
    assert json.loads(memory("search", "--json").stdout) == []


def test_searching_an_empty_memory_creates_nothing(memory, tmp_path):
    assert "Nothing is remembered yet" in memory("search").stderr
    assert not (tmp_path / "repo/.git/dagmux").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [(("forget", "7"), 4, "no entry 7"), (("forget", "x"), 2, "integer"), (("add", " "), 4, "empty")],
)
def test_mistakes_are_explained(memory, arguments, code, said):
    result = memory(*arguments)
    assert result.exit_code == code and said in result.stderr
