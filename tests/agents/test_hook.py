"""The hook program, run as agents run it."""

import fcntl
import json
import subprocess

import pytest

from dagmux.base import atomic
from dagmux.worker import entry, mail
from dagmux.worker.hooks import conversation


class Box:
    def __init__(self, path):
        self.path = path
        for folder in mail.FOLDERS:
            (path / folder).mkdir()

    def start(self, name, launch=2, agent="codex", **fields):
        env = {"DAGMUX_MAILBOX": str(self.path), "DAGMUX_LAUNCH": str(launch)}
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        hook = subprocess.Popen([*entry.command("hook"), agent], env=env, text=True, **pipes)
        hook.stdin.write(
            json.dumps({**({"hook_event_name": name} if name else {}), "session_id": "s1", **fields})
        )
        hook.stdin.close()
        return hook

    def fire(self, name, **fields):
        return said(self.start(name, **fields))

    def put(self, id, text, kind="message", **more):
        message = {"id": id, "task": "api", "kind": kind, "text": text, "reply_to": "", "ok": True, **more}
        atomic.write(str(self.path / "inbox" / id), json.dumps(message).encode())

    def reports(self):
        return [report for report in mail.messages(str(self.path), "requests") if "activity" in report]

    def request(self, number=0):
        """The id of a permission request, once its hook waits."""
        return atomic.poll(lambda: (atomic.names(str(self.path / "waits"))[number:] or [None])[0], 30)


def said(hook):
    with hook:
        output = hook.stdout.read()
    assert hook.returncode == 0
    return output


@pytest.fixture
def box(tmp_path):
    return Box(tmp_path)


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("UserPromptSubmit", {}, {"activity": "working", "launch": 2}),
        ("AfterTool", {}, {"activity": "working", "conversation": "s1"}),
        ("Stop", {"last_assistant_message": "Bye"}, {"activity": "idle", "final": "Bye"}),
        ("AfterAgent", {"prompt_response": "Bye"}, {"activity": "idle", "final": "Bye"}),
        ("StopFailure", {"error": "rate_limit"}, {"activity": "limited"}),
        ("StopFailure", {"error": "invalid_request"}, {"activity": "idle", "detail": "invalid_request"}),
        (
            "Stop",
            {"background_tasks": [{"id": "b1", "type": "shell", "command": "make test"}]},
            {"activity": "idle", "substate": {"type": "in_background", "words": "make test"}},
        ),
        (
            "Notification",
            {"notification_type": "agent_needs_input", "message": "Auto mode needs your choice"},
            {"activity": "dialog", "detail": "Auto mode needs your choice"},
        ),
        ("Interrupt", {}, {"activity": "idle", "substate": {"type": "interrupted"}}),
        ("Retry", {"message": "soon"}, {"substate": {"type": "retrying", "words": "soon"}}),
        (
            "PermissionRequest",
            {"tool_name": "AskUserQuestion", "tool_input": {"questions": [{"question": "Which database?"}]}},
            {"activity": "dialog", "detail": "Which database?"},
        ),
        (
            "Notification",
            {"notification_type": "ToolPermission", "details": {"command": "rm x"}},
            {"activity": "permission", "detail": "rm x"},
        ),
    ],
)
def test_an_event_becomes_a_report(box, name, fields, expected):
    assert box.fire(name, **fields) == ""
    (report,) = box.reports()
    assert expected.items() <= report.items()


def test_a_conversation_is_not_named_before_it_can_be_resumed(box):
    box.fire("UserPromptSubmit")
    assert "conversation" not in box.reports()[0]


@pytest.mark.parametrize("given", ["", "{", "[]", '{"hook_event_name": "Usage"}', "\udcff"])
@pytest.mark.parametrize("inside", [True, False])
def test_it_never_fails_the_agent(box, given, inside):
    env = {"DAGMUX_MAILBOX": str(box.path)} if inside else {}
    data = given.encode(errors="surrogateescape")
    done = subprocess.run(entry.command("hook"), input=data, env=env, capture_output=True)
    assert (done.returncode, done.stdout, box.reports()) == (0, b"", [])
    assert b"Traceback" not in done.stderr


def test_of_hooks_that_fire_together_one_hands_the_message_over(box):
    box.put("1", "Use UTC.")
    outputs = [said(hook) for hook in [box.start("PostToolUse") for _ in range(4)]]
    assert "".join(outputs).count("Use UTC.") == 1


def test_a_long_message_is_handed_over_as_a_file(box):
    box.put("1", "long " * 5000)
    context = json.loads(box.fire("PostToolUse"))["hookSpecificOutput"]["additionalContext"]
    (file,) = box.path.glob("message-*.md")
    assert str(file) in context
    assert file.read_text().endswith("long " * 5000)


