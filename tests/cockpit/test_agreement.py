"""The cockpit offers what the engine takes, and counts as the command line does."""

import click
import pytest
from msgspec.structs import replace

from dagmux.plan.model import TaskState
from dagmux.run import causes, requests
from dagmux.run.query.availability import why_unavailable
from dagmux.run.state import Decision
from dagmux_cli.overview import headline
from tests.support.cockpit import seated

STATES = TaskState.__args__


async def test_a_blocked_worker_can_be_messaged(desk):
    desk.change("progress", "api", state="blocked")
    async with seated(desk) as seat:
        seat.app.select(seat.app.live, "api")
        await seat.press("m", "h", "i", "enter")
        assert desk.sent == [requests.Send("api", "hi")]


async def test_an_action_is_offered_exactly_when_the_engine_would_take_it(desk):
    asked = {
        "message": requests.Send("api", "hi"),
        "retry": requests.Retry("api"),
        "retry_fresh": requests.Retry("api", fresh=True),
        "skip": requests.Skip("api"),
        "stop": requests.Stop("api"),
        "revert": requests.Revert("api"),
    }
    async with seated(desk) as seat:
        for state in STATES:
            desk.change("progress", "api", state=state)
            await seat.refresh()
            seat.app.select(seat.app.live, "api")
            for action, request in asked.items():
                refusal = why_unavailable(desk.run, request)
                assert seat.app.screen.why_unavailable(action) == (refusal.message if refusal else "")


async def test_the_header_counts_as_status_does(desk):
    desk.change("progress", "docs", state="skipped")
    async with seated(desk, (160, 48)) as seat:
        _, _, merged, slots, *_ = click.unstyle(headline(desk.run)).split(" · ")
        assert merged in seat.text
        assert f"slots {slots.split()[0]}" in seat.text


@pytest.mark.parametrize("opener", "twcRdsH")
async def test_keys_typed_before_a_page_has_its_data_do_no_harm(desk, opener):
    async with seated(desk) as seat:
        seat.post(opener, *"jklhGg", "pagedown", "tab", "j", "escape")
        await seat.settle()
        assert (seat.app.crash, seat.screen) == (None, "MainPage")


async def test_a_run_that_is_set_aside_can_be_tried_again(desk):
    desk.only(replace(Decision.caused_by("start", "start", None, causes.Fault("KeyError('x')")), rev=4))
    async with seated(desk) as seat:
        await seat.press("space")
        assert "Set aside" in seat.text
        assert "KeyError('x')" in seat.text
        await seat.press("y")
        assert desk.sent == [requests.Approve("start", rev=4)]
