"""Going to a worker's pane and coming back: from outside tmux, from its own server, and from another."""

import pytest
from msgspec.structs import replace

from dagmux.client.attach import attachment
from dagmux.client.connection import Client
from dagmux.run.state import Decision
from tests.support.rig import until
from tests.support.shell import Shell


@pytest.fixture
def at_work(rig):
    (rig.home / ".tmux.conf").write_text("set -g prefix C-a\nbind q detach-client\nunbind d\n")
    tasks = [
        {"id": id, "run": f'echo "I am $DAGMUX_TASK"; read line; echo $line > "$OUT/{id}"'} for id in "ab"
    ]
    rig.start(*tasks, {"id": "later", "run": "true", "deps": ["a"]}, flags=["--slots", "2"])
    rig.until(lambda status: all(task["pane"] for task in status["tasks"][:2]))


@pytest.mark.parametrize(("bare", "way_back"), [(True, "C-a q"), (False, "C-a C-a q")])
def test_attaching_from_elsewhere_blocks_until_the_operators_own_detach_key(rig, at_work, bare, way_back):
    shell = Shell(rig, bare=bare)
    shell.start("dagmux attach b")
    shell.shows("I am b")
    shell.shows(f"back to dagmux: {way_back}")
    shell.type("typed")
    assert rig.wait_file("b") == "typed\n"
    shell.press("C-a", "q")
    assert shell.ends() == 0


def test_attaching_inside_the_server_switches_and_leaves_the_operators_session_alone(rig, at_work):
    inner, outer = Shell(rig, server="default", bare=False), Shell(rig)
    settings = _settings(rig)
    outer.type("tmux attach -t =shell")
    until(lambda: rig.tmux("list-clients"))
    inner.start("dagmux attach a")
    assert inner.ends() == 0
    outer.shows("I am a")
    outer.shows("back to dagmux: C-a L")
    outer.press("C-a", "L")
    outer.shows("exit 1: 0")
    assert _settings(rig) == settings


def _settings(rig):
    return rig.tmux("show-options", "-g", ";", "show-options", "-t", "=shell:")


def test_attach_says_why_it_cannot(rig, at_work):
    assert "needs a terminal" in rig.dagmux("attach", "a", code=3).stderr
    assert "has not started" in rig.dagmux("attach", "later", code=3).stderr
    assert "Did you mean `later`" in rig.dagmux("attach", "late", code=4).stderr
    rig.tmux("set-option", "-p", "-t", rig.task("a")["pane"], "@dagmux_worker", "another")
    assert "no window" in rig.dagmux("attach", "a", code=3).stderr


def test_attach_goes_to_the_maker_unless_the_checker_needs_the_operator(rig):
    rig.agent("echo I am the maker | tee a.txt; dagmux worker done; sleep 600", interactive=True)
    rig.agent('echo I am the checker | tee "$OUT/checker"; sleep 600', name="judge", interactive=True)
    rig.configure(checker="judge")
    rig.start({"id": "a", "prompt": "Write a.", "review": "agent"})
    rig.wait_file("checker")
    run = Client.open(rig.repo).load("plan")
    needed = replace(run, decisions={"a": Decision("a", "attention", "a", "at a dialog", cause="dialog")})
    for state, who in ((run, "maker"), (needed, "checker")):
        pane = attachment(state, "a", {}).argv[-1]
        assert f"I am the {who}" in rig.tmux("capture-pane", "-p", "-S", "-50", "-t", pane)
