"""Plans from public repositories, against their model-made labels."""

import json
import shutil

import pytest

from dagmux.formats.writeback import mark_done
from dagmux.plan.load import load_plan
from tests.support.readers import REAL, by_id

CASES = sorted(path.parent for path in REAL.glob("*/*/expected.json"))
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")


@each_case
def test_it_reads_as_labelled(case):
    expected = json.loads((case / "expected.json").read_text())
    plan = load_plan(str(case / expected["plan"]), case)
    tasks = by_id(plan)
    assert plan.format == case.parent.name
    assert sorted(tasks) == sorted(expected["tasks"])
    for id, labels in expected["tasks"].items():
        task = tasks[id]
        found = {
            "deps": sorted(task.deps),
            "external": sorted(task.external),
            "files": list(task.files),
            "checkpoint": task.checkpoint,
            "done": task.done,
            "deps_include": [dep for dep in labels.get("deps_include", ()) if dep in task.deps],
        }
        assert {name: found[name] for name in labels} == labels, id


@each_case
def test_marking_a_task_finishes_that_task_alone(case, tmp_path):
    root = shutil.copytree(case, tmp_path / "repo", ignore=shutil.ignore_patterns("*SUMMARY.md"))
    source = str(root / json.loads((case / "expected.json").read_text())["plan"])
    plan = load_plan(source, root)
    done = by_id(plan, "done")
    for task in plan.tasks[:: 1 + len(plan.tasks) // 10]:
        files = mark_done(
            task, root, "", lambda path: (root / path).read_bytes() if (root / path).exists() else None
        )
        assert bool(files) != task.done
        for path, data in files.items():
            (root / path).parent.chmod(0o755)
            (root / path).unlink(missing_ok=True)
            (root / path).write_bytes(data)
        done[task.id] = True
        assert by_id(load_plan(source, root), "done") == done
