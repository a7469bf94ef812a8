"""What the patterns expand into, and what is said of a table that cannot be one."""

from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

from dagmux.config.model import Config
from dagmux.engine.briefs import text
from dagmux.engine.results import verdicts
from dagmux.errors import Invalid
from dagmux.formats.native.writer import dump_plan
from dagmux.plan.check import findings
from dagmux.plan.model import Pick
from dagmux.plan.patterns.caps import numbers
from dagmux.run.query.judges import contenders
from dagmux.run.state import Head, Progress, Run, Setup

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
HEAD = '[[task]]\nid = "x"\nprompt = "Do it."\n'
LISTER = '[[task]]\nid = "find"\nprompt = "List."\nresult = "list"\n'


def finished(tasks, created=0):
    setup = Setup("r", "plan", "/", "main", "socket", "session")
    progress = {task.id: Progress("merged", summary=f"said by {task.id}") for task in tasks}
    return Run(setup, Head(created, 1), {task.id: task for task in tasks}, progress)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_expanded_plan_reads_back_the_same(load, path):
    plan = load(path.read_text())
    again = load(dump_plan(plan))
    assert again.tasks == tuple(replace(task, deps=task.needs, implied=()) for task in plan.tasks)


@pytest.mark.parametrize("count", [2, 3, 5, 8, 100])
def test_a_bracket_is_balanced_and_has_each_entry_once(load, count):
    tasks = load(f'{HEAD}pattern = "tournament"\nattempts = {count}').tasks
    judges = [task for task in tasks if task.pick]
    assert [len(judge.pick.among) for judge in judges] == [2] * (count - 1)
    assert sorted(id for judge in judges for id in judge.pick.among) == sorted(t.id for t in tasks[:-1])
    depth = {"x": 0}
    for judge in reversed(judges):
        depth |= dict.fromkeys(judge.pick.among, depth[judge.id] + 1)
    matches = [depth[task.id] for task in tasks if task.candidate]
    assert max(matches) - min(matches) <= 1


@pytest.mark.parametrize(
    "keys",
    [
        'pattern = "tournament"',
        'pattern = "filter"',
        'pattern = "hypotheses"\nfor_each = ["a", "b"]',
        'pattern = "mechanical"\nfor_each = ["a", "b"]',
        'pattern = "mechanical"\nfor_each = { lines_of = "find" }',
    ],
)
def test_a_pattern_is_one_group_whose_outcome_has_its_id_outputs_and_checkpoint(load, keys):
    table = f'{HEAD}{keys}\ndeps = ["find"]\noutputs = ["Thing"]\ncheckpoint = true\n'
    _, *members, user = load(f'{LISTER}{table}[[task]]\nid = "user"\nconsumes = ["Thing"]').tasks
    assert {task.group for task in members} == {"x"}
    assert [task.id for task in members if task.checkpoint] == [members[-1].id] == [*user.needs] == ["x"]
    assert all(task.needs for task in members)


def test_the_judge_is_another_agent_without_the_makers_model(load):
    tasks = load(f'{HEAD}pattern = "filter"\nattempts = 2\nagent = "a"\nmodel = "m"\njudge = "j"').tasks
    assert [(task.agent, task.model) for task in tasks] == [("j", None), ("a", "m"), ("a", "m"), ("j", None)]


def test_criteria_take_the_place_of_a_written_rubric(load):
    tasks = load(f'{HEAD}pattern = "filter"\nattempts = 2\ncriteria = "Short wins."').tasks
    assert ["Short wins." in task.prompt for task in tasks] == [True] * 3


def test_a_hypothesis_hears_nothing_of_its_dependencies(load):
    run = finished(load(f'{LISTER}{HEAD}pattern = "hypotheses"\nfor_each = ["logs"]\ndeps = "find"').tasks)
    assert "find" not in text.for_maker(run, "x:form:logs", False, text.Extras({}, "", [], [], {}))


def test_no_attempt_is_always_shown_first(load):
    tasks = load(f'{HEAD}pattern = "filter"\nattempts = 3\ncriteria = "c"').tasks
    first = Counter(contenders(finished(tasks, 1e9 + second), "x")[0] for second in range(300))
    assert len(first) == 3 and min(first.values()) > 60


