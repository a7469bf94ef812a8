"""A plan of each format through the real engine, with a scripted agent."""

import json
import shlex
import subprocess

import pytest

from dagmux.formats.read import read
from dagmux.formats.writeback import mark_done
from tests.support.github import REMOTE, GitHub, needs_gh
from tests.support.readers import BROKEN_SHOP, MENDED_SHOP, REAL, SAMPLES, by_id

UNATTENDED = ("--yes", "--no-tui", "--review", "auto")
needs_real = pytest.mark.skipif(not REAL.is_dir(), reason="the real plans are not at hand")


def script(rig, work):
    """An agent that writes `work[its task]`, and leaves its brief and its folder in `$OUT`."""
    for id, files in work.items():
        lines = [
            f'mkdir -p "$(dirname {shlex.quote(path)})"; printf %s {shlex.quote(text)} > {shlex.quote(path)}'
            for path, text in files.items()
        ]
        (rig.out / f"{id}.sh").write_text("\n".join(lines))
    rig.agent("""
        cp "$DAGMUX_BRIEF" "$OUT/$DAGMUX_TASK.brief"
        pwd > "$OUT/$DAGMUX_TASK.folder"
        . "$OUT/$DAGMUX_TASK.sh"
    """)


def prepare(rig, source):
    """Scripts each task to meet its checks, and returns the tasks that need an agent."""
    tasks = read(str(rig.repo / source), rig.repo).tasks
    todo = [task for task in tasks if not (task.done or task.skip or task.run)]
    checked = {
        task.id: {path: "\n".join(texts) for path, texts in task.must_contain.items()} for task in todo
    }
    script(rig, {id: {f"work/{id}.txt": id, **files} for id, files in checked.items()})
    return todo


def assert_finished(rig, source, todo):
    """Only `todo` reached an agent, each with its whole prompt, and the landed source says all is done."""
    assert rig.status()["state"] == "complete"
    assert sorted(path.stem for path in rig.out.glob("*.brief")) == sorted(task.id for task in todo)
    assert all(task.prompt in (rig.out / f"{task.id}.brief").read_text() for task in todo)
    rig.dagmux("land", "--yes")
    assert all(task.done or task.skip for task in read(str(rig.repo / source), rig.repo).tasks)


def real(case):
    folder = REAL / case
    files = [path for path in folder.rglob("*") if path.is_file() and not path.name.endswith("SUMMARY.md")]
    texts = {str(path.relative_to(folder)): path.read_text() for path in files}
    return json.loads(texts.pop("expected.json"))["plan"], texts


@pytest.mark.parametrize("format", SAMPLES)
def test_a_sample_runs_and_is_marked_done(rig, format):
    source, files = SAMPLES[format]
    rig.commit(files)
    todo = prepare(rig, source)
    rig.dagmux("run", source, *UNATTENDED)
    assert_finished(rig, source, todo)
    again = rig.dagmux("run", source, *UNATTENDED).stdout
    assert "no task left to run" in again and "In the plan" not in again


def test_the_next_plan_at_the_same_path_gets_a_run_of_its_own(rig):
    for feature in ("login", "billing"):
        steps = "".join(f"\n## Step {n}: Part {n} of {feature}\n- [ ] Do it\n" for n in (1, 2))
        rig.commit({"PLAN.md": f"# Shop\n{steps}"})
        script(rig, {id: {f"{feature}-{id}": "made"} for id in "12"})
        assert "In the plan" not in rig.dagmux("run", "PLAN.md", *UNATTENDED).stdout
        rig.dagmux("land", "--yes")
    assert rig.git("ls-files", "*-?").split() == ["billing-1", "billing-2", "login-1", "login-2"]


def test_a_task_that_is_added_to_a_landed_plan_is_said_to_run(rig):
    first = {"id": "a", "run": "touch a"}
    rig.run(first)
    rig.dagmux("land", "--yes")
    assert "`--run NEW_NAME`" in rig.run(first).stdout
    assert "Continuing `plan`" in rig.run(first, {"id": "b", "run": "touch b"}).stdout


def test_a_task_that_is_ticked_by_hand_during_its_run_is_named_and_keeps_its_prompt(rig):
    text = "# Shop\n\nGuests are hungry.\n\n## Step 1: Menu\n- [ ] a\n\n## Step 2: Bill\n- [ ] b\n"
    rig.commit({"PLAN.md": text})
    prepare(rig, "PLAN.md")
    rig.dagmux("run", "PLAN.md", *UNATTENDED, "--only", "1")
    rig.commit({"PLAN.md": text.replace("[ ] b", "[x] b")})
    assert "`dagmux skip` leaves one out: 2" in rig.dagmux("run", "PLAN.md", *UNATTENDED).stdout
    assert "Guests are hungry." in (rig.out / "2.brief").read_text()


@needs_real
def test_a_real_gsd_phase_that_is_not_committed(rig):
    source, files = real("gsd/whole-checkpoint")
    rig.write(files)
    todo = prepare(rig, source)
    rig.dagmux("run", source, *UNATTENDED, code=3)
    rig.wait_decision("01-04", "review")
    rig.dagmux("approve", "01-04")
    rig.wait_run("complete")
    assert_finished(rig, source, todo)


@needs_real
@pytest.mark.parametrize("case", ["speckit/inline-depends", "kiro/flat-japanese", "taskmaster/plain"])
def test_a_real_plan(rig, case):
    source, files = real(case)
    rig.commit({source: files[source].replace("[x] T02", "[ ] T02", 4)})
    todo = prepare(rig, source)
    rig.dagmux("run", source, *UNATTENDED)
    assert_finished(rig, source, todo)


