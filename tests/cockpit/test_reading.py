"""What matters most is what is in view, also at 80x24."""

import pytest
from msgspec.structs import replace

from dagmux.base.text import gist
from dagmux.errors import Refused
from dagmux.locks.survey import LockView
from dagmux.plan.model import Pick
from dagmux.run import causes
from dagmux_tui import cockpit
from dagmux_tui.widgets.files import shortened
from tests.support.cockpit import seated

FAILURE = "Its program exited with code 3. Its last lines:\n" + "noise\n" * 60 + "No space left\n"


@pytest.mark.parametrize(
    ("report", "short"),
    [
        ("", ""),
        ("It was stopped. Retry it.", "It was stopped. Retry it."),
        (FAILURE, "Its program exited with code 3: No space left"),
        ("`make` failed:\nmake: not found\nExit code 127.", "`make` failed: make: not found"),
        ("`false` failed:\nExit code 1.", "`false` failed: Exit code 1."),
        ("`make v1.2` failed:\ncc -c a.c\n  a.c:1: oops\n\n", "`make v1.2` failed: a.c:1: oops"),
    ],
)
def test_the_gist_of_a_report_is_its_cause_and_its_last_line(report, short):
    assert gist(report) == short


async def test_a_failure_shows_its_cause_the_end_of_its_output_and_who_waits(desk):
    desk.change("decisions", "seed", summary="failed: Its program exited", detail=FAILURE)
    async with seated(desk) as seat:
        await seat.press("space")
        await seat.sees("No space left")
        assert "exited with code 3" in seat.text
        assert "Waiting for it: e2e" in seat.text


@pytest.mark.parametrize(("activity", "panes"), [("dead", 0), ("idle", 1)])
async def test_a_failure_has_the_pane_too_only_where_it_does_not_quote_it(desk, activity, panes):
    desk.change("workers", "w5", activity=activity, detail="exited with code 3")
    desk.change("decisions", "seed", summary="failed: Its program exited", detail=FAILURE)
    async with seated(desk, (160, 48)) as seat:
        await seat.press("space")
        await seat.sees("No space left")
        assert (seat.text.count("╭"), seat.text.count("exited with code 3")) == (1 + panes, 1)


async def test_a_narrow_queue_says_the_kind_in_place_of_a_few_letters(desk):
    desk.needing_attention(causes.Idle(""), "release")
    async with seated(desk, (60, 24)) as seat:
        assert "! Changelog a…  idle" in seat.text
        await seat.pilot.resize_terminal(160, 48)
        await seat.sees("release  idle without a report")


async def test_each_candidate_is_compared_with_the_judges_choice(desk):
    desk.judging()
    desk.change("tasks", "docs", pick=Pick(("api", "ui", "types"), merge=True))
    async with seated(desk) as seat:
        await seat.press("space", "tab", "tab")
        left, right = next(row for row in seat.text.splitlines() if "►" in row).split("╮╭")
        assert "ui · ✓ wins" in left and "► api" in right


async def test_a_diff_shows_where_it_cuts_a_line_and_can_have_the_whole_width(desk):
    async with seated(desk) as seat:
        await seat.press("d")
        await seat.sees("useState<string | n…")
        await seat.press(*"]jjjjjc", *"Why?", "enter")
        assert "…  ◂ Why?" in seat.text
        await seat.press("f")
        assert "useState<string | null>(null);  ◂ Why?" in seat.text


def test_files_of_one_name_keep_what_tells_them_apart():
    paths = ["src/checkout/main.py", "src/payments/main.py", "src/payments/refunds.py"]
    assert [shortened(path, 14, {"main.py"}) for path in paths] == [
        "check…/main.py",
        "payme…/main.py",
        "…/refunds.py",
    ]


async def test_a_pull_request_stays_in_view_while_the_run_goes_on(desk):
    desk.change("head", pull_requests=("https://example.invalid/pull/7",))
    async with seated(desk) as seat:
        assert "Pull request: https://example.invalid/pull/7" in seat.text


async def test_the_queue_has_room_for_the_command_that_is_asked_for(desk):
    desk.asking_permission()
    async with seated(desk) as seat:
        assert "allow?  rm -rf d" in seat.text


async def test_free_slots_give_way_before_what_the_holders_do(desk):
    desk.change("head", slots=9)
    desk.locks = []
    async with seated(desk) as seat:
        row = seat.text.splitlines()[1]
        assert "slots 3/9" in row
        assert "ui review" in row


