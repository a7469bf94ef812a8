"""Reading how a pod stands from what `kubectl get pods --output json` prints."""

import msgspec
from msgspec import Struct, field

from dagmux.base.text import one_line
from dagmux.host.remote.places.manifest import DEFAULT_CONTAINER
from dagmux.run import places

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable")
"""The kubelet goes on trying after these, so the pod still counts as queued."""
HOPELESS_IMAGES = ("InvalidImageName", "ErrImageNeverPull")
DISRUPTIONS = {
    "PreemptionByScheduler": "was pre-empted",
    "DeletionByTaintManager": "was evicted from a node that is lost or tainted",
    "DeletionByPodGC": "lost its node",
}
"""Any other reason of the condition `DisruptionTarget` is an eviction."""


class _Cause(Struct, rename="camel"):
    """A condition, or the details of a container's state."""

    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    exit_code: int = 0

    @property
    def words(self) -> str:
        return self.message or self.reason


class _State(Struct):
    waiting: _Cause | None = None
    running: _Cause | None = None
    terminated: _Cause | None = None


class _Container(Struct):
    name: str
    ready: bool = False
    state: _State = field(default_factory=_State)


class _Status(Struct, rename="camel"):
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    conditions: list[_Cause] = []
    init_container_statuses: list[_Container] = []
    container_statuses: list[_Container] = []


class _Metadata(Struct, rename="camel"):
    name: str
    annotations: dict[str, str] = {}
    deletion_timestamp: str | None = None


class Pod(Struct):
    metadata: _Metadata
    status: _Status = field(default_factory=_Status)

    @property
    def worker(self) -> _Container:
        name = self.metadata.annotations.get(DEFAULT_CONTAINER, "")
        return next((one for one in self.status.container_statuses if one.name == name), _Container(name))

    @property
    def has_files(self) -> bool:
        """Whether a command can still run in the worker's container."""
        return self.status.phase == "Running" and self.worker.state.running is not None

    def condition(self, type: str, status: str) -> _Cause | None:
        return next((one for one in self.status.conditions if (one.type, one.status) == (type, status)), None)


class _List(Struct):
    items: list[Pod]


def parse_pods(printed: str) -> dict[str, Pod]:
    return {pod.metadata.name: pod for pod in msgspec.json.decode(printed, type=_List).items}


def standing_of(pod: Pod) -> places.Queued | places.Unreachable | places.Ended | None:
    if ending := _ending(pod):
        return places.Ended(one_line(f"its pod {ending}", 300))
    if not pod.has_files:
        return places.Queued(one_line(f"its pod {_delay(pod)}", 300))
    # A pod on a lost node still says `Running`. Only this condition changes, and not its containers.
    if pod.condition("ContainersReady", "True") and (unready := pod.condition("Ready", "False")):
        return None if unready.reason == "ReadinessGatesNotReady" else places.Unreachable("its node is lost")
    return None


def _ending(pod: Pod) -> str:
    status, end = pod.status, pod.worker.state.terminated
    if end and end.reason == "OOMKilled":
        return "ran out of memory"
    if status.reason == "Evicted":
        return f"was evicted: {status.message}"
    if status.reason == "DeadlineExceeded":
        return "ran out of time"
    is_over = status.phase in ("Failed", "Succeeded") or pod.metadata.deletion_timestamp
    if is_over and (disruption := pod.condition("DisruptionTarget", "True")):
        return f"{DISRUPTIONS.get(disruption.reason, 'was evicted')}: {disruption.words}"
    if pod.metadata.deletion_timestamp:
        return "was deleted"
    if end:
        return f"ended with exit code {end.exit_code}: {end.words}"
    if is_over:
        return f"failed: {status.message or status.reason or 'an init container did not succeed'}"
    hopeless = next((wait for wait in _waits(pod) if wait.reason in HOPELESS_IMAGES), None)
    return f"cannot pull its image: {hopeless.words}" if hopeless else ""


def _delay(pod: Pod) -> str:
    if unplaced := pod.condition("PodScheduled", "False"):
        return f"has no node yet: {unplaced.words}"
    for wait in _waits(pod):
        if wait.reason in PULL_FAILURES:
            return f"cannot pull its image: {wait.words}"
        if wait.message:
            return f"cannot start: {wait.message}"
    return "is starting"


def _waits(pod: Pod) -> list[_Cause]:
    containers = (*pod.status.init_container_statuses, pod.worker)
    return [one.state.waiting for one in containers if one.state.waiting]
