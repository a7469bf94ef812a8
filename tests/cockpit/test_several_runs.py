"""A repository's runs share the main screen, and its queue of decisions."""

from msgspec.structs import replace

from dagmux.config.model import UiConfig
from dagmux.plan.model import Task
from dagmux.run import requests
from dagmux.run.state import Decision, Progress, Worker
from tests.support.cockpit import seated
from tests.support.runs import NOW


def with_a_second_run(desk, *decisions):
    """The run `fix` has one task, whose id is also that of a task in `auth`."""
    desk.others = [
        replace(
            desk.run,
            setup=replace(desk.run.setup, name="fix", base="release-2"),
            tasks={"api": Task("api", title="Fix the login test", prompt="Fix it.")},
            progress={"api": Progress("running", NOW - 120, worker="w1")},
            workers={"w1": Worker("w1", "api", "/trees/w1", 4010, "claude", activity="working")},
            decisions={decision.id: decision for decision in decisions},
        )
    ]


async def test_the_cursor_goes_from_the_graph_into_the_list_and_keys_act_on_that_run(desk):
    with_a_second_run(desk)
    async with seated(desk, (160, 48)) as seat:
        assert "Sessions and other runs" in seat.text
        await seat.press("G", "j")
        assert seat.text.startswith(" shop (release-2) › fix")
        await seat.press("m", *"hi", "enter")
        await seat.press("k", "p")
        assert desk.sent == [requests.Send("api", "hi"), requests.Pause()]
        assert desk.sent_to == ["fix", "auth"]


async def test_one_queue_holds_the_decisions_of_every_run_in_one_order(desk):
    desk.change("setup", config=replace(desk.run.config, ui=UiConfig(queue="oldest")))
    with_a_second_run(desk, Decision("api", "question", "api", "Which?", "Which?", opened=NOW - 9000))
    async with seated(desk) as seat:
        assert "3 need you" in seat.text
        await seat.press("space")
        assert "shop (release-2) ›" in seat.text
        assert "1 of 3" in seat.text
        await seat.press("y")
        assert (desk.sent, desk.sent_to) == ([requests.Approve("api", rev=1)], ["fix"])


async def test_one_key_visits_each_agent_that_needs_you(desk):
    with_a_second_run(desk, Decision("api", "question", "api", "Which?", "Which?", opened=NOW))
    async with seated(desk) as seat:
        visited = []
        for _ in range(4):
            await seat.press("N")
            visited.append((seat.app.screen.run.name, seat.app.screen.subject))
        assert visited == [("auth", "ui"), ("auth", "seed"), ("fix", "api"), ("auth", "ui")]


async def test_a_message_goes_to_the_run_that_was_selected_though_its_row_has_gone(desk):
    with_a_second_run(desk)
    async with seated(desk) as seat:
        await seat.press("G", "j", "m", *"hi")
        desk.others = [replace(desk.others[0], head=replace(desk.run.head, state="landed"))]
        await seat.refresh()
        await seat.press("enter")
        assert desk.sent_to == ["fix"]


async def test_what_was_typed_for_one_run_is_not_offered_for_another(desk):
    with_a_second_run(desk)
    async with seated(desk) as seat:
        await seat.press("m", *"secret", "escape", "G", "j", "m")
        assert "secret" not in seat.text
