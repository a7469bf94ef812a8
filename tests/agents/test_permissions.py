"""What is pre-approved for an agent, and that none of it reaches beyond the worker's own folders."""

import json
import subprocess
import tomllib

import pytest

from dagmux.agents import registry
from dagmux.agents.adapter import Start
from dagmux.agents.permissions import APPROVED
from dagmux.config.model import Config
from dagmux.worker import entry, mail
from dagmux.worker.arguments import GRAMMAR


@pytest.fixture
def start(tmp_path):
    folders = {name: tmp_path / name for name in ("worktree", "mailbox", "private", "bin", "locks")}
    for folder in [*folders.values(), *(folders["mailbox"] / name for name in mail.FOLDERS)]:
        folder.mkdir()
    brief, env = folders["mailbox"] / "brief.md", {"HOME": str(tmp_path)}
    return Start(prompt="p", brief=brief, common=tmp_path, env=env, lock_names=("db", "a *"), **folders)


def claude_rules(start, **own):
    (start.common / ".claude").mkdir(exist_ok=True)
    (start.common / ".claude/settings.json").write_text(json.dumps({"permissions": own}))
    registry.adapter("claude", Config()).command(start)
    rules = json.loads((start.private / "claude.json").read_text())["permissions"]
    return {
        kind: [rule for rule in rules[kind] if "lock" in rule.split()] for kind in ("allow", "ask", "deny")
    }


def gemini_rules(start, policy):
    (start.common / ".gemini/policies").mkdir(parents=True, exist_ok=True)
    (start.common / ".gemini/policies/own.toml").write_text(policy)
    registry.adapter("gemini", Config()).command(start)
    return tomllib.loads((start.private / "policy.toml").read_text())["rule"][1:]


def test_each_worker_command_is_approved_by_its_name_but_for_plan():
    expected = {f"dagmux worker {command}" for command in (GRAMMAR.keys() - {"plan"}) | {"--help"}}
    assert set(APPROVED) == expected | {"dagmux worker plan --local"}


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["--local", "plan.md"], 0),
        (["--local", "../mailbox/plan.md"], 0),
        (["--local", "../private/plan.md"], 4),
        (["--local", "--", "../worktree-2/plan.md"], 4),
        (["--local", "link"], 4),
        (["--local x/../../private/plan.md"], 4),
        (["../private/plan.md"], 0),
    ],
)
def test_a_local_plan_is_one_of_the_workers_own_files(start, words, code):
    for folder in (start.worktree / "--local x", start.common / "worktree-2"):
        folder.mkdir()
    for folder in (start.worktree, start.mailbox, start.private, start.common / "worktree-2"):
        (folder / "plan.md").write_text("Step one")
    (start.worktree / "link").symlink_to(start.private / "plan.md")
    env = {"DAGMUX_MAILBOX": str(start.mailbox), "DAGMUX_WORKTREE": str(start.worktree)}
    command = [*entry.command("commands"), "plan", *words]
    assert subprocess.run(command, cwd=start.worktree, env=env, capture_output=True).returncode == code
    assert len([*mail.messages(str(start.mailbox), "requests")]) == (0 if code else 1)


def test_claude_gets_no_rule_for_a_lock_but_the_users_own(start):
    assert claude_rules(start) == {"allow": [], "ask": [], "deny": []}
    assert claude_rules(
        start, allow=["Bash(make)", "WebFetch"], deny=["Bash(rm:*)"], ask=["Bash(git push)"]
    ) == {
        "allow": ["Bash(dagmux lock db -- make)"],
        "ask": ["Bash(dagmux lock * -- git push)"],
        "deny": ["Bash(dagmux lock * -- rm)", "Bash(dagmux lock * -- rm *)"],
    }
    assert claude_rules(start, allow=["Bash(cat:*)"], deny=["Read(.env)"])["allow"] == []


def test_gemini_gets_no_allowance_whose_limit_cannot_go_with_it(start):
    rule = '[[rule]]\ntoolName = "run_shell_command"\npriority = 5\n'
    allow = f'{rule}decision = "allow"\ncommandPrefix = "git"\n'
    assert [rule["commandPrefix"] for rule in gemini_rules(start, allow)] == [["dagmux lock db -- git"]]
    assert gemini_rules(start, f'{allow}{rule}decision = "deny"\ncommandRegex = "git push"\n') == []
    assert gemini_rules(start, "not TOML") == []
