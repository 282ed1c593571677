"""`ansible-playbook site.yml` and `railwright drift`, from an untuned cluster to a tuned one."""

import json
import re

import pytest

from tests.lab.harness import ansible_playbook, railwright, running_lab
from tests.lab.watching import drained, is_tuned, snapshot

MANAGERS = ("sm01", "sm02")


def daemons(lab):
    return [lab.run(host, "pgrep -x opensm; pgrep -x sharp_am", check=False).stdout for host in MANAGERS]


def problems(lab, *options):
    findings = json.loads(railwright(lab, "drift", "--format", "json", *options, expect=3).stdout)["findings"]
    return {
        (each["check"], each["host"], each["subject"]) for each in findings if each["status"] not in ("ok", "advice")
    }


def tune(lab):
    """The whole story, which must hold on either flavour."""
    assert {"acs.effective", "opensm.engine"} <= {check for check, _, _ in problems(lab)}

    before = snapshot(lab, lab.hosts), daemons(lab)
    preview = ansible_playbook(lab, "site.yml", "--check", "--diff", expect=0).stdout
    assert "+routing_engine " in preview
    assert "+NCCL_IB_HCA==mlx5_0," in preview
    assert (snapshot(lab, lab.hosts), daemons(lab)) == before
    assert not (lab.directory / "state").exists()

    ansible_playbook(lab, "site.yml", expect=0)
    assert is_tuned(lab, "r01n01")
    after = snapshot(lab, lab.hosts), daemons(lab)
    assert set(re.findall(r"changed=(\d+)", ansible_playbook(lab, "site.yml", expect=0).stdout)) == {"0"}
    railwright(lab, "drift", "--deep", expect=0)
    assert (snapshot(lab, lab.hosts), daemons(lab)) == after


@pytest.fixture(scope="module")
def tuned():
    with running_lab(racks=(1, 1)) as lab:
        tune(lab)
        yield lab


def test_the_nvidia_flavour_ends_with_sharp_on_and_every_node_in_service(tuned):
    assert "NCCL_COLLNET_ENABLE=1\n" in tuned.path("r02n01", "/etc/nccl.conf").read_text()
    assert drained(tuned) == {}


def test_limit_mends_one_node_with_its_fleet_wide_settings(tuned):
    whole = tuned.path("r02n01", "/etc/nccl.conf").read_text()
    tuned.path("r02n01", "/etc/nccl.conf").unlink()
    ansible_playbook(tuned, "site.yml", "--limit", "r02n01", "--tags", "nccl", expect=0)
    assert tuned.path("r02n01", "/etc/nccl.conf").read_text() == whole


def test_each_fault_is_named_with_its_host_and_subject(tuned):
    for fault in ("acs-on", "nccl-edited", "old-hca-firmware", "cut-cable"):
        tuned.inject(fault, "r01n01")
    tuned.inject("old-switch-firmware", "leaf03")
    tuned.inject("host-unreachable", "r02n01")
    tuned.inject("sharp-am-stopped")
    master = next(host for host in MANAGERS if "SMINFO_MASTER" in tuned.run(host, "sminfo -D 0").stdout)
    found = problems(tuned, "--deep")
    assert found >= {
        ("acs.effective", "r01n01", "0000:17:01.0"),
        ("nccl.configured", "r01n01", "NCCL_IB_HCA"),
        ("firmware.hca_minimum", "r01n01", "mlx5_0"),
        ("topology.baseline", "r01n01", "leaf01 port 1 to r01n01 mlx5_0"),
        ("firmware.switch_minimum", "leaf03", "0x0002c90100000300"),
        ("host.reachable", "r02n01", "ssh"),
        ("sharp.manager", master, "sharp_am"),
    }

    tuned.inject("master-sm-killed")
    assert ("opensm.running", master, "OpenSM") in problems(tuned, "--deep")


def test_the_upstream_flavour(start_lab):
    lab = start_lab(racks=(1,), flavour="upstream", scheduler="none", become=True)
    before = snapshot(lab, lab.hosts)
    asked = ["-e", "opensm_routing_algorithm=ar_ftree", "-e", "opensm_adaptive_routing=true"]
    assert "This OpenSM cannot do adaptive routing" in ansible_playbook(lab, "site.yml", *asked, expect=2).stdout
    assert snapshot(lab, lab.hosts) == before

    tune(lab)
    logs = "".join(lab.run(host, "cat /var/log/opensm*.log").stdout for host in MANAGERS)
    assert "ftree tables configured on all switches" in logs