def test_a_message_is_left_for_a_waiting_command_and_kept_from_a_subagent(box):
    box.put("1", "Use UTC.")
    assert box.fire("PostToolUse", agent_id="helper") == ""
    with (box.path / "waits" / "next").open("w") as wait:
        fcntl.flock(wait, fcntl.LOCK_EX)
        assert box.fire("PostToolUse") == ""
    assert "Use UTC." in box.fire("PostToolUse")


def test_a_message_is_kept_from_geminis_subagents_whose_events_have_no_mark(box):
    box.fire("BeforeTool", tool_name="invoke_agent")
    box.put("1", "Use UTC.")
    box.fire("BeforeTool", tool_name="read_file")
    assert box.fire("AfterTool", tool_name="read_file") == ""
    assert "Use UTC." in box.fire("AfterTool", tool_name="invoke_agent")

    box.fire("BeforeTool", tool_name="invoke_agent")  # This one is refused, and so never ends.
    box.fire("BeforeAgent")
    box.put("2", "Use ISO dates.")
    assert box.fire("AfterTool", tool_name="read_file") == ""  # No BeforeTool has told whose call this is.
    box.fire("BeforeTool", tool_name="read_file")
    assert "Use ISO dates." in box.fire("AfterTool", tool_name="read_file")


def test_opencodes_message_is_offered_once_and_waits_until_the_conversation_shows_it(box):
    box.put("1", "Use UTC.")
    assert json.loads(box.fire("Inbox"))["ids"] == ["1"]
    assert box.fire("Inbox", offered=["1"]) == ""
    assert len(list(mail.messages(str(box.path)))) == 1
    box.fire("Received", ids=["1"])
    assert list(mail.messages(str(box.path))) == []


@pytest.mark.parametrize("has_brief", [True, False])
@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("SessionStart", {"source": "compact"}),
        ("SessionStart", {"source": "clear", "session_id": "s2"}),
        ("BeforeAgent", {"session_id": "s2"}),
    ],
)
def test_a_conversation_that_has_lost_its_task_is_told_it_once(box, name, fields, has_brief):
    if has_brief:
        (box.path / conversation.ORIENTATION).write_text("Paint the shed")
    assert box.fire("SessionStart", source="startup") == ""
    assert ("Paint the shed" in box.fire(name, **fields)) == has_brief
    assert box.fire("UserPromptSubmit", **fields) == ""


def test_geminis_compaction_is_found_in_its_transcript(box):
    (box.path / conversation.ORIENTATION).write_text("Paint the shed")
    log = box.path / "chat.jsonl"
    told = []
    for record in [b"{}", b'{"content": "%s"}' % conversation.GEMINI_COMPACTED, b"{}"]:
        with log.open("ab") as file:
            file.write(record + b"\n")
        told.append("Paint the shed" in box.fire("BeforeAgent", transcript_path=str(log)))
    assert told == [False, True, False]


def test_permission_requests_are_relayed_one_by_one(box):
    first = box.start("PermissionRequest", tool_name="Bash", tool_input={"command": "rm a"})
    request = box.request()
    second = box.start("PermissionRequest", tool_name="Write", tool_input={"file_path": "b", "content": "c"})
    box.fire("PostToolUse")
    assert [report["detail"] for report in box.reports()] == ["rm a"]

    box.put("1", "", "permission", reply_to=request)
    assert json.loads(said(first))["hookSpecificOutput"]["decision"] == {"behavior": "allow"}
    box.put("2", "Not there.", "permission", reply_to=box.request(1), ok=False)
    decision = json.loads(said(second))["hookSpecificOutput"]["decision"]
    assert decision == {"behavior": "deny", "message": "Not there."}
    assert box.reports()[2]["detail"] == "Write b\ncontent: c"


def test_a_released_hook_decides_nothing(box):
    hook = box.start("PermissionRequest", tool_name="Bash", tool_input={"command": "rm a"})
    (box.path / "waits" / box.request()).unlink()
    assert said(hook) == ""


@pytest.mark.parametrize("later", ["PostToolUse", "Stop", "PermissionRequest"])
def test_a_hook_does_not_outlive_a_dialog_that_was_answered_in_the_pane(box, later):
    call = {"agent": "claude", "tool_name": "Bash", "tool_input": {"command": "rm a"}}
    hook = box.start("PermissionRequest", **call)
    box.request()
    with box.start(later, **call) as second:
        assert said(hook) == ""
        assert atomic.poll(lambda: box.reports()[1:] or None, 30)
        second.kill()


def test_cost_adds_up_over_launches(box):
    for launch, cost in [(1, 0.5), (1, 0.75), (2, 0), (2, 0.25)]:
        line = box.fire(None, launch=launch, cost={"total_cost_usd": cost})
    assert [report["usage"]["cost"] for report in box.reports()] == [0.5, 0.75, 1.0]
    assert "$1.00" in line
