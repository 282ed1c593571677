"""Cordoning nodes and watching their GPU pods, through kubectl."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any, Optional

from ..core.errors import HostError
from ..core.host import Completed, Host
from .schedulers import NOT_RESPONDING, TIMEOUT, Job, Node, WithReasons, as_stored

# A cordon has no owner or reason of its own.
ANNOTATION = "railwright/cordon"
WHERE_KUBERNETES_IS = (
    "rollout_scheduler_host names the host on which kubectl runs, and rollout_scheduler_env its PATH and KUBECONFIG."
)
_MANAGER = "railwright"
_ATTEMPTS = 4
# Up to this many nodes are asked for their pods one by one, in place of a list of all pods.
_FEW = 4

Object = dict[str, Any]


def parse_node(node: Object) -> Node:
    status = node.get("status", {})
    is_ready = any(each["type"] == "Ready" and each["status"] == "True" for each in status.get("conditions", ()))
    reason = _cordon(node["metadata"]) if node["spec"].get("unschedulable") else None if is_ready else NOT_RESPONDING
    return Node(
        node["metadata"]["name"],
        in_service=reason is None,
        busy=False,
        reason=reason,
        hostname=next((each["address"] for each in status.get("addresses", ()) if each["type"] == "Hostname"), None),
        gpus=int(status.get("capacity", {}).get("nvidia.com/gpu", 0)),
    )


def _cordon(metadata: Object) -> str:
    """The annotation outlives an uncordon by hand. Who owns the field tells whether it is about this cordon."""
    owners = {
        each["manager"]: each.get("operation")
        for each in metadata.get("managedFields", ())
        if "f:unschedulable" in each.get("fieldsV1", {}).get("f:spec", {})
    }
    reason = metadata.get("annotations", {}).get(ANNOTATION)
    # Whoever applies a cordon on top of ours shares the field. Only an admission takes over another's.
    is_shared = any(how == "Apply" for name, how in owners.items() if name != _MANAGER)
    if reason and _MANAGER in owners and (not is_shared or reason.startswith("railwright admit ")):
        return str(reason)
    return f"cordoned by {', '.join(owners) or 'someone'}"


def is_gpu_pod(pod: Object) -> bool:
    """A DaemonSet's pod, or a static one, never leaves its node."""
    metadata, spec = pod["metadata"], pod["spec"]
    if "kubernetes.io/config.mirror" in metadata.get("annotations", {}):
        return False
    if any(owner["kind"] == "DaemonSet" for owner in metadata.get("ownerReferences", ())):
        return False
    containers = [*spec["containers"], *spec.get("initContainers", ())]
    limits = [name for each in containers for name in each.get("resources", {}).get("limits", {})]
    return bool(spec.get("resourceClaims")) or any(name.startswith(("nvidia.com/", "rdma/")) for name in limits)


def parse_time(text: str) -> float:
    return datetime.strptime(text[:19], "%Y-%m-%dT%H:%M:%S").replace(tzinfo=timezone.utc).timestamp()


