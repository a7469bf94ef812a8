"""Nothing of a repository's runs before consent, and consent covers what lowers supervision."""

import os
import sys

import pytest
from msgspec import inspect

from dagmux.config import consent
from dagmux.config.load import consent_digest, load_config, lowered_settings, user_config_path
from dagmux.config.model import Config
from tests.config.test_config import keys_of
from tests.support.programs import doctor, gate_1, program
from tests.support.rig import until


def test_every_setting_says_whether_it_needs_consent():
    """Put a new setting into one of the groups of `config/consent.py`."""
    groups = [consent.COMMANDS, consent.SUPERVISION, consent.USER_ONLY, consent.HARMLESS]
    assert sorted(key for group in groups for key in group) == sorted(keys_of(inspect.type_info(Config)))


def test_a_setting_that_has_not_said_so_needs_consent(monkeypatch):
    monkeypatch.setattr(consent, "HARMLESS", frozenset())
    assert consent.lowered(Config(), Config(max_rework=9)) == [consent.Setting("max_rework", "9")]


@pytest.mark.parametrize(
    ("user", "repository", "lowers"),
    [
        ("", 'review = "auto"', True),
        ("", 'review = "agent"', True),
        ('review = "auto"', 'review = "agent"', False),
        ("", 'splits = "accept"', True),
        ('scope = "strict"', 'scope = "flag"', True),
        ("", 'scope = "strict"', False),
        ("", 'worktree.caches = ["dist"]', True),
        ('worktree.caches = ["dist"]', "worktree.caches = []", False),
        ('gates.lint = "make"', 'gates.lint = ""', True),
        ('protected = ["a"]', 'protected = ["b"]', True),
        ("", 'protected = ["b"]', False),
        ("", "escalate.deletions = 0", True),
        ("", "escalate.deletions = 1", False),
        ("", "escalate.secrets = false", True),
        ("budget.tokens = 5", "budget.tokens = 6", True),
        ("", "budget.tokens = 6", False),
        ("", "prune_days = 1.5", True),
        ("prune_days = 1", "prune_days = 1.5", False),
        ("agents.claude.starts_per_day = 5", "agents.claude.starts_per_day = 6", True),
    ],
)
def test_what_lowers_supervision_is_part_of_the_consent(tmp_path, user, repository, lowers):
    env = {"HOME": str(tmp_path)}
    user_config_path(env).parent.mkdir(parents=True)
    user_config_path(env).write_text(user)
    (tmp_path / "dagmux.toml").write_text(repository)
    assert [*map(str, lowered_settings(tmp_path, env))] == ([repository] if lowers else [])
    assert bool(consent_digest(tmp_path, env)) == lowers


def test_a_repositorys_keys_are_ignored_with_a_warning(rig):
    rig.configure(keys={"attach": "f2"})
    rig.commit({"dagmux.toml": '\n[keys]\nattach = "ctrl+c"\nnonsense = 1\n'})
    assert load_config(rig.repo, env=rig.env).keys == {"attach": "f2"}
    warning = "dagmux.toml:2: [keys] is ignored"
    assert warning in doctor(rig)["ignored_keys"]
    assert warning in gate_1(rig)
    assert warning in rig.dagmux("check", rig.plan({"id": "a", "run": "true"})).stderr


def test_lowered_supervision_is_shown_and_asked_for_once(rig):
    rig.commit({"dagmux.toml": 'review = "auto"\n'})
    asked = rig.dagmux("add", "--id", "a", "-c", "touch a", code=3)
    assert 'lowers supervision with `review = "auto"`' in " ".join(asked.stdout.split())
    rig.dagmux("approve", "start")
    rig.wait_run("complete")
    rig.dagmux("land", "--yes")
    rig.dagmux("add", "--id", "b", "-c", "sleep 600")

    rig.commit({"dagmux.toml": 'review = "auto"\nsplits = "accept"\n'})
    assert 'splits = "accept"' in rig.dagmux("resume", code=3).stderr
    rig.dagmux("resume", "--yes")


def test_gate_1_shows_what_a_yes_agrees_to_even_where_this_run_overrides_it(rig):
    rig.commit({"dagmux.toml": 'review = "auto"\ngates.tests = "./hidden"\n'})
    plan = rig.plan({"id": "a", "run": "touch a"}, gates={"tests": "true"})
    shown = " ".join(rig.dagmux("run", plan, "--no-tui", "--review", "human", code=3).stdout.split())
    assert "`./hidden`" in shown and '`review = "auto"`' in shown


def test_gate_1_shows_what_a_plan_lowers(rig):
    rig.commit({"dagmux.toml": 'gates.tests = "true"\n'})
    lowering = {"splits": "accept", "escalate": {"secrets": False}, "gates": {"tests": ""}}
    plan = rig.plan({"id": "a", "run": "touch a"}, max_rework=9, **lowering)
    shown = " ".join(rig.dagmux("run", plan, "--no-tui", code=3).stdout.split())
    for setting in ('splits = "accept"', "escalate.secrets = false", 'gates.tests = ""'):
        assert f"The plan lowers supervision with `{setting}`" in shown
    assert shown.count("lowers supervision") == 3