async def test_a_slot_says_that_its_holder_waits_for_a_ruling(desk):
    desk.splitting()
    async with seated(desk) as seat:
        assert "api split" in seat.text.splitlines()[1]


async def test_a_second_review_offers_what_is_new(desk):
    async with seated(desk) as seat:
        await seat.press("space", "space")
        assert "v what's new" in seat.text


async def test_the_judges_verdict_is_said_once(desk):
    desk.judging()
    desk.change("progress", "docs", summary="The judge picked ui. It is faster.")
    async with seated(desk) as seat:
        await seat.press("space")
        assert seat.text.count("The judge picked ui.") == seat.text.count("It is faster.") == 1


async def test_the_timeline_opens_on_the_selected_task(desk):
    async with seated(desk) as seat:
        task = seat.app.screen.subject
        await seat.press("t", "tab")
        assert f"Events of {task}" in seat.text


async def test_a_file_name_takes_one_line(desk):
    async with seated(desk) as seat:
        await seat.press("ctrl+s", "ctrl+j")
        assert seat.toasts == ["This takes one line."]


async def test_a_toast_does_not_follow_the_operator_to_the_next_screen(desk):
    async with seated(desk) as seat:
        await seat.press("u")
        assert seat.toasts == ["Done."]
        await seat.press("space")
        assert seat.toasts == []


@pytest.mark.parametrize(("seconds", "left"), [(600, ["No."]), (0, [])])
async def test_only_a_fresh_error_outlives_a_key(desk, monkeypatch, seconds, left):
    monkeypatch.setattr(cockpit, "_ERROR_SECONDS", seconds)
    desk.refusal = Refused("No.")
    async with seated(desk) as seat:
        await seat.press("p", "j")
        assert seat.toasts == left


async def test_a_task_is_never_shown_with_the_outline_of_another(desk):
    async with seated(desk) as seat:
        await seat.press("j")
        await seat.sees("callback")
        await seat.press("k")
        await seat.sees("jose")
        await seat.press("G")
        await seat.sees("Changelog and version")
        assert "callback" not in seat.text


async def test_the_row_of_locks_is_back_after_resizing_behind_a_decision(desk):
    desk.locks = [LockView("npm-and-the-database", "api", ("docs", "oauth", "e2e"))]
    async with seated(desk) as seat:
        await seat.press("space")
        for size in ((160, 48), (80, 24)):
            await seat.pilot.resize_terminal(*size)
            await seat.settle()
        await seat.press("escape")
        await seat.sees("npm-and-the-database: api, then docs")


@pytest.mark.parametrize(
    ("state", "why"), [("approved", causes.Parked("It cannot go on.")), ("checking", causes.Timeout(5))]
)
async def test_a_merge_or_a_checker_that_needs_you_does_not_look_well(desk, state, why):
    desk.locks = []
    desk.change("progress", "api", state=state)
    desk.needing_attention(why)
    cause = "cannot merge" if state == "approved" else "timeout"
    async with seated(desk) as seat:
        assert f"! api {cause}" in seat.text.splitlines()[1]
        assert seat.text.count(cause[:6]) >= 2


async def test_a_long_id_keeps_its_end_and_leaves_room_for_the_state(desk):
    id = "migrate-the-legacy-billing-tables-to-the-new-ledger-017"
    task, progress = replace(desk.run.tasks["api"], id=id, deps=()), desk.run.progress["api"]
    worker = replace(desk.run.workers["w2"], task=id)
    desk.run = replace(desk.run, tasks={id: task}, progress={id: progress}, workers={"w2": worker})
    desk.locks = []
    desk.needing_attention(causes.Timeout(5), id)
    async with seated(desk) as seat:
        assert "-017 3m" in seat.text.splitlines()[1]
        await seat.sees("-017 ")
        await seat.press("space")
        assert "Session e" in seat.text.splitlines()[0]


@pytest.mark.parametrize("word", ["running", "working"])
async def test_the_filter_knows_a_state_by_its_word_on_the_screen_too(desk, word):
    async with seated(desk) as seat:
        await seat.press("/", *word, "enter")
        assert "Session endpoints" in seat.text
        assert "No task matches" not in seat.text and "schema" not in seat.text
