import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.incidents.files import Files
from dagmux.incidents.history import History
from dagmux.incidents.islands import islands
from dagmux.incidents.model import Incident
from dagmux.plan.load import load_plan
from dagmux.plan.territory import overlap
from tests.support.checkouts import commit, put, repository
from tests.support.graphs import cli
from tests.support.readers import BROKEN_SHOP, MENDED_SHOP, by_id


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = repository(tmp_path / "shop", BROKEN_SHOP)
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return root


def plan_for(root, *arguments):
    result = cli("incidents", *arguments, "-o", "out/fix.toml", "--force")
    assert result.exit_code == 0, result.output
    return load_plan("out/fix.toml", root)


def listed(root, *incidents):
    put(root, {"in.json": json.dumps(incidents)})
    return "in.json"


def passes(task):
    return all(subprocess.run(line, shell=True, capture_output=True).returncode == 0 for line in task.verify)


def test_a_real_pytest_report_gives_commands_that_prove_each_island(root):
    command = ["python", "-m", "pytest", "--junitxml=../r.xml", "--continue-on-collection-errors"]
    assert subprocess.run(command, capture_output=True).returncode == 1
    plan = plan_for(root, "../r.xml")
    assert by_id(plan, "files") == {
        "fix-cart": ("shop/cart.py", "tests/test_cart.py"),
        "fix-tax": ("shop/tax.py", "tests/test_bill.py", "tests/test_tax.py"),
        "fix-ship": ("shop/ship.py", "tests/test_ship.py"),
    }
    assert plan.tasks[0].verify == ("python -m pytest -q tests/test_cart.py::TestTotal::test_sum",)
    assert {task.max_lines for task in plan.tasks} == {150}
    assert not any(map(passes, plan.tasks))
    put(root, MENDED_SHOP)
    assert all(map(passes, plan.tasks))

    first = json.loads((root / "out/incidents.json").read_text())[0]
    expected = {"source": "pytest", "file": "shop/cart.py", "symbol": "TestTotal::test_sum", "count": 3}
    assert first.items() >= (expected | {"kind": "AssertionError", "suggested_island": "fix-cart"}).items()
    assert (
        "| fix-cart | 3 | `shop/cart.py`, `tests/test_cart.py` |" in (root / "out/wave-plan.md").read_text()
    )
    assert plan_for(root, "out/incidents.json").tasks == plan.tasks


def test_history_joins_files_that_change_together_but_not_through_a_changelog(root):
    for n in range(3):
        commit(root, {"a.py": f"{n}", "b.py": f"{n}", "NEWS": f"a{n}"})
        commit(root, {"c.py": f"{n}", "c é.json": f"{n}", "NEWS": f"c{n}"})
        commit(root, {"a.py": f"#{n}", "c.py": f"#{n}", **{f"sweep/{k}": f"{n}" for k in range(30)}})
    plan = plan_for(root, listed(root, {"file": "a.py"}, {"file": "b.py:3"}, {"file": str(root / "c.py")}))
    assert by_id(plan, "files") == {"fix-a": ("a.py", "b.py"), "fix-c": ("c é.json", "c.py")}


def test_suggested_islands_stay_together_and_sources_pick_commands(root):
    report = listed(
        root,
        {"source": "ruff", "file": "shop/cart.py", "kind": "F401", "count": 2, "suggested_island": "money"},
        {"source": "sentry", "file": "shop/tax.py", "symbol": "rate", "suggested_island": "money"},
        {"source": "sentry", "file": "new; rm.rs", "symbol": None, "suggested_island": None},
    )
    plan = plan_for(root, report)
    assert plan.tasks[0].id == "money"
    assert plan.tasks[0].verify == ("ruff check shop/cart.py", "python -m pytest -q tests/test_tax.py")
    assert "No command is known" in cli("incidents", report, "-o", "out/fix.toml").output
    assert plan_for(root, report, "--command", "check {files}").tasks[1].verify == ("check 'new; rm.rs'",)


def test_a_vitest_report_from_another_machine(root):
    names = ["package.json", "src/sum.ts", "src/sum.test.ts", "src/util.ts", "src/app.test.tsx"]
    commit(root, {f"web/{name}": "" for name in names})
    trace = (
        "TypeError: no\n    at f (/ci/node_modules/x/util.ts:1:1)\n    at g (file:///ci/web/src/util.ts:2:9)"
    )
    cases = [{"status": "failed", "fullName": " sum adds", "failureMessages": [trace]}, {"status": "passed"}]
    suites = [
        {"name": "/ci/web/src/sum.test.ts", "status": "failed", "assertionResults": cases},
        {"name": "C:\\ci\\web\\src\\app.test.tsx", "status": "failed", "message": "\x1b[31mNo such module"},
    ]
    put(root, {"v.json": json.dumps({"testResults": suites})})
    tasks = by_id(plan_for(root, "v.json"))
    assert tasks["fix-util"].files == ("web/src/sum.test.ts", "web/src/sum.ts", "web/src/util.ts")
    assert tasks["fix-util"].verify == ("cd web && npx --no-install vitest run src/sum.test.ts",)
    assert "TypeError: no" in tasks["fix-util"].prompt and ": No such module" in tasks["fix-app.test"].prompt


