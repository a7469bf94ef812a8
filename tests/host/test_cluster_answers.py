"""Reading what Slurm 22.05 and Kubernetes 1.34 printed. `recorded/pods.json` lacks only each pod's `spec`."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dagmux.config.hosts import HostConfig, check_host
from dagmux.errors import Invalid
from dagmux.host.model import NoAnswer
from dagmux.host.remote.places import cluster, manifest, pods, slurm
from dagmux.host.remote.places.protocol import Address
from dagmux.host.remote.places.registry import open_place
from dagmux.run.places import Ended, Queued, Unreachable

SQUEUE = (Path(__file__).parent / "recorded/squeue.txt").read_text()
PODS = (Path(__file__).parent / "recorded/pods.json").read_text()


def test_each_job_of_dagmuxs_is_named_by_how_it_stands():
    assert {name: slurm.standing_of(job) for name, job in slurm.parse_jobs(SQUEUE).items()} == {
        "dagmux-running": None,
        "dagmux-twice": None,
        "dagmux-later": Queued("Slurm job 45 is pending (BeginTime)"),
        "dagmux-suspended": Unreachable("Slurm job 52 is suspended"),
        "dagmux-cancelled": Ended("Slurm job 51 was cancelled"),
        "dagmux-failed": Ended("Slurm job 46 failed"),
        "dagmux-memory": Ended("Slurm job 48 ran out of memory, was killed or could not start"),
    }
    assert [slurm.parse_jobs(SQUEUE)[name].node for name in ("dagmux-running", "dagmux-later")] == ["h1", ""]


@pytest.mark.parametrize(
    ("name", "kind", "words", "has_files"),
    [
        ("too-large", Queued, "Insufficient memory", False),
        ("no-image", Queued, "cannot pull its image", False),
        ("no-secret", Queued, 'secret "missing" not found', False),
        ("bad-image", Ended, "cannot pull its image", False),
        ("late", Ended, "ran out of time", False),
        ("exited", Ended, "exit code 1", False),
        ("drained", Ended, "was evicted", True),
        ("deleted", Ended, "was deleted", True),
    ],
)
def test_each_pod_is_named_by_how_it_stands(name, kind, words, has_files):
    pod = pods.parse_pods(PODS)[name]
    why = pods.standing_of(pod)
    assert (type(why), pod.has_files) == (kind, has_files)
    assert words in why.reason


def test_a_pod_that_runs_is_usable_and_one_killed_for_memory_is_named():
    assert pods.standing_of(pods.parse_pods(PODS)["running"]) is None
    killed = pods.parse_pods(PODS.replace('"reason": "Error"', '"reason": "OOMKilled"'))["exited"]
    assert pods.standing_of(killed) == Ended("its pod ran out of memory")


@pytest.mark.parametrize("answers", [True, False])
def test_200_places_share_one_listing_or_its_failure(tmp_path, monkeypatch, answers):
    monkeypatch.setattr(cluster, "LISTING_SECONDS", 3600)
    (tmp_path / "pods.json").write_text(PODS)
    reply = f"cat {tmp_path}/pods.json" if answers else "echo 'Unable to connect to the server' >&2; exit 1"
    (tmp_path / "kubectl").write_text(f"#!/bin/sh\necho >> {tmp_path}/calls\n{reply}\n")
    (tmp_path / "kubectl").chmod(0o755)
    host = HostConfig("kubernetes", image="i", context=str(tmp_path), namespace="n")
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    def standing(number):
        address = Address("dagmux-a", host, tmp_path / f"place-{number}", env, tmp_path / "host")
        cluster.Records(address).write(cluster.Record("too-large", accepted=1))
        try:
            return open_place(address).standing()
        except NoAnswer as failure:
            return failure.why

    with ThreadPoolExecutor(50) as pool:
        assert {type(why) for why in pool.map(standing, range(200))} == {Queued if answers else Unreachable}
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_listing_from_before_a_link_broke_is_asked_for_anew_once(monkeypatch):
    monkeypatch.setattr(cluster, "LISTING_SECONDS", 3600)
    shared, answers = cluster.Cluster(), iter([{"a": "running"}, {"a": "evicted"}])
    assert shared.listing(answers.__next__).items == {"a": "running"}
    broke_at = time.time()
    assert [shared.listing(answers.__next__, broke_at).items for _ in range(3)] == [{"a": "evicted"}] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_hosts_keys_are_laid_over_the_users_manifest(tmp_path, encoding):
    own = {
        "metadata": {"name": "mine", "labels": {"team": "a"}},
        "spec": {
            "restartPolicy": "Always",
            "containers": [
                {"name": "dev", "image": "old", "resources": {"requests": {"cpu": 1, "memory": "1Gi"}}},
                {"name": "db", "image": "postgres"},
            ],
        },
    }
    (tmp_path / "pod.yaml").write_text(json.dumps(own, indent=2), encoding, newline="\r\n")
    host = HostConfig(
        "kubernetes", image="new", secret="keys", pod=f"{tmp_path}/pod.yaml", requests={"cpu": "2"}
    )
    pod = manifest.build(host, "dagmux-a")
    first, second = pod["spec"]["containers"]
    assert (pod["metadata"]["name"], pod["metadata"]["labels"]["team"]) == ("dagmux-a", "a")
    assert (pod["spec"]["restartPolicy"], second) == ("Never", {"name": "db", "image": "postgres"})
    assert (first["image"], first["envFrom"]) == ("new", [{"secretRef": {"name": "keys"}}])
    assert first["resources"] == {"requests": {"cpu": "2", "memory": "1Gi"}}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "cannot be read"),
        ("", "Expected `object`"),
        ("kind: Deployment", "describes a Deployment"),
        ("spec: {containers: 3}", r"\$.spec.containers"),
        ("spec: [", "line 1"),
        ("a: 1\n---\nb: 2", "single document"),
        ("spec: {containers: [{name: a}]}", "has no image"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_refused_with_its_cause(tmp_path, content, words):
    if content is not None:
        (tmp_path / "pod.yaml").write_text(content)
    with pytest.raises(Invalid, match=words):
        manifest.build(HostConfig("kubernetes", pod=f"{tmp_path}/pod.yaml"), "dagmux-a")


@pytest.mark.parametrize("argument", ["--array=1-9", "-a1-9", "--clusters=other", "--wrap", "--wait"])
def test_an_argument_that_would_make_no_plain_job_is_refused(argument):
    with pytest.raises(Invalid, match="cannot hold"):
        check_host("lab", HostConfig("slurm", args=("--wait-all-nodes=1", argument)), [])
