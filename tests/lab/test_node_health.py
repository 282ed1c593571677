"""Nodes that check themselves, boot from an image, and come back from repair."""

import json
import re

from railwright.lab.locking import wait_until
from tests.lab.harness import ansible_playbook, declare, railwright, run
from tests.lab.watching import drained, is_tuned

HOOKS = "/usr/local/lib/railwright"
ACS_ON, ACS_OFF = "setpci -s 17:01.0 ECAP_ACS+6.w=001d", "setpci -s 17:01.0 ECAP_ACS+6.w=0000"
CLOSED = [{"start": "2099-01-01 00:00", "duration": "4h", "timezone": "UTC"}]
NODE_ROLES = "acs,gpudirect,nccl,health"
CONVERGE = """
- hosts: gpu_nodes
  gather_facts: false
  roles: [railwright.fabric.acs, railwright.fabric.gpudirect, railwright.fabric.nccl, railwright.fabric.health]
"""


def slurm(lab, line):
    return lab.run("head01", line).stdout.strip()


def wrong(document):
    return {
        (each["host"], each["check"])
        for each in json.loads(document)["findings"]
        if each["status"] not in ("ok", "advice")
    }


def own_check(lab, node):
    return {check for _, check in wrong(lab.run(node, "railwright-node check --format json", check=False).stdout)}


def drift(lab, *arguments):
    return wrong(railwright(lab, "drift", "--format=json", "--limit=gpu_nodes", *arguments).stdout)


def converge(lab, folder):
    (folder / "converge.yml").write_text(CONVERGE)
    ansible_playbook(lab, folder / "converge.yml", expect=0)


def test_nodes_drain_and_resume_themselves_within_the_limit(start_lab, tmp_path):
    lab = start_lab(racks=(4,), flavour="upstream")
    nodes = [host.name for host in lab.hosts_with_role("gpu")]
    declare(lab, health_state="enabled", health_drain=True, health_drain_limit=2, health_resume_after="3s")
    declare(lab, health_interval="1h", health_textfile="/run/node.prom", rollout_canary=False)
    converge(lab, tmp_path)
    assert drift(lab) == set()
    assert own_check(lab, "r01n01") == set()

    # Through Slurm's own Prolog: the job that finds the fault does not run there, and neither does the next.
    for host in ("head01", *nodes):
        lab.run(host, f"echo Prolog={HOOKS}/slurm-strict-prolog >>/etc/slurm/slurm.conf")
    slurm(lab, "scontrol reconfigure")
    lab.run("r01n01", ACS_ON)
    slurm(lab, "sbatch --nodelist=r01n01 --output=/dev/null --wrap 'touch /scratch/ran'")
    wait_until(lambda: "r01n01" in drained(lab), "the node to drain itself")
    wait_until(lambda: slurm(lab, "squeue --noheader --format=%T") == "PENDING", "the job to be requeued")
    assert drained(lab)["r01n01"].startswith("railwright-node: acs.effective")
    assert not (lab.shared / "scratch/ran").exists()
    assert [
        lab.run("r01n01", f"{HOOKS}/{hook}", check=False).returncode
        for hook in ("nhc", "node-problem-detector", "slurm")
    ] == [1, 1, 0]
    slurm(lab, "scancel --user=root")

    lab.run("r01n01", ACS_OFF)
    lab.run("r01n01", "systemctl start railwright-node.service")
    assert "r01n01" in drained(lab)
    assert re.search(r"(?m)^railwright_\S*exit_code\S* 0$", lab.run("r01n01", "cat /run/node.prom").stdout)
    wait_until(lambda: lab.run("r01n01", "systemctl start railwright-node.service") and not drained(lab), "the resume")

    # All at the same moment, as Slurm's health check starts them.
    slurm(lab, "scontrol update NodeName=r01n04 State=DRAIN Reason='fan, ticket 7'")
    for node in nodes:
        lab.run(node, ACS_ON)
    for node in nodes:
        lab.run(node, f"systemd-run --quiet --unit=once {HOOKS}/slurm")
    wait_until(
        lambda: all(lab.run(node, "systemctl is-active once", check=False).returncode for node in nodes), "the checks"
    )
    reasons = drained(lab)
    assert reasons.pop("r01n04") == "fan, ticket 7"
    assert len(reasons) == 2
    assert slurm(lab, "scontrol show reservations") == "No reservations in the system"

    # A rollout takes the nodes over, mends them with their saved settings, and hands them back.
    declare(lab, nccl_env={"NCCL_DEBUG": "WARN"}, rollout_max_unavailable="100%")
    railwright(lab, "apply", "--yes", "--tags", NODE_ROLES, expect=0)
    assert drained(lab).keys() == {*reasons, "r01n04"}
    wait_until(lambda: not any(own_check(lab, node) for node in nodes) and len(drained(lab)) == 1, "the resumes")
    assert drained(lab) == {"r01n04": "fan, ticket 7"}
    railwright(lab, "rollback", "--yes", "--tags", NODE_ROLES, expect=0)
    assert own_check(lab, "r01n04") == {"acs.effective"}