def test_junit_from_other_tools(root):
    commit(
        root,
        dict.fromkeys(
            ["go.mod", "db/db.go", "db/db_test.go", "test/x/CartTest.java", "main/x/Cart.java"], ""
        ),
    )
    cases = [
        ("m/db", "    db_test.go:9: \x1b[31mno"),
        ("x.CartTest", "at x.Cart.add(Cart.java:4)"),
        ("e2e", "slow"),
    ]
    xml = "".join(
        f'<testcase classname="{c}" name="t"><failure>{text}</failure></testcase>' for c, text in cases
    )
    put(root, {"j.xml": f'<?xml version="1.0"?><testsuite><testsuite>{xml}</testsuite></testsuite>'})
    plan = plan_for(root, "j.xml")
    assert by_id(plan, "files") == {
        "fix-db": ("db/db.go", "db/db_test.go"),
        "fix-Cart": ("main/x/Cart.java", "test/x/CartTest.java"),
        "fix-unplaced": (),
    }
    assert by_id(plan, "verify")["fix-db"] == ("go test ./db",)


BAD = {
    "is empty": "",
    "neither XML nor JSON": "FAILED tests/test_a.py",
    "not valid XML": "<testsuites><testsuite>",
    "no `testsuite`": "<html/>",
    "XML entities": '<!DOCTYPE a [<!ENTITY b "c">]><testsuites/>',
    "levels deep": "<testsuite>" * 5000 + "</testsuite>" * 5000,
    "neither `testResults`": "{}",
    "incident 2: Expected `int": '[{"file": "a"}, {"file": "a", "count": "many"}]',
    "no file of this repository": '[{"file": "/etc/hosts"}]',
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_report_writes_nothing(root, cause):
    put(root, {"report": BAD[cause]})
    result = cli("incidents", "report", "-o", "out/fix.toml")
    assert (result.exit_code, cause in result.output, (root / "out").exists()) == (4, True, False)


def test_nothing_is_replaced_unasked_and_a_green_report_is_no_error(root):
    put(root, {"ok.xml": "<testsuite><testcase name='t'/></testsuite>", "wave-plan.md": "Mine"})
    assert "No failure" in cli("incidents", "ok.xml", "-o", "fix.toml").output
    put(root, {"incidents.json": '[{"file": "a.py"}]'})
    assert cli("incidents", "incidents.json", "-o", "fix.toml").exit_code == 3
    assert not (root / "fix.toml").exists()
    assert cli("incidents", "incidents.json", "-o", "fix.toml", "--force").exit_code == 0
    assert (root / "incidents.json").read_text() == '[{"file": "a.py"}]'


PATHS = ["a.py", "test_a.py", "b.py", "lib", "lib/b.py", "lib/c.py", "lib/test_c.py", "d.py"]
PATH = st.sampled_from(PATHS)
INCIDENTS = st.builds(
    Incident, file=PATH, test_file=PATH | st.just(""), suggested_island=st.sampled_from(["", "", "x"])
)


@given(st.lists(INCIDENTS, max_size=5), st.lists(st.lists(PATH, unique=True, max_size=3), max_size=12))
def test_territories_are_disjoint_and_hold_their_incidents(incidents, commits):
    found = islands(incidents, Files(Path("/"), PATHS), History(commits))
    assert sum(len(island.incidents) for island in found) == len(incidents)
    assert len({island.id for island in found}) == len(found)
    for place, island in enumerate(found):
        assert all(path in island.files for incident in island.incidents for path in incident.files)
        assert not any(overlap(island.files, other.files) for other in found[:place])


def test_a_test_named_after_nothing_joins_the_module_that_it_is_about(root):
    commit(
        root,
        {
            "shop/fees.py": "RATE = 1\n",
            "tests/test_imp.py": "import shop.cart\nfrom shop.fees import nope\n",
            "tests/test_attr.py": "from shop import cart, fees\ndef test_a(): fees.nope\n",
            "tests/test_rate.py": "import os, pytest\nfrom shop import fees\n"
            "def test_r(): assert fees.RATE > 1\n",
        },
    )
    tests = [f"tests/test_{name}.py" for name in ("attr", "imp", "rate")]
    command = ["python", "-m", "pytest", "--junitxml=../r.xml", "--continue-on-collection-errors", *tests]
    subprocess.run(command, capture_output=True)
    plan = plan_for(root, "../r.xml")
    assert by_id(plan, "files") == {"fix-fees": ("shop/fees.py", *tests)}
    assert "cannot import name 'nope'" in plan.tasks[0].prompt


def test_a_dash_is_not_taken_for_a_file(root):
    assert cli("incidents", listed(root, {"file": "shop/cart.py"}), "-o", "-").exit_code == 2
    assert not (root / "-").exists()


def test_go_tests_of_one_name_are_told_apart_by_their_package(root):
    commit(root, {f"{package}/{name}.go": "" for package in ("cart", "tax") for name in ("api", "api_test")})
    failure = "<failure>=== RUN TestRate\n    api_test.go:4: want 3</failure>"
    case = f'<testcase classname="example.com/shop/tax" name="TestRate">{failure}</testcase>'
    put(root, {"r.xml": f"<testsuites><testsuite>{case}</testsuite></testsuites>"})
    (task,) = plan_for(root, "r.xml").tasks
    assert (task.files, task.verify) == (("tax/api.go", "tax/api_test.go"), ("go test ./tax",))
