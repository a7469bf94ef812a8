from pathlib import Path

import msgspec
import pytest

from dagmux.contracts import enforce
from dagmux.contracts.brief import describe
from dagmux.contracts.enforce import FileChange, undelivered, violations
from dagmux.contracts.load import load_contracts
from dagmux.contracts.model import Contract, Pattern
from dagmux.plan.model import Task

SHOP = load_contracts(Path(__file__).parent, ["shop.yml"])
ANYONE = Task("t", files=("lib/",))
TOTAL = "src/cart/total.ts"


def check(after, before=None, task=ANYONE, others=(), contracts=SHOP):
    """The violations of going from the files `before` to those files updated by `after`."""
    old = {path: text.encode() for path, text in (before or {}).items()}
    new = old | {path: None if text is None else text.encode() for path, text in after.items()}
    changes = [FileChange(path, old.get(path), new[path]) for path in after]
    return violations(contracts, task, changes, new.get, [p for p in new if new[p] is not None], others)


def places(*arguments, **options):
    return [found.partition(": ")[0] for found in check(*arguments, **options)]


def test_a_violation_has_file_line_reason_and_remedy():
    assert check({"a.ts": "\nimport m from 'moment'\n"}) == [
        "a.ts:2: uses the forbidden library `moment`. It is too large. Instead: Intl.DateTimeFormat [shop]"
    ]


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("a.js", "function f() {\n  require('moment/locale/es')\n}", 2),
        ("a.mjs", "await import(`moment`)", 1),
        ("a.ts", "export * from 'moment'", 1),
        ("a.ts", "import m = require('moment')", 1),
        ("a.tsx", "import Card from '@mui/material/Card'", 1),
        ("a.vue", "<p>moment</p>\n<script setup>\nimport 'moment'\n</script>", 3),
        ("a.py", "import os, requests.adapters as a", 1),
        ("a.py", "def f():\n    from requests import *", 2),
        ("a.py", "importlib.import_module('requests')", 1),
        ("web/package.json", '{"description": "moment",\n"devDependencies": {\n"moment": "2"}}', 3),
        ("package.json", '\ufeff{"dependencies": {\r\n"m": "npm:moment@2"}}', 2),
        ("pyproject.toml", '[project]\n# requests\ndependencies = [\n  "Requests[socks]>=2",\n]', 4),
        ("pyproject.toml", '[project.optional-dependencies]\nweb = ["requests"]', 2),
        ("pyproject.toml", '[tool.poetry.group.dev.dependencies]\nrequests = "*"', 2),
        ("requirements-dev.txt", "# requests\nrequests==2", 2),
        ("Pipfile", '[packages]\nrequests = "*"', 2),
        ("Cargo.toml", '[dependencies.moment]\nversion = "1"', 1),
        ("Gemfile", "gem 'moment'", 1),
    ],
)
def test_a_library_is_found_in_imports_and_manifests(path, text, line):
    assert places({path: text}) == [f"{path}:{line}"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.ts", "// import m from 'moment'\n/* require('moment') */\nlet moment = \"import 'moment'\""),
        ("a.ts", "import a from 'momentum'\nimport b from './moment'\nimport c from 'moment-free'"),
        (
            "a.py",
            '"""\nimport requests\n"""\n# import requests\nfrom . import requests\nfrom app import requests',
        ),
        ("package.json", '{"keywords": ["moment"], "scripts": {"moment": "x"}}'),
        ("package.json", "{"),
        ("requirements.txt", "# requests\nrequests-mock"),
        ("README.md", "import m from 'moment'; alert(1)"),
        ("logo.png", "\0alert("),
    ],
)
def test_a_mere_mention_is_no_use(path, text):
    assert check({path: text}) == []


def test_only_what_the_diff_adds_counts():
    old = "import m from 'moment'\nalert(1)\nend()\n"
    assert check({"a.ts": "// more\n" + old.replace("m from", "{a} from")}, {"a.ts": old}) == []
    assert check({"a.ts": None, "moved.ts": old}, {"a.ts": old}) == []
    assert check({"a.ts": old.replace("\n", "\r\n")}, {"a.ts": old}) == []
    assert places({"a.ts": "alert(1)\n" + old}, {"a.ts": old}) == ["a.ts:1"]
    manifest = '{"dependencies": {"moment": "%s"}}'
    assert check({"package.json": manifest % 2}, {"package.json": manifest % 1}) == []


