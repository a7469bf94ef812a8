"""Choosing an agent, and the command line that starts it."""

import json
import subprocess
from pathlib import Path

import pytest

from dagmux.agents import registry
from dagmux.agents.adapter import Start
from dagmux.config.layer import ACP_AGENTS, SCREEN_AGENTS
from dagmux.config.model import AgentConfig, Config
from dagmux.errors import DagmuxError, Invalid


def config(name, **settings):
    return Config(agents={name: AgentConfig(**settings)})


@pytest.fixture
def env(tmp_path):
    (tmp_path / "codex").touch(0o700)
    return {"PATH": str(tmp_path), "HOME": str(tmp_path / "home")}


@pytest.fixture
def start(tmp_path, env):
    folders = {name: tmp_path / name for name in ("worktree", "mailbox", "private", "bin", "locks")}
    for folder in [*folders.values(), tmp_path / "home" / ".gemini"]:
        folder.mkdir(parents=True)
    brief = folders["mailbox"] / "brief.md"
    return Start(prompt="Read $(it); {model}", brief=brief, common=tmp_path / "repo/.git", env=env, **folders)


def test_the_default_is_the_first_on_path_or_the_only_one_configured(env):
    assert registry.default_agent(Config(), env) == "codex"
    assert registry.default_agent(Config(), {"PATH": ""}) is None
    assert registry.default_agent(config("mine", command=("sh",)), {"PATH": ""}) == "mine"


@pytest.mark.parametrize(
    ("name", "settings", "kind", "words"),
    [
        (None, {}, DagmuxError, "No agent is chosen"),
        ("claud", None, Invalid, "Did you mean `claude`?"),
        ("claude", {}, DagmuxError, "npm install -g @anthropic-ai/claude-code"),
        ("mine", {}, Invalid, "has no `command`"),
        ("mine", {"command": ("codex", "{promt_file}")}, Invalid, "Did you mean `{prompt_file}`?"),
        ("codex", {"permission_mode": "yolo"}, Invalid, "workspace-write"),
        ("kimi", {}, DagmuxError, "npm install -g @moonshot-ai/kimi-code"),
        ("qwen", {"permission_mode": "manual"}, Invalid, "auto-edit"),
        ("mine", {"acp": ("absent", "--acp")}, DagmuxError, "`absent`"),
        ("mine", {"acp": ("codex",), "command": ("codex",)}, Invalid, "both `acp` and `command`"),
        ("mine", {"acp": ("codex",), "interactive": False}, Invalid, "both `acp` and `interactive = false`"),
        ("codex", {"fallback": "gemini"}, DagmuxError, "`gemini`"),
        ("codex", {"wrap": ("jail",)}, DagmuxError, "`jail`"),
    ],
)
def test_an_agent_that_cannot_start_is_named(env, name, settings, kind, words):
    with pytest.raises(DagmuxError) as caught:
        registry.require(name, Config() if settings is None else config(name, **settings), env)
    assert type(caught.value) is kind
    assert words in str(caught.value)


def test_a_configured_agent_comes_before_an_acp_agent_on_path(tmp_path):
    (tmp_path / "copilot").touch(0o700)
    assert registry.default_agent(Config(), {"PATH": str(tmp_path)}) == "copilot"
    assert registry.default_agent(config("mine", command=("sh",)), {"PATH": str(tmp_path)}) == "mine"


def test_a_command_under_an_acp_agents_name_stays_a_plain_command(start):
    own = config("qwen", command=("qwen", "-p", "{prompt}"))
    assert registry.adapter("qwen", own).command(start).argv == ("qwen", "-p", start.prompt)
    assert not registry.is_interactive("qwen", own)


@pytest.mark.parametrize(
    ("name", "settings", "argv", "model"),
    [
        ("kimi", {"wrap": ("jail",)}, ["jail", "kimi", "acp"], "m1"),
        ("copilot", {}, ["copilot", "--acp", "--model", "m1"], None),
        ("gemini", {"acp": ("gemini", "--acp"), "args": ("-m={model}",)}, ["gemini", "--acp", "-m=m1"], None),
    ],
)
def test_the_acp_client_is_given_the_agents_command(start, name, settings, argv, model):
    *_, program, file = registry.adapter(name, config(name, model="m1", **settings)).command(start).argv
    given = json.loads(Path(file).read_text())
    assert (program, given["prompt"], given["model"], given["mode"]) == ("acp", start.prompt, model, None)
    assert [word for word in given["argv"] if str(start.mailbox) not in word] == argv


def test_placeholders_are_filled_once_and_scripts_keep_their_braces(start, env):
    script = "awk '{print}' ${file} {{prompt}}"
    mine = config(
        "mine", command=("codex", script, "{prompt}"), wrap=("codex", "-w={worktree}"), args=("-v",)
    )
    registry.require("mine", mine, env)
    assert registry.adapter("mine", mine).command(start).argv == (
        *("codex", f"-w={start.worktree}"),
        *("codex", "awk '{print}' ${file} {prompt}", "Read $(it); {model}", "-v"),
    )


@pytest.mark.parametrize("name", SCREEN_AGENTS)
def test_by_default_no_permission_prompt_is_turned_off(start, name):
    argv = registry.adapter(name, config(name, command=("/opt/it",), model="m1")).command(start).argv
    assert argv[0] == "/opt/it"
    assert {start.prompt, "m1"} <= {*argv}
    lifted = {
        "--permission-mode",
        "--sandbox",
        "--ask-for-approval",
        "--approval-mode",
        "--auto",
        "--skip-trust",
    }
    assert not lifted & {*argv}


def test_geminis_hooks_never_show_in_git_nor_replace_the_repositorys_settings(start):
    git, gemini = ["git", "-C", start.worktree], registry.adapter("gemini", Config())
    subprocess.run([*git, "init", "-q"], check=True)
    gemini.command(start)
    assert "BeforeAgent" in (start.worktree / ".gemini/settings.json").read_text()
    assert subprocess.check_output([*git, "status", "--porcelain"]) == b""

    (start.worktree / ".gemini/.gitignore").unlink()
    (start.worktree / ".gemini/settings.json").write_text("{}")
    gemini.command(start)
    assert [file.read_text() for file in (start.worktree / ".gemini").iterdir()] == ["{}"]


@pytest.mark.parametrize("ruling", ["TRUST_FOLDER", "DO_NOT_TRUST"])
def test_a_gemini_worktree_is_trusted_only_where_its_checkout_is(start, tmp_path, ruling):
    rules = {str(tmp_path): "TRUST_FOLDER", str(tmp_path / "repo"): ruling}
    (tmp_path / "home/.gemini/trustedFolders.json").write_text(json.dumps(rules))
    file = registry.adapter("gemini", Config()).command(start).env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    assert bool(file and str(start.worktree) in Path(file).read_text()) == (ruling == "TRUST_FOLDER")


def test_gemini_keeps_the_users_own_policies(start, tmp_path):
    gemini = registry.adapter("gemini", Config())
    assert f"--policy={tmp_path}/home/.gemini/policies" in gemini.command(start).argv
    (tmp_path / "home/.gemini/settings.json").write_text('{"policyPaths": ["/a//b"] // mine\n}')
    assert "--policy=/a//b" in gemini.command(start).argv


def test_the_versions_called_tested_are_the_pinned_ones():
    pinned = json.loads(Path(__file__).with_name("package.json").read_text())["dependencies"]
    assert [*registry.BUILT_IN] == [*SCREEN_AGENTS, *ACP_AGENTS]
    for name, package in registry.BUILT_IN.items():
        assert registry.adapter(name, Config()).tested == pinned[package]
