"""The checkout's hooks run for tasks, and neither set-up nor a worker changes them unnoticed."""

import fcntl
import sys
from types import SimpleNamespace

import pytest

from dagmux.base.file_lock import locked
from dagmux.git.shared import read_hooks
from dagmux.host.local import hook_guard
from tests.support.programs import doctor, gate_1, hide_agents, hook, logged, program, shell

A = {"id": "a", "run": "touch a"}
B = {"id": "b", "run": "touch b"}
NOTE_FOLDER = 'basename "$PWD" >> "$OUT/ran"'


def ran(rig):
    return set((rig.out / "ran").read_text().split())


def own_git_setup(rig):
    return read_hooks(rig.repo / ".git/hooks"), rig.git("config", "--local", "--list")


@pytest.mark.parametrize("tool", ["husky", "an ignored folder"])
def test_hooks_in_an_ignored_folder_run_with_no_setup(rig, real, tool):
    rig.commit({".husky/pre-commit": f"{NOTE_FOLDER}\ntest ! -e bad\n"})
    if tool == "husky":
        shell(rig, real("husky"))
    else:
        program(rig.repo / ".husky/_/pre-commit", "exec sh -e .husky/pre-commit")
        rig.write({".husky/_/.gitignore": "*"})
        rig.git("config", "core.hooksPath", ".husky/_")
    rig.run(A, {"id": "b", "run": "touch bad"}, code=3)
    assert (rig.states(), ran(rig)) == ({"a": "merged", "b": "failed"}, {"a", "b"})
    assert rig.git("diff", "--name-only", "main", "dagmux/plan/integration") == "a"
    assert not [text for text in logged(rig, "notice") if "ignored" in text]


def test_husky_that_only_setup_installs_runs_for_tasks_and_not_for_the_operator(rig, real):
    rig.commit({".husky/pre-commit": NOTE_FOLDER})
    hook(rig, "pre-commit", "exit 0")
    before = own_git_setup(rig)
    rig.run(A, B, worktree={"setup": [real("husky")]})
    assert (ran(rig), own_git_setup(rig)) == ({"a", "b"}, before)
    assert logged(rig, "warning") == []


@pytest.mark.parametrize(
    "install",
    [
        'printf \'#!/bin/sh\\nexec "%s/.venv/lint"\\n\' "$PWD" > "$hooks/pre-commit"; chmod +x "$hooks"/*',
        'ln -sf "$PWD/.venv/lint" "$hooks/pre-commit"',
        'cp .venv/lint .venv/pre-commit; git config core.hooksPath "$PWD/.venv"',
    ],
    ids=["file", "link", "setting"],
)
def test_a_hook_that_setup_installs_holds_in_its_own_worktree_alone(rig, install):
    rig.commit({".gitignore": ".venv\n"})
    program(rig.folder / "lint", 'echo "$(basename "$PWD"):$(basename "${0%/.*}")" >> "$OUT/ran"')
    hook(rig, "pre-commit", 'echo own >> "$OUT/ran"')
    before = own_git_setup(rig)
    setup = (
        f'hooks=$(git rev-parse --git-common-dir)/hooks; mkdir -p .venv; cp "$OUT/../lint" .venv; {install}'
    )
    itself = {"id": "b", "run": "touch b; git add b; git commit -qm B"}
    rig.run(A, itself, worktree={"setup": [setup]}, gates={"ok": "true"})
    rig.dagmux("clean")
    assert own_git_setup(rig) == before
    rig.commit({"mine": ""})
    assert {line.partition(":")[0] for line in ran(rig)} == {"a", "b", "own"}
    assert "a:b" not in ran(rig) and "b:a" not in ran(rig)
    assert logged(rig, "warning") == []
    assert len([text for text in logged(rig, "notice") if "Set-up changed git's" in text]) == 1


def run_with_setups(rig, a, b):
    """Run two tasks whose set-ups overlap: `b` runs while the set-up of `a` is under way."""
    script = f"""
        hooks=$(git rev-parse --git-common-dir)/hooks lint='{NOTE_FOLDER}'
        after() {{ until "$@"; do sleep 0.02; done; }}
        case $(basename "$PWD") in
            a) touch "$OUT/a-waits"; {a};;
            b) after test -e "$OUT/a-waits"; {b};;
        esac
    """
    rig.run({"id": "a", "run": 'touch a "$OUT/a-started"'}, B, worktree={"setup": [script]})


