"""The ACP client runs beside its agent on another host, and needs only the mailbox there."""

from tests.support.acp import AGENT


def test_a_permission_and_a_rejection_reach_an_acp_agent_on_another_host(rig, add_host):
    add_host()
    rig.configure(agent="toy", agents={"toy": {"acp": AGENT}})
    done = "@run dagmux worker done -m"
    rig.start({"id": "a", "prompt": f"Add a.\n@run touch a.txt\n{done} first"}, flags=("--host", "box"))
    assert rig.wait_decision("a", "attention", cause="permission")["detail"] == "touch a.txt"
    rig.dagmux("approve", "a")
    rig.wait_decision("a", "review")
    rig.dagmux("reject", "a", "-m", f"Again.\n@run touch b.txt\n{done} second")
    assert rig.wait_decision("a", "attention", cause="permission")["detail"] == "touch b.txt"
    assert rig.task("a")["host"] == "box"
