"""The built-in ACP agents through a task's life, and all seven real programs in one plan."""

from threading import Event

import pytest

from tests.support.real import ACP_AGENTS, AGENTS, PATIENCE
from tests.support.rig import until
from tests.support.wires import Refuse, Say, Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


@pytest.mark.parametrize("agent", ACP_AGENTS)
def test_a_refusal_a_message_an_interrupt_and_typed_words(real, agent):
    rig, model = real.rig, real.model
    model.when("Build the API", Shell("touch wrong.txt"))
    model.when("Call it api.txt", Shell("touch api.txt"), Shell("tail -f api.txt"))
    model.when("Stop watching", Say("Done.\n## TASKS COMPLETE"))
    rig.start({"id": "api", "prompt": "Build the API.", "files": ["*.txt"], "agent": agent})

    assert real.decision("api", "attention", "permission", allow=False).detail == "touch wrong.txt"
    rig.dagmux("send", "api", "Mind the cookies.")
    rig.dagmux("reject", "api", "-m", "Call it api.txt.")
    real.until(lambda run: real.is_running("tail", "-f", "api.txt"))
    assert model.latest("Mind the cookies").count("Mind the cookies") == 1

    real.press("api", "Escape")
    assert real.decision("api", "attention", "idle").detail == "interrupted"
    real.until(lambda run: not real.is_running("tail", "-f", "api.txt"))
    real.press("api", "Stop watching.", "Enter")
    real.decision("api", "review")
    assert "api.txt" in (diff := rig.dagmux("diff", "api").stdout) and "wrong.txt" not in diff
    assert real.run().progress["api"].spent.tokens == (0 if agent == "kimi" else 5250)


def test_copilots_rate_limit_is_no_reply_although_it_comes_as_text(real):
    is_over = Event()
    real.model.when("Build the API", lambda talk: None if is_over.is_set() else Refuse())
    real.model.when("Build the API", Shell("touch api.txt"), Shell("dagmux worker done -m built"))
    real.rig.start({"id": "api", "prompt": "Build the API.", "agent": "copilot"})
    real.until(lambda run: any("is rate-limited for" in entry.text for entry in real.events("notice")))
    is_over.set()
    real.decision("api", "review")


def test_an_agent_that_is_only_configured(real):
    """opencode stands in for an agent of which dagmux knows nothing but its `acp` command."""
    real.rig.configure(agent="other", agents={"other": {"acp": ["opencode", "acp"], "model": "mock/mock"}})
    real.model.when("Build the API", Shell("touch api.txt"), Shell("dagmux worker done -m built"))
    real.rig.start({"id": "api", "prompt": "Build the API."})
    asked = real.decision("api", "attention", "permission", allow=False)
    assert asked.detail == "touch api.txt"
    real.say_yes(asked)
    real.decision("api", "review", allow=False)
    real.until(lambda run: run.progress["api"].spent.tokens)


def test_one_plan_with_seven_agents(real):
    """Each asks for a permission, is rejected at review, is killed in its rework, and still finishes."""
    rig, agents = real.rig, AGENTS + ACP_AGENTS
    killed = {agent: Event() for agent in agents}
    for agent in agents:
        _script(real.model, agent, killed[agent])
    tasks = [{"id": a, "agent": a, "prompt": f"Write {a}.txt", "files": [f"{a}*"]} for a in agents]
    last = {"id": "all", "run": "cat " + " ".join(f"{a}-better.txt" for a in agents), "deps": [*agents]}
    rig.start(*tasks, {**last, "review": "auto"}, flags=("--slots", "4"))
    asked, conversations = set(), {}

    def operate(run):
        for decision in run.queue():
            id = decision.id
            if decision.cause == "permission" and f"touch {id}.txt" in decision.detail:
                asked.add(id)
            if decision.cause in ("permission", "dialog"):
                assert id not in ACP_AGENTS or "dagmux worker" not in decision.detail
                real.say_yes(decision)
            elif decision.kind == "review" and id not in conversations:
                conversations[id] = run.worker_of(id).conversation
                rig.dagmux("reject", id, "-m", f"Improve {id}.txt")
            elif decision.kind == "review":
                rig.dagmux("approve", id)
        for agent in conversations:
            if not killed[agent].is_set() and real.is_running("tail", "-f", f"{agent}.txt"):
                killed[agent].set()
                real.kill(agent)
        return run.state == "complete" and run

    run = until(lambda: operate(real.run()), real.describe, 2 * PATIENCE)
    assert asked == {*agents}
    for agent in agents:
        progress, worker = run.progress[agent], run.worker_of(agent)
        assert (progress.summary, progress.attempt, worker.launch) == (f"by {agent}", 2, 2)
        assert worker.conversation == conversations[agent]
    assert {entry.task for entry in real.events("lock") if entry.data["phase"] == "released"} == {*agents}
    rig.dagmux("land", "--yes")
    assert len(rig.git("diff", "--name-only", "main@{1}", "main").split()) == 2 * len(agents)


def _script(model, agent, killed):
    first = Shell(f"touch {agent}.txt", escalate=True)
    endless = Shell(f"tail -f {agent}.txt")
    report = Shell(f"dagmux worker done -m 'by {agent}'")
    model.when(f"Write {agent}.txt", first, Shell("npm install"), report)
    model.when(f"Improve {agent}.txt", lambda talk: None if killed.is_set() else endless)

    def if_remembered(action):
        """A conversation that had lost its history would not hold the first report."""
        return lambda talk: action if killed.is_set() and talk.count(report) else None

    for action in (Shell(f"touch {agent}-better.txt"), Shell("dagmux worker done -m again")):
        model.when(f"Improve {agent}.txt", if_remembered(action))
