"""A second machine for a rig's workers, reached by the real ssh and sshd, with its own HOME and tmux server.

sshd runs as ssh's proxy command, so no port is opened. Where bubblewrap works, the engine's folders do not
exist for the host at all.
"""

import getpass
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.rig import Rig, until

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/usr/bin")


class SshHost(Rig):
    """`[hosts.NAME]` of the rig `engine`. Its `out` is the `$OUT` of the workers that run on it."""

    def __init__(self, engine, name="box", delay=0, **keys):
        if not (SSHD and shutil.which("ssh")):
            pytest.skip("OpenSSH's client and server are not installed")
        super().__init__(engine.folder.parent / f"host-{name}")
        shutil.rmtree(self.repo)
        (self.home / ".gitconfig").unlink()
        self.name, self._engine = name, engine
        self._cut = self.folder / "cut"
        (self.home / ".profile").write_text(f"echo Welcome\nPATH={shlex.quote(self.env['PATH'])}\n")
        self._write_ssh_files(delay)
        self.define(**keys)

    def define(self, **keys):
        hosts = self._engine._config.get("hosts", {})
        own = {"kind": "ssh", "target": self.name, **hosts.get(self.name, {}), **keys}
        self._engine.configure(hosts=hosts | {self.name: own})

    def cut(self):
        """End the links to the host, and refuse new ones. Its workers go on."""
        self._cut.touch()
        for process in self._engine.processes():
            with suppress(psutil.Error):
                if process.name() == "ssh" and self.name in process.cmdline():
                    process.kill()

    def heal(self):
        self._cut.unlink(missing_ok=True)

    def crash(self):
        """End every process on the host. Its disk stays."""
        self.cut()
        self.kill_all()

    def wait_file(self, name):
        path = self.out / name
        return until(lambda: path.exists() and path.read_text(), lambda: f"{name}: {self._engine.status()}")

    def files(self):
        """What dagmux has left in the host's home."""
        return sorted(self.home.glob(".local/state/dagmux/hosts/*"))

    def _write_ssh_files(self, delay):
        folder, tools = self.folder, self._engine.folder / "ssh"
        tools.mkdir(exist_ok=True)
        for key in ("host_key", "user_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        variables = " ".join(f'"{name}={value}"' for name, value in self.env.items() if name != "PATH")
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/user_key.pub\nStrictModes no\n"
            f"UsePAM no\nPermitUserRC no\nPasswordAuthentication no\nSetEnv {variables}\n"
        )
        sshd = shlex.join([*self._hiding(), SSHD, "-i", "-e", "-f", str(folder / "sshd_config")])
        if delay:
            slow = shlex.join([sys.executable, str(Path(__file__).with_name("delay.py")), str(delay)])
            sshd = f"{slow} | {sshd} | {slow}"
        (folder / "proxy").write_text(
            f"test -e {self._cut} && echo 'No route to host' >&2 && exit 1\n"
            f"{{ env -i {sshd}; }} 2>> {folder}/sshd.log\n".replace("| /", "| env -i /")
        )
        with (tools / "config").open("a") as config:
            config.write(
                f"Host {self.name}\n ProxyCommand sh {folder}/proxy\n User {getpass.getuser()}\n"
                f" IdentityFile {folder}/user_key\n IdentitiesOnly yes\n IdentityAgent none\n BatchMode yes\n"
                f" UserKnownHostsFile {folder}/known_hosts\n"
            )
        (folder / "known_hosts").write_text(f"{self.name} {(folder / 'host_key.pub').read_text()}")
        if not (tools / "ssh").exists():
            # ssh finds its configuration by the account's home, whatever HOME says.
            (tools / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {tools}/config "$@"\n')
            (tools / "ssh").chmod(0o755)
            self._engine.env["PATH"] = f"{tools}:{self._engine.env['PATH']}"

    def _hiding(self):
        """A root sshd also insists on /run/sshd, which it gets here without a change to the machine."""
        command = ["bwrap", "--dev-bind", "/", "/", "--chdir", "/", "--cap-add", "ALL"]
        for folder in (self._engine.folder, self._engine.socket.parent.parent, "/run"):
            command += ["--tmpfs", str(folder)]
        command += ["--dir", "/run/sshd"]
        works = (
            shutil.which("bwrap") and subprocess.run([*command, "true"], capture_output=True).returncode == 0
        )
        return [shutil.which("bwrap"), *command[1:]] if works and getpass.getuser() == "root" else []
