"""Which run a command means, with `--run` and without it."""

import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from dagmux.client.choice import choose_run
from dagmux.errors import Refused
from dagmux.run.state import FINISHED, Head
from dagmux_cli.app import dagmux

HELD = 'until [ -e "$OUT/go" ]; do sleep 0.05; done'


def heads(**states):
    return {name: Head(created=0, slots=1, state=state) for name, state in states.items()}


@pytest.mark.parametrize(
    ("purpose", "holders", "meant"),
    [
        ("steer", ["old", "new"], "old"),
        ("steer", [], "old"),
        ("steer", ["new"], "new"),
        ("watch", ["old", "new"], "old"),
        ("finish", ["old", "new"], "new"),
        ("finish", ["old"], "old"),
        ("read", [], "new"),
        ("read", ["old"], "old"),
    ],
)
def test_between_a_live_run_and_a_newer_complete_one(purpose, holders, meant):
    assert choose_run(heads(old="running", new="complete"), None, purpose, holders.__contains__) == meant


@given(
    st.lists(st.sampled_from(["proposed", "running", "paused", *sorted(FINISHED)]), min_size=1, max_size=4)
)
def test_steering_never_takes_a_finished_run_while_one_is_live(states):
    runs = heads(**{f"run{number}": state for number, state in enumerate(states)})
    live = [name for name, head in runs.items() if head.state not in FINISHED]
    if len(live) > 1:
        for purpose in ("steer", "finish"):
            with pytest.raises(Refused, match="Several runs are live"):
                choose_run(runs, None, purpose)
    else:
        assert choose_run(runs, None, "steer") == (live or [*runs])[-1]
    assert choose_run(runs, None, "read") == [*runs][-1]
    assert [choose_run(runs, name, "steer") for name in runs] == [*runs]


@pytest.mark.parametrize("words", [["abort", "--run", ""], ["--run", "", "abort"], ["clean", "--run", " "]])
def test_an_empty_name_does_not_mean_the_default_run(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(dagmux, words, env={"DAGMUX_MAILBOX": None})
    assert done.exit_code == 2 and "--run is empty" in done.stderr


def states(rig):
    return {row["run"]: row["state"] for row in json.loads(rig.dagmux("runs", "--json").stdout)}


def test_several_runs_are_told_apart(rig):
    for name in ("one", "two"):
        rig.dagmux("run", rig.plan({"id": "a", "run": "true"}, file=f"{name}.toml"), "--detach")
    assert rig.status()["run"] == "two"
    assert "Several runs are live" in rig.dagmux("slots", 2, code=3).stderr
    rig.dagmux("--run", "one", "slots", 2)
    rig.dagmux("slots", 3, "--run", "two")
    assert [rig.status("--run", name)["slots"]["total"] for name in ("one", "two")] == [2, 3]
    assert "dagmux --run one show start" in rig.dagmux("--run", "one").stdout
    assert "Did you mean `one`" in rig.dagmux("status", "--run", "onee", code=4).stderr

    rig.dagmux("abort", "--run", "two")
    newest = rig.dagmux("status", "--json")
    assert json.loads(newest.stdout)["run"] == "two" and "Also live: one" in newest.stderr
    assert "dagmux --run one show start" in rig.dagmux().stdout


def test_steering_means_the_live_run_though_a_newer_one_is_complete(rig):
    rig.start({"id": "a", "run": HELD}, {"id": "b", "run": "true", "deps": ["a"]}, file="older.toml")
    rig.run({"id": "a", "run": "touch a"}, file="newer.toml")
    newer = rig.status()
    for command in (["slots", 3], ["pause"], ["resume"], ["add", "-c", "true", "--id", "c"], ["stop", "a"]):
        assert "This is `older`, the live run" in rig.dagmux(*command).stderr
    assert "after" in rig.dagmux("show", "b").stdout
    rig.dagmux("abort")
    assert states(rig) == {"older": "aborted", "newer": "complete"}
    assert [rig.status()[key] for key in ("tasks", "slots")] == [newer["tasks"], newer["slots"]]


def test_a_plan_is_never_continued_under_another_name(rig):
    plan = rig.plan({"id": "a", "run": HELD, "review": "auto"})
    rig.dagmux("run", plan, "--detach", "--yes", "--slots", 1)
    for words in (["run", plan, "--run", "other"], ["--run", "other", "run", plan]):
        assert "the live run `plan`" in rig.dagmux(*words, "--detach", "--slots", 5, code=3).stderr
    second = rig.plan({"id": "b", "run": "true"}, file="second.toml")
    assert "another plan" in rig.dagmux("run", second, "--detach", "--run", "plan", code=3).stderr
    assert (states(rig), rig.status()["slots"]["total"]) == ({"plan": "running"}, 1)
    (rig.out / "go").touch()
    assert "Continuing `plan`" in rig.dagmux("run", plan, "--no-tui", "--run", "plan").stdout

    rig.dagmux("run", plan, "--detach", "--run", "other")
    assert states(rig) == {"plan": "complete", "other": "proposed"}
    rig.dagmux("abort")
    for _ in range(2):
        rig.dagmux("run", plan, "--detach", "--run", "other")
    assert states(rig) == {"plan": "complete", "other": "aborted", "other-2": "proposed"}
