"""Coming back to a run: the news, a permission that two workers share, and what is allowed since."""

import json
import shlex
from types import SimpleNamespace

from msgspec.structs import replace

from dagmux.client.looks import last_look, note_look
from dagmux_tui.live.absence import Absence
from tests.support.cockpit import seated
from tests.support.console import Console
from tests.support.runs import NOW

ASK = {"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": {"command": "npm test"}}


def test_the_news_is_told_once_and_a_shared_request_is_allowed_for_good(rig):
    ask = f"echo {shlex.quote(json.dumps(ASK))} | dagmux worker hook script"
    wait = 'until [ -e "$OUT/go" ]; do sleep 0.05; done'
    rig.agent(f'{wait}; {ask}; {ask} > "$OUT/$DAGMUX_TASK"; cat', interactive=True)
    quick = {"id": "quick", "run": wait, "review": "auto"}
    rig.start({"id": "a", "prompt": "Do it"}, {"id": "b", "prompt": "Do it"}, quick, slots=3)
    assert "Since" not in rig.dagmux("status").stdout
    (rig.out / "go").touch()
    rig.wait_task("quick", "merged")
    rig.until(lambda status: [len(one["others"]) for one in status["decisions"]] == [1])

    console = Console(rig, (80, 24))
    console.run("dagmux")
    console.sees("In the last", "1 merged", "1 waiting for you")
    console.press("Space")
    console.sees("Your answer also goes to", "Y always")
    console.press("Y")
    assert all('"allow"' in rig.wait_file(id) for id in "ab")
    console.sees("for every worker", without="In the last")
    assert "Since" not in rig.dagmux("status").stdout
    console.press("Y")
    console.sees("npm test", "2 uses")
    console.press("x")
    console.sees("Revoked", without="2 uses")
    assert "npm test" not in rig.dagmux("permissions").stdout

    rig.dagmux("stop", "a")
    assert "ago: 1 failed (a)" in rig.dagmux("status").stdout.splitlines()[1]


async def test_a_cockpit_that_was_left_open_tells_the_news_until_the_next_key(desk):
    now = [NOW]
    async with seated(desk, was_away=True, clock=lambda: now[0]) as seat:
        assert "In the last 22m: 2 merged · 1 waiting for you · 1 failed · spent $1.90" in seat.text
        await seat.press("j")
        desk.change("progress", "api", state="merged", since=NOW + 10)
        await seat.refresh()
        assert "In the last" not in seat.text
        now[0] += 3600
        await seat.refresh()
        assert "In the last 1h 00m: 1 merged" in seat.text


def test_the_period_covers_the_oldest_news_of_several_runs(desk):
    def live(name, looked):
        run = replace(desk.run, setup=replace(desk.run.setup, name=name))
        desk.repo.run(name).folder.mkdir(parents=True)
        note_look(desk.repo, run, looked)
        return SimpleNamespace(key=name, run=run, client=desk)

    desk.change("progress", "api", state="failed", since=NOW + 10)
    period, news = Absence(lambda: NOW + 100).news([live("old", NOW), live("recent", NOW + 96)])
    assert (period, news.failed) == (100, ["api"])


async def test_a_key_writes_the_look_down_where_the_run_has_changed_or_the_last_is_old(desk):
    now = [NOW]
    async with seated(desk, clock=lambda: now[0]) as seat:
        live = seat.app.live

        async def written_after(seconds):
            now[0] += seconds
            await seat.press("j")
            return last_look(live.client.repo, live.run).time - NOW

        assert [await written_after(seconds) for seconds in (0, 5, 30)] == [0, 0, 35]
        desk.change("progress", "api", state="merged", since=NOW + 36)
        await seat.refresh()
        assert await written_after(2) == 37