SABOTAGE = {
    "r01n01": ("systemctl stop railwright-node.timer", "health.running"),
    "r01n02": ("systemctl disable railwright-node-boot", "health.installed"),
    "r01n03": (f"echo >>$(ls {HOOKS}/sources-*)", "health.installed"),
    "r01n04": ("sed -i s/auto/audit/ /etc/railwright/node/acs.json", "node.saved"),
    "r01n05": ("chmod 644 /usr/local/sbin/railwright-node", "health.installed"),
    "r01n06": (
        "cd /etc/systemd/system; mkdir railwright-node.service.d; "
        "printf '[Service]\\nExecStart=\\nExecStart=/bin/true\\n' >railwright-node.service.d/x.conf; "
        "systemctl daemon-reload",
        "health.running",
    ),
}


def test_drift_reports_a_check_that_is_missing_stale_or_not_running(start_lab, tmp_path):
    lab = start_lab(racks=(7,), flavour="upstream", scheduler="none")
    declare(lab, health_state="enabled", health_timeout="20s")
    declare(lab, health_interval="{{ '2s' if inventory_hostname == 'r01n06' else '1h' }}")
    converge(lab, tmp_path)
    assert drift(lab) == set()
    for node, (command, _) in SABOTAGE.items():
        lab.run(node, command)
    expected = {(node, check) for node, (_, check) in SABOTAGE.items()}
    wait_until(lambda: drift(lab, "--limit=r01n06"), "three checks to be missed", timeout=90)
    assert drift(lab) == expected
    assert own_check(lab, "r01n07") == set()

    counter = lab.path("r01n07", "/sys/class/infiniband/mlx5_2/ports/1/counters/link_downed")
    counter.write_text("1\n")
    assert own_check(lab, "r01n07") == {"health.link"}
    assert drift(lab, "--limit=r01n07") == {("r01n07", "health.link")}

    declare(lab, health_state="disabled")
    converge(lab, tmp_path)
    assert (
        lab.run(
            "r01n07", f"ls /usr/local/sbin /etc/railwright/node {HOOKS} 2>&1 | grep -c 'json\\|-node'", check=False
        ).stdout
        == "0\n"
    )
    assert drift(lab) == set()


