"""Alerts through the real engine, with no TUI."""

import json

from tests.support.rig import until


def told(rig):
    return [json.loads(line) for line in rig.wait_file("alerts").splitlines()]


def record(rig):
    rig.configure(alerts={"command": ["sh", "-c", 'cat >> "$OUT/alerts"']})


def test_a_decision_rings_counts_and_calls_the_command(rig):
    record(rig)
    hold = 'until [ -e "$OUT/go" ]; do sleep 0.05; done'
    rig.start({"id": "api", "run": "touch a"}, {"id": "ui", "run": hold, "deps": ["api"]}, name="auth")

    def sessions():
        return rig.tmux("list-sessions", "-F", "#{@dagmux_needs} #{@dagmux_title} #{?session_alerts,bell,}")

    until(lambda: sessions() == "1 dagmux auth: 1 needs you bell\n", sessions)
    [event] = told(rig)
    assert (event["run"], event["kind"], event["task"], event["needs"]) == ("auth", "decision", "api", 1)
    rig.dagmux("approve", "api")
    until(lambda: sessions().startswith("0 dagmux auth: running"), sessions)
    assert told(rig) == [event]


def test_the_end_of_a_run_and_a_deadlock_are_announced(rig):
    record(rig)
    rig.run({"id": "api", "run": 'test -e "$OUT/mended"'}, code=3)
    until(lambda: ("run", "deadlocked") in [(event["kind"], event["state"]) for event in told(rig)])
    (rig.out / "mended").touch()
    rig.dagmux("retry", "api")
    until(lambda: ("run", "complete") in [(event["kind"], event["state"]) for event in told(rig)])
    assert {event["state"] for event in told(rig) if event["kind"] == "run"} == {"deadlocked", "complete"}


def test_a_failing_alert_command_is_logged_and_the_run_goes_on(rig):
    rig.configure(alerts={"command": ["sh", "-c", "echo no token; exit 7"]})
    rig.start({"id": "api", "run": "touch a"})
    until(lambda: "exited with 7. no token" in rig.dagmux("events").stdout)
    rig.dagmux("approve", "api")
    rig.wait_run("complete")