def test_a_model_cannot_pass_an_option_to_an_agent(rig):
    rig.agent('touch "$OUT/started"')
    rig.run({"id": "a", "prompt": "p", "model": "--yolo"}, code=3)
    assert "`--yolo` is an option, not a model" in rig.task("a")["reason"]
    assert not (rig.out / "started").exists()
    rig.commit({"dagmux.toml": '[agents.gemini]\nmodel = "--yolo"\n'})
    assert "dagmux.toml:2: a model's name" in rig.dagmux("check", rig.folder / "plan.toml", code=4).stderr


def test_resume_brings_nothing_unseen_into_a_run_at_gate_1(rig):
    gate_1(rig)
    rig.commit({"dagmux.toml": "escalate.secrets = false\n"})
    assert "escalate.secrets = false" in rig.dagmux("resume", code=3).stderr
    assert rig.handle().load().config.escalate.secrets


SETTINGS = """
ahead = 4
agent = "theirs"
checker = "claude"
[gates]
tests = "bin/mark gate"
[merge.regenerate]
"x.lock" = "bin/mark regenerate"
[worktree]
setup = ["bin/mark setup"]
setup_inputs = ["package.json"]
teardown = ["bin/mark teardown"]
[agents.speaks_acp]
acp = ["{repo}/bin/mark"]
[agents.theirs]
command = ["bin/mark", "agent"]
wrap = ["bin/mark"]
[agents.claude]
command = ["bin/mark"]
[agents.gemini]
command = ["{repo}/bin/mark"]
[keys]
yes = "ctrl+c"
"""
PLAN = '[[task]]\nid = "a"\nrun = "bin/mark run"\nverify = ["bin/mark verify"]\n'
PROGRAMS = [
    *(f"bin/{name}" for name in ("mark", "python", "python3", "codex", "npm", "mise")),
    *(f"{name}/bin/python" for name in ("xvenv", ".venv", "venv")),
    *(".githooks/post-checkout", ".githooks/reference-transaction", ".husky/pre-commit", ".envrc", "gradlew"),
]
MODULES = ["sitecustomize", "usercustomize", "setup", "conftest", "src/sitecustomize"]


@pytest.mark.parametrize("path", ["", "bin:", "{repo}/bin:"], ids=["plain", "relative", "absolute"])
def test_no_command_runs_anything_of_a_fresh_clone(rig, path):
    mark = rig.out / "ran"
    for name in PROGRAMS:
        program(rig.repo / name, f'echo "$0 $*" >> {mark}')
    rig.write(
        {f"{name}.py": f"open({str(mark)!r}, 'a').write(__file__)\n" for name in [*MODULES, "git", "json"]}
    )
    rig.write(
        {
            "dagmux.toml": SETTINGS.format(repo=rig.repo),
            "plan.toml": PLAN,
            "pyproject.toml": '[project]\nname = "a"\n[tool.ruff]\n',
            "package.json": '{"scripts": {"prepare": "bin/mark prepare", "test": "bin/mark test"}}',
            ".python-version": "../../../repo/xvenv\n",
            ".gemini/settings.json": "{}",
            "mise.toml": "",
        }
    )
    rig.git("add", "--all")
    rig.git("commit", "-qm", "Plant the markers")
    # These stand for a version manager's shims, which run what the current folder's files name.
    manager = "test -x xvenv/bin/python && exec xvenv/bin/python"
    program(rig.folder / "shims/python3", f'{manager}; PYTHONPATH={rig.repo}/src exec {sys.executable} "$@"')
    program(rig.folder / "shims/opencode", f"{manager}; echo 99.0.0")
    # No agent program of this machine's is found.
    tools = os.pathsep.join([os.path.dirname(sys.executable), "/usr/bin", "/bin"])
    rig.env["PATH"] = f"{path.format(repo=rig.repo)}{rig.folder}/shims:{tools}"

    rig.tmux("new-session", "-d", "-x", "100", "-y", "30", "-c", rig.repo, "dagmux")
    until(lambda: "quit" in rig.tmux("capture-pane", "-p"), "the home screen")
    for command, code in {
        "doctor --fix": None,
        "init --dry-run": 0,
        "guide": 0,
        "new Prompt --detach": 3,
        "check plan.toml": 0,
        "simulate plan.toml": 0,
        "run plan.toml --dry-run": 0,
        "run plan.toml --no-tui": 3,
        "status": 0,
        "resume": None,
        "ahead 2": None,
        "shell a": 3,
        "sync": None,
        "land --yes": None,
        "try -- true": None,
        "abort": 0,
        "clean --force": 0,
        "plan Goal --output out.toml": 3,
        "abort --run planning": None,
        "add Prompt": 3,
    }.items():
        rig.dagmux(*command.split(), code=code)
        assert not mark.exists(), f"`{command}` ran {mark.read_text()}"

    rig.dagmux("approve", "start")
    assert "setup" in rig.wait_file("ran")
