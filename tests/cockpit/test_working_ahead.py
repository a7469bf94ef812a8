"""Working ahead in a real terminal: Gate 1, a review in a stack, and an orphan."""

from tests.support.console import Console


def test_a_stack_is_started_at_gate_1_reviewed_and_orphaned(rig):
    rig.agent('echo "$DAGMUX_TASK" > "$DAGMUX_TASK.py"')
    plan = rig.plan(
        {"id": "api", "prompt": "Serve orders", "minutes": 10},
        {"id": "client", "run": "cat api.py > client.py || true", "deps": ["api"], "minutes": 5},
        {"id": "ui", "prompt": "Show orders", "deps": ["client"], "minutes": 10},
    )
    console = Console(rig, (80, 24))
    console.run("dagmux", "run", plan)
    console.sees("Start this plan?", "Working ahead by 2 would take")
    console.press("Z")
    console.sees("Working ahead by up to 2 tasks", "could run")
    console.press("y")
    rig.wait_decision("ui", "review")
    console.sees("3 need you")
    console.press("Space")
    console.sees("Review", "client, ui (2 changed lines) are built on it.")
    console.press("n")
    console.sees("Reject api, with 2 tasks built on it")
    console.press("Escape")
    console.sees("Review", without="Reject api")
    console.press("Space")
    console.sees("Built on api, which must merge first.")
    console.press("Escape")

    rig.dagmux("skip", "api")
    console.sees("was built on api")
    console.press("Space")
    console.sees("Orphaned", "goes the same way: ui")
    console.press("y")
    rig.wait_task("ui", "review", built_on=["client"])
    console.sees("2 need you")
    console.press("Z")
    console.sees("Work ahead by how many")
    console.press("BSpace", "0", "Enter")
    rig.until(lambda status: status["ahead"] == 0)
