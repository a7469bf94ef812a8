"""Which request each key of a decision sends."""

import pytest

from dagmux.errors import Refused
from dagmux.git.large_files import NOT_SHOWN
from dagmux.plan.model import BaseConflict
from dagmux.run import causes
from dagmux.run.evidence import CheckResult
from dagmux.run.requests import Abort, Answer, Approve, Land, Reject, Retry, Skip, Slots, Stop, Sync
from dagmux.run.state import Decision
from tests.support.cockpit import Desk, seated


def asking(kind):
    return lambda desk: desk.asking(kind, "Well?", "Well?")


def attention(why):
    return lambda desk: desk.needing_attention(why)


def as_it_is(desk):
    pass


def with_message(desk):
    desk.change("progress", "ui", commit_message="Add the form")


RULINGS = [
    (Desk.at_gate, "y", [Approve("start", rev=7)]),
    (Desk.at_gate, "+ + - y", [Slots(4), Slots(5), Slots(4), Approve("start", rev=7)]),
    (Desk.at_gate, "A y", [Abort()]),
    (as_it_is, "space space y", [Approve("ui", rev=1)]),
    (with_message, "space space m end s enter", [Approve("ui", rev=1, commit_message="Add the forms")]),
    (as_it_is, "space space n N o enter", [Reject("ui", "No", 1)]),
    (as_it_is, "space space n enter escape escape", []),
    (as_it_is, "space r", [Retry("seed")]),
    (as_it_is, "space y", [Approve("seed", rev=1)]),
    (as_it_is, "space n G o enter", [Reject("seed", "Go", 1)]),
    (as_it_is, "space F y", [Retry("seed", fresh=True)]),
    (as_it_is, "space S a", [Skip("seed", cascade=True)]),
    (as_it_is, "space S n escape", []),
    (asking("plan"), "space y", [Approve("api", rev=3)]),
    (asking("plan"), "space Y o k enter", [Approve("api", "ok", 3)]),
    (asking("question"), "space a 4 ctrl+j 2 enter", [Answer("api", "4\n2", 3)]),
    (attention(causes.Silent(10)), "space y", [Approve("api", rev=3)]),
    (attention(causes.Unknown("its hooks are silent")), "space y", [Approve("api", rev=3)]),
    (attention(causes.Timeout(10)), "space X y", [Stop("api")]),
    (Desk.asking_permission, "space y", [Approve("api", rev=3)]),
    (Desk.asking_permission, "space n enter", [Reject("api", "", 3)]),
    (Desk.splitting, "space y", [Approve("refresh", rev=1)]),
    (Desk.judging, "space y", [Approve("docs", rev=2)]),
    (Desk.judging, "space tab x y", [Approve("docs", rev=2, winners=("api",))]),
]


@pytest.mark.parametrize(("arrange", "keys", "sent"), RULINGS, ids=[ruling[1] for ruling in RULINGS])
async def test_keys_send_the_ruling_and_lead_back(desk, arrange, keys, sent):
    arrange(desk)
    async with seated(desk) as seat:
        await seat.press(*keys.split())
        assert (desk.sent, seat.screen) == (sent, "MainPage")


@pytest.mark.parametrize(
    ("keys", "how"),
    [
        ("y", {}),
        ("s", {"squash": True}),
        (("m", "M", "enter"), {"squash": True, "message": "M"}),
        ("py", {"pr": True}),
        ("pa", {"pr": True, "squash": True}),
        (("b", "x", "enter", "y"), {"pr": True, "branch": "x"}),
        ("Fy", {"pr": True, "force_push": True}),
    ],
)
async def test_gate_2_lands_the_commit_that_it_showed(desk, keys, how):
    desk.complete()
    async with seated(desk) as seat:
        await seat.press("space")
        desk.change("head", tip=desk.first)
        await seat.refresh()
        assert "More has merged" in seat.text
        await seat.press(*keys)
        assert desk.sent == [Land(desk.second, **how)]


