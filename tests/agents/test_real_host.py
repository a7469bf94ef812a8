"""Claude Code on a host that ssh reaches."""

import pytest

from dagmux.client.hosts import host_folder
from tests.support.homes import furnish
from tests.support.ssh_host import SshHost
from tests.support.wires import Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


def test_claude_completes_a_task_on_an_ssh_host_with_the_hosts_own_login(real):
    rig, box = real.rig, SshHost(real.rig)
    try:
        # The host has its own settings and key, and its user has trusted the repository there.
        repository = box.home / host_folder(real.client.repo) / "repository.git"
        variables = furnish(box.home, repository, real.model.url) | {
            "PATH": rig.env["PATH"],
            "SHELL": "/bin/bash",
        }
        (box.home / ".profile").write_text("".join(f"export {k}='{v}'\n" for k, v in variables.items()))
        real.model.when(
            "Build the API", Shell("touch api.txt", escalate=True), Shell("dagmux worker done -m Built")
        )
        rig.start({"id": "api", "prompt": "Build the API."}, flags=("--host", "box", "--review", "auto"))
        asked = real.decision("api", "attention", "permission", allow=False)
        assert "touch api.txt" in asked.detail
        run = real.until(lambda run: run.state == "complete" and run)
        assert (run.worker_of("api").host, rig.merged("api.txt")) == ("box", "")
        assert run.progress["api"].spent.tokens
    finally:
        rig.kill_all()
        box.close()
