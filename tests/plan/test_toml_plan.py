import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dagmux.errors import Invalid
from dagmux.formats.native import reader
from dagmux.formats.native.writer import dump_plan
from dagmux.plan.for_each import expand, fill_command
from dagmux.plan.load import load_plan, read_plan
from dagmux.plan.model import Lines, Origin, Pick, Plan, Task


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "plan.toml").write_text(text)
        return load_plan(str(tmp_path / "plan.toml"), tmp_path)

    return load


def test_defaults_fill_in_what_a_task_leaves_out(load):
    plan = load("""
        slots = 2
        max_rework = 1
        [gates]
        tests = "pytest"
        [defaults]
        agent = "codex"
        review = "auto"
        prompt = "Usual."
        verify = "make check"
        [[task]]
        id = 1
        [[task]]
        id = "b"
        deps = [1]
        run = "true"
        review = "human"
        verify = []
    """)
    assert plan.tasks == (
        Task("1", prompt="Usual.", verify=("make check",)),
        Task("b", deps=("1",), run="true", review="human"),
    )
    assert plan.config == {"max_rework": 1, "gates": {"tests": "pytest"}, "agent": "codex", "review": "auto"}
    assert (plan.name, plan.slots, plan.format) == ("plan", 2, "toml")


def test_a_dependency_on_a_group_means_all_its_members(load):
    plan = load("""
        [[task]]
        id = "build"
        for_each = ["a", "b c"]
        run = "make {item}"
        files = ["out/{item}"]
        [[task]]
        id = "test"
        for_each = ["a"]
        deps = ["build:{item}"]
        [[task]]
        id = "ship"
        deps = ["build"]
    """)
    _, second, test, ship = plan.tasks
    assert second == Task("build:b c", run="make 'b c'", files=("out/b c",), group="build")
    assert test.deps == ("build:a",)
    assert ship.deps == ("build:a", "build:b c")


def test_for_each_over_a_glob_with_a_prompt_file_for_each(load, tmp_path):
    (tmp_path / "[id]").mkdir()
    for name in ("b.md", "a.md", "c.txt"):
        (tmp_path / "[id]" / name).write_text(f"{name} is about {{item}}")
    plan = load('[[task]]\nid = "do"\nfor_each = "[id]/*.md"\nprompt_file = "{item}"')
    assert [(task.id, task.prompt) for task in plan.tasks] == [
        ("do:[id]/a.md", "a.md is about [id]/a.md"),
        ("do:[id]/b.md", "b.md is about [id]/b.md"),
    ]


