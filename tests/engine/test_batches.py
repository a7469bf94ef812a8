"""Outcomes that pile up before the engine's loop keep their order, and are stored in one transaction."""

from unittest import mock

from dagmux.engine import runs as runs_module
from dagmux.engine.calls import Calls
from dagmux.engine.runs import Runs
from dagmux.repo import Repo
from dagmux.run import events
from tests.support.story import Story


def test_a_batch_never_overtakes_another_call():
    calls, seen = Calls(), []
    calls.add_to_batch(seen.append, 1)
    calls.add_to_batch(seen.append, 2)
    calls.on_loop(seen.append)("between")
    calls.add_to_batch(seen.append, 3)
    while call := calls.next(0):
        call()
    assert seen == [[1, 2], "between", [3]]


def held_run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / ".git").mkdir()
    stored = []
    runs = Runs(Repo.at(tmp_path, tmp_path / ".git").create(), loaded=print, stored=stored.append)
    runs.held["plan"] = Story({"id": "a", "prompt": "p"}).run
    return runs, stored


def test_several_events_are_stored_once_with_all_their_entries(tmp_path, monkeypatch):
    runs, stored = held_run(tmp_path, monkeypatch)
    runs.apply("plan", events.Noted("one"), events.Noted("two"))
    assert len(stored) == 1
    assert [entry.text for entry in runs.store.events("plan")] == ["one", "two"]
    runs.store.close()


def test_a_fault_in_one_step_keeps_the_steps_before_it(tmp_path, monkeypatch):
    runs, stored = held_run(tmp_path, monkeypatch)
    first = runs.step(runs.held["plan"], events.Noted("one"))
    with mock.patch.object(runs_module, "step", side_effect=[first, KeyError("broken")]):
        runs.apply("plan", events.Noted("one"), events.Noted("two"))
    assert [draft.run.is_set_aside for draft in stored] == [True]
    assert runs.store.events("plan")[0].text == "one"
    runs.store.close()
