"""One pod for each place, by way of the user's own `kubectl`."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from dagmux.base import atomic
from dagmux.errors import DagmuxError
from dagmux.host.model import NoAnswer
from dagmux.host.remote.places import manifest
from dagmux.host.remote.places.cluster import Answer, Cluster, Records, Seen, ask, unreachable
from dagmux.host.remote.places.pods import Pod, parse_pods, standing_of
from dagmux.host.remote.places.protocol import Address
from dagmux.run import places

_REFUSED = re.compile(r"\((Forbidden|BadRequest|Invalid|NotFound)\)|is invalid|error validating data")
"""kubectl exits with 1 whatever went wrong. Any other failure may pass, and is tried again."""

_clusters: dict[tuple[str, ...], Cluster[Pod]] = defaultdict(Cluster)


class KubernetesPlace:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._records = Records(address)

    def is_requested(self) -> bool:
        return self._records.is_accepted()

    def request(self) -> None:
        self._cluster.listing(self._list)  # A cluster that does not answer is sent no request.
        record = self._records.begin()
        pod = manifest.build(self._address.host, record.name, is_probe=self._address.is_probe)
        with self._cluster.turn():
            self._cluster.raise_if_full()
            answer = self._ask("create", "--filename=-", given=json.dumps(pod))
            if answer.code and "exceeded quota" in answer.complaint:
                raise self._cluster.full(answer.complaint[answer.complaint.index("exceeded quota") :])
        if "(AlreadyExists)" not in answer.complaint:
            _require_success(answer)
        self._records.write(replace(record, accepted=time.time()))

    def standing(self, since: float = 0) -> places.Queued | places.Ended | None:
        record = self._records.current()
        listing = self._cluster.listing(self._list, since)
        pod = listing.items.get(record.name)
        if not pod and listing.began <= record.accepted:
            return places.Queued("its pod has just been asked for")
        if pod and pod.has_files and record.is_reopened:
            return None
        if ended := self._records.seen(record.name).ended:
            return places.Ended(ended)
        why = standing_of(pod) if pod else places.Ended("its pod was deleted")
        if isinstance(why, places.Ended):
            self._records.note(record.name, Seen(ended=why.reason))
        if isinstance(why, places.Unreachable):
            raise NoAnswer(why)
        return why

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        options = ["--stdin", "--quiet", *(["--tty"] if terminal else [])]
        return [*self._kubectl, "exec", *options, self._records.current().name, "--", *argv]

    def reopen(self) -> bool:
        """A pod that is evicted or deleted keeps its files for its grace period."""
        record = self._records.current()
        pod = self._cluster.listing(self._list).items.get(record.name)
        if not (pod and pod.has_files):
            return False
        self._records.write(replace(record, is_reopened=True))
        return True

    def release(self) -> None:
        if record := self._records.read():
            with self._cluster.turn():
                options = ("--now", "--wait=false", "--ignore-not-found")
                _require_success(self._ask("delete", "pod", record.name, *options))
        self._records.forget()

    @property
    def _cluster(self) -> Cluster[Pod]:
        return _clusters[self._kubectl]

    @cached_property
    def _kubectl(self) -> tuple[str, ...]:
        """A run keeps to its first context and namespace, although the user switches kubectl to others."""
        pin = self._address.host_record
        if not pin.exists():
            pin.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(str(pin), json.dumps(self._scope()).encode())
        return ("kubectl", *json.loads(pin.read_bytes()))

    def _scope(self) -> list[str]:
        host = self._address.host
        metadata = manifest.starting_point(host).get("metadata") or {}
        context, namespace = host.context, host.namespace or metadata.get("namespace", "")
        if not (context and namespace):
            fields = "--output=jsonpath={.contexts[0].context.namespace} {.current-context}"
            view = ["kubectl", "config", "view", "--minify", f"--context={context}", fields]
            answer = ask(view, self._address.env)
            # Inside a pod, kubectl needs no context, and that command fails.
            if answer.code and (context or "KUBERNETES_SERVICE_HOST" not in self._address.env):
                raise unreachable(answer.complaint)
            if not answer.code:
                its_namespace, _, context = answer.output.partition(" ")
                namespace = namespace or its_namespace or "default"
        return [f"--context={context}", f"--namespace={namespace}"]

    def _list(self) -> dict[str, Pod]:
        answer = self._ask("get", "pods", f"--selector={manifest.MANAGED_BY}=dagmux", "--output=json")
        if answer.code:
            raise unreachable(answer.complaint)
        try:
            return parse_pods(answer.output)
        except msgspec.DecodeError as error:
            raise unreachable(f"kubectl's list of pods cannot be read: {error}") from None

    def _ask(self, *arguments: str, given: str = "") -> Answer:
        return ask([*self._kubectl, *arguments], self._address.env, given)


def _require_success(answer: Answer) -> None:
    if answer.code and _REFUSED.search(answer.complaint):
        raise DagmuxError(f"Kubernetes refuses: {answer.complaint}")
    if answer.code:
        raise unreachable(answer.complaint)