def test_for_each_leaves_out_what_git_ignores(load, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text("node_modules/\n*.min.js\n")
    for name in ("src/a.js", "src/a.min.js", "node_modules/x/b.js"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [task.id for task in load('[[task]]\nid = "do"\nfor_each = "**/*.js"').tasks] == ["do:src/a.js"]


def test_lines_of_is_left_for_the_engine(load):
    plan = load("""
        [[task]]
        id = "find"
        result = "list.txt"
        [[task]]
        id = "fix"
        prompt = "Fix {item}."
        for_each = { lines_of = "find", max_items = 9 }
    """)
    template = plan.tasks[1]
    assert (template.lines, template.needs) == (Lines("find", "", 9), ("find",))
    assert expand(template, ["x", "x"]) == [Task("fix:x", prompt="Fix x.", implied=("find",), group="fix")]


def test_long_items_get_short_ids_that_differ():
    tasks = expand(Task("fix"), [f"{'a' * 90}{middle}{'z' * 90}" for middle in "12"])
    assert {len(task.id) for task in tasks} == {100}
    assert tasks[0].id != tasks[1].id


@pytest.mark.parametrize("item", ["plain", "two words", "it's", '"$(echo x)" `echo y` \\ $HOME;*'])
@pytest.mark.parametrize(
    "command",
    [
        "printf %s {item}",
        "printf %s '{item}'",
        'printf %s "{item}"',
        'printf %s "$(printf %s {item})"',
        "# it's for {item}\nprintf %s {item}",
        r"""true \' "'" a#b; item=; printf %s ${item}{item}""",
    ],
)
def test_an_item_reaches_a_command_as_it_is(command, item):
    assert subprocess.check_output(["sh", "-c", fill_command(command, item)], text=True) == item


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('name = "x"', "plan.toml: the plan has no task"),
        ('[[tasks]]\nid = "a"', "plan.toml:1: unknown key `tasks`\nDid you mean `task`?"),
        ('[task]\nid = "a"', "two brackets"),
        ('[[task]]\nid = "a"\n[[task]]\ntitle = "b"', "plan.toml:3: `task` has no `id`"),
        (
            '[[task]]\nid = "a"\nprompt = """\n[[task]]\ndep = 1\n"""\nfiles = [\n"]",\n]\n'
            '[[task]]\nid = "b"\ndep = 1',
            "plan.toml:12: unknown key `dep` in `task`\nDid you mean `deps`?",
        ),
        ('[[task]]\nid = "a"\nslots = 2', "move it above the first table"),
        ('[[task]]\nid = "a"\nreview = "humna"', "Did you mean `human`?"),
        (
            '[[task]]\nid = "a"\nminutes = nan',
            "plan.toml:3: `task.minutes` must be a number from 0 up, not nan",
        ),
        ('[[task]]\nid = "a"\nfiles = [1]', "each item of `task.files` must be text"),
        ('[[task]]\nid = "a"\nfiles = "a.py, b.py"', "Write them as a list"),
        ('[[task]]\nid = "a"\ncheckpoint = "no"', "must be true or false"),
        ('[[task]]\nid = "a"\nrun = "a\\u0000"', "NUL"),
        ('[[task]]\nid = "a"\nprompt = "x"\nrun = "y"', "plan.toml:4: task `a` has both `prompt` and `run`"),
        ('[[task]]\nid = "a"\nprompt_file = "gone.md"', "plan.toml:3: cannot read `prompt_file`"),
        ('[[task]]\nid = "a"\n[task.must_contain]\n"../x" = "y"', "outside its worktree"),
        ('[[task]]\nid = "a"\nfor_each = "*.nope"', "plan.toml:3: `for_each` finds nothing"),
        ('[[task]]\nid = "a"\nfor_each = ["x", "x"]', "2 tasks have the id `a:x`"),
        ('[[task]]\nid = "a"\nfor_each = ["x"]\n[[task]]\nid = "a"', "have the id `a`"),
        (
            '[[task]]\nid = "api"\n[[task]]\nid = "b"\ndeps = ["apii"]',
            "plan.toml:5: Task `b` depends on `apii`",
        ),
        ('[defaults]\nid = "a"\n[[task]]\nid = "b"', "plan.toml:2: unknown key `id` in `defaults`"),
        ('[merge]\nshard = []\n[[task]]\nid = "a"', "plan.toml:2: unknown key `shard` in `merge`"),
        ('[agents.claude]\npermission_mode = "x"\n[[task]]\nid = "a"', "only in your own configuration"),
        ("".join(f'[[task]]\nid = "t{n}"\n' for n in range(10_001)), "more than 10,000 tasks"),
        (
            "".join(
                f'[[task]]\nid = "{id}"\ndeps = {deps}\nfor_each = {list(range(1001))}\n'
                for id, deps in (("a", []), ("b", ["a"]))
            ),
            "more than 1,000,000 dependencies",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_gets_its_place_and_remedy(load, text, error):
    with pytest.raises(Invalid) as raised:
        load(text)
    assert error in str(raised.value)


def test_read_plan_reports_a_faulty_graph_without_raising(tmp_path):
    (tmp_path / "p.toml").write_text('[[task]]\nid = "a"\ndeps = ["a", "b"]')
    assert [f.kind for f in read_plan(str(tmp_path / "p.toml")).findings] == ["unknown_dep", "cycle"]


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from('"\\\r\n'))


@given(prompt=TEXT, goal=TEXT)
def test_a_written_plan_reads_back_the_same(tmp_path_factory, prompt, goal):
    path = tmp_path_factory.getbasetemp().resolve() / "written.toml"
    tasks = (
        Task("a", prompt=prompt, done=True, origin=Origin("kiro", str(path.parent / "tasks.md"), "1.1")),
        Task("b", run="x", implied=("a",), external=("#9",), must_contain={"a.b": (), "c": (prompt,)}),
        Task("c", follows="b", lines=Lines("b", "list"), minutes=1.5, wave=0, max_rework=0, group="g"),
        Task("d", pick=Pick(("a", "b"), 2, True), until="y", max_rounds=2, review="agent", skip="deferred"),
    )
    config = {"review": "auto", "gates": {"tests": "make"}}
    plan = Plan("n", str(path), "toml", tasks, goal, "main", 2, ("STATE.md",), config)
    path.write_bytes(dump_plan(plan, path.parent).encode())
    declared = tuple(replace(task, deps=task.needs, implied=()) for task in tasks)
    assert reader.read(path, None) == replace(plan, tasks=declared)
