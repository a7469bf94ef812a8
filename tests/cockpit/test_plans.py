"""Another tool's plan, from the home screen to Gate 1, in a real terminal."""

from tests.support.console import Console

STEPS = "# Shop\n\n## Context\n\nA shop.\n\n" + "".join(
    f"## Step {n}: Part {n}\n\n- [ ] Build part {n}\n- [ ] Test part {n}\n\n" for n in range(1, 5)
)
ORDER = "".join(f'[[task]]\nid = "{n}"\ndeps = {["1"][: n - 1]}\nfiles = ["{n}.py"]\n' for n in range(1, 5))


def test_a_found_plan_is_read_another_way_and_then_reordered(rig):
    rig.commit({"docs/plans/shop.md": STEPS})
    (rig.out / "order").write_text(ORDER)
    rig.agent('cp "$OUT/order" "$DAGMUX_RESULT"')
    console = Console(rig, (160, 48))
    console.run("dagmux")
    console.sees("docs/plans/shop.md", "4 open tasks")
    console.press("Enter")
    console.sees("Read as numbered steps", '"Context"', "one long chain")
    for format, tasks in (("checklist", "shop · 8 tasks"), ("steps", "shop · 4 tasks")):
        console.press("f")
        console.sees("Read the plan as")
        console.press(*format, "Enter")
        console.sees(tasks, "y start")
    console.press("P")
    console.sees("shop-parallel.toml")
    console.press("Enter")
    console.sees("What the planner changed", "had 4 tasks, and now has 2")
    assert rig.status("--run", "shop")["state"] == "aborted"
    assert rig.status()["state"] == "proposed"
