"""The main screen's keys, the task form, and following the run."""

import random

import pytest
from msgspec.structs import replace
from textual import events

from dagmux.base import upgrade
from dagmux.errors import DagmuxError, Invalid
from dagmux.plan.load import load_plan
from dagmux.plan.model import Task
from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux.run.state import Decision, Entry, Progress
from dagmux_tui.app import open_app
from dagmux_tui.cockpit import Cockpit
from dagmux_tui.framework.page import Page
from dagmux_tui.live import follower
from dagmux_tui.pages.task_form.fields import FIELDS
from dagmux_tui.widgets.text_views import RowList
from tests.support.cockpit import Desk, DeskClient, seated
from tests.support.runs import NOW, auth, run_of

HOSTILE = "[bold]日本[/ 🎉 \x1b]0;owned\x07\x1b[31m[@click=quit]"


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        ("p", requests.Pause()),
        ("u", requests.Sync()),
        ("+", requests.Slots(4)),
        ("m H i enter", requests.Send("api", "Hi")),
        ("/ s e e d enter r", requests.Retry("seed")),
    ],
)
async def test_a_key_sends_its_request(desk, keys, sent):
    async with seated(desk) as seat:
        await seat.press(*keys.split())
        assert desk.sent == [sent]


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        ("X", requests.Stop("api")),
        ("S", requests.Skip("api")),
        ("F", requests.Retry("api", fresh=True)),
        ("/ t y p e s enter U", requests.Revert("types")),
        ("A", requests.Abort()),
        ("C", requests.Clean()),
    ],
)
async def test_what_destroys_asks_first(desk, keys, sent):
    async with seated(desk) as seat:
        await seat.press(*keys.split(), "enter", "space", "n")
        assert (desk.sent, seat.screen) == ([], "MainPage")
        await seat.press(keys[-1], "y")
        assert desk.sent == [sent]


async def test_the_cursor_follows_the_work_until_the_operator_moves_it(desk):
    async with seated(desk) as seat:
        desk.change("progress", "api", state="merged")
        await seat.refresh()
        assert seat.app.screen.subject == "docs"
        await seat.press("h")
        await seat.refresh()
        assert seat.app.screen.subject == "types"


async def test_browsing_before_the_start_does_not_keep_the_cursor_from_the_work(desk):
    started = desk.run
    desk.at_gate()
    async with seated(desk) as seat:
        await seat.press("escape", "G")
        await seat.refresh()
        assert seat.app.screen.subject == "release"
        desk.run = started
        await seat.refresh()
        assert seat.app.screen.subject == "api"


async def test_the_wall_opens_the_decision_of_its_tile(desk):
    async with seated(desk) as seat:
        await seat.press("/", *"ui review", "enter", "w", "o", "y")
        assert (desk.sent, seat.screen) == ([requests.Approve("ui", rev=1)], "WallPage")


async def test_the_filter_narrows_as_it_is_typed_and_escape_clears_it(desk):
    async with seated(desk) as seat:
        await seat.press("/", *"brow")
        assert "Changelog" not in seat.text
        await seat.press("enter")
        assert seat.app.screen.subject == "e2e"
        await seat.press("escape")
        assert "Changelog" in seat.text


async def test_a_new_task_takes_a_pasted_prompt_and_its_dependencies(desk, monkeypatch):
    monkeypatch.setattr("dagmux.agents.registry.require", lambda *_: None)
    async with seated(desk) as seat:
        await seat.press("I")
        seat.app.post_message(events.Paste("Add a logout\r\nbutton\x1b[2J"))
        await seat.press("tab", "space", "j", "space", "tab", *"a.ts 'b c'", "enter")
        task = Task("add-a-logout", prompt="Add a logout\nbutton", deps=("api", "ui"), files=("a.ts", "b c"))
        assert (desk.sent, seat.screen) == ([requests.Add(task)], "MainPage")


async def test_an_edit_changes_only_what_was_touched_and_a_refusal_keeps_the_form(desk):
    desk.change("tasks", "oauth", title="With \x1b[1m an escape", files=("it's here/*",), minutes=7)
    async with seated(desk) as seat:
        desk.refusal = Invalid("That makes a cycle.")
        await seat.press("l", "e", "!", "enter")
        assert "That makes a cycle." in seat.text
        assert "e2e  Browser" not in seat.text
        desk.refusal = None
        await seat.press("enter")
        before = desk.run.tasks["oauth"]
        assert desk.sent[-1] == requests.Edit(replace(before, prompt=f"{before.prompt}!"))
        assert seat.screen == "MainPage"


async def test_an_edit_sets_and_clears_review_locks_and_minutes(desk):
    desk.change("tasks", "oauth", minutes=7, review="agent")
    before, to_review = desk.run.tasks["oauth"], ["shift+tab"] * 4
    async with seated(desk) as seat:
        await seat.press("l", "e", *to_review, "ctrl+u", "tab", *"db, npm", "tab", *".5", "enter")
        assert desk.sent == [requests.Edit(replace(before, review=None, locks=("db", "npm"), minutes=7.5))]


