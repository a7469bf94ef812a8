import json
import shutil
import subprocess
import tomllib

import msgspec
import pytest
from click.testing import CliRunner

from dagmux.config.model import Config
from dagmux.setup.scaffold import propose
from dagmux_cli.app import dagmux
from tests.support.checkouts import git, put, repository

SCRIPTS = json.dumps({"scripts": {"test": "node -e 0", "lint": "node -e 0", "dev": "vite"}})
PYPROJECT = (
    '[project]\nname = "a"\n[project.optional-dependencies]\ndev = ["pytest>=8", "ruff"]\ngpu = ["x"]\n'
)
VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"


def proposed(root):
    return msgspec.convert(tomllib.loads(propose(root).text), Config)


def test_the_caches_of_the_tools_in_use_are_proposed(tmp_path):
    web = json.dumps({"devDependencies": {"vite": "1", "vitest": "1", "typescript": "5"}})
    root = repository(
        tmp_path / "r", {"pyproject.toml": PYPROJECT, "web/package.json": web, "core/Cargo.toml": ""}
    )
    assert proposed(root).worktree.caches == (
        *("web/node_modules/.cache", "web/node_modules/.vite"),
        *(".venv/**/__pycache__", ".ruff_cache", "core/target"),
    )


@pytest.mark.parametrize(
    ("files", "setup", "gates"),
    [
        ({}, [], {}),
        (
            {"package.json": SCRIPTS, "package-lock.json": ""},
            ["npm ci"],
            {"lint": "npm run lint", "test": "CI=true npm run test"},
        ),
        (
            {"package.json": '\ufeff{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'},
            ["npm install --no-package-lock"],
            {},
        ),
        ({"package.json": '{"scripts": 1}', "pnpm-lock.yaml": ""}, ["pnpm install --frozen-lockfile"], {}),
        (
            {"package.json": '{"packageManager": "yarn@4"}', ".yarnrc.yml": ""},
            ["yarn install --immutable"],
            {},
        ),
        (
            {"pyproject.toml": PYPROJECT, "uv.lock": ""},
            ["uv sync --locked --extra dev"],
            {
                "lint": "uv run --locked --extra dev ruff check",
                "test": "uv run --locked --extra dev pytest -q",
            },
        ),
        (
            {"pyproject.toml": PYPROJECT},
            [VENV, ".venv/bin/pip install -q -e '.[dev]'"],
            {"lint": ".venv/bin/python -m ruff check", "test": ".venv/bin/python -m pytest -q"},
        ),
        (
            {"requirements.txt": "flask\n# mypy, ruff\npytest-like\n", "tests/test_a.py": ""},
            [VENV, ".venv/bin/pip install -q -r requirements.txt pytest"],
            {"test": ".venv/bin/python -m pytest -q"},
        ),
        ({"Cargo.toml": "", "crate/Cargo.toml": ""}, ["cargo fetch"], {"test": "cargo test --workspace"}),
        (
            {"go.mod": "", "web app/package.json": '{"scripts": {"build": "x"}}', "examples/Cargo.toml": ""},
            ["cd './web app' && npm install --no-package-lock", "go mod download"],
            {
                "web app-npm-build": "cd './web app' && npm run build",
                "go-vet": "go vet ./...",
                "go-test": "go test ./...",
            },
        ),
    ],
)
def test_what_is_proposed(tmp_path, files, setup, gates):
    config = proposed(repository(tmp_path / "repo", files))
    assert (list(config.worktree.setup), config.gates) == (setup, gates)


def test_only_ignored_env_files_are_copied(tmp_path):
    root = repository(tmp_path / "repo", {".gitignore": "*.local\n", ".env": ""})
    put(root, {".env.local": ""})
    assert proposed(root).worktree.copy == (".env.local",)


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_the_commands_proposed_for_npm_pass_and_change_nothing(tmp_path):
    npmrc = "offline=true\naudit=false\nupdate-notifier=false\n"
    root = repository(tmp_path / "repo", {"package.json": SCRIPTS, ".npmrc": npmrc})
    config = proposed(root)
    for command in [*config.worktree.setup, *config.gates.values()]:
        subprocess.run(command, shell=True, cwd=root, check=True)
    assert git(root, "status", "--porcelain") == ""


def test_init_writes_at_the_root_once(tmp_path, monkeypatch):
    root = repository(tmp_path / "repo", {"go.mod": "", "cmd/main.go": ""})
    monkeypatch.chdir(root / "cmd")
    preview = CliRunner().invoke(dagmux, ["init", "--dry-run"])
    assert not (root / "dagmux.toml").exists()
    assert CliRunner().invoke(dagmux, ["init"]).exit_code == 0
    assert (root / "dagmux.toml").read_text() == preview.output
    (root / "dagmux.toml").write_text("# mine")
    again = CliRunner().invoke(dagmux, ["init"])
    assert (again.exit_code, (root / "dagmux.toml").read_text()) == (3, "# mine")
    assert "--dry-run" in again.output


def test_a_broken_project_file_is_named_and_nothing_is_written(tmp_path, monkeypatch):
    root = repository(tmp_path / "repo", {"package.json": '{\n"a": }'})
    monkeypatch.chdir(root)
    result = CliRunner().invoke(dagmux, ["init"])
    assert result.exit_code == 4
    assert "package.json:2" in result.output
    assert not (root / "dagmux.toml").exists()
