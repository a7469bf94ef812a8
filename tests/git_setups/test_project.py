"""A monorepo's subfolder, the ignored files that agents read, and a case-insensitive file system."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.agents.adapter import Start
from dagmux.agents.registry import adapter
from dagmux.base.atomic import is_held
from dagmux.config.model import AgentConfig, Config, WorktreeConfig
from dagmux.plan.territory import covers, overlap
from dagmux.setup.doctor.repository import missing_installers
from tests.support.programs import doctor, gate_1, program, shell
from tests.support.rig import until

WHERE = 'echo "$(git rev-parse --show-prefix)." > "$OUT/{}"'


@pytest.mark.parametrize(
    ("started_in", "settings", "expected"),
    [
        ("packages/web", {}, "packages/web/."),
        ("packages/web/dist", {}, "packages/web/."),
        ("packages/web", {"subfolder": False}, "."),
    ],
)
def test_agents_start_in_the_subfolder_and_commands_at_the_root(rig, started_in, settings, expected):
    script = (
        f'{WHERE.format("agent")}; cp "$DAGMUX_BRIEF" "$OUT/brief"; touch "$DAGMUX_WORKTREE/packages/web/new"'
    )
    program(rig.repo / "bin/agent", script)
    rig.commit({"packages/web/index.js": "", ".gitignore": "dist\n", "bin/agent": f"#!/bin/sh\n{script}\n"})
    rig.write({"packages/web/dist/out.js": ""})
    rig.configure(agents={"script": {"command": ["bin/agent"]}}, worktree=settings)
    plan = rig.plan(
        {"id": "a", "prompt": "Go.", "files": ["packages/web/new"], "verify": [WHERE.format("verify")]},
        {"id": "b", "run": WHERE.format("run")},
        gates={"where": WHERE.format("gate")},
        scope="strict",
        review="auto",
    )
    shown = rig.dagmux("run", plan, "--no-tui", cwd=rig.repo / started_in, code=3).stdout
    rig.dagmux("run", plan, "--no-tui", "--yes")  # The run keeps its folder, wherever it is continued from.
    places = [rig.wait_file(name).strip() for name in ("agent", "verify", "run", "gate")]
    assert places == [expected, ".", ".", "."]
    is_told = ("Agents start in packages/web" in shown, "start in `packages/web`" in rig.wait_file("brief"))
    assert is_told == (not settings, not settings)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_an_agent_in_a_subfolder_may_use_its_whole_worktree(tmp_path, name):
    folders = {key: tmp_path / key for key in ("worktree", "mailbox", "private", "bin", "locks", "common")}
    for folder in (*folders.values(), tmp_path / "worktree/web"):
        folder.mkdir()
    start = Start(
        prompt="Go.", brief=tmp_path / "brief", env={"HOME": str(tmp_path)}, subfolder="web", **folders
    )
    command = adapter(name, Config(agents={name: AgentConfig()})).command(start)
    written = [file.read_text() for file in folders["private"].rglob("*") if file.is_file()]
    assert str(folders["worktree"]) in " ".join([*command.argv, *command.env.values(), *written])
    assert (tmp_path / "worktree/web/.gemini/settings.json").exists() == (name == "gemini")


def test_ignored_files_that_agents_read_are_named_proposed_and_then_reach_them(rig):
    rig.commit({".gitignore": "*.local.*\n.mcp.json\n.envrc\n.env\n", "packages/web/package.json": "{}"})
    own = [".claude/settings.local.json", ".envrc", ".mcp.json", "CLAUDE.local.md", "packages/web/.env"]
    rig.write(dict.fromkeys([*own, "AGENTS.md"], "{}"))
    assert "CLAUDE.local.md" in doctor(rig)["agent_files"]
    assert "Agents will not see" in gate_1(rig)
    rig.dagmux("abort")

    rig.dagmux("init")
    assert tomllib.loads((rig.repo / "dagmux.toml").read_text())["worktree"]["copy"] == own
    assert "agent_files" not in doctor(rig)
    rig.run({"id": "a", "run": f"cat {' '.join(own)} > a"})

    rig.write({"dagmux.toml": "", ".worktreeinclude": "*.local.*\n.mcp.json\n"})
    assert "agent_files" not in doctor(rig)


def test_doctor_names_a_set_up_program_that_is_not_installed(tmp_path):
    setup = ("cd web && bun install", "uv sync", "echo go on", "uv pip list")
    (tmp_path / "bun").touch(mode=0o755)
    checks = missing_installers(Config(worktree=WorktreeConfig(setup=setup)), {"PATH": str(tmp_path)})
    assert [check.message for check in checks] == ["Set-up runs `uv`, which is not on PATH."]


def test_init_proposes_the_tools_that_only_their_settings_name(rig):
    rig.commit({"pyproject.toml": '[project]\nname = "a"\n[tool.ruff.lint]\n[tool.mypy]\n[tool.pytest]\n'})
    proposed = tomllib.loads(rig.dagmux("init", "--dry-run").stdout)
    assert proposed["worktree"]["setup"][-1].endswith("-e . ruff mypy pytest")
    assert [gate.split()[2] for gate in proposed["gates"].values()] == ["ruff", "mypy", "pytest"]


@pytest.mark.parametrize("ignore_case", ["true", "false"])
def test_territories_follow_the_file_system(rig, ignore_case):
    rig.git("config", "core.ignoreCase", ignore_case)
    tasks = [
        {"id": id, "run": "sleep 600", "files": [f"src/{name}.tsx"]}
        for id, name in (("a", "Button"), ("b", "button"))
    ]
    findings = json.loads(rig.dagmux("check", rig.plan(*tasks), "--json").stdout)["findings"]
    assert ("overlap" in [finding["kind"] for finding in findings]) == (ignore_case == "true")
    rig.start(*tasks, slots=2)
    rig.wait_task("a", "running")
    assert rig.task("b")["state"] == ("pending" if ignore_case == "true" else "running")


def test_another_spelling_does_not_get_past_protected(rig):
    rig.git("config", "core.ignoreCase", "true")
    rig.run({"id": "a", "run": "touch SECRETS.txt"}, protected=["secrets.txt"], code=3)
    assert "protected" in rig.task("a")["reason"]


@given(
    st.lists(st.sampled_from(["src", "Src", "caf\u00e9", "cafe\u0301", "Makefile"]), min_size=1, max_size=3)
)
def test_every_spelling_of_a_path_is_one_territory(names):
    path = "/".join(names)
    other = path.upper().replace("E\u0301", "\u00c9")
    assert covers([path], other, ignore_case=True)
    assert overlap([path], [other], ignore_case=True)
    assert not overlap([path], [other], [path.lower()], ignore_case=True)
    assert not overlap([path], [other])


@pytest.mark.parametrize(
    "work", ["echo x > a", "echo x > a; git add a; git commit -qm A; echo y > b", "true"]
)
def test_diff_after_a_forced_clean_shows_the_rescued_work(rig, work):
    rig.run({"id": "a", "run": f"{work}; false"}, code=3)
    before = rig.dagmux("diff", "a").stdout
    rig.dagmux("abort")
    rig.dagmux("clean", "--force")
    assert not rig.git("branch", "--list", "dagmux/*/task/*")
    assert rig.dagmux("diff", "a").stdout == before


def test_on_macos_state_lies_in_a_path_without_a_space(rig):
    del rig.env["XDG_STATE_HOME"]
    code = "import sys; from dagmux.repo import Repo; sys.platform = 'darwin'; print(Repo.find().home)"
    assert shell(rig, f'python -c "{code}"').startswith(f"{rig.home}/.local/state/dagmux/repo-")


def test_a_state_folder_under_application_support_is_still_found(rig):
    rig.env["XDG_STATE_HOME"] = str(rig.home / "Library/Application Support")
    rig.start({"id": "a", "run": "touch a"})
    rig.wait_decision("a", "review")
    del rig.env["XDG_STATE_HOME"]
    assert "Application Support" in doctor(rig)["state_path"]
    assert [one["run"] for one in json.loads(rig.dagmux("status", "--all", "--json").stdout)] == ["plan"]
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    rig.dagmux("land", "--yes")
    rig.dagmux("clean")

    engine = rig.repo / ".git/dagmux/engine.lock"
    until(lambda: not is_held(str(engine)), "the engine to leave")
    (rig.repo / ".git/dagmux/home").unlink()
    rig.run({"id": "b", "run": 'pwd > "$OUT/where"'}, file="second.toml")
    assert rig.wait_file("where").startswith(f"{rig.home}/.local/state/")