@pytest.mark.parametrize(
    ("key", "text"),
    [("review", "me"), ("locks", "'db"), *(("minutes", text) for text in ("1h", "-1", "nan", "inf"))],
)
def test_a_field_names_itself_in_a_mistake(key, text):
    with pytest.raises(Invalid, match=f"^{key}: "):
        FIELDS[key].read(text)


async def test_a_mistake_takes_the_cursor_to_its_field(desk):
    async with seated(desk) as seat:
        await seat.press("l", "e", *["shift+tab"] * 4, "x", "tab", "tab", "enter")
        await seat.press("ctrl+u", *"auto", "enter")
        assert desk.sent == [requests.Edit(replace(desk.run.tasks["oauth"], review="auto"))]


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_the_form_of_a_large_run_shows_every_field_and_reaches_the_last_task(desk, size):
    more = {f"t{n}": Task(f"t{n}", prompt="More") for n in range(200)}
    progress = desk.run.progress | dict.fromkeys(more, Progress())
    desk.run = replace(desk.run, tasks=desk.run.tasks | more, progress=progress)
    async with seated(desk, size) as seat:
        await seat.press("I", "G", "tab", "G", "space")
        assert all(text in seat.text for text in ("prompt    G", "[x] More  t199", "a shell command"))


async def test_a_full_form_shows_its_mistake_at_80x24(desk):
    desk.change("tasks", "release", prompt="Line\n" * 20, verify=("a", "b", "c", "d"), deps=("e2e",))
    async with seated(desk) as seat:
        await seat.press("G", "e")
        assert "after     [x] Browser tests  e2e" in seat.text
        await seat.press("shift+tab", "shift+tab", "x", "enter")
        await seat.sees("Write a number")
        assert desk.sent == []


async def test_the_plan_is_saved_as_toml_and_a_file_is_replaced_only_on_request(desk):
    for id in desk.run.tasks:
        desk.change("tasks", id, prompt=f"Do {id}")
    path = desk.repo.root / "auth.toml"
    path.write_text("# mine\n")
    async with seated(desk) as seat:
        await seat.press("ctrl+s", "enter", "n")
        assert path.read_text() == "# mine\n"
        await seat.press("ctrl+s", "enter", "y")
        plan = load_plan(str(path), desk.repo.root)
        assert {task.id: (task.prompt, task.deps) for task in plan.tasks} == {
            id: (task.prompt, task.deps) for id, task in desk.run.tasks.items()
        }
        await seat.press("ctrl+s", *"/x", "enter")
        assert "cannot be written" in seat.toasts[-1]


async def test_home_opens_another_run(desk):
    desk.others = [replace(desk.run, setup=replace(desk.run.setup, name="search"))]
    async with seated(desk) as seat:
        await seat.press("H", "j", "enter")
        assert seat.text.startswith(" shop (main) › search · running")
        assert len(seat.app.screen_stack) == 2


async def test_home_starts_on_its_first_row_whichever_arrives_first(desk):
    desk.change("head", state="landed", ended=NOW)
    (desk.repo.root / "TODO.md").write_text("- [ ] Add a cart\n")
    async with seated(desk) as seat:
        await seat.press("H")
        await seat.sees("Past runs")
        await seat.sees("TODO.md")
        assert seat.app.screen.query_one(RowList).cursor.endswith("TODO.md")


@pytest.mark.parametrize(
    ("workers", "seconds"), [(follower.CROWD, 1), (follower.CROWD + 1, follower.CROWD_SECONDS)]
)
def test_in_a_crowd_clocks_are_slower_and_all_else_is_as_quick(workers, seconds):
    tasks = [Task(f"t{number}") for number in range(workers)]
    run = run_of(tasks, {task.id: "running" for task in tasks})
    shown = follower.RunView(Status(run, [], NOW))
    news = [follower.is_news(follower.RunView(Status(run, [], NOW + after)), shown) for after in range(1, 10)]
    assert news.index(True) + 1 == seconds
    assert follower.is_news(follower.RunView(Status(replace(run), [], NOW)), shown)
    assert follower.is_news(follower.RunView(Status(run, auth().locks, NOW)), shown)
    assert follower.is_news(shown._replace(problem="The engine is down."), shown)


async def test_an_upgrade_is_said_and_starts_no_engine(desk, monkeypatch):
    async with seated(desk) as seat:
        monkeypatch.setattr(upgrade, "is_replaced", lambda: True)
        await seat.refresh()
        desk.engine = None
        await seat.refresh()
        assert "dagmux was upgraded" in seat.text
        assert desk.revived == 0


