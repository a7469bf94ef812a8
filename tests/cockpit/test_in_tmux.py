"""The real program in a real terminal, on the real engine."""

import subprocess
import sys

import pytest

from tests.support.console import Console
from tests.support.rig import until

LISTENER = """
    echo "listening as $DAGMUX_TASK"
    while read -r line; do echo "$line" >> "$OUT/typed"; echo "heard $line"; done
"""


@pytest.fixture
def listening(rig):
    rig.agent(LISTENER, interactive=True)
    rig.start({"id": "ear", "prompt": "Listen."})
    return rig


def test_six_tasks_land_in_at_most_16_keys(rig):
    tasks = [{"id": f"t{n}", "run": f"echo {n} > f{n}", "deps": ["t0"][:n]} for n in range(6)]
    console = Console(rig, (80, 24))
    rig.configure(ui={"next_review": False})
    console.run("dagmux", "run", rig.plan(*tasks))
    console.sees("Start this plan?", "echo 0 > f0")
    console.press("y")
    for left in range(6, 0, -1):
        console.sees("you (Space)", " review ")
        console.press("Space")
        console.sees("Review · ", "1 file")
        console.press("y")
        rig.until(lambda status, left=left: sum(t["state"] != "merged" for t in status["tasks"]) < left)
    console.sees("complete", "you (Space)")
    console.press("Space")
    console.sees("Land this work?", "6 files")
    console.press("y")
    console.sees("Landed on main. q quits")
    console.press("q")
    console.sees("shell>")
    assert console.pressed <= 16
    assert [(rig.repo / f"f{n}").read_text() for n in range(6)] == [f"{n}\n" for n in range(6)]


def test_attach_from_outside_tmux_then_quit_and_reopen(listening):
    console = Console(listening)
    console.run("dagmux")
    console.sees("listening as ear", "Enter attach")
    console.press("Enter")
    console.sees("back to dagmux: C-b d")
    console.type("hello\r")
    console.sees("heard hello")
    console.press("C-b", "d")
    console.sees("heard hello", "Enter attach")
    until(lambda: console.tmux("display-message", "-p", "#{pane_title}") == "plan: running - dagmux\n")
    console.press("q")
    console.sees("shell>", without="Enter attach")
    assert "dagmux" not in console.tmux("display-message", "-p", "#{pane_title}")
    assert listening.task("ear")["state"] == "running"
    console.run("dagmux")
    console.sees("heard hello", "Enter attach")
    console.press("C-z")
    console.sees("Stopped", without="Enter attach")
    console.run("fg")
    console.sees("heard hello", "Enter attach")


def test_attach_from_inside_the_runs_own_tmux(listening):
    console = Console(listening)
    console.run("tmux", "new-session", "-s", "mine", "dagmux")
    console.sees("listening as ear", "Enter attach")
    console.press("Enter")
    console.sees("back to dagmux: C-b L", without="Enter attach")
    console.type("inside\r")
    console.sees("heard inside")
    console.press("C-b", "L")
    console.sees("heard inside", "Enter attach")


def test_keys_and_a_paste_go_straight_into_the_previewed_pane(listening):
    console = Console(listening)
    console.run("dagmux")
    console.sees("listening as ear")
    console.type("iq; -é $x")
    console.press("BSpace", "Enter")
    console.tmux("set-buffer", "one; #{two}\n", ";", "paste-buffer", "-p")
    console.sees("heard one; #{two}")
    console.press("C-q")
    console.sees("q quit")
    assert listening.wait_file("typed") == "q; -é $\none; #{two}\n"


def test_a_failure_is_mended_in_a_shell_and_an_editor_and_carries_on(rig):
    rig.start({"id": "fix", "run": "echo a > a", "verify": ["test -e mended"]})
    editor = rig.folder / "editor"
    editor.write_text('#!/bin/sh\necho "$@" > "$OUT/edited"\n')
    editor.chmod(0o755)
    console = Console(rig, EDITOR=editor)
    console.run("dagmux")
    console.sees("Deadlock", "1 needs you")
    console.press("Space", "!")
    console.sees("`exit` leads back", without="check again")
    console.type("touch mended; exit\r")
    console.sees("check again")
    console.press("y")
    console.sees("checks pass", "1 needs you")
    console.press("Space")
    console.sees("Review", "mended", "2 files")
    console.press("E")
    assert rig.wait_file("edited") == f"{rig.task('fix')['worktree']}/a\n"