@pytest.mark.parametrize("has_own", [True, False])
def test_a_hook_that_another_setup_is_still_writing_is_waited_for(rig, has_own):
    if has_own:
        hook(rig, "pre-commit", 'echo own >> "$OUT/ran"')
    before = own_git_setup(rig)
    turn = rig.repo / ".git/dagmux" / hook_guard.TURN
    is_free = (
        f"{sys.executable} -c \"import fcntl; fcntl.flock(open('{turn}'), fcntl.LOCK_EX | fcntl.LOCK_NB)\""
    )
    a_ends = program(rig.folder / "a-ends", f'test -e "$OUT/a-started" || ! {is_free}')
    write = f'{{ touch "$OUT/opened"; after {a_ends}; echo "$lint"; }} > "$hooks/pre-commit"'
    run_with_setups(rig, a='after test -e "$OUT/opened"', b=f'{write}; chmod +x "$hooks/pre-commit"')
    assert (ran(rig), own_git_setup(rig)) == ({"a", "b"}, before)


def test_a_whole_hook_is_left_in_place_while_another_setup_still_touches_it(tmp_path, monkeypatch):
    path, under_way = program(tmp_path / "hooks/pre-commit", "lint"), tmp_path / "under-way"
    steps = [lambda: path.chmod(0o700), lambda: program(path, "lint; test"), lambda: None]
    monkeypatch.setattr(
        hook_guard, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: steps.pop(0)())
    )
    monkeypatch.setattr(hook_guard, "_change_times", read_hooks)  # A file system's clock may tick slowly.
    with locked(under_way, fcntl.LOCK_SH):
        hooks = hook_guard._whole_hooks(hook_guard._Before(bytes(path.parent), {}, b""), under_way)
    assert not steps and b"lint; test" in hooks["pre-commit"].content


def test_a_setup_keeps_its_first_hook_where_another_setup_ends_before_its_second(rig):
    hook(rig, "pre-commit", 'echo own >> "$OUT/ran"')
    hook(rig, "commit-msg", "exit 0")
    before = own_git_setup(rig)
    first = 'echo "$lint" > "$hooks/pre-commit"; touch "$OUT/first"'
    second = 'after test -e "$OUT/a-started"; echo true > "$hooks/commit-msg"'
    run_with_setups(rig, a='after test -e "$OUT/first"', b=f"{first}; {second}")
    assert (ran(rig), own_git_setup(rig)) == ({"a", "b"}, before)


def test_the_hooks_that_setup_leaves_alone_still_run(rig):
    hook(rig, "commit-msg", 'echo own >> "$OUT/ran"')
    install = (
        f"cp {program(rig.folder / 'lint', NOTE_FOLDER)} $(git rev-parse --git-common-dir)/hooks/pre-commit"
    )
    rig.run(A, worktree={"setup": [install]})
    assert ran(rig) == {"a", "own"}


@pytest.mark.parametrize(("refusals", "words"), [(1, "it took 2 tries"), (3, "and went on without")])
def test_a_setup_that_hides_a_lock_on_the_settings_is_tried_again(rig, refusals, words):
    lock = rig.repo / ".git/config.lock"
    other = f'echo x >> "$OUT/tries"; test $(wc -l < "$OUT/tries") -gt {refusals} || touch {lock}'
    rig.run(A, worktree={"setup": [f"{other}; git config tool.ready yes; rm -f {lock}"]})
    assert words in " ".join(logged(rig, "notice"))


@pytest.mark.parametrize("refusals", [2, 3])
def test_a_setup_that_meets_anothers_lock_on_the_settings_has_three_tries(rig, refusals):
    lock = rig.repo / ".git/config.lock"
    other = f'echo x >> "$OUT/tries"; test $(wc -l < "$OUT/tries") -gt {refusals} || touch {lock}'
    setup = f"{other}; git config tool.ready yes; code=$?; rm -f {lock}; exit $code"
    rig.run(A, worktree={"setup": [setup]}, code=0 if refusals == 2 else 3)
    assert rig.wait_file("tries") == "x\n" * 3
    if refusals == 2:
        assert "it took 3 tries to set up" in " ".join(logged(rig, "notice"))
    else:
        assert "failed 3 times" in rig.dagmux("show", "a").stdout