def test_a_fault_after_an_upgrade_is_put_down_to_it(desk, monkeypatch):
    monkeypatch.setattr(upgrade, "is_replaced", lambda: True)
    monkeypatch.setattr(Cockpit, "run", lambda app: setattr(app, "crash", ImportError()))
    with pytest.raises(DagmuxError, match="was upgraded"):
        open_app(DeskClient(desk), "auth")


def test_the_engine_is_revived_a_stated_number_of_times(desk):
    now, desk.engine, said = [NOW], None, []
    following = follower.Follower(DeskClient(desk).run("auth"), lambda: now[0])
    following.keeps_engine_up = True
    for _ in range(30):
        following.refresh()
        said.append(following.latest.problem)
        now[0] += 1
    assert desk.revived == follower.REVIVALS
    assert "start 1 of 3" in said[0]
    assert said[-1].startswith("The engine is down after 3 starts")
    desk.engine = 4243
    following.refresh()
    assert following.latest.problem == ""


@pytest.mark.parametrize(
    "keys", ["", "space", "space space", "space space tab", "d", "S", "m", "n", "l e", "H", "R"]
)
async def test_outside_text_stays_text(desk, keys):
    for id in desk.run.tasks:
        desk.change("tasks", id, title=HOSTILE, prompt=HOSTILE)
        desk.change("progress", id, summary=HOSTILE, flags=(HOSTILE,))
    desk.change("head", state="deadlocked", reason=HOSTILE)
    desk.only(Decision("seed", "failure", "seed", HOSTILE, HOSTILE), Decision("ui", "review", "ui", HOSTILE))
    async with seated(desk, (160, 48)) as seat:
        assert "[bold]日本[/ 🎉" in seat.text
        await seat.press(*keys.split())
        assert not {"\x1b", "\x07"} & {*seat.text}
        assert "owned" not in seat.text


@pytest.mark.parametrize(
    ("seed", "arrange"),
    list(enumerate([Desk.asking_permission, Desk.at_gate, Desk.complete, Desk.judging, Desk.splitting])),
)
async def test_no_run_of_keys_breaks_a_screen_of_any_size(desk, seed, arrange, monkeypatch):
    for action in ("quit", "suspend"):  # The palette can choose these too.
        monkeypatch.setattr(Page, f"action_{action}", lambda page: None)
    arrange(desk)
    rng = random.Random(seed)
    async with seated(desk) as seat:
        for step in range(80):
            if step % 10 == 9:
                await seat.pilot.resize_terminal(*rng.choice([(80, 24), (30, 8), (200, 50), (5, 2)]))
            page = seat.app.screen
            # Saving a theme or a plan, and starting a new run, reach beyond the desk.
            actions = [
                a
                for a in page.ACTIONS.all
                if a.name not in ("quit", "suspend", "themes", "home", "new_task", "new_session", "pause")
            ]
            await seat.press(rng.choice(actions).keys.split()[0])
        assert seat.app.is_running


@pytest.mark.parametrize("key", ["m", ":"])
async def test_a_click_beside_a_field_does_not_lose_the_next_keys(desk, key):
    async with seated(desk) as seat:
        await seat.press(key)
        await seat.pilot.click(offset=(1, 0))
        await seat.press("z", "z")
        assert seat.app.focused.text == "zz"


async def test_the_mouse_opens_a_decision_turns_a_tab_and_presses_a_key(desk):
    async with seated(desk) as seat:

        async def click(words):
            y, row = next(
                (y, row) for y, row in reversed([*enumerate(seat.text.split("\n"))]) if words in row
            )
            await seat.pilot.click(offset=(row.index(words), y))
            await seat.settle()

        await click("Log")
        assert "[Log]" in seat.text
        await click("review  +120")
        await click("approve")
        assert desk.sent == [requests.Approve("ui", rev=1)]


async def test_a_long_refusal_keeps_its_cause_and_its_remedy(desk):
    async with seated(desk, (80, 24)) as seat:
        seat.app.toast("\n".join(["The gate failed:", *["x" * 3000] * 40, "Land again later."]), "error")
        await seat.settle()
        assert seat.toasts[0].startswith("The gate failed:") and seat.toasts[0].endswith("Land again later.")


async def test_a_new_warning_of_the_engine_is_shown_once(desk):
    async with seated(desk) as seat:
        warning = Entry(NOW, "warning", "The alert command exited with 1.", seq=999)
        desk.events = lambda name, after: [warning] if after < 999 else []
        await seat.refresh()
        assert seat.toasts == [warning.text]
        seat.app.clear_notifications()
        await seat.refresh()
        assert seat.toasts == []


async def test_the_inspector_moves_with_the_cursor_so_that_both_are_in_one_frame(desk):
    async with seated(desk) as seat:
        screen = seat.app.screen
        screen.move("right")
        assert ("  oauth", "muted") in screen.query_one("#about").rows[0].left