@needs_real
def test_a_real_beads_epic(rig):
    source, files = real("beads/epics-mixed-status")
    rig.write(files)
    tasks = read(str(rig.repo / source), rig.repo).tasks
    unfinished = {task.id for task in tasks if not task.done}
    epic = next(task for task in tasks if task.run and unfinished.intersection(task.needs))
    text = files[source].encode()
    for task in tasks:
        if task.id not in (epic.id, *epic.needs):
            text = mark_done(task, rig.repo, "", {source: text}.get).get(source, text)
    rig.commit({source: text.decode()})
    todo = prepare(rig, source)
    rig.dagmux("run", source, *UNATTENDED)
    assert todo
    assert_finished(rig, source, todo)


def test_a_cancelled_task_is_not_run(rig):
    tasks = [{"id": 1, "title": "Old", "status": "cancelled"}, {"id": 2, "title": "New", "dependencies": [1]}]
    rig.commit({"tasks.json": json.dumps({"tasks": tasks})})
    todo = prepare(rig, "tasks.json")
    rig.dagmux("run", "tasks.json", *UNATTENDED)
    assert rig.states() == {"1": "skipped", "2": "merged"}
    assert_finished(rig, "tasks.json", todo)


def test_retry_runs_a_task_that_was_set_aside(rig):
    rig.commit({"todo.md": "- [-] old\n- [ ] new\n"})
    script(rig, {"old": {"a.txt": "a"}, "new": {"b.txt": "b"}})
    rig.dagmux("run", "todo.md", *UNATTENDED)
    rig.dagmux("retry", "old")
    rig.wait_task("old", "merged")
    assert rig.merged("todo.md") == "- [x] old\n- [x] new"


def test_one_worker_takes_a_chain(rig):
    rig.commit({"tasks.md": "- [ ] T1 a\n- [ ] T2 b\n- [ ] T3 c\n"})
    todo = prepare(rig, "tasks.md")
    rig.dagmux("run", "tasks.md", "--chain", *UNATTENDED)
    assert len({path.read_text() for path in rig.out.glob("*.folder")}) == 1
    assert_finished(rig, "tasks.md", todo)


def test_an_imported_plan_still_ticks_its_source(rig):
    source, files = SAMPLES["checklist"]
    rig.commit(files)
    todo = prepare(rig, source)
    rig.dagmux("import", source, "-o", rig.folder / "plan.toml")
    rig.dagmux("run", rig.folder / "plan.toml", *UNATTENDED)
    assert_finished(rig, source, todo)


@needs_gh
def test_a_github_query_runs(rig):
    rig.git("remote", "add", "origin", REMOTE)
    script(rig, {"1": {"a.txt": "a"}, "2": {"b.txt": "b"}})
    with GitHub() as github:
        github.add_issue(1, "Blocks #2", labels=["now"])
        github.add_issue(2, "Write b.", labels=["now"])
        rig.dagmux("run", "github:label=now", *UNATTENDED, env=github.env(rig.home))
    assert (rig.task("2")["deps"], rig.merged("b.txt")) == (["1"], "b")
    assert {method for method, *_ in github.requests} == {"GET"}


def test_a_real_pytest_report_becomes_a_plan_that_runs(rig):
    rig.commit(BROKEN_SHOP)
    report, plan = rig.folder / "report.xml", rig.folder / "fix.toml"
    command = ["python", "-m", "pytest", f"--junitxml={report}", "--continue-on-collection-errors"]
    subprocess.run(command, cwd=rig.repo, env=rig.env, capture_output=True)
    rig.dagmux("incidents", report, "-o", plan)
    territories = by_id(read(str(plan), rig.repo), "files")
    script(rig, {id: {path: MENDED_SHOP[path] for path in files[:1]} for id, files in territories.items()})
    rig.dagmux("run", plan, *UNATTENDED)
    rig.dagmux("land", "--yes")
    assert subprocess.run(command, cwd=rig.repo, env=rig.env, capture_output=True).returncode == 0


def test_an_item_that_is_not_marked_is_reported(rig):
    rig.commit({"TODO.md": "- [x] Old\n"})
    rig.write({"TODO.md": "- [x] Old\n- [ ] New\n"})
    rig.agent("echo new > new.txt")
    rig.dagmux("run", "TODO.md", "--yes", "--no-tui", "--review", "auto")
    assert "not marked done in TODO.md" in rig.dagmux("events").stdout


def test_a_file_under_its_min_lines_is_flagged_and_still_merges(rig):
    rig.run({"id": "a", "run": "seq 2 > short; seq 3 > long", "min_lines": {"short": 3, "long": 3}})
    assert rig.task("a")["flags"] == ["short has 2 of the 3 lines expected"]


def test_a_run_keeps_the_reader_that_it_began_with(rig):
    source, files = SAMPLES["superpowers"]
    rig.commit(files)
    rig.agent("echo 1 > $DAGMUX_TASK")
    assert "Read as superpowers" in rig.dagmux("run", source, code=3).stdout
    rig.dagmux("run", source, "--format", "checklist", "--yes", "--detach")
    boxes = ["step-1-list-the-dishes", "step-1-add-up"]
    assert list(rig.states()) == boxes
    assert "In the plan" not in rig.dagmux("run", source, "--yes", "--detach").stdout
    assert "abort" in rig.dagmux("run", source, "--format", "superpowers", "--yes", code=3).stderr
    assert list(rig.states()) == boxes
