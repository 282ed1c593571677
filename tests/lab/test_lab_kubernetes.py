import json
import socket

import pytest
import yaml

from railwright.lab.locking import wait_until
from tests.lab.kubernetes import create_pod, finish_pod, get, kubectl, needs_kubernetes


def evict(lab, pod):
    eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})
    path = f"/api/v1/namespaces/team/pods/{pod}/eviction"
    return kubectl(lab, "create", "--raw", path, "--filename=-", stdin=eviction, check=False)


@needs_kubernetes
def test_one_rack_under_slurm_and_one_under_kubernetes(start_lab):
    lab = start_lab(racks=(1, 1), flavour="upstream", scheduler="slurm,kubernetes")
    assert lab.run("head01", "sinfo --noheader --Node --format=%N").stdout.split() == ["r01n01"]
    assert lab.run("r02n01", "pgrep slurmd", check=False).returncode == 1
    [node] = get(lab, "nodes")["items"]
    assert node["status"]["capacity"]["nvidia.com/gpu"] == "8"
    assert node["status"]["addresses"] == [{"type": "Hostname", "address": "r02n01"}]

    declared = yaml.safe_load((lab.inventory / "group_vars/kubernetes_nodes/lab.yml").read_text())
    on_the_node = "PATH={PATH} KUBECONFIG={KUBECONFIG} kubectl".format(**declared["rollout_scheduler_env"])
    lab.reboot("r02n01")
    lab.run("r02n01", f"{on_the_node} cordon r02n01")
    assert "Ready,SchedulingDisabled" in kubectl(lab, "get", "nodes").stdout.split()

    create_pod(lab, "train", "r02n01", namespace="team")
    create_pod(lab, "starting", "r02n01", namespace="team", phase="Pending")
    create_pod(lab, "agent", "r02n01", namespace="team", gpus=0, daemon_set="agents")
    kubectl(lab, "create", "pdb", "train", "--namespace=team", "--selector=app=train", "--min-available=1")
    wait_until(lambda: get(lab, "pdb", "train", "--namespace=team")["status"]["currentHealthy"] == 1, "the budget")
    assert "disruption budget" in evict(lab, "train").stderr
    assert evict(lab, "agent").returncode == 0
    for name in ("train", "agent"):
        finish_pod(lab, name, namespace="team")
    phases = {pod["metadata"]["name"]: pod["status"]["phase"] for pod in get(lab, "pods", "--namespace=team")["items"]}
    assert phases == {"train": "Succeeded", "starting": "Pending"}

    port = lab.helper_port("kubernetes")
    lab.down()
    assert not lab.directory.exists()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
