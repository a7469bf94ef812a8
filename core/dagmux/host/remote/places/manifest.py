"""The manifest of a worker's pod: the user's own, if there is one, with the host's settings laid over it."""

from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import Struct

from dagmux.base.text import one_line
from dagmux.config.hosts import HostConfig
from dagmux.errors import Invalid
from dagmux.host.remote.places.cluster import PROBE_SECONDS

MANAGED_BY = "app.kubernetes.io/managed-by"
DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
HOLD = (
    "trap 'test $$$$ = 1 && kill -KILL -1' TERM; "  # Kubernetes turns `$$` into `$`.
    "while :; do sleep 3600 & wait; done"
)
"""The pod's first process reaps orphans. Told to end, it ends all others and stays for the grace period,
in which the engine fetches the work."""


class _Resources(Struct):
    requests: dict[str, Any] = {}


class _Container(Struct, rename="camel"):
    name: str = ""
    image: str = ""
    env_from: list[Any] = []
    resources: _Resources | None = None


class _Spec(Struct):
    containers: list[_Container] = []


class _Metadata(Struct):
    namespace: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class _Shape(Struct):
    """The parts of a manifest that dagmux changes. The cluster checks the rest."""

    kind: str = "Pod"
    metadata: _Metadata | None = None
    spec: _Spec | None = None


def starting_point(host: HostConfig) -> dict[str, Any]:
    """The manifest in the file `pod`."""
    if not host.pod:
        return {}
    hint = "The host's `pod` names a YAML or JSON file with one Pod."
    try:
        found: dict[str, Any] = msgspec.to_builtins(yaml.safe_load(Path(host.pod).expanduser().read_bytes()))
        shape = msgspec.convert(found, _Shape)
    except OSError as error:
        raise Invalid(f"{host.pod} cannot be read: {error.strerror}.", hint) from None
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise Invalid(f"{host.pod}: {one_line(str(error), 300)}", hint) from None
    if shape.kind != "Pod":
        raise Invalid(f"{host.pod} describes a {one_line(shape.kind, 40)}.", hint)
    if not (host.image or (shape.spec and shape.spec.containers and shape.spec.containers[0].image)):
        raise Invalid(f"The first container of {host.pod} has no image.", "Set the host's `image`.")
    return found


def build(host: HostConfig, name: str, *, is_probe: bool = False) -> dict[str, Any]:
    """The worker runs in the first container. Any others are left as they are."""
    pod = starting_point(host)
    metadata, spec = pod.get("metadata") or {}, pod.get("spec") or {}
    first, *others = spec.get("containers") or [{}]
    first = {"name": "worker", **first, "command": ["sh", "-c", HOLD], "args": []}
    if host.image:
        first["image"] = host.image
    if host.secret:
        first["envFrom"] = [*first.get("envFrom", []), {"secretRef": {"name": host.secret}}]
    if host.requests:
        resources = first.get("resources") or {}
        first["resources"] = resources | {"requests": resources.get("requests", {}) | host.requests}
    if "serviceAccountName" not in spec:
        spec.setdefault("automountServiceAccountToken", False)
    if is_probe:
        spec["activeDeadlineSeconds"] = PROBE_SECONDS
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "labels": metadata.get("labels", {}) | {MANAGED_BY: "dagmux"},
            "annotations": metadata.get("annotations", {}) | {DEFAULT_CONTAINER: first["name"]},
        },
        "spec": spec | {"restartPolicy": "Never", "containers": [first, *others]},
    }
