"""The real command, with a dump and an inventory. No host is contacted."""

import pytest
import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import Baseline, format_baseline
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from benchmarks.fabrics import two_level
from tests.lab.harness import run

NODES = [f"r0{rack}n0{node}" for rack in (1, 2) for node in (1, 2)]


@pytest.fixture
def dump(tmp_path):
    """Without r02n02, which only the baseline has."""
    fabric = two_level(nodes=4, per_leaf=2)
    fabric.named["leaf01"].description = "{{ 7*7 }} $(id); 'a'"
    for leaf in (2, 3, 4):
        fabric.named[f"leaf0{leaf}"].description = f"~{leaf}"
    (tmp_path / "cabling-baseline.txt").write_text(format_baseline(Baseline(fabric.topology)))
    for rail in range(4):
        fabric.cut(f"r02n02 mlx5_{rail}")
    (tmp_path / "fabric.txt").write_text(format_topology(fabric.topology))
    return tmp_path / "fabric.txt"


def inventory(folder, shared=None, **hosts):
    nodes = {name: {"rack": name[:3], **hosts.get(name, {})} for name in NODES}
    path = folder / "hosts.yml"
    path.write_text(yaml.safe_dump({"gpu_nodes": {"hosts": nodes, "vars": shared or {}}}))
    return path


def export(*words, expect=0):
    return run("railwright", "export", *words, expect=expect)


def test_labels_for_the_nodes_that_are_not_slurms(dump, tmp_path):
    hosts = inventory(tmp_path, {"rollout_scheduler": "kubernetes"}, r01n02={"rollout_scheduler": "slurm"})
    script = tmp_path / "labels.sh"
    done = export("kubernetes-labels", "--topology", dump, "-i", hosts, "--leaf-label", "example.org/a", "-o", script)
    spine = "network.topology.nvidia.com/spine=spine01 || status=1"
    assert script.read_text().splitlines()[3:-1] == [
        f"kubectl label --overwrite nodes r02n01 r02n02 example.org/a=leaf05 {spine}",
        f"kubectl label --overwrite nodes r01n01 example.org/a=leaf-7-7-id-a {spine}",
    ]
    assert (done.stdout, done.stderr.splitlines()) == (
        "",
        [
            "Left out, since they are under Slurm: r01n02.",
            "Not on the fabric, and placed as in the cabling baseline: r02n02.",
            f"Wrote {script}.",
        ],
    )


def test_the_config_map_has_what_all_share_and_no_secret(tmp_path):
    secrets = {"HF_TOKEN": "hunter2", "PLAIN": "hunter2", "NCCL_PROFILER_URL": "https://me:hunter2@example.org"}
    shared = {"opensm_adaptive_routing": True, "nccl_env": {"NCCL_DEBUG": "WARN", "NCCL_COMM_ID": "y", **secrets}}
    hosts = inventory(
        tmp_path,
        shared,
        r01n01={"nccl_env_host": {"NCCL_DEBUG": "INFO", "NCCL_IB_TC": 106}},
        r02n01={"rollout_scheduler": "slurm", "nccl_env_host": {"NCCL_COMM_ID": "other"}, "nccl_envv": {}},
    )
    done = export("kubernetes-nccl", "-i", hosts, "-v")
    assert yaml.safe_load(done.stdout) == {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "railwright-nccl"},
        "data": {"NCCL_COMM_ID": "y", "NCCL_IB_ADAPTIVE_ROUTING": "1"},
    }
    assert 'NCCL_COMM_ID: "y"' in done.stdout
    assert "nccl_envv" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    assert "nodes differ in them: NCCL_DEBUG, NCCL_IB_TC." in done.stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["slurm-block", "--block-sizes", "2"], "leaf05 (1)"),
        (["slurm-block", "--block-sizes", "two"], "not a list of numbers"),
        (["slurm-yaml", "--blocks-by", "rack"], "has no rack"),
        (["slurm-tree", "--limit", "r01n01"], "--limit is for kubernetes-nccl"),
        (["slurm-tree", "--other-nodes", "cpu[1-"], "--other-nodes"),
        (["kubernetes-labels", "--leaf-label", "Example.org/a"], "Kubernetes refuses"),
    ],
)
def test_a_refusal_leaves_the_old_file(words, reason, dump, tmp_path):
    (old := tmp_path / "old").write_text("old")
    assert reason in export(*words, "--topology", dump, "-o", old, expect=2).stderr
    assert old.read_text() == "old"


def test_a_dump_that_is_cut_off_is_refused(dump, tmp_path):
    dump.write_text(dump.read_text()[:2000])
    done = export("slurm-tree", "--topology", dump, expect=2)
    assert (done.stdout, "only part of the fabric" in done.stderr) == ("", True)


def test_a_fabric_that_cannot_be_read_is_unknown(tmp_path):
    hosts = inventory(tmp_path, {"ansible_ssh_executable": "/bin/false"})
    done = export("slurm-tree", "-i", hosts, expect=4)
    assert (done.stdout, "No host of subnet_managers ran ibnetdiscover." in done.stderr) == ("", True)