def test_a_pattern_holds_in_its_scope_and_across_lines():
    text = "ok()\nlocalStorage.setItem(\n  'TOKEN', t)\nget('https://api.staging.shop.test/a')"
    files = dict.fromkeys(["src/a.ts", "src/[id]/b.tsx", "src/a.test.ts", "src/a.js", "lib/a.ts"], text)
    assert places(files) == ["src/a.ts:2", "src/[id]/b.tsx:2", "src/a.ts:4", "src/[id]/b.tsx:4"]
    assert "SEC-1 Tokens stay in cookies: Scripts can read local storage" in check(files)[0]


def test_a_required_pattern_must_stand_in_one_file_of_its_scope():
    one, two, guarded = "src/routes/one.ts", "src/routes/two.ts", "\nrequireUser()"
    assert places({one: "get()"}) == [f"{one}:1"]
    assert places({one: "get()"}, {two: guarded}) == []
    assert places({two: "get()"}, {two: guarded}) == [f"{two}:2"]
    assert places({two: "post()"}, {two: "get()"}) == []


def test_a_required_file_is_asked_of_the_task_whose_job_it_is():
    owner, near = Task("owner", files=(TOTAL,)), Task("near", files=("src/cart/**",))
    assert check({}, task=owner, others=[owner, near]) == [
        f"{TOTAL}:1: this required file does not exist [shop]"
    ]
    assert "must contain `export function total`" in check({TOTAL: ""}, task=owner)[0]
    assert check({TOTAL: "export function total() {}"}, task=owner) == []
    assert check({}, task=near, others=[owner, near]) == []
    assert places({}, task=near, others=[near]) == [f"{TOTAL}:1"]
    assert check({}, task=owner, others=[Task("next", files=(TOTAL,), deps=("owner",))]) == []
    assert check({}, task=Task("t")) == []
    assert places({}, task=Task("t", prompt=f"Write `{TOTAL}`.")) == [f"{TOTAL}:1"]


def test_nobody_may_undo_a_required_file_and_the_run_owes_it_in_the_end():
    before = {TOTAL: "export function total() {}"}
    assert places({TOTAL: None}, before) == places({TOTAL: "let a"}, before) == [f"{TOTAL}:1"]
    assert undelivered(SHOP, {}.get) == [f"{TOTAL}:1: this required file does not exist [shop]"]
    assert undelivered(SHOP, {TOTAL: b"export function total"}.get) == []


@pytest.mark.parametrize(
    ("files", "allowed"),
    [((), False), (("src/ui/**",), False), (("src/ui/index.ts",), True), (("src/*/index.ts",), True)],
)
def test_a_consolidation_file_must_be_named(files, allowed):
    found = places({"src/ui/index.ts": "a\nb\n"}, {"src/ui/index.ts": "a\n"}, Task("t", files=files))
    assert found == ([] if allowed else ["src/ui/index.ts:2"])


def test_a_task_cannot_rewrite_the_contract():
    assert places({"shop.yml": "alert("}, {"shop.yml": ""}) == ["shop.yml:1"]
    assert places({"shop.yml": "alert("}, {"shop.yml": ""}, Task("t", files=("shop.yml",))) == []


def test_a_search_that_would_never_end_fails_the_check(monkeypatch):
    monkeypatch.setattr(enforce, "SEARCH_SECONDS", 0.05)
    slow = Contract("slow", "c.yml", forbidden=(Pattern("/(a|aa)+$/", "(a|aa)+$"),))
    (found,) = check({"a.ts": "a" * 200 + "!"}, contracts=[slow])
    assert found.startswith("a.ts:1: could not be checked within")


def test_a_flood_is_cut_short():
    found = check({"a.ts": "alert(1)\n" * 70})
    assert (len(found), found[-1]) == (51, "and 20 more")


def test_contracts_survive_being_stored():
    assert msgspec.json.decode(msgspec.json.encode(SHOP), type=tuple[Contract, ...]) == SHOP


def test_the_brief_states_rules_with_reasons_and_only_this_tasks_duties():
    text = describe(SHOP, ANYONE)
    assert "- Do not import or depend on `moment`. It is too large. Instead: Intl.DateTimeFormat.\n" in text
    assert "in `src/**/*.{ts,tsx}` (except `src/**/*.test.*`). SEC-1" in text
    assert "Not checked by code. UX-1 Prices: Show the currency." in text
    assert "Do not change `src/*/index.ts`" in text and TOTAL not in text
    text = describe(SHOP, Task("t", files=(TOTAL, "src/*/index.ts")))
    assert f"Deliver `{TOTAL}`, containing `export function total`." in text and "index.ts" not in text
    assert describe([Contract("empty", "c.yml")], ANYONE) == ""
