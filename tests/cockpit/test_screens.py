"""Every screen at both sizes. `DAGMUX_PICTURES=FOLDER` also saves a picture of each."""

import os

import pytest
from msgspec.structs import replace

from dagmux.config.model import UiConfig
from dagmux.run import causes
from dagmux.run.evidence import Collision
from dagmux.run.state import Decision
from tests.cockpit.test_several_runs import with_a_second_run
from tests.support.cockpit import seated
from tests.support.runs import NOW
from tests.support.snapshots import SIZES, assert_snapshot, save_picture, screen_text

PLAN = "# Sessions\n\n- Add `createSession()`\n- Sign tokens with jose\n\n```\nPOST /session\n```"


def troubled(desk):
    collision = Collision(("api", "ui"), ("src/routes.ts",))
    desk.change(
        "head", state="deadlocked", reason="seed failed, and e2e waits for it", collisions=(collision,)
    )


def with_history(desk):
    old = replace(desk.run, setup=replace(desk.run.setup, name="search"), decisions={})
    desk.others = [replace(old, head=replace(old.head, state="landed", ended=NOW - 3 * 86400))]
    (desk.repo.root / "TODO.md").write_text("- [ ] Add a cart\n- [ ] Add a checkout\n")
    (desk.repo.root / "plan.toml").write_text(
        'goal = "Send receipts."\n[[task]]\nid = "mail"\nrun = "true"\n'
    )


def with_other_runs(desk):
    asked = Decision("api", "question", "api", "Which browser?", "Which browser?", opened=NOW - 40)
    with_a_second_run(desk, asked)


def over_budget(desk):
    why = causes.Budget("$1.90 is spent, of a budget of $1.50")
    desk.only(Decision.caused_by("start", "start", None, why))


SCENES = {
    "main": (None, "", "jose"),
    "main-diff": (None, "tab", "SignIn"),
    "main-log": (None, "shift+tab", "holds lock"),
    "main-pending": (None, "l", "callback"),
    "main-troubled": (troubled, "", "jose"),
    "main-complete": (lambda desk: desk.complete(), "", "complete"),
    "gate": (lambda desk: desk.at_gate(), "", "Start this plan?"),
    "failure": (None, "space", "jose"),
    "review": (None, "space space", "SignIn"),
    "review-details": (None, "space space tab", "12 passed"),
    "review-reject": (None, "space space ] j c N o enter n", "1 comment will"),
    "plan": (lambda desk: desk.asking("plan", "Sessions", PLAN), "space", "POST"),
    "question": (
        lambda desk: desk.asking("question", "Cookie?", "Cookie or `Bearer` token?"),
        "space",
        "jose",
    ),
    "permission": (lambda desk: desk.asking_permission(), "space", "jose"),
    "typing": (None, "i", "jose"),
    "split": (lambda desk: desk.splitting(), "space", "Sequential"),
    "judge": (lambda desk: desk.judging(), "space", "useState"),
    "budget": (over_budget, "space", "Budget"),
    "landing": (lambda desk: desk.complete(), "space", "SignIn"),
    "diff": (None, "d", "SignIn"),
    "confirm": (None, "S", "skip them too"),
    "new-task": (None, "I H i tab space", "[x]"),
    "edit-task": (None, "l e", "Edit oauth"),
    "help": (None, "?", "Keys"),
    "palette": (None, ": s l", "Add a slot"),
    "report": (None, "R", "Merged"),
    "main-talk": (None, "shift+tab shift+tab", "You"),
    "main-several": (with_other_runs, "", "jose"),
    "all": (with_other_runs, "O", "jose"),
    "home": (with_history, "H", "receipts"),
}


def check(app, name):
    if folder := os.environ.get("DAGMUX_PICTURES"):
        save_picture(app, f"{folder}/{name}-{app.size.width}.png")
    is_covered = name in ("help", "new-task", "edit-task", "palette")
    assert is_covered or "shop (main) ›" in screen_text(app), (
        "every screen names its repository and base branch"
    )
    assert_snapshot(app, f"cockpit-{name}")


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("name", SCENES)
async def test_screen(desk, name, size):
    arrange, keys, awaited = SCENES[name]
    if arrange:
        arrange(desk)
    async with seated(desk, size) as seat:
        if name.startswith(("main", "confirm", "new", "edit", "help", "palette")) and name != "main-complete":
            await seat.sees("jose")
        await seat.press(*keys.split())
        await seat.sees(awaited)
        await seat.settle()
        check(seat.app, name)


@pytest.mark.parametrize("size", SIZES, ids=str)
async def test_home_with_nothing(desk, size):
    desk.run = None
    async with seated(desk, size, run=None) as seat:
        await seat.sees("No run yet")
        check(seat.app, "home-empty")


async def test_ascii_mode_draws_nothing_else(desk):
    async with seated(desk, ui=UiConfig(ascii=True)) as seat:
        for key in ("space", "space", "n", "escape", "?"):
            assert seat.text.isascii()
            await seat.press(key)
