"""The README's session and plan, typed as they stand there, with a script for the agent."""

import shlex

from tests.support.manual import blocks
from tests.support.rig import until

AGENT = """
    case $DAGMUX_TASK in
        types) file=src/types.ts ;;
        *) file=src/$DAGMUX_TASK/index.ts ;;
    esac
    mkdir -p "$(dirname "$file")"
    echo "$DAGMUX_TASK" > "$file"
    echo written > "$OUT/$DAGMUX_TASK"
"""


def commands_with(start):
    """The commands of the first shell block in which one begins so."""
    block = next(block for block in blocks("README.md", "sh") if f"\n{start}" in f"\n{block}")
    lines = [shlex.split(line, comments=True) for line in block.splitlines()]
    return [words[1:] for words in lines if words[:1] == ["dagmux"]]


def test_the_first_session_lands(rig):
    rig.agent(AGENT + "    while dagmux worker next; do :; done\n", interactive=True)
    for words in commands_with("dagmux new"):
        # With no terminal, --yes stands for the key that a person presses.
        rig.dagmux(*words, *(["--yes"] if words[:1] == ["land"] else []))
        if words[:1] == ["new"]:
            rig.wait_file("fix-login-test")
    assert (rig.repo / "src/fix-login-test/index.ts").read_text() == "fix-login-test\n"
    assert rig.git("rev-list", "--count", "main") == "2"
    until(lambda: "fix-login-test" not in rig.git("worktree", "list"), "the worktree to go")


def test_the_first_plan_lands(rig):
    rig.agent(AGENT)
    npm = rig.folder / "bin/npm"
    npm.parent.mkdir()
    npm.write_text('#!/bin/sh\ntest -e src/api/index.ts && echo "$*" > "$OUT/npm"\n')
    npm.chmod(0o755)
    rig.env["PATH"] = f"{npm.parent}:{rig.env['PATH']}"
    rig.write({"auth.toml": next(block for block in blocks("README.md", "toml") if "[[task]]" in block)})
    for words in commands_with("dagmux run"):
        if words[:1] == ["run"]:
            rig.dagmux(*words, "--yes", "--detach")
            for task in ("types", "api", "ui"):
                rig.wait_decision(task, "review")
                rig.dagmux("approve", task)
            rig.wait_run("complete")
        elif words[:1] != ["land"]:
            rig.dagmux(*words)
    rig.dagmux("land", "--yes")
    assert rig.git("ls-files", "src").split() == ["src/api/index.ts", "src/types.ts", "src/ui/index.ts"]
    assert rig.git("rev-list", "--count", "main") == "4"
    assert (rig.out / "npm").read_text() == "test -- api\n"
