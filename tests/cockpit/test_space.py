"""Each panel gets the room that its content needs, and keys move the divider."""

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dagmux.plan.model import Task
from dagmux.run import requests
from dagmux.run.state import Progress
from dagmux_tui.widgets.sizing import STEP, shares
from tests.support.cockpit import seated


def size_of(seat, id):
    return seat.app.screen.query_one({"plan": "GraphView", "files": "FileList"}.get(id, f"#{id}")).outer_size


def only_api(desk):
    run = desk.run
    tasks, progress = {"api": replace(run.tasks["api"], deps=())}, {"api": run.progress["api"]}
    desk.run = replace(run, tasks=tasks, progress=progress, workers={"w2": run.workers["w2"]}, decisions={})
    desk.locks = []


@given(st.lists(st.integers(0, 60), min_size=1, max_size=4), st.integers(0, 100))
def test_no_panel_is_cut_while_another_has_more_than_it_or_rows_are_left(wanted, total):
    given = shares(wanted, total)
    assert sum(given) == min(total, sum(wanted))
    assert all(got == want or got >= max(given) - 1 for got, want in zip(given, wanted, strict=True))


async def test_a_short_list_leaves_the_width_to_the_preview(desk):
    only_api(desk)
    async with seated(desk, (80, 24)) as seat:
        assert (size_of(seat, "inspector").width, size_of(seat, "plan").height) == (80, 4)
        await seat.pilot.resize_terminal(240, 60)
        await seat.until(lambda: size_of(seat, "inspector").width > 180)


async def test_the_preview_keeps_its_size_as_decisions_come_and_go(desk):
    only_api(desk)
    async with seated(desk) as seat:
        before = size_of(seat, "inspector")
        desk.asking("question", "A long question " * 20)
        await seat.refresh()
        assert "Needs you" in seat.text
        assert size_of(seat, "inspector") == before


async def test_keys_move_the_divider_and_it_stays_there(desk):
    async with seated(desk, (160, 48)) as seat:
        before = size_of(seat, "plan").width
        await seat.press("<", "<", ">")
        assert size_of(seat, "plan").width == before - STEP
        await seat.press("d")
        files = size_of(seat, "files").width
        await seat.press(">", "escape", "d")
        assert size_of(seat, "files").width == files + STEP


async def test_a_task_that_was_just_added_is_selected(desk, monkeypatch):
    monkeypatch.setattr("dagmux.agents.registry.require", lambda *_: None)
    take = desk.request

    def add(name, request):
        assert isinstance(request, requests.Add)
        task: Task = request.task
        run = desk.run
        desk.run = replace(
            run, tasks=run.tasks | {task.id: task}, progress=run.progress | {task.id: Progress()}
        )
        return take(name, request)

    desk.request = add
    async with seated(desk) as seat:
        await seat.press(":", *"new_task", "enter", *"Tidy up", "enter")
        await seat.refresh()
        assert seat.app.screen.subject == "tidy-up"
