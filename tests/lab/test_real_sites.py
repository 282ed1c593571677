"""The whole job on the boards and the Slurm settings that new clusters have."""

import json

from railwright.lab.locking import wait_until
from railwright.lab.parts.slurm import command
from tests.lab.harness import ansible_playbook, declare, railwright

READY_MADE = {"flavour": "upstream", "platforms": ("vm",)}


def slurm(lab, line):
    return lab.run("head01", command(lab.options, line)).stdout.strip()


def not_ok(lab, *arguments, expect):
    report = json.loads(railwright(lab, *arguments, "--format", "json", expect=expect).stdout)
    return {(each["check"], each["status"]) for each in report["findings"] if each["status"] != "ok"}


def test_a_b300_cluster_is_tuned_through_benchmark_gates_under_slurm_24_and_stays_so(start_lab):
    lab = start_lab(racks=(2, 1), platforms=("b300",), scheduler="slurm24")
    assert "24.11" in slurm(lab, "sinfo --version")
    declare(lab, rollout_gate_benchmarks=True)

    ansible_playbook(lab, "site.yml", expect=0, timeout=1200)

    assert len(list(lab.path("head01", "/var/log/railwright/validate").glob("*/*.log"))) == 3
    rails = ",".join(f"mlx5_{number}" for number in range(4, 12))
    assert f"NCCL_IB_HCA=={rails}\n" in lab.path("r01n01", "/etc/nccl.conf").read_text()
    for node in lab.hosts_with_role("gpu"):
        lab.reboot(node.name)
    wait_until(lambda: slurm(lab, "sinfo --noheader --format=%T") == "idle", "the nodes to register again")
    advice = {("acs.iommu_group", "advice"), ("gpudirect.memlock", "advice")}
    assert not_ok(lab, "drift", expect=0) == advice
    # Two of the three nodes are in one block, so the odd node's pair and the whole both span two.
    assert not_ok(lab, "validate", "--test", "pairs", "--test", "sharp", expect=0) == set()


def test_a_node_is_resumed_after_a_reboot_that_outlasts_slurms_patience(start_lab):
    lab = start_lab(racks=(2,), platforms=("b300",), flavour="upstream", scheduler="slurm24")
    reason = "sinfo --noheader --nodes=r01n01 --format=%E"
    waits = f"until {command(lab.options, reason)} | grep -q 'Not responding'; do sleep 1; done"
    lab.files("r01n01").script("/usr/libexec/slow-boot", f"#!/bin/sh\n{waits}\n{reason} >/lab/shared/reason\n")
    slow = "[Service]\nTimeoutStartSec=300\nExecStartPre=/usr/libexec/slow-boot\n"
    lab.files("r01n01").write("/etc/systemd/system/slurmd.service.d/slow.conf", slow)
    declare(lab, acs_persistence="kernel", rollout_allow_reboot=True)
    declare(lab, rollout_gate_commands=["sh -c 'until systemctl is-active slurmd; do sleep 1; done'"])

    railwright(lab, "apply", "--yes", "--tags", "acs", "--limit", "r01n01", expect=0)

    assert (lab.shared / "reason").read_text().strip().endswith("maintenance : Not responding")
    wait_until(lambda: slurm(lab, "sinfo --noheader --format=%T") == "idle", "the node to take jobs again")
    assert not {each for each in not_ok(lab, "drift", "--limit", "r01n01", expect=3) if each[0].startswith("acs.")}


def test_what_would_fail_on_the_canary_is_refused_at_the_plan(start_lab):
    lab = start_lab(racks=(2,), flavour="upstream")
    lab.files("r01n01").write("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n")
    lab.files("r01n02").write("/var/lib/lab/kernel-release", "5.15.0-130-generic\n")
    lab.reboot("r01n02")

    def refusal(*arguments, code=3):
        result = railwright(lab, "apply", "--yes", "--tags", "acs", *arguments, expect=code)
        return " ".join((result.stdout + result.stderr).split())

    assert "in lockdown" in refusal("--limit", "r01n01")
    assert "ignores pci=config_acs=" in refusal("--limit", "r01n02", "-e", "acs_persistence=kernel")
    assert "rollout_scheduler_env" in refusal("--limit", "r01n02", "-e", "rollout_scheduler_host=sm01", code=1)
    assert slurm(lab, "sinfo --noheader --states=drain --format=%N") == ""


def test_a_benchmark_that_is_given_no_gpu_blames_no_node(start_lab):
    lab = start_lab(racks=(2,), **READY_MADE)
    declare(lab, validate_tests="search")
    assert not_ok(lab, "validate", expect=0) == set()
    declare(lab, validate_launcher_arguments="--gres=none")
    assert not_ok(lab, "validate", expect=4) == {("validate.run", "unknown")}