@pytest.mark.parametrize(("deps", "warned"), [([], [("x", "y")]), (["x"], [])])
def test_a_task_beside_a_tournament_on_its_files_is_warned_of(load, tmp_path, deps, warned):
    other = f'[[task]]\nid = "y"\nfiles = ["src/"]\ndeps = {deps}'
    plan = load(f'{HEAD}pattern = "tournament"\nfiles = ["src/a.py"]\n{other}')
    assert [one.tasks for one in findings(plan, Config(), root=tmp_path) if one.kind == "overlap"] == warned


def test_gate_one_has_a_number_for_every_loop_and_fan_in(load):
    plan = load(f"""{LISTER}{HEAD}pattern = "tournament"
        attempts = 4
        until = "true"
        [[task]]
        id = "each"
        for_each = {{ lines_of = "find", max_items = 7 }}
        [[task]]
        id = "sum"
        deps = ["each", "x"]
    """)
    assert numbers(plan.tasks, 3) == [
        ("x", "7 tasks in all"),
        ("", "repeated for at most 5 rounds"),
        ("", "a judge keeps at most 1 of 2, and is asked at most twice"),
        ("each", "its list becomes at most 7 tasks"),
        ("sum", "gathers at most 7 tasks of each"),
    ]


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ('pattern = "tornament"', "Did you mean `tournament`?"),
        ("attempts = 3", "plan.toml:4: task `x` has `attempts`, which means nothing to a task without"),
        ('pattern = "tournament"\nkeep = 2', 'set `pattern` to "filter"'),
        ('pattern = "tournament"\nfor_each = ["a"]', "has `for_each`, which means nothing"),
        ('pattern = "tournament"\nattempts = 1', "plan.toml:5: task `x` needs 2 to 100 `attempts`"),
        ('pattern = "tournament"\nattempts = 1000000000', "needs 2 to 100"),
        ('pattern = "tournament"\nattempts = ["a", "b"]\nmodel = "m"', "one `model` for several agents"),
        ('pattern = "tournament"\ncandidate = true', "does not go with"),
        ('pattern = "filter"\nkeep = 4', "cannot keep 4 of 3"),
        ('pattern = "mechanical"', "has no `for_each`"),
        ('pattern = "hypotheses"\nfor_each = { lines_of = "y" }', "before the run starts"),
        ('[[task]]\nid = "y"\npattern = "filter"', "no `prompt`"),
        ("max_rounds = 3", "no `until`"),
        ('[[task]]\nid = "y"\nfor_each = { lines_of = "x" }', "plan.toml:6: Task `y` takes the lines of `x`"),
        ('for_each = ["a"]\n[[task]]\nid = "y"\nfor_each = { lines_of = "x" }', "which is several tasks"),
        ('[[task]]\nid = "y"\npick = { among = ["x"] }', "plan.toml:6: The judge `y` has nothing of `x`"),
        ('result = "r"\n[[task]]\nid = "y"\npick = { among = ["x"], merge = true }', "cannot merge `x`"),
    ],
)
def test_a_mistake_gets_its_place_and_remedy(load, keys, error):
    with pytest.raises(Invalid) as raised:
        load(HEAD + keys)
    assert error in str(raised.value)


@pytest.mark.parametrize(
    "text",
    ["", "A", "[]", '{"winners": "AB"}', '{"winners": []}', '{"winners": ["C"]}', '{"winners": ["A", "B"]}'],
)
def test_a_malformed_verdict_is_refused_without_naming_anyone(text):
    with pytest.raises(Invalid) as raised:
        verdicts.read(text.encode(), Pick(()), {"A": "alice", "B": "bobby"})
    assert "1 of: A, B" in str(raised.value) and "alice" not in str(raised.value)


def test_a_verdict_may_be_loosely_spelled():
    content = b'\xef\xbb\xbf{"winners": [" b", "B"], "scores": {}}'
    assert verdicts.read(content, Pick(()), {"A": "alice", "B": "bobby"}).winners == ("bobby",)
