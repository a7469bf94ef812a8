"""Small plans of every format, and the real ones where they are at hand."""

import json
from pathlib import Path

from dagmux.formats.read import read
from dagmux.plan.graph import ancestors
from tests.support.checkouts import put

REAL = Path(__file__).resolve().parents[3] / "shared" / "plans"


def gsd(*keys, body="<objective>\nBuild it.\n</objective>\n"):
    return "---\n" + "".join(f"{key}\n" for key in keys or ["wave: 1"]) + "---\n\n" + body


def jsonl(*records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def bead(id, *links, **fields):
    dependencies = [{"issue_id": id, "depends_on_id": on, "type": kind} for kind, on in links]
    return {"id": id, "title": f"Do {id}", "status": "open", "dependencies": dependencies, **fields}


def load(root, files, source=None, **options):
    """The plan in `files`, read from `source` or else from the first of them."""
    put(root, {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()})
    return read(str(root / (source or next(iter(files)))), root, **options)


def by_id(plan, field=None):
    return {task.id: getattr(task, field) if field else task for task in plan.tasks}


def waits(plan):
    """For each task, all that must come before it, as one sorted text."""
    tasks = by_id(plan)
    return {id: " ".join(sorted(ancestors(tasks, id))) for id in tasks}


def kinds(plan):
    return {(finding.kind, *finding.tasks) for finding in plan.findings}


def _pretty(data):
    return json.dumps(data, indent=3, ensure_ascii=False) + "\n"


STORIES = "_bmad-output/implementation-artifacts"

# Format -> its source, and its files. In each, the second of two tasks waits for the first.
SAMPLES = {
    "gsd": (
        ".planning/phases/01-menu",
        {
            ".planning/phases/01-menu/01-01-PLAN.md": gsd("depends_on: []", "files_modified: [menu.py]"),
            ".planning/phases/01-menu/01-02-PLAN.md": gsd(
                "depends_on: [01]", "files_modified:", "  - bill.py"
            ),
        },
    ),
    "checklist": ("TODO.md", {"TODO.md": "# Café\n\n- [ ] Write `menu.py`\n- [ ] Add prices to `menu.py`\n"}),
    "speckit": (
        "specs/001-menu/tasks.md",
        {
            "specs/001-menu/tasks.md": "# Tasks: Café\n\n## Phase 1: Setup\n\n- [ ] T001 Write src/menu.py\n"
            "- [ ] T002 [P] Write src/bill.py (depends on T001)\n"
        },
    ),
    "kiro": (
        ".kiro/specs/menu/tasks.md",
        {".kiro/specs/menu/tasks.md": "# Café\n\n- [ ] 1. Menu\n  - _Requirements: 1.1_\n\n- [ ] 2. Bill\n"},
    ),
    "taskmaster": (
        ".taskmaster/tasks/tasks.json",
        {
            ".taskmaster/tasks/tasks.json": _pretty(
                {
                    "master": {
                        "tasks": [
                            {
                                "id": 1,
                                "title": "Café",
                                "subtasks": [{"id": 2, "status": "pending"}],
                                "status": "pending",
                            },
                            {"id": 2, "title": "Bill", "dependencies": [1], "status": "pending"},
                        ]
                    }
                }
            )
        },
    ),
    "beads": (
        ".beads/issues.jsonl",
        {".beads/issues.jsonl": jsonl(bead("c-1"), bead("c-2", ("blocks", "c-1")))},
    ),
    "gitcore": (
        ".gitcore/features.json",
        {
            ".gitcore/features.json": _pretty(
                {
                    "features": [
                        {
                            "id": "menu",
                            "description": "Café",
                            "passes": False,
                            "implemented_in": "a.py, b.py",
                        },
                        {"id": "bill", "name": "Bill", "passes": False, "dependencies": ["menu"]},
                    ]
                }
            )
        },
    ),
    "devloop": (
        ".orchestration/graph.json",
        {
            ".orchestration/graph.json": _pretty(
                {"tasks": [{"id": "menu"}, {"id": "bill", "deps": ["menu"]}]}
            ),
            ".orchestration/status/menu.json": _pretty({"task": "menu", "phase": "pending", "attempt": 0}),
            ".orchestration/briefs/menu.md": "Write the menu.\n",
        },
    ),
    "github": (
        "issues.json",
        {
            "issues.json": _pretty(
                [
                    {"number": 2, "title": "Bill", "body": "Blocked by #1", "state": "OPEN"},
                    {"number": 1, "title": "Café", "body": "## Files Territory\n- menu.py", "state": "OPEN"},
                ]
            )
        },
    ),
    "openspec": (
        "openspec/changes/add-menu/tasks.md",
        {
            "openspec/changes/add-menu/tasks.md": "## 1. Café\n\n- [ ] 1.1 List the dishes\n\n"
            "## 2. Bill\n\n- [ ] 2.1 Add up\n- [ ] 2.2 Print\n",
            "openspec/changes/add-menu/proposal.md": "## Why\n\nGuests are hungry.\n",
            "openspec/changes/add-menu/specs/menu/spec.md": "The menu SHALL list prices.\n",
        },
    ),
    "superpowers": (
        "docs/superpowers/plans/2026-01-05-menu.md",
        {
            "docs/superpowers/plans/2026-01-05-menu.md": "# Café\n\n"
            "### Task 1: Menu\n\n**Files:**\n- Create: `menu.py`\n\n- [ ] **Step 1: List the dishes**\n\n"
            "### Task 2: Bill\n\n**Files:**\n- Modify: `bill.py:10-20`\n\n- [ ] **Step 1: Add up**\n"
        },
    ),
    "conductor": (
        "conductor/tracks/menu_20260105/plan.md",
        {
            "conductor/tracks/menu_20260105/plan.md": "# Café\n\n## Phase 1: Menu\n\n- [ ] Task: Dishes\n\n"
            "## Phase 2: Bill\n\n- [ ] Task: Sum\n    - [ ] Round it\n",
            "conductor/tracks/menu_20260105/spec.md": "Guests are hungry.\n",
        },
    ),
    "steps": (
        ".claude/plans/menu.md",
        {
            ".claude/plans/menu.md": "# Café\n\n## Step 1: Menu\n\n- [ ] Dishes\n\n"
            "## Step 2: Bill\n\n- [ ] Sum\n"
        },
    ),
    "cursor": (
        ".cursor/plans/menu_0a1b2c3d.plan.md",
        {
            ".cursor/plans/menu_0a1b2c3d.plan.md": "---\nname: Café\ntodos:\n"
            "  - id: menu\n    content: List the dishes\n    status: pending\n"
            "  - id: bill\n    content: Add up\n    status: pending\n---\n\nGuests are hungry.\n"
        },
    ),
    "ralph": (
        "prd.json",
        {
            "prd.json": _pretty(
                {
                    "userStories": [
                        {"id": "US-1", "title": "Café", "acceptanceCriteria": ["Prices"], "passes": False},
                        {"id": "US-2", "title": "Bill", "passes": False},
                    ]
                }
            )
        },
    ),
    "backlog": (
        "backlog/tasks",
        {
            "backlog/tasks/task-1 - Menu.md": "---\nid: task-1\ntitle: Café\nstatus: To Do\n---\n\n"
            "## Acceptance Criteria\n\n- [ ] #1 Prices\n",
            "backlog/tasks/task-2 - Bill.md": "---\nid: task-2\ntitle: Bill\nstatus: To Do\n"
            "dependencies: [TASK-001]\n---\n",
        },
    ),
    "bmad": (
        f"{STORIES}/sprint-status.yaml",
        {
            f"{STORIES}/sprint-status.yaml": "project: Café\ndevelopment_status:\n  epic-1: in-progress\n"
            "  1-1-menu: ready-for-dev\n  1-2-bill: backlog\n  epic-1-retrospective: optional\n",
            "_bmad-output/planning-artifacts/epics.md": "## Epic 1: Dining\n\nGuests are hungry.\n\n"
            "### Story 1.1: Menu\n\nList the dishes.\n\n### Story 1.2: Bill\n\nAdd up.\n",
        },
    ),
}

# A wrong sum, an exception that fails two test files, and a module that cannot be imported.
BROKEN_SHOP = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "shop/__init__.py": "",
    "shop/cart.py": "def total(a, b):\n    return a - b\n",
    "shop/tax.py": "def rate():\n    return 1 / 0\n",
    "shop/ship.py": "def cost(:\n",
    "tests/test_cart.py": "import pytest\nfrom shop.cart import total\n\nclass TestTotal:\n"
    "    @pytest.mark.parametrize('n', [0, 1, 2, 3])\n    def test_sum(self, n):\n"
    "        assert total(1, n) == 1 + n\n",
    "tests/test_tax.py": "from shop.tax import rate\n\ndef test_rate():\n    assert rate()\n",
    "tests/test_bill.py": "from shop.tax import rate\n\ndef test_bill():\n    assert rate() < 1\n",
    "tests/test_ship.py": "from shop.ship import cost\n\ndef test_cost():\n    assert cost() == 5\n",
}
MENDED_SHOP = {
    "shop/cart.py": "def total(a, b):\n    return sum([a, b])\n",
    "shop/tax.py": "def rate():\n    return 0.2\n",
    "shop/ship.py": "def cost():\n    return 5\n",
}
