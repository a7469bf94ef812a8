"""The search for blame, against made-up gates that flake and suffer outages."""

from types import SimpleNamespace

from hypothesis import example, given, settings
from hypothesis import strategies as st

from dagmux.config.model import Config
from dagmux.engine.integrate.blame import integrate
from dagmux.engine.integrate.gates import Gates
from dagmux.host.model import GateFailure
from dagmux.run.jobs import MergeResult

TIP = "."
"""A commit here is its content: this mark, followed by the letter of each task that it holds."""


class World:
    """`bad` tasks fail, and so does a pair in `clashes`. With `mend`, all fails that lacks that task.

    `flakes` and `outage` hold the numbers of gate runs. No content flakes twice.
    """

    def __init__(self, bad="", clashes=(), mend=None, conflicts="", flakes=(), outage=(), silent=False):
        self.bad, self.clashes, self.mend, self.conflicts = bad, clashes, mend, conflicts
        self.flakes, self.outage, self.silent = flakes, outage, silent
        self.flaked = set()
        self.log = []
        run = SimpleNamespace(config=Config(gates={"tests": "x"}), head=SimpleNamespace(green=None))
        git = SimpleNamespace(resolve=lambda name: name.removesuffix("^{tree}"))
        self.gates = Gates(
            SimpleNamespace(run=run, git=git, run_spec=None, hosts=SimpleNamespace(gates=self))
        )

    def is_broken(self, commit):
        clash = any(set(pair) <= set(commit) for pair in self.clashes)
        return clash or bool(set(self.bad) & set(commit)) or bool(self.mend and self.mend not in commit)

    def run_gates(self, run, commit, new_set_up):
        number, words = len(self.log), ""
        if number in self.outage:
            words = "connection refused"
        elif self.is_broken(commit):
            words = f"1 failed in {number}s"
        elif number in self.flakes and commit not in self.flaked:
            self.flaked.add(commit)
            words = "timed out"
        self.log.append((commit, not words))
        if words and self.silent:
            return GateFailure("tests", "failed", has_output=False)
        return GateFailure("tests", words) if words else None

    def build(self, onto, task):
        if task in self.conflicts and onto != TIP:
            return MergeResult(task, "conflict")
        return MergeResult(task, "merged", onto + task)

    def integrate(self, tasks):
        self.tip, self.results = integrate(TIP, tasks, self.build, self.gates)
        return {result.task: result.status for result in self.results}


LETTERS = "abcdefghi"
some = st.text(LETTERS, max_size=2)
outages = st.builds(
    lambda start, runs: range(start, start + runs), st.integers(0, 9), st.sampled_from([0, 1, 2, 5, 99])
)
worlds = st.fixed_dictionaries(
    {
        "bad": some,
        "clashes": st.lists(st.text(LETTERS, min_size=2, max_size=2), max_size=1),
        "mend": st.sampled_from([None, None, None, "a", "c"]),
        "conflicts": some,
        "flakes": st.sets(st.integers(0, 14)),
        "outage": outages,
        "silent": st.booleans(),
    }
)


@settings(max_examples=1500)
@given(st.integers(1, 9), worlds)
@example(1, {"flakes": {0}, "outage": range(2, 99)})
@example(1, {"flakes": {2}, "outage": range(1), "silent": True})
def test_nothing_broken_merges_and_no_good_task_is_blamed(count, keys):
    world, tasks = World(**keys), LETTERS[:count]
    world.integrate(tasks)
    assert sorted(result.task for result in world.results) == list(tasks)
    assert world.tip == TIP or ((world.tip, True) in world.log and not world.is_broken(world.tip))
    tip = TIP
    for result in world.results:
        if result.status == "merged":
            assert result.commit == tip + result.task
            tip = result.commit
        elif result.status == "red":
            assert world.is_broken(tip + result.task) and not world.is_broken(tip)
            assert ((tip, True), (tip + result.task, False)) in zip(world.log, world.log[1:], strict=False)
        elif result.status == "outage":
            assert world.outage or world.is_broken(tip)
    assert tip == world.tip


@given(st.integers(1, 9), some, st.sets(st.integers(0, 14)))
def test_without_an_outage_every_good_task_merges(count, bad, flakes):
    world, tasks = World(bad, flakes=flakes), LETTERS[:count]
    assert world.integrate(tasks) == {task: "red" if task in bad else "merged" for task in tasks}
    flaky = {commit for (commit, _), run in zip(world.log, world.gates.runs, strict=True) if run.flaky}
    assert flaky <= world.flaked


def test_a_green_batch_costs_one_run():
    world = World()
    world.integrate(LETTERS)
    assert world.log == [(TIP + LETTERS, True)]


def test_a_failure_that_repeats_costs_three_runs():
    world = World(bad="a")
    assert world.integrate("a") == {"a": "red"}
    assert world.log == [(".a", False), (".", True), (".a", False)]


def test_one_chance_failure_of_a_batch_is_counted_and_blames_nobody():
    world = World(flakes={0})
    assert set(world.integrate("abcdefgh").values()) == {"merged"}
    assert [run.flaky for run in world.gates.runs if not run.passed] == [True]


def test_an_outage_costs_one_run_for_each_task_beyond_the_first_three():
    world = World(outage=range(99))
    assert world.integrate("abc") == dict.fromkeys("abc", "outage")
    assert len(world.log) == 3 + 3


def test_a_task_that_mends_the_tip_merges_from_a_batch_that_is_red_for_another_reason():
    assert World(bad="b", mend="c").integrate("abc") == {"c": "merged", "a": "merged", "b": "red"}