def test_commands_that_install_hooks_take_turns(rig):
    second = 'touch "$OUT/$(basename "$PWD")"; until test -e "$OUT/a" -a -e "$OUT/b"; do sleep 0.02; done'
    lock = rig.repo / ".git/dagmux" / hook_guard.INSTALLING
    is_free = f"import fcntl; fcntl.flock(open('{lock}'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    installer = program(rig.folder / "bin/pre-commit", f'! {sys.executable} -c "{is_free}"')
    rig.run(A, B, worktree={"setup": [f"{installer} install", second]})
    assert rig.states() == {"a": "merged", "b": "merged"}


def test_the_real_pre_commit_installed_by_setup(rig, real):
    config = "repos:\n- repo: local\n  hooks:\n  - {id: x, name: x, language: fail, entry: x, files: bad}\n"
    rig.commit({".pre-commit-config.yaml": config, ".gitignore": ".venv\n"})
    hook(rig, "pre-commit", NOTE_FOLDER)
    before = own_git_setup(rig)
    rig.run(A, {"id": "b", "run": "touch bad"}, worktree={"setup": [f"{real('pre-commit')} install"]}, code=3)
    assert (rig.states(), own_git_setup(rig)) == ({"a": "merged", "b": "failed"}, before)
    assert ran(rig) == {"a", "b"}  # pre-commit goes on to call the hook that it has replaced.


@pytest.mark.parametrize("command", ["resume", "abort"])
def test_a_hook_that_a_killed_setup_left_is_named_by_doctor_and_undone_by_the_next_engine(rig, command):
    hook(rig, "pre-commit", "exit 0")
    before = own_git_setup(rig)
    install = 'echo "$PWD/lint" > "$(git rev-parse --git-common-dir)/hooks/pre-commit"'
    setup = f'test -e "$OUT/installed" || {{ {install}; echo x > "$OUT/installed"; sleep 600; }}'
    rig.start(A, worktree={"setup": [setup]})
    rig.wait_file("installed")
    rig.kill_all()
    assert "Install the hook again" in doctor(rig)["hook_names_worktree"]
    rig.dagmux(command)
    rig.until(lambda status: status["decisions"] or command == "abort")
    assert own_git_setup(rig) == before


@pytest.mark.parametrize("has_own", [True, False])
@pytest.mark.parametrize("who", ["run", "verify", "gate"])
def test_a_hook_that_names_a_worktree_is_undone_whoever_installs_it(rig, who, has_own):
    if has_own:
        hook(rig, "pre-push", "exit 0")
    before = own_git_setup(rig)
    install = {who: 'echo "$PWD/lint" > "$(git rev-parse --git-common-dir)/hooks/pre-push"'}
    table = {
        "id": "a",
        "run": f"touch a; {install.get('run', '')}",
        "verify": [install.get("verify", "true")],
    }
    rig.run(table, gates={"g": install.get("gate", "true")})
    assert own_git_setup(rig) == before
    assert any("your hooks were put back" in text for text in logged(rig, "warning"))


@pytest.mark.parametrize(
    ("condition", "is_skipped"), [("onbranch:main", True), ("gitdir:{}/.git", True), ("gitdir:{}/", False)]
)
def test_hooks_under_a_condition_that_no_worktree_meets_are_named(rig, condition, is_skipped):
    program(rig.folder / "hooks/pre-commit", NOTE_FOLDER)
    (rig.home / "work.inc").write_text(f"[core]\nhooksPath = {rig.folder}/hooks\n")
    rig.git("config", "--global", f"includeIf.{condition.format(rig.repo)}.path", "work.inc")
    assert ("hooks_skipped" in doctor(rig)) == is_skipped
    rig.run(A)
    assert (rig.out / "ran").exists() != is_skipped


def test_post_checkout_runs_before_setup_and_once_more_where_it_needs_the_install(rig):
    rig.commit({".gitignore": "installed\nfrom-hook\n"})
    hook(rig, "post-checkout", f"touch from-hook; test -e installed && {NOTE_FOLDER}")
    rig.run(A, worktree={"setup": ["test -e from-hook && touch installed"]}, gates={"ok": "true"})
    assert ran(rig) == {"a", "gates"}


