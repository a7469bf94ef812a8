"""`doctor` names each condition of the machine that it can see, with its remedy."""

import json
import shutil

from tests.machine.test_tmux import start_waiting


def warnings(rig, **options):
    checks = json.loads(rig.dagmux("doctor", "--json", **options).stdout)["checks"]
    return {check["name"]: check for check in checks if check["level"] == "warning"}


def test_a_healthy_machine_gets_no_warning_and_nothing_is_started(rig):
    assert warnings(rig) == {}
    assert not rig.socket.exists() and not (rig.repo / ".git/dagmux").exists()


def test_each_condition_has_a_remedy(rig):
    session = start_waiting(rig, "a")["tmux"]["session"]
    rig.kill_all()
    rig.tmux("new-session", "-d", "-s", session, "cat")
    rig.tmux("new-session", "-d", "-s", "real", "cat", ";", "set-option", "@dagmux_session", session)
    next(rig.home.rglob("runs/plan/trees")).joinpath(".b.removed").mkdir()
    rig.configure(min_free_mb=10**9, worktree={"setup": ["true"]})
    found = warnings(rig)
    assert set(found) == {"free space", "remains", "restored session", "down"}
    assert all(check["hint"] for check in found.values())

    assert "`setup_inputs`" in rig.dagmux("doctor").stdout

    rig.kill_all()
    shutil.rmtree(rig.repo)
    assert ".local/state/dagmux" in warnings(rig, cwd=rig.out)["old folder"]["hint"]