@pytest.mark.parametrize("key", "pP")
async def test_gate_2_asks_before_it_pushes(desk, key):
    desk.complete()
    async with seated(desk) as seat:
        await seat.press("space", key, "n")
        assert (desk.sent, seat.screen) == ([], "LandingPage")


async def test_gate_2_brings_in_a_base_that_has_moved(desk):
    desk.complete()
    desk.commit({"NEWS": "moved\n"})
    async with seated(desk) as seat:
        await seat.press("space")
        assert (desk.sent, seat.screen) == ([Sync()], "LandingPage")


async def test_gate_2_keeps_a_subject_apart_from_its_body(desk):
    desk.complete()
    desk.change("progress", next(iter(desk.run.tasks)), commit_message="Add it\n\nWe need it.")
    async with seated(desk, size=(160, 48)) as seat:
        await seat.press("space")
        assert "Add it  " in seat.text and "  We need it." in seat.text


async def test_gate_2_names_the_task_that_resolves_a_conflict_with_the_base(desk):
    desk.complete()
    async with seated(desk, size=(160, 48)) as seat:
        await seat.press("space")
        desk.change("tasks", "docs", resolves=BaseConflict("onto", "start", "commit"))
        desk.change("progress", "docs", state="running")
        await seat.refresh()
        assert "the task docs resolves that" in seat.text


async def test_a_dialog_that_cannot_be_relayed_points_to_the_pane(desk):
    desk.asking_permission(relayed=False)
    async with seated(desk) as seat:
        await seat.press("space", "y")
        assert desk.sent == []
        assert seat.toasts == ["Answer this in the pane: i types into it, and Enter attaches."]


async def test_a_decision_that_changes_under_the_operator_is_refused_until_it_is_shown_anew(desk):
    async with seated(desk) as seat:
        await seat.press("space", "space")
        desk.change("decisions", "ui", rev=2)
        desk.change("progress", "ui", summary="Quite another change.")
        await seat.refresh()
        await seat.press("y")
        assert desk.sent == []
        assert "This has changed since you opened it" in seat.text
        assert "another change" not in seat.text
        await seat.press("space")
        assert "another change" in seat.text
        await seat.press("y")
        assert desk.sent == [Approve("ui", rev=2)]


async def test_a_decision_taken_elsewhere_says_so(desk):
    async with seated(desk) as seat:
        await seat.press("space")
        desk.only()
        await seat.refresh()
        await seat.press("r")
        assert (desk.sent, seat.toasts) == ([], ["This needs no decision any more."])


async def test_a_decision_that_arrives_takes_neither_the_focus_nor_a_key(desk):
    desk.only()
    async with seated(desk) as seat:
        bells = []
        seat.app.bell = lambda: bells.append(1)
        await seat.press("m", "s", "a")
        desk.only(Decision("ui", "review", "ui", "+1"))
        await seat.refresh()
        await seat.refresh()
        await seat.press("y", "enter")
        assert [(request.task, request.text) for request in desk.sent] == [("api", "say")]
        assert (seat.screen, seat.app.screen.subject, bells) == ("MainPage", "api", [1])
        assert "1 needs you" in seat.text


async def test_keys_typed_far_ahead_act_in_order(desk):
    desk.only(desk.run.decisions["ui"], Decision("api", "plan", "api", "A plan", "A plan"))
    async with seated(desk) as seat:
        seat.post("space", "n", "n", "x", "backspace", "o", "enter", "space", "y")
        await seat.until(lambda: len(desk.sent) == 2)
        assert desk.sent == [Reject("api", "no", 1), Approve("ui", rev=1)]  # More work waits for `api`.


async def test_comments_go_back_as_one_message_and_outlive_a_refusal(desk):
    async with seated(desk) as seat:
        await seat.press("space", "space", "]", "c", *"Why", "enter", "j", "j", "c", *"Typo", "enter")
        desk.refusal = Refused("[red]Not now.", "Try again.")
        await seat.press("n", *"Two", "enter")
        assert seat.toasts == ["[red]Not now.\nTry again."]
        desk.refusal = None
        await seat.press("space", "space", "n", "enter")
        code = '> export const routes = ["/", "/sign-in"];'
        assert (
            desk.sent == [Reject("ui", f"Two\n\nsrc/routes.ts\nWhy\n\nsrc/routes.ts:1\n{code}\nTypo", 1)] * 2
        )
        assert (seat.app.live.comments["ui"], seat.app.live.drafts) == ({}, {})