class Kubernetes(WithReasons):
    def __init__(self, host: Host, own_reason: str, own_prefix: Optional[str] = None, *, pods: bool = True) -> None:
        """Without `pods`, they are not listed, and every node reads as idle."""
        super().__init__(host, own_reason, own_prefix)
        self._with_pods = pods
        self._pods: list[Object] = []
        self._versions: dict[str, str] = {}

    def query(self, names: Sequence[str]) -> dict[str, Node]:
        """The nodes come first, since a wrong name merely has no pods."""
        known = self.nodes()
        found = self._find(names, known, {name for name, node in known.items() if node.gpus})
        self._pods = self._gpu_pods([node.name for node in found.values()]) if self._with_pods else []
        busy = {pod["spec"]["nodeName"] for pod in self._pods}
        return {name: replace(node, busy=node.name in busy) for name, node in found.items()}

    def nodes(self, name: Optional[str] = None) -> dict[str, Node]:
        """All, or just the one of this name, if there is one."""
        selector = [f"--field-selector=metadata.name={name}"] if name else []
        items = self.objects("nodes", "--show-managed-fields", *selector)
        self._versions.update({each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in items})
        return {node.name: node for node in map(parse_node, items)}

    def jobs(self) -> list[Job]:
        """The GPU pods that the last query saw."""
        return [Job(_pod_name(pod), [pod["spec"]["nodeName"]], _seconds_left(pod)) for pod in self._pods]

    def drain(self, nodes: Sequence[Node], reason: str) -> None:
        """Applied on the server, which then records an owner of the field even where it was set already."""
        for node in nodes:
            self._change(node, reason)

    def resume(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self._change(node, None)

    def evict(self, nodes: Mapping[str, Node]) -> bool:
        """The pods that the last query saw on the caller's own nodes. One whose budget forbids that stays."""
        own = {node.name for node in nodes.values() if self.is_own(node)}
        due = [
            pod for pod in self._pods if pod["spec"]["nodeName"] in own and "deletionTimestamp" not in pod["metadata"]
        ]
        return sum(map(self._evict, due)) > 0

    def kubectl(self, *words: str, given: Optional[Object] = None) -> Completed:
        try:
            return self.host.run(["kubectl", *words], timeout=TIMEOUT, stdin=json.dumps(given) if given else None)
        except HostError as error:
            raise HostError(f"{error} {WHERE_KUBERNETES_IS}") from error

    def objects(self, *words: str) -> list[Object]:
        done = self.kubectl("get", *words, "--output=json")
        if done.returncode != 0:
            raise _failure(done)
        try:
            return list(json.loads(done.stdout)["items"])
        except (ValueError, KeyError, TypeError):
            raise HostError(f"kubectl printed no list of {words[0]}. {WHERE_KUBERNETES_IS}") from None

    def _gpu_pods(self, names: Sequence[str]) -> list[Object]:
        """Also those that are still starting, or being ended."""
        live = "--field-selector=status.phase!=Succeeded,status.phase!=Failed"
        selectors = [f"{live},spec.nodeName={name}" for name in names] if len(names) <= _FEW else [live]
        pods, wanted = (pod for each in selectors for pod in self.objects("pods", "--all-namespaces", each)), set(names)
        return [pod for pod in pods if pod["spec"].get("nodeName") in wanted and is_gpu_pod(pod)]

    def _change(self, node: Node, reason: Optional[str]) -> None:
        """Only on the version that was read, so that a cordon which someone makes meanwhile stays theirs."""
        for _ in range(_ATTEMPTS):
            metadata = {"name": node.name, "resourceVersion": self._versions[node.name]}
            metadata_and_spec = {
                "metadata": {**metadata, "annotations": {ANNOTATION: reason and as_stored(reason)}},
                "spec": {"unschedulable": True if reason else None},
            }
            if reason:
                how = ("--server-side", "--force-conflicts", "--validate=false", f"--field-manager={_MANAGER}")
                done = self.kubectl(
                    "apply", *how, "--filename=-", given={"apiVersion": "v1", "kind": "Node", **metadata_and_spec}
                )
            else:
                done = self.kubectl(
                    "patch", "node", node.name, "--type=merge", f"--patch={json.dumps(metadata_and_spec)}"
                )
            if done.returncode == 0:
                return
            now = self.nodes(node.name).get(node.name)
            if now is None or self._versions[node.name] == metadata["resourceVersion"]:
                break
            if now.reason != node.reason and now.reason not in (None, NOT_RESPONDING):
                return
        raise _failure(done)

    def _evict(self, pod: Object) -> bool:
        namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": namespace, "name": name},
            # A StatefulSet's next pod has the same name, on another node.
            "deleteOptions": {"preconditions": {"uid": pod["metadata"]["uid"]}},
        }
        path = f"/api/v1/namespaces/{namespace}/pods/{name}/eviction"
        done = self.kubectl("create", f"--raw={path}", "--filename=-", given=eviction)
        if done.returncode != 0 and not any(
            f"({why})" in done.stderr for why in ("TooManyRequests", "NotFound", "Conflict")
        ):
            raise HostError(f"The pod {_pod_name(pod)} cannot be evicted: {done.last_line}")
        return done.returncode == 0


def _failure(done: Completed) -> HostError:
    return HostError(f"kubectl failed: {done.last_line} {WHERE_KUBERNETES_IS}")


def _pod_name(pod: Object) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def _seconds_left(pod: Object) -> Optional[int]:
    limit, started = pod["spec"].get("activeDeadlineSeconds"), pod.get("status", {}).get("startTime")
    return max(0, round(parse_time(started) + limit - time.time())) if limit and started else None
