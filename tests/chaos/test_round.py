"""One round with few faults. `python -m tests.chaos` plays many, with many."""

from contextlib import closing

import pytest

from tests.chaos import project
from tests.chaos.rounds import Round
from tests.support.ssh_host import SshHost


@pytest.mark.timeout(900)
def test_a_round_of_all_features_passes_its_audit_under_random_faults(rig):
    with closing(SshHost(rig)) as host:
        counts = Round(rig, host, seed=1, most=12, spacing=20).play()
    assert counts["faults"].total() > 2 and {"landing", "landed"} <= counts["aimed at"].keys()
    seen = counts["seen"]
    assert seen["tasks landed"] == len(project.TASKS)
    assert seen["session landings"] >= 2 * len(project.SESSIONS)
    assert seen["sessions resumed after a close"] == len(project.SESSIONS)
    features = ("starts ahead", "restacks", "early worktrees used", "lines written on the host", "red gates")
    assert all(seen[feature] for feature in (*features, "commits on the base")), seen
