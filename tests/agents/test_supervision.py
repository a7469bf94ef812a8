"""States, quotas and messages through the real engine, with scripted agents that call the hook themselves."""

import json
import sys

from tests.support.rig import until

HOOK = """
hook() { echo '{"hook_event_name": "'$1'"'"$2}" | dagmux worker hook mine; }
limit() { hook StopFailure ', "error": "rate_limit", "last_assistant_message": "Try again in '$1'."'; }
gate() { until [ -e "$OUT/$1" ]; do sleep 0.05; done; }
"""


def agent(rig, script, name="script", **keys):
    rig.agent(HOOK + script, name, **{"interactive": True, **keys})


def task(id, **keys):
    return {"id": id, "prompt": "Work.", "allow_empty": True, "review": "auto", **keys}


def texts(rig, kind):
    events = map(json.loads, rig.dagmux("events", "--json").stdout.splitlines())
    return [event["text"] for event in events if event["kind"] == kind]


def test_an_idle_agent_is_reminded_once_and_then_needs_the_operator(rig):
    agent(rig, 'hook Stop; dagmux worker next > "$OUT/told"; hook Busy; hook Stop; dagmux worker next')
    rig.start(task("a"))
    assert "without a report" in rig.wait_file("told")
    rig.wait_decision("a", "attention", cause="idle")
    assert len(texts(rig, "message")) == 1
    rig.dagmux("approve", "a")
    rig.wait_run("complete")


def test_a_program_that_answers_a_typed_line_at_once_is_idle_again(rig):
    agent(rig, "hook Stop; while printf '> '; read -r line; do hook Busy; hook Stop; done")
    rig.start(task("a"))
    rig.wait_decision("a", "attention", cause="idle")
    assert (rig.task("a")["activity"], rig.task("a")["undelivered"]) == ("idle without a report", 0)


def test_a_permission_is_relayed_with_its_command(rig):
    ask = """', "tool_name": "Bash", "tool_input": {"command": "rm -r build"}'"""
    agent(rig, f'hook PermissionRequest {ask} > "$OUT/ruling"; gate never')
    rig.start(task("a"))
    assert "rm -r build" in rig.wait_decision("a", "attention", cause="permission")["summary"]
    rig.dagmux("reject", "a", "-m", "Keep it.")
    decision = json.loads(rig.wait_file("ruling"))["hookSpecificOutput"]["decision"]
    assert decision == {"behavior": "deny", "message": "Keep it."}


def test_a_limit_is_retried_up_to_its_cap_and_spends_no_rework(rig):
    script = (
        "for try in 1 2 3; do limit 1s; dagmux worker next; hook Busy; done; dagmux worker done; gate never"
    )
    agent(rig, script, limit_tries=2)
    rig.start(task("a"))
    assert "after 2 tries" in rig.wait_decision("a", "attention", cause="limited")["summary"]
    rig.dagmux("approve", "a")
    assert rig.wait_task("a", "merged")["attempt"] == 1


def test_new_tasks_go_to_the_fallback_until_the_limit_ends(rig):
    first = "if [ $DAGMUX_TASK = a ]; then limit 2h; gate over; hook Busy; fi"
    agent(
        rig, f'{first}; echo script > "$OUT/$DAGMUX_TASK"; dagmux worker done; gate never', fallback="spare"
    )
    agent(rig, 'echo spare > "$OUT/$DAGMUX_TASK"', "spare", interactive=False)
    wait = {"id": "wait", "run": 'until [ -e "$OUT/limited" ]; do sleep 0.05; done', "review": "auto"}
    rig.start(task("a"), wait, task("b", deps=["wait"]), task("c", deps=["a"]), slots=3)
    rig.until(lambda status: "rate-limited; resumes in" in status["tasks"][0]["reason"])
    (rig.out / "limited").touch()
    assert rig.wait_file("b") == "spare\n"
    (rig.out / "over").touch()
    assert rig.wait_file("c") == "script\n"


def test_the_starts_of_a_finished_run_count_against_the_next(rig):
    agent(rig, "true", interactive=False, starts_per_day=2)
    rig.run(task("a"))
    rig.until(lambda status: status["engine_pid"] is None)
    rig.start(task("b"), task("c", deps=["b"]), file="second.toml")
    rig.wait_task("b", "merged")
    assert "has had its starts for the day" in rig.task("c")["reason"]


def test_a_program_that_exits_at_its_limit_is_started_again_after_it(rig):
    script = 'echo x >> "$OUT/tries"; [ "$(wc -l < "$OUT/tries")" -gt 2 ] || { limit 2s; exit 1; }'
    agent(rig, script, interactive=False, limit_tries=1)
    rig.start(task("a"))
    assert "after 1 try" in rig.wait_decision("a", "attention", cause="limited")["summary"]
    rig.dagmux("approve", "a")
    assert rig.wait_task("a", "merged")["attempt"] == 1
    assert rig.wait_file("tries") == "x\n" * 3


