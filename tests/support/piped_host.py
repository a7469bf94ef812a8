"""A second machine for a rig's workers: a process behind a pipe, with its own clone, HOME and tmux server."""

import shlex
import shutil
import subprocess
import sys

from dagmux.engine.hosts import HOST_VARIABLE
from tests.support.rig import Rig


class PipedHost(Rig):
    """Runs that `engine` starts from now on have their workers here. `sent` holds all that crossed to it.

    Where bubblewrap works, the engine's folders do not exist for this machine at all.
    """

    def __init__(self, folder, engine):
        super().__init__(folder)
        shutil.rmtree(self.repo)
        self.git("clone", "-q", "--no-local", str(engine.repo), str(self.repo), cwd=self.folder)
        self.git("remote", "remove", "origin")
        self.sent = self.folder / "sent"
        hidden = _hiding(engine.folder, engine.socket.parent.parent)
        variables = [f"{name}={value}" for name, value in self.env.items()]
        server = shlex.join([sys.executable, "-m", "dagmux.host.remote"])
        script = f"cd {shlex.quote(str(self.repo))} && tee -a {shlex.quote(str(self.sent))} | {server}"
        engine.env[HOST_VARIABLE] = shlex.join([*hidden, "env", "-i", *variables, "sh", "-c", script])

    def agent_of(self, engine, script, **keys):
        """Configure the default agent as this sh script, which lies on this machine alone."""
        path = self.folder / "agent.sh"
        path.write_text(script)
        engine.configure(agents={"script": {"command": ["sh", str(path)], **keys}})


def _hiding(*folders):
    command = ["bwrap", "--dev-bind", "/", "/", "--chdir", "/"]
    for folder in folders:
        command += ["--tmpfs", str(folder)]
    works = shutil.which("bwrap") and subprocess.run([*command, "true"], capture_output=True).returncode == 0
    return command if works else []
