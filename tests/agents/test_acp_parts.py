"""The ACP client's parts that need no process: tool calls, a turn's end, usage, keys and wrapping."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.agents.permissions import APPROVED
from dagmux.base.columns import cells
from dagmux.worker.acp.editor import Editor, Interrupt
from dagmux.worker.acp.permissions import CANCELLED, PermissionRequest
from dagmux.worker.acp.tools import ToolCall
from dagmux.worker.acp.turn import Turn
from dagmux.worker.acp.usage import Usage
from dagmux.worker.acp.view import wrap


def call(**fields):
    made = ToolCall()
    made.update(fields)
    return made


def shell(command, **more):
    return call(kind="execute", rawInput={"command": command, **more})


def text(words):
    return [{"type": "content", "content": {"type": "text", "text": words}}]


@pytest.mark.parametrize(
    ("asked", "is_approved"),
    [
        (shell("dagmux worker done -m 'Add it; test it'", description="Report"), True),
        (shell("dagmux worker plan --local plan.md --wait"), True),
        (shell("dagmux worker plan notes.md"), False),
        (shell("dagmux worker hook claude"), False),
        (shell("dagmux lock db -- make"), False),
        (shell("dagmux worker done -m x && make"), False),
        (shell('dagmux worker note "$(make)"'), False),
        (shell("dagmux worker check", env={"PATH": "."}), False),
        (shell("dagmux worker check", cwd="/elsewhere"), False),
        (call(kind="execute", title="dagmux worker done"), False),
        (call(kind="other", rawInput={"command": "dagmux worker done"}), False),
        (call(kind="read", locations=[{"path": "/box/brief.md"}]), True),
        (call(kind="read", locations=[{"path": "/box/../notes.md"}]), False),
        (call(kind="read"), False),
        (call(kind="edit", locations=[{"path": "/box/brief.md"}]), False),
    ],
)
def test_only_dagmuxs_own_commands_and_the_mailbox_need_no_permission(asked, is_approved):
    assert asked.is_approved(APPROVED, "/box") == is_approved


def test_the_operator_reads_all_that_a_call_would_do():
    assert shell("make", cwd="/elsewhere", description="Build").describe() == "make\ncwd: /elsewhere"
    assert PermissionRequest(1, shell("ls \x1b]; make"), []).detail == "ls ␛]; make"
    edit = call(title="Edit", content=[{"type": "diff", "path": "a.py", "oldText": "1\n", "newText": "2\n"}])
    assert edit.describe() == "Edit\na.py\n@@ -1 +1 @@\n-1\n+2"


def test_a_request_that_says_less_does_not_hide_where_a_command_runs():
    asked = shell("make", cwd="/elsewhere")
    asked.update({"kind": "other", "rawInput": {"command": "make"}})
    assert (asked.command, asked.describe()) == ("", "make\ncwd: /elsewhere")


def test_kimis_command_comes_from_its_arguments_and_not_from_its_cut_question():
    asked = call(kind="execute", title="Bash")
    asked.update({"content": text('{"command": "ma')}, has_input_as_content=True)
    assert asked.command == ""
    asked.update({"content": text(json.dumps({"command": "make all"}))}, has_input_as_content=True)
    asked.update({"content": text("Requesting approval to Running: make a…")})
    assert asked.command == "make all"


def test_a_yes_does_not_answer_a_menu():
    options = [{"optionId": name, "kind": "allow_once", "name": name} for name in ("red", "blue")]
    menu = PermissionRequest(1, call(title="Which colour?"), options)
    assert menu.is_menu
    assert (menu.typed("y"), menu.typed("2")["optionId"], menu.typed("n")) == (None, "blue", CANCELLED)


@pytest.mark.parametrize(
    ("reply", "error", "activity", "is_final"),
    [
        ({"result": {"stopReason": "end_turn"}}, "", "idle", True),
        ({"result": {"stopReason": "max_tokens"}}, "", "idle", False),
        ({"result": {"stopReason": "cancelled"}}, "", "idle", False),
        ({"error": {"code": 429, "message": "Come back later"}}, "", "limited", False),
        ({"result": {"stopReason": "end_turn"}}, "Error: 429 Too Many Requests", "limited", False),
        ({"result": {"stopReason": "end_turn"}}, "Error: no network", "idle", False),
        ({"error": {"code": -32603, "message": 'API error: {"code":429}'}}, "", "limited", False),
        ({"error": {"code": -32603, "message": "TypeError at cli.js:429:17"}}, "", "idle", False),
        ({"error": {"code": -32603, "message": "EDQUOT: disk quota exceeded"}}, "", "idle", False),
    ],
)
def test_a_closing_marker_counts_only_in_a_turn_that_ended_well(reply, error, activity, is_final):
    turn = Turn(1, [])
    turn.hear("The rate limit is in.\n## TASKS COMPLETE")
    turn.error = error
    state, final = turn.ending(reply)
    assert (state["activity"], bool(final), "detail" in state) == (activity, is_final, not is_final)


def test_usage_adds_up_over_turns_and_launches(tmp_path):
    def cost(amount, currency="USD"):
        return {
            "sessionUpdate": "usage_update",
            "used": 999,
            "cost": {"amount": amount, "currency": currency},
        }

    first = Usage(str(tmp_path), "s")
    first.count_turn({"usage": {"totalTokens": 150, "cachedReadTokens": 50}}, is_total=True)
    first.count_turn({"usage": {"totalTokens": 350, "cachedReadTokens": 50}}, is_total=True)
    first.count_update(cost(2))
    first.count_update(cost(70, "EUR"))
    first.save()
    second = Usage(str(tmp_path), "s")
    second.count_update(cost(0.5))
    second.count_update({"sessionUpdate": "agent_message_chunk", "_meta": {"usage": {"inputTokens": 7}}})
    second.count_turn({"usage": {"inputTokens": 7}}, is_total=False)
    second.count_turn({"usage": {"totalTokens": 400}}, is_total=True)
    assert second.totals == {"tokens": 707, "cost": 2.5}
    assert Usage(str(tmp_path), "another").totals == {}


@given(st.integers(1, 60))
def test_keys_mean_the_same_however_they_are_cut(size):
    keys = "héllo wrold\x17word\x1b[Dl\x01\x1b[3~H\x1bOF\x1b[200~\ry\x03\x1b[201~\r".encode()
    editor = Editor()
    lines = [line for start in range(0, len(keys), size) for line in editor.feed(keys[start : start + size])]
    assert lines == ["Héllo world\ny"]


def test_esc_interrupts_only_when_no_key_follows():
    editor = Editor()
    assert not [*editor.feed(b"\x1b")]
    assert [type(each) for each in editor.feed(b"")] == [Interrupt]


@given(st.text("ab 語\n"), st.integers(2, 12), st.integers(0, 30))
def test_streamed_text_wraps_as_whole_text_does(words, width, cut):
    whole = wrap(words, width)
    *finished, unfinished = wrap(words[:cut], width)
    assert finished + wrap(unfinished + words[cut:], width) == whole
    assert "".join(whole) == words.replace("\n", "") and max(map(cells, whole)) <= width