async def test_approving_asks_before_it_drops_comments(desk):
    async with seated(desk) as seat:
        await seat.press("space", "space", "c", "x", "enter", "y")
        assert (desk.sent, seat.screen) == ([], "Confirm")
        await seat.press("y")
        assert desk.sent == [Approve("ui", rev=1)]


async def test_a_review_shows_what_changed_since_the_last(desk):
    async with seated(desk) as seat:
        await seat.press("space", "space", "v")
        assert [file.path for file in seat.app.screen.diff.files] == ["src/routes.ts"]
        await seat.press("v")
        assert len(seat.app.screen.diff.files) == 3


async def test_a_result_is_read_from_its_file(desk):
    desk.change("tasks", "ui", result="findings.md")
    folder = desk.repo.run("auth").results("ui")
    folder.mkdir(parents=True)
    (folder / "findings.md").write_text("# The cache is stale\n")
    async with seated(desk) as seat:
        await seat.press("space", "space")
        assert "# The cache is stale" in seat.text


async def test_an_answer_typed_straight_away_loses_no_letter(desk):
    desk.asking("question", "Which palette?")
    async with seated(desk) as seat:
        await seat.press("space", *"ocean, not grey", "enter")
        assert desk.sent == [Answer("api", "ocean, not grey", 3)]


async def test_the_operator_picks_for_a_judge_that_failed(desk):
    desk.judging()
    desk.change("progress", "docs", state="failed", winners=())
    desk.change("decisions", "docs", kind="failure")
    async with seated(desk) as seat:
        await seat.press("space", "w", "y")
        assert seat.toasts == ["Mark a winner first."]
        await seat.press("x", "y")
        assert (desk.sent, seat.screen) == ([Approve("docs", rev=2, winners=("api",))], "MainPage")


async def test_no_heading_offers_space_while_keys_go_to_a_pane(desk):
    async with seated(desk) as seat:
        await seat.sees("jose")
        await seat.press("i")
        assert "2 need you" in seat.text and "Space" not in seat.text
        await seat.press("ctrl+q")
        await seat.sees("2 need you (Space)")
        others = desk.run.decisions.values()
        desk.asking_permission(relayed=False)
        desk.only(*others, *desk.run.decisions.values())
        await seat.refresh()
        await seat.press("o")
        await seat.sees("(Space)")
        await seat.press("i")
        assert seat.screen == "TypeInPanePage" and "Space" not in seat.text


async def test_a_refused_commit_offers_a_new_message(desk):
    desk.change(
        "progress", "seed", checks=(CheckResult("commit", False, "No ticket."),), commit_message="wip"
    )
    async with seated(desk) as seat:
        await seat.press("space")
        await seat.sees("m edit message")
        await seat.press("m")
        await seat.sees("Enter check again")
        await seat.press("s", "enter")
        assert desk.sent == [Approve("seed", rev=1, commit_message="wips")]


async def test_a_low_disk_says_what_yes_does(desk):
    desk.only(Decision.caused_by("start", "start", None, causes.LowDisk("/trees", 500_000_000)))
    async with seated(desk) as seat:
        await seat.press("space")
        await seat.sees("y start tasks anyway")
        await seat.sees("Less than 500 MB of disk space is free.")


async def test_a_file_that_is_too_large_to_show_gives_its_size_on_a_small_screen(desk):
    text = f"diff --git a/big b/big\nnew file mode 100644\n{NOT_SHOWN}: a file of 8.5 MB.\n"
    async with seated(desk) as seat:
        await seat.press("space", "space")
        await seat.sees("SignIn")
        seat.app.screen.load(lambda: text)
        await seat.sees("not shown: a file of 8.5 MB.")
