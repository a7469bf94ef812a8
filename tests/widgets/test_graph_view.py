import re

import pytest
from rich.cells import cell_len
from textual import events

from dagmux.plan.model import Task
from dagmux_tui.graph.drawing import Drawing
from dagmux_tui.graph.view import GraphView
from tests.support.runs import auth, random_tasks, status_of, tasks_of
from tests.support.snapshots import assert_snapshot, screen_text

PANELS = [(38, 10), (72, 40)]


def under_way(count):
    tasks = random_tasks(count)
    done = {task.id: "merged" for task in tasks[: count // 3]}
    return status_of(tasks, done | {task.id: "running" for task in tasks[count // 3 :][:3]})


def fan_out(count, states=None):
    members = [Task(f"lint:{number}", deps=("list",), group="lint") for number in range(count)]
    return status_of([Task("list"), *members, Task("sum", deps=tuple(task.id for task in members))], states)


async def seen(pilot):
    await pilot.pause()
    await pilot.pause()
    return screen_text(pilot.app)


@pytest.mark.parametrize("size", PANELS)
@pytest.mark.parametrize("count", [9, 50, 1000])
async def test_snapshot(alone, count, size):
    async with alone(graph := GraphView(), size) as pilot:
        graph.show(auth() if count == 9 else under_way(count))
        await seen(pilot)
        assert_snapshot(pilot.app, f"graph-{count}")


@pytest.mark.parametrize("count", [12, 100])
async def test_down_visits_every_task_and_keeps_it_in_view(alone, count):
    async with alone(graph := GraphView(), (38, 10)) as pilot:
        graph.show(status_of(random_tasks(count)))
        graph.move("first")
        visited = []
        for step in range(count):
            visited.append(graph.selected)
            if step % 11 == 0:
                title = next(task.title for task in random_tasks(count) if task.id == graph.selected)
                assert f" {title} " in (await seen(pilot)).replace("\n", " ")
            graph.move("down")
        assert sorted(visited) == sorted(task.id for task in random_tasks(count))


SHOP = (
    "schema research order-model:schema cart-api:schema,research payment-provider:schema seed-data:schema"
    " checkout-page:cart-api,payment-provider receipts:order-model e2e-tests:checkout-page,seed-data"
)


@pytest.mark.parametrize("width", [30, 34, 45, 56, 71, 100, 158])
async def test_no_width_cuts_a_name_at_the_edge(alone, width):
    tasks = tasks_of(SHOP)
    names = {task.id for task in tasks}
    async with alone(graph := GraphView(), (width, 20)) as pilot:
        graph.show(status_of(tasks))
        for name in sorted(names):
            graph.select(name)
            shown = set(re.findall(r"○[ ─-╿]*([a-z][\w…-]*)", await seen(pilot)))
            assert {one for one in shown if "…" not in one} == names
            assert shown == names or width == 56, "only three columns in the least room are shortened"


async def test_a_tall_drawing_follows_the_cursor_and_the_wheel(alone):
    tasks = [Task("root"), *(Task(f"leaf{number}", deps=("root",)) for number in range(12))]
    async with alone(graph := GraphView(), (40, 8)) as pilot:
        graph.show(status_of(tasks))
        graph.move("last")
        assert "▸ ○ leaf11" in await seen(pilot) and "leaf2" not in await seen(pilot)
        drawing = graph.query_one(Drawing)
        drawing.post_message(events.MouseScrollUp(drawing, 1, 1, 0, 0, 0, False, False, False))
        assert "▸ ○ leaf2" in await seen(pilot)


async def test_a_large_run_lists_its_work_together_and_then_what_could_start(alone):
    tasks = [
        Task(f"c{chain}-{n}", deps=(f"c{chain}-{n - 1}",) * bool(n)) for chain in range(10) for n in range(20)
    ]
    states = {f"c{chain}-0": "merged" for chain in range(9)} | {"c8-1": "failed", "c2-1": "running"}
    async with alone(graph := GraphView(), (34, 5)) as pilot:
        graph.show(status_of(tasks, states))
        graph.move("first")
        assert re.findall(r"finished|(?<=[●✗○] )\S+", await seen(pilot)) == [
            "finished",
            "c2-1",
            "c8-1",
            "c0-1",
            "c1-1",
        ]


async def test_a_finished_pattern_shows_its_outcome_and_not_an_attempt_that_lost(alone):
    async with alone(graph := GraphView()) as pilot:
        states = dict.fromkeys(fan_out(20).run.tasks, "merged") | {"lint:0": "skipped"}
        graph.show(fan_out(20, states))
        assert "✓ lint [20/20]" in await seen(pilot)


async def test_left_and_right_follow_edges_and_find_their_way_back(alone):
    async with alone(graph := GraphView()):
        graph.show(status_of(tasks_of("a b:a c:a d:b,c")))
        graph.select("c")
        trail = []
        for direction in ("right", "right", "left", "left", "left", "right"):
            graph.move(direction)
            trail.append(graph.selected)
        assert trail == ["d", "d", "c", "a", "a", "c"]


async def test_a_group_is_folded_and_stands_for_its_most_urgent_task(alone):
    async with alone(graph := GraphView()) as pilot:
        graph.show(
            fan_out(500, {"list": "merged", "lint:3": "merged", "lint:5": "running", "lint:7": "failed"})
        )
        assert "✗ lint [1/500]" in await seen(pilot)
        assert graph.selected == "lint:7"
        assert graph.toggle_fold()
        assert "lint:8" in await seen(pilot)
        assert graph.toggle_fold()
        assert "lint:8" not in await seen(pilot)


async def test_the_finished_part_folds_and_the_selection_stays_on_its_task(alone):
    tasks = random_tasks(20)
    async with alone(graph := GraphView()) as pilot:
        graph.show(status_of(tasks, {"t0": "running"}))
        graph.show(status_of(tasks, {f"t{number}": "merged" for number in range(6)}))
        assert "finished [6]" in await seen(pilot)
        assert graph.selected == "t0"
        graph.toggle_fold()
        assert "finished" not in await seen(pilot)


async def test_the_filter_looks_into_folds_and_says_when_nothing_matches(alone):
    async with alone(graph := GraphView()) as pilot:
        graph.show(fan_out(50, {"lint:42": "failed"}))
        graph.select("sum")
        graph.set_filter("LINT failed")
        assert (await seen(pilot)).split() == ["✗", "lint:42", "failed"]
        assert graph.selected == "lint:42"
        graph.set_filter("nothing like it")
        assert "No task matches." in await seen(pilot)
        graph.move("down")
        graph.set_filter("")
        assert "lint [0/50]" in await seen(pilot)


async def test_the_list_says_what_each_task_waits_for(alone):
    async with alone(graph := GraphView(), (100, 10)) as pilot:
        graph.show(auth())
        graph.toggle_list()
        text = await seen(pilot)
        assert "▸" not in text
        assert "waits for lock npm, held by api" in text
        assert "waits for oauth, ui, seed" in text


@pytest.mark.parametrize("occurrence", [0, -1], ids=["drawing", "list"])
async def test_a_click_selects(alone, occurrence):
    async with alone(graph := GraphView(), (100, 30)) as pilot:
        graph.show(auth())
        lines = (await seen(pilot)).splitlines()
        y, line = [(y, line) for y, line in enumerate(lines) if "○ Sign in" in line][occurrence]
        await pilot.click(offset=(line.index("○ Sign in"), y))
        assert graph.selected == "oauth"


async def test_wide_characters_keep_the_columns_and_titles_stay_text(alone):
    title = "[bold red]x[/] \x1b[31mred\x1b]0;title\x07"
    tasks = [Task("a", title), *tasks_of("日本語のタスク:a 🚀go:a plain:a z:日本語のタスク,🚀go,plain")]
    async with alone(graph := GraphView(), (90, 9)) as pilot:
        graph.show(status_of(tasks))
        text = await seen(pilot)
        joins = [line[: max(map(line.rfind, "┬┤╯┯┭┮"))] for line in text.splitlines()[:3]]
        assert len(set(map(cell_len, joins))) == 1
        assert "[bold red]x[/] red" in text
        assert "\x1b" not in text


async def test_a_preview_shows_its_new_task_even_inside_a_large_group(alone):
    tasks = dict(fan_out(30).run.tasks) | {"piece": Task("piece", deps=("list",), group="lint")}
    async with alone(graph := GraphView(), (60, 40)) as pilot:
        graph.show_tasks(tasks, "piece")
        assert "↳ piece" in await seen(pilot)
        graph.show_tasks(tasks, "piece", fan_out(30, {"list": "merged"}))
        assert "↳ piece" in await seen(pilot) and "✓ list" in await seen(pilot)


@pytest.mark.parametrize("size", [(1, 1), (8, 2), (20, 4)])
async def test_hardly_any_room_does_no_harm(alone, size):
    async with alone(graph := GraphView(), size) as pilot:
        for status in (auth(), under_way(200), status_of([Task("only")])):
            graph.show(status)
            graph.move("last")
            assert len((await seen(pilot)).splitlines()) == size[1]