def test_a_diskless_node_is_right_after_a_reboot_only_with_the_settings_in_its_image(start_lab, tmp_path):
    lab = start_lab(racks=(2,), flavour="upstream", diskless=True)
    converge(lab, tmp_path)
    assert drift(lab) == {("r01n01", "node.image"), ("r01n02", "node.image")}
    lab.reboot("r01n02")
    assert ("r01n02", "acs.effective") in drift(lab)

    railwright(lab, "image", lab.layout.image, expect=0)
    lab.reboot("r01n01")
    assert lab.run("r01n01", "setpci -s 17:00.0 ECAP_ACS+6.w").stdout == "0000\n"
    assert "NCCL_IB_HCA==mlx5_0," in lab.run("r01n01", "cat /etc/nccl.conf; ls /sys/module/nvidia_peermem").stdout
    ended, began = (
        int(lab.run("r01n01", f"systemctl show --value -p {each}").stdout)
        for each in ("ExecMainExitTimestampMonotonic railwright-node-boot", "ExecMainStartTimestampMonotonic slurmd")
    )
    assert 0 < ended < began
    assert own_check(lab, "r01n01") == set()
    assert {host for host, _ in drift(lab)} == {"r01n02"}

    declare(lab, nccl_env={"NCCL_DEBUG": "WARN"})
    assert ("r01n01", "node.image") in drift(lab)
    assert "image of r01n[01-02] needs rebuilding" in railwright(lab, "plan", "--tags", NODE_ROLES).stdout

    declare(lab, acs_persistence="kernel")
    railwright(lab, "image", lab.layout.image, expect=0)
    lab.reboot("r01n01")
    assert ("r01n01", "acs.boot") in drift(lab)
    told = lab.run("r01n01", "railwright-node apply", check=False).stdout
    lab.layout.kernel_parameters.write_text(told.rpartition("must pass: ")[2])
    lab.reboot("r01n01")
    assert {host for host, _ in drift(lab)} == {"r01n02"}


def test_a_repaired_node_is_admitted_while_the_window_is_closed_and_one_with_a_cut_cable_is_not(start_lab, tmp_path):
    lab = start_lab(racks=(3,), flavour="upstream", become=True)
    declare(lab, health_state="enabled", rollout_windows=CLOSED, rollout_gate_benchmarks=True)
    converge(lab, tmp_path)
    assert "in service" in railwright(lab, "admit", "r01n02", expect=2).stdout

    slurm(lab, "scontrol update NodeName=r01n[02-03] State=DRAIN Reason=repair")
    wiped = (
        "/etc/railwright /etc/nccl.conf /etc/modules-load.d/railwright* /var/lib/railwright /usr/local/*/railwright*"
    )
    lab.run("r01n02", f"rm -rf {wiped}; find /etc/systemd -name 'railwright*' -delete")
    lab.reboot("r01n02")
    lab.inject("new-hca", "r01n02")
    lab.inject("cut-cable", "r01n03")
    lab.inject("cut-cable", "leaf02")
    assert not is_tuned(lab, "r01n02")

    said = railwright(lab, "admit", "r01n[02-03]", expect=3).stdout

    assert "Admitted r01n02." in said
    assert is_tuned(lab, "r01n02")
    assert drained(lab).keys() == {"r01n03"}
    assert "gpudirect.port" in drained(lab)["r01n03"]
    assert list(lab.path("head01", "/var/log/railwright/validate").glob("*/*.log"))
    journal = json.loads(next(lab.directory.glob("state/admissions/*/journal.json")).read_text())["entries"]
    assert [(each["event"], each["hosts"]) for each in journal[-3:-1]] == [
        ("held", ["r01n03"]),
        ("released", ["r01n02"]),
    ]

    def unaccepted():
        found = wrong(railwright(lab, "drift", "--format=json").stdout)
        return {host for host, check in found if check == "topology.baseline"}

    assert unaccepted() == {"r01n03", "leaf02"}
    ansible_playbook(lab, "railwright.fabric.accept_cabling", "-e", "topology_accept=leaf02", expect=0)
    assert unaccepted() == {"r01n03"}

    lab.mend("cut-cable", "r01n03")
    lab.inject("slow-node", "r01n03")
    run("ansible-playbook", "-i", lab.inventory, "railwright.fabric.admit", "-e", "admit_hosts=r01n03", expect=2)
    assert "validate." in drained(lab)["r01n03"]
    lab.mend("slow-node", "r01n03")
    railwright(lab, "admit", "r01n03", expect=0)
    assert drained(lab) == {}