def test_a_post_checkout_that_keeps_failing_is_reported_and_fails_no_task(rig):
    hook(rig, "post-checkout", "echo 'lefthook: not found' >&2; exit 127")
    rig.run(A, gates={"ok": "true"})
    assert any("post-checkout" in text and "lefthook: not found" in text for text in logged(rig, "notice"))


@pytest.mark.parametrize(
    ("path", "kind", "words"),
    [
        (".git/hooks", "hooks_skipped", "will not run for tasks"),
        ("../hooks", "hooks_skipped", "will not run for tasks"),
        (".githooks", "hooks_need_install", "no node_modules"),
    ],
)
def test_gate_1_and_doctor_name_hooks_that_will_not_work(rig, path, kind, words):
    program(rig.repo / path / "pre-commit", "npx lint-staged")
    rig.git("config", "core.hooksPath", path)
    assert words in doctor(rig)[kind]
    assert words in gate_1(rig)


def test_the_operator_is_told_what_a_worker_changed_for_all_worktrees(rig):
    rig.git("remote", "add", "origin", "../origin")
    changes = [
        "git config user.email robot@example.invalid",
        "git config --global core.editor ed",
        "git remote set-url origin https://s3cret@example.invalid/x",
        'echo true > "$(git rev-parse --git-common-dir)/hooks/pre-push"',
        "git config branch.main.description routine",
        "git config branch.topic.pushRemote origin",
        'info=$(git rev-parse --git-common-dir)/info; mkdir -p "$info"; echo "test_*" >> "$info/exclude"',
    ]
    printed = rig.run({"id": "a", "run": "; ".join([*changes, "touch a"])}).stdout
    told = " ".join(logged(rig, "warning"))
    for words in (
        "user.email is `robot@example.invalid` and was unset",
        "core.editor is `ed`",
        "remote.origin.url was changed",
        "hook pre-push was added",
        "branch.topic.pushremote was added",
        "info/exclude has changed",
        "`a`",
    ):
        assert words in told
    assert "s3cret" not in told and "branch.main" not in told
    assert "robot@example.invalid" in printed
    assert "ago: git's " in rig.dagmux("status").stdout
    assert "Warning" not in rig.dagmux("status").stdout


def test_a_branch_named_dagmux_is_refused_with_its_remedy(rig):
    rig.git("branch", "dagmux")
    assert "git branch -m dagmux" in rig.dagmux("run", rig.plan(A), "--yes", code=3).stderr
    assert "git branch -m dagmux" in doctor(rig)["branch_name"]
    assert not (rig.repo / ".git/dagmux/state.db").exists()


def test_direnv_variables_that_name_the_checkout_are_named_and_the_remedy_works(rig, real):
    direnv = real("direnv")
    hide_agents(rig)
    rig.commit({".envrc": 'export DATA="$PWD/data"\n'})
    shell(rig, f"{direnv} allow")
    assert "in DATA that names your checkout" in shell(rig, f"{direnv} exec . dagmux doctor || true")
    plan = rig.plan(
        {"id": "a", "run": """direnv exec . sh -c 'test "$DATA" = "$PWD/data"' && touch a"""},
        worktree={"setup": ["direnv allow"]},
    )
    shell(rig, f"{direnv} exec . dagmux run {plan} --yes --no-tui --review auto")
    assert rig.states() == {"a": "merged"}


def test_a_branch_named_dagmux_that_is_made_at_gate_1_pauses_the_run_with_its_remedy(rig):
    gate_1(rig)
    rig.git("branch", "dagmux")
    rig.dagmux("approve", "start")
    rig.wait_run("paused")
    assert "git branch -m dagmux" in logged(rig, "warning")[0]
    rig.git("branch", "-m", "dagmux", "mine")
    rig.dagmux("resume")
    rig.wait_decision("a", "review")


def test_submodule_recurse_does_not_break_a_new_worktree(rig):
    rig.git("clone", "-q", ".", rig.folder / "library")
    rig.git("-c", "protocol.file.allow=always", "submodule", "add", rig.folder / "library")
    rig.git("commit", "-qm", "Add a library")
    rig.git("config", "submodule.recurse", "true")
    rig.run({"id": "a", "run": "cp library/README.md a"}, gates={"ok": "test -e library/README.md"})
    rig.dagmux("land", "--yes")
    assert (rig.repo / "a").read_text() == "# scratch\n"