def test_a_budget_pauses_dispatch_and_asks(rig):
    spend = """hook Usage ', "usage": {"tokens": 600}'; hook Usage ', "usage": {"cost": 0.5}'"""
    agent(rig, f"{spend}; dagmux worker done; gate never")
    rig.configure(budget={"tokens": 1000})
    rig.start(task("a"), task("b", deps=["a"]), task("c", deps=["b"]))
    rig.wait_decision("start", "start")
    rig.wait_task("b", "merged")
    status = rig.status()
    assert (status["tokens"], status["cost"], status["tasks"][2]["state"]) == (1200, 1.0, "pending")
    rig.dagmux("approve", "start")
    rig.wait_run("complete")


def test_silence_is_shown_and_withdrawn_but_a_lock_is_no_silence(rig):
    rig.configure(silence_minutes=0.05)
    agent(rig, "gate speak; while :; do echo busy; sleep 0.5; done", interactive=False)
    rig.start({"id": "locked", "run": "dagmux lock db -- sleep 600"}, task("a", deps=[]), slots=2)
    rig.wait_decision("a", "attention", cause="silent")
    (rig.out / "speak").touch()
    rig.until(lambda status: not status["decisions"])
    assert rig.status()["locks"][0]["holder"] == "locked"


def test_a_program_that_reads_its_terminal_gets_a_message_once_and_never_at_a_question(rig):
    script = """
    printf 'Delete it all? [y/N] '; read -r answer; echo "[$answer]" > "$OUT/answer"
    printf '\\n\\nok\\nok\\n'
    while printf '> ' && read -r line; do echo "$line" >> "$OUT/lines"; echo '## TASKS COMPLETE'; done
    """
    agent(rig, script)
    rig.start(task("a", review="human"))
    pane = rig.until(lambda status: status["tasks"][0]["pane"])
    until(lambda: "[y/N]" in rig.tmux("capture-pane", "-p", "-t", pane))
    rig.dagmux("send", "a", "Use UTC;\nnot $TZ;")
    rig.dagmux("wait", "--timeout", "5", code=1)
    rig.tmux("send-keys", "-t", pane, "n", "Enter")

    rig.wait_decision("a", "review")
    assert rig.wait_file("answer") == "[n]\n"
    assert rig.wait_file("lines") == "Message from dagmux (message, task a): Use UTC; not $TZ;\n"
    rig.dagmux("reject", "a", "-m", "Again.")
    rig.wait_task("a", "review", attempt=2)
    assert len(rig.wait_file("lines").splitlines()) == 2


KEY_READER = """
import os, sys, tty
tty.setcbreak(0)
def keys():
    text = os.read(0, 4096).decode()
    with open(os.environ["OUT"] + "/keys", "a") as file:
        file.write(text)
    return text
print("No, exit   Carry on", flush=True)
keys()
print("> ", end="", flush=True)
while "!" not in (text := keys()):  # Enter only breaks the line, and `!` sends it.
    print(text, end="", flush=True)
print("\\nThinking", flush=True)
keys()
"""


def test_a_program_that_reads_keys_gets_none_at_its_menu_and_must_show_that_it_took_the_line(rig):
    rig.configure(agents={"script": {"command": [sys.executable, "-c", KEY_READER], "interactive": True}})
    rig.start(task("a"))
    pane = rig.until(lambda status: status["tasks"][0]["pane"])
    until(lambda: "No, exit" in rig.tmux("capture-pane", "-p", "-t", pane))
    rig.dagmux("send", "a", "Use UTC.")
    rig.dagmux("wait", "--timeout", "5", code=1)
    assert not (rig.out / "keys").exists()

    rig.tmux("send-keys", "-t", pane, "c")
    until(lambda: rig.wait_file("keys").endswith("Use UTC.\n"))
    rig.dagmux("wait", "--timeout", "2", code=1)
    assert rig.task("a")["undelivered"] == 1
    rig.tmux("send-keys", "-t", pane, "!")
    rig.until(lambda status: status["tasks"][0]["undelivered"] == 0)


def test_a_line_that_nobody_reads_is_still_there_for_next(rig):
    agent(rig, 'gate go; dagmux worker next > "$OUT/told"; gate never')
    rig.start(task("a"))
    pane = rig.until(lambda status: status["tasks"][0]["pane"])
    rig.dagmux("send", "a", "Use UTC.")
    until(lambda: "Use UTC." in rig.tmux("capture-pane", "-p", "-t", pane))
    (rig.out / "go").touch()
    assert json.loads(rig.wait_file("told"))["text"] == "Use UTC."
