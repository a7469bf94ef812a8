"""The ACP client in its pane, with no engine: what it shows, what it reports, and what the agent gets."""

import json

import pytest

from tests.support.acp import ClientPane, heard, prompts
from tests.support.rig import until

MODELS = {"id": "m", "category": "model", "options": [{"options": [{"value": "big-1", "name": "Big"}]}]}
SESSION = {"sessionId": "s", "configOptions": [MODELS], "modes": {"availableModes": [{"id": "careful"}]}}


def test_with_no_prompt_it_waits_and_takes_a_line_as_typed(rig):
    pane = ClientPane(rig)
    assert "conversation" not in pane.reaches("idle")
    pane.press("-l", "é $(x) #{y}")
    pane.press("Enter")
    assert pane.reaches("working", "idle")["conversation"]
    assert prompts(rig) == ["é $(x) #{y}"]
    pane.shows("idle · type a message")
    lines = ["> é $(x) #{y}", "That is all.", "toy · idle · type a message, then Enter", ">"]
    assert [line.strip() for line in pane.screen().splitlines() if line.strip()] == lines


def test_a_message_waits_for_the_end_of_the_turn_and_esc_ends_that(rig):
    pane = ClientPane(rig, '@say "Thinking"\n@hang')
    pane.shows("Thinking")
    id = pane.send("Mind the cookies.")
    pane.press("And the milk.", "Enter")
    pane.shows("1 to send")
    assert (len(prompts(rig)), pane.unread()) == (1, [id])
    pane.press("Escape")
    pane.reaches("working", "idle")
    assert prompts(rig)[1].startswith("And the milk.") and prompts(rig)[1].endswith("Mind the cookies.")
    assert [report["message"] for report in pane.reports() if report["type"] == "received"] == [id]


def test_a_permission_is_answered_by_a_ruling_or_in_the_pane_and_never_for_good(rig):
    pane = ClientPane(rig, "\n".join(f"@run touch {name}" for name in "abcd"))

    def asked(command):
        return until(
            lambda: next((s for s in pane.states() if s.get("command") == command), None), pane.screen
        )

    pane.send("", "permission", "an-earlier-request")
    pane.send("", "permission", asked("touch a")["id"])
    pane.send("Use c.", "permission", asked("touch b")["id"], ok=False)
    asked("touch c")
    pane.press("y", "Enter")
    asked("touch d")
    pane.press("Enter", "C-c")
    pane.reaches("idle")
    assert [file.name for file in sorted(rig.repo.glob("?"))] == ["a", "c"]
    outcomes = [m["result"]["outcome"].get("optionId") for m in heard(rig) if "result" in m]
    assert outcomes == ["allow_once", "reject_once", "allow_once", None]
    assert prompts(rig)[-1] == "The operator refused that: Use c."


@pytest.mark.parametrize(
    ("reply", "activity", "words"),
    [
        ({"error": {"code": -32603, "message": "Internal error", "data": "no disk"}}, "idle", "no disk"),
        ({"error": {"code": -32603, "data": {"errorKind": "rate_limit"}}}, "limited", "rate_limit"),
        ({"result": {"stopReason": "end_turn"}}, "idle", "no reply"),
    ],
)
def test_what_a_failed_turn_did_not_hear_goes_again_but_only_with_something_new(rig, reply, activity, words):
    pane = ClientPane(rig)
    id = pane.send(f"@reply {json.dumps(reply)}")
    assert words in pane.reaches("working", activity)["detail"]
    pane.press("x")
    pane.shows("> x")
    assert (len(prompts(rig)), pane.unread()) == (1, [id])
    pane.send('@say "Hello"', "notice")
    until(lambda: pane.unread() == [id] and len(prompts(rig)) == 2)
    assert prompts(rig)[1].startswith(prompts(rig)[0])


def test_a_quiet_turn_is_silent_and_an_interrupted_one_says_so(rig):
    pane = ClientPane(rig, "@hang", silence_minutes=0.005)
    pane.reaches("working", "silent")
    pane.press("C-c")
    assert pane.reaches("idle")["substate"] == {"type": "interrupted"}


def test_stray_output_and_bad_messages_neither_stop_it_nor_reach_the_terminal(rig):
    lines = [
        "@print Loaded credentials.",
        '@print {"method": "session/update", "params": []}',
        '@print {"id": 7, "method": "fs/read_text_file", "params": {}}',
        '@say "one\\u001b]2;taken\\u0007\\u001b[2J two \\ud800"',
    ]
    pane = ClientPane(rig, "\n".join(lines))
    pane.reaches("working", "idle")
    pane.shows("does not follow the protocol")
    pane.shows("one two")
    assert "taken" not in rig.tmux("display-message", "-p", "#{pane_title}")
    assert until(lambda: [m["error"]["code"] for m in heard(rig) if m.get("id") == 7]) == [-32601]


def test_it_chooses_the_mode_and_the_model_and_resumes(rig):
    replies = {"session/load": {"result": SESSION}}
    pane = ClientPane(rig, "Go on.", replies, conversation="s", model="big", mode="careful")
    pane.reaches("working", "idle")
    pane.shows("Words from before.")
    assert heard(rig, "session/set_mode")[0]["params"]["modeId"] == "careful"
    assert heard(rig, "session/set_config_option")[0]["params"]["value"] == "big-1"
    assert [report["final"] for report in pane.reports() if "final" in report] == ["That is all."]


def test_a_conversation_that_is_gone_is_replaced_openly(rig):
    pane = ClientPane(
        rig, "Go on.", {"session/load": {"error": {"message": "Not found"}}}, conversation="old"
    )
    assert pane.reaches("working", "idle")["conversation"] != "old"
    pane.shows("is not available (Not found)")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"argv": ["no-such-agent"]}, "cannot start no-such-agent"),
        ({"argv": ["echo", "Usage: agent"]}, "ended before it had opened a session"),
        ({"replies": {"initialize": {"result": {"protocolVersion": 2}}}}, "speaks version 2"),
        ({"replies": {"session/new": {"error": {"code": -32000}}}}, "toy is not signed in"),
        ({"replies": {"session/new": {"result": {}}}}, "does not follow the Agent Client Protocol"),
        ({"replies": {"session/new": {"result": SESSION}}, "model": "huge"}, "Use one of big-1"),
        ({"mode": "bold"}, "offers no choice of mode"),
    ],
)
def test_an_agent_that_cannot_begin_ends_with_the_cause(rig, settings, words):
    pane = ClientPane(rig, "Go.", size=(200, 24), **settings)
    pane.shows("exit code 1")
    assert words in pane.screen() and "Traceback" not in pane.screen()