def test_a_prompt_starts_a_run_where_there_is_none_and_a_dead_engine_comes_back(rig):
    rig.agent(LISTENER, interactive=True)
    console = Console(rig)
    console.run("dagmux")
    console.sees("No run yet")
    console.type("nTidy up\r")
    console.sees("listening as tidy-up")
    engine = rig.status()["engine_pid"]
    next(process for process in rig.processes() if process.pid == engine).kill()
    console.sees("started again (start 1 of 3)")
    rig.until(lambda status: status["engine_pid"] not in (None, engine))


def test_a_plan_is_taken_from_home_to_gate_1(rig):
    rig.commit({"plan.toml": '[[task]]\nid = "a"\nrun = "echo a > a"\n'})
    console = Console(rig)
    console.run("dagmux")
    console.sees("plan.toml", "1 open task")
    console.press("Enter")
    console.sees("Start this plan?", "1 slot")
    console.press("+", "y", "q")
    until(lambda: "Start this plan?" not in console.text)
    assert rig.until(lambda status: status["state"] != "proposed" and status)["slots"]["total"] == 2


def test_the_plan_of_a_live_run_opens_that_run_and_leaves_it_paused(rig):
    rig.commit({"plan.toml": '[[task]]\nid = "a"\nrun = "cat"\n'})
    rig.dagmux("run", "plan.toml", "--yes", "--detach")
    rig.dagmux("pause")
    console = Console(rig)
    console.run("dagmux")
    console.sees("paused")
    console.press("H")
    console.sees("runs as")
    console.press("G", "Enter")
    console.sees("Paused", without="runs as")
    assert rig.status()["state"] == "paused"


def test_run_shows_a_plans_edits_in_the_cockpit_and_leaves_a_true_last_line(rig):
    first = {"id": "a", "run": "cat"}
    rig.dagmux("run", rig.plan(first), "--detach")
    console = Console(rig)
    console.run("dagmux", "run", rig.plan(first, {"id": "extra", "run": "true", "deps": ["a"]}))
    console.sees("Start this plan?", "dded: extra")
    console.press("y")
    console.sees("running")
    console.press("q")
    assert "Start this plan?" not in console.sees("dded: extra", "is running. `dagmux` opens it again.")


def test_the_preview_sizes_the_pane_and_shows_what_was_said_above_the_answer(listening):
    def pane_width():
        return int(
            listening.tmux("display-message", "-p", "-t", listening.task("ear")["pane"], "#{pane_width}")
        )

    console = Console(listening, (80, 24))
    console.run("dagmux")
    console.sees("listening as ear")
    until(lambda: pane_width() == 77, lambda: console.text)
    console.type("mMind the gap\r")
    console.sees("You: Mind the gap", "heard ")
    console.press(">")
    until(lambda: pane_width() == 40, lambda: console.text)


def test_a_diff_opens_in_the_users_git_pager_and_carries_no_escape_of_its_own(rig):
    rig.git("config", "--global", "pager.diff", 'tee "$OUT/paged"')
    rig.start({"id": "a", "run": r"printf 'one\033]0;title\007\n' > a"})
    console = Console(rig)
    console.run("dagmux")
    console.sees("1 needs you")
    console.press("Space")
    console.sees("1 file")
    console.press("|")
    console.sees("+one<1B>]0;title", "Enter leads back")
    console.press("Enter")
    console.sees("y approve")
    assert "\x1b[32m+one<1B>]0;title\x1b[m" in rig.wait_file("paged")


def test_landing_on_a_base_that_was_deleted_says_so_and_works_once_it_is_back(rig):
    rig.run({"id": "a", "run": "echo a > a"})
    rig.git("branch", "-m", "main", "trunk")
    console = Console(rig)
    console.run("dagmux")
    console.sees("1 needs you")
    console.press("Space")
    console.sees("Land this work?", "`main`", without="y land")
    rig.git("branch", "-m", "trunk", "main")
    console.press("Space")
    console.sees("1 file", "y land")
    console.press("y")
    rig.wait_run("landed")


def test_a_bad_binding_is_an_error_before_the_screen_opens(rig):
    rig.configure(keys={"atach": "a"})
    console = Console(rig)
    console.run("dagmux")
    assert "Traceback" not in console.sees("there is no action `atach`", "Did you mean `attach`?")


def test_the_main_screen_imports_nothing_heavy():
    code = "import sys, dagmux_tui.cockpit, dagmux_tui.pages.main.page; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    heavy = {"watchdog", "pygments", "tree_sitter", "yaml", "psutil", "markdown_it"}
    assert heavy & set(loaded.split()) == set()
