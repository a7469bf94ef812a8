"""The bubblewrap example in docs/safety.md, exactly as it is written there."""

import re
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

import pytest

from tests.support.rig import Rig

PAGE = Path(__file__).parents[2] / "docs/safety.md"
AGENT = """
    for folder in "$REPO" "$REPO/.git" "$PWD/../other" "$DAGMUX_MAILBOX/../other/requests" "$HOME" "$PWD"; do
        touch "$folder/written" 2>&1
    done > refusals
    git status --short > status
    dagmux lock db -- sh -c 'echo held > locked'
    dagmux worker ask "May I?" --wait > answer
    dagmux worker done -m "From inside"
    exec sleep 600
"""


@pytest.fixture
def rig():
    """Outside /tmp, which the example hides."""
    probe = ["bwrap", "--ro-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true"]
    if not shutil.which("bwrap") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("bubblewrap does not run here")
    if PAGE.is_relative_to("/tmp"):
        pytest.skip("the example hides /tmp, and with it this checkout")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        rig = Rig(folder)
        yield rig
        rig.close()


def test_a_wrapped_agent_writes_only_in_its_worktree_and_still_reports_and_locks(rig):
    example = re.search(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]
    rig.agent(AGENT, interactive=True, wrap=tomllib.loads(example)["agents"]["mine"]["wrap"])
    rig.env["REPO"] = str(rig.repo)
    rig.start({"id": "other", "run": "touch f"}, slots=2)
    rig.wait_task("other", "review")
    rig.dagmux("add", "Try it", "--id", "a", "--review", "auto")
    rig.wait_decision("a", "question")
    rig.dagmux("answer", "a", "You may.")
    rig.until(lambda status: status["slots"]["used"] == 1)

    assert rig.merged("refusals").count("Read-only file system") == 5
    assert "?? written" in rig.merged("status")
    assert (rig.merged("locked"), rig.merged("answer")) == ("held", "You may.")
    rig.dagmux("abort")
    assert "sleep" not in [process.name() for process in rig.processes()]
