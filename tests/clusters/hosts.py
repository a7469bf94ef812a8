"""The clusters that tests/clusters/run has brought up, as hosts of a rig."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.rig import until

KINDS = [pytest.param(kind, marks=pytest.mark.clusters) for kind in ("slurm", "kubernetes")]
MACHINES = Path(__file__).with_name("machines.sh")
CHECKOUT = Path(__file__).parents[2]
NODES = ("h1", "h2", "h3")


def output(*command, given=""):
    done = subprocess.run(list(map(str, command)), input=given, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout.strip()


class Cluster:
    """`[hosts.KIND]` of a rig. The rig's `ssh` or `kubectl` is the real one, and its calls are logged."""

    name = program = ""

    def __init__(self, rig):
        if self.name not in os.environ.get("DAGMUX_TEST_CLUSTERS", ""):
            pytest.skip("`make test-hosts` brings the clusters up")
        self.rig, self.folder = rig, Path(os.environ["HOSTS_DIR"])
        self._tools = rig.folder / self.name
        self._tools.mkdir()
        rig.env["PATH"] = f"{self._tools}:{rig.env['PATH']}"
        self.intercept("")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.rig.kill_all()
        self.reset()

    def define(self, **keys):
        hosts = self.rig._config.get("hosts", {})
        own = {"kind": self.name, **hosts.get(self.name, {}), **keys}
        self.rig.configure(hosts=hosts | {self.name: own})

    def intercept(self, script):
        """Run these lines of sh before each call. In them, `real "$@"` makes the call."""
        draft = self._tools / "draft"
        draft.write_text(
            f'#!/bin/sh\nreal() {{ {self.real} "$@"; }}\nprintf "%s\\n" "$*" >> {self._tools}/calls\n'
            f'{script}\nexec {self.real} "$@"\n'
        )
        draft.chmod(0o755)
        draft.rename(self._tools / self.program)

    def calls(self, words):
        log = self._tools / "calls"
        return [line for line in log.read_text().splitlines() if words in line] if log.exists() else []

    def machine(self, *arguments):
        return output(MACHINES, *arguments)

    def processes(self):
        """The users' processes on the nodes."""
        script = "ps -u 1000,1001 -o args= || :"
        return [
            line for node in NODES for line in self.machine("root", node, "sh", "-c", script).splitlines()
        ]

    def left(self):
        return [*self.places(), *self.processes(), *self.files()]

    def wait_until_nothing_is_left(self):
        until(lambda: not self.left(), lambda: (self.left(), self.rig.dagmux("events").stdout))


class Slurm(Cluster):
    name, program = "slurm", "ssh"
    request_words, listing_words = "sbatch", "--format='\"'\"'%i"

    def __init__(self, rig):
        super().__init__(rig)
        self.define(target="dev@h4", args=["--mem=400M"])

    @property
    def real(self):
        return shlex.join([shutil.which("ssh"), "-F", str(self.folder / "ssh_config")])

    def admin(self, *command):
        return self.machine("root", "h4", *command)

    def places(self):
        return self.admin("squeue", "--noheader", "--format=%i").split()

    def files(self):
        return [path for home in self._homes() for path in home.glob(".local/state/dagmux/hosts/*")]

    def ask_for_too_much(self):
        """Make every job wait, and return the words in which the cluster says why."""
        self.define(args=["--begin=now+1hour"])
        return "BeginTime"

    def end(self):
        self.admin("scancel", *self.places())
        return "was cancelled"

    def reset(self):
        if jobs := self.places():
            self.admin("scancel", *jobs)
        until(lambda: not self.places(), self.places)
        for home in self._homes():
            shutil.rmtree(home / ".local", ignore_errors=True)
        assert "drain" not in self.admin("sinfo", "--noheader", "--format=%T %E")

    def _homes(self):
        return [self.folder / "home", *self.folder.glob("h?/root/home/solo")]


class Kubernetes(Cluster):
    """The rig may do only what deploy/role.yaml allows. The image is bare, so pods mount what they run."""

    name, program = "kubernetes", "kubectl"
    request_words, listing_words = " create ", " get pods "

    def __init__(self, rig):
        super().__init__(rig)
        self.config = rig.folder / "kubeconfig"
        shutil.copy(self.folder / "operator.kubeconfig", self.config)
        rig.env["KUBECONFIG"] = str(self.config)
        self.write_manifest()
        self.define(image="test.invalid/base:1", namespace="agents", pod=str(self._tools / "pod.json"))

    @property
    def real(self):
        return f"{os.environ['K8S']}/bin/kubectl"

    def write_manifest(self, **keys):
        shared = ["/usr", "/etc/alternatives", "/etc/profile", str(CHECKOUT), sys.base_prefix]
        mounts = [{"name": f"v{n}", "mountPath": path, "readOnly": True} for n, path in enumerate(shared)]
        spec = {
            "hostNetwork": True,
            "securityContext": {"runAsUser": 1000, "runAsGroup": 1000},
            "containers": [{"name": "main", "volumeMounts": mounts}],
            "volumes": [{"name": f"v{n}", "hostPath": {"path": path}} for n, path in enumerate(shared)],
        }
        (self._tools / "pod.json").write_text(json.dumps({"kind": "Pod", "spec": spec | keys}))

    def admin(self, *arguments, given=""):
        options = ["--kubeconfig", self.folder / "kubeconfig", "--cache-dir", self.folder / "cache"]
        return output(self.real, *options, "--namespace=agents", *arguments, given=given)

    def places(self):
        return self.admin("get", "pods", "--output=jsonpath={.items[*].metadata.name}").split()

    def files(self):
        return []

    def ask_for_too_much(self):
        self.define(requests={"memory": "900Gi"})
        return "Insufficient memory"

    def end(self):
        """Evict the pod, as `kubectl drain` does."""
        (pod,) = self.places()
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        path = f"/api/v1/namespaces/agents/pods/{pod}/eviction"
        self.admin("create", "--raw", path, "--filename=-", given=json.dumps(eviction))
        return "was evicted"

    def reset(self):
        self.admin("delete", "pods,secrets,resourcequotas", "--all", "--now")
