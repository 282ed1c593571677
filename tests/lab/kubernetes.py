"""Runs kubectl against a lab, and does for pods what the missing kubelet would."""

import json
from typing import Any, Literal

import pytest

from railwright.lab.api import Lab
from railwright.lab.kubernetes.access import Access
from railwright.lab.kubernetes.programs import is_available
from tests.lab.harness import Result

needs_kubernetes = pytest.mark.skipif(not is_available(), reason="Kubernetes is fetched with micromamba, not on PATH")


def kubectl(lab: Lab, *arguments: str, stdin: str = "", check: bool = True) -> Result:
    return Access(lab.layout).kubectl(*arguments, stdin=stdin, check=check)


def get(lab: Lab, *arguments: str) -> dict[str, Any]:
    """For example `get(lab, "node", "r02n01")["spec"]`."""
    return json.loads(kubectl(lab, "get", *arguments, "--output=json").stdout)


def apply(lab: Lab, api_version: str, kind: str, metadata: dict[str, Any], **fields: Any) -> dict[str, Any]:
    document = json.dumps({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})
    return json.loads(kubectl(lab, "apply", "--filename=-", "--output=json", stdin=document).stdout)


def create_pod(
    lab: Lab,
    name: str,
    node: str,
    *,
    namespace: str = "default",
    phase: Literal["Pending", "Running"] = "Running",
    gpus: int = 1,
    daemon_set: str | None = None,
) -> None:
    """A Running pod is also ready. Budgets can select its label `app`: its DaemonSet's name, or its own."""
    if namespace != "default":
        apply(lab, "v1", "Namespace", {"name": namespace})
    labels = {"app": daemon_set or name}
    limits = {"nvidia.com/gpu": gpus} if gpus else {}
    spec = {"containers": [{"name": "main", "image": "none", "resources": {"limits": limits}}]}
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    if daemon_set:
        owned = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}
        owner = apply(lab, "apps/v1", "DaemonSet", {"name": daemon_set, "namespace": namespace}, spec=owned)
        reference = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": daemon_set, "controller": True}
        metadata["ownerReferences"] = [{**reference, "uid": owner["metadata"]["uid"]}]
    apply(lab, "v1", "Pod", metadata, spec={**spec, "nodeName": node})
    if phase == "Running":
        _set_phase(lab, name, namespace, phase)


def finish_pod(lab: Lab, name: str, *, namespace: str = "default") -> None:
    """The pod succeeds. One that was evicted or deleted then goes away."""
    if "deletionTimestamp" in _set_phase(lab, name, namespace, "Succeeded")["metadata"]:
        kubectl(lab, "delete", "pod", name, "--namespace", namespace, "--force", "--ignore-not-found")


def _set_phase(lab: Lab, name: str, namespace: str, phase: str) -> dict[str, Any]:
    status = {"phase": phase, "conditions": [{"type": "Ready", "status": str(phase == "Running")}]}
    patch = ("--subresource=status", "--type=merge", "--patch", json.dumps({"status": status}))
    return json.loads(kubectl(lab, "patch", "pod", name, "--namespace", namespace, *patch, "--output=json").stdout)
