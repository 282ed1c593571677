"""Cabling, counters and traffic on the simulated fabric, as `railwright drift` reports them."""

import json

import pytest
import yaml

from railwright.lab.faults.cabling import carry, uplinks
from tests.lab.harness import ansible_playbook, railwright, run, running_lab


@pytest.fixture(scope="module")
def lab():
    with running_lab(racks=(2, 1), flavour="upstream", scheduler="none") as lab:
        yield lab


def topology_findings(lab, *arguments):
    report = json.loads(railwright(lab, "drift", "--format", "json", *arguments).stdout)
    return [finding for finding in report["findings"] if finding["check"].startswith("topology.")]


def problems(findings):
    return {
        (finding["check"].removeprefix("topology."), finding["status"], finding["host"], finding["subject"])
        for finding in findings
        if finding["status"] in ("fault", "unknown")
    }


def test_the_healthy_lab_raises_nothing_under_even_load(lab):
    carry(lab, "leaf03", {cable.lower.port: 0.5 for cable in uplinks(lab.fabric, "leaf03")})
    findings = topology_findings(lab, "--deep")
    carry(lab, "leaf03", {})
    assert problems(findings) == set()
    passed = {finding["check"].removeprefix("topology.") for finding in findings if finding["status"] == "ok"}
    assert passed >= {"discovery", "baseline", "uplinks", "link_rate", "rail", "host_cable", "port_errors", "balance"}


def test_faults_are_found_with_no_baseline_and_no_counter_is_cleared(lab):
    faults = [
        ("swapped-cable", "r01n02"),
        ("degraded-link", "leaf04"),
        ("cut-cable", "r02n01"),
        ("cut-cable", "leaf05"),
        ("skewed-counters", "leaf03"),
        ("rising-errors", "leaf06"),
    ]
    for fault in faults:
        lab.inject(*fault)
    lab.console('PerformanceSet "leaf01"[33] PortCounters.PortRcvErrors=7')
    empty = '{"topology_baseline": null, "topology_uplinks": null}'
    baseline = lab.inventory / "cabling-baseline.txt"
    aside = baseline.rename(lab.directory / "aside.txt")
    found = problems(topology_findings(lab, "--deep", "-e", empty))
    aside.rename(baseline)
    counted = lab.run("sm01", "ibqueryerrors", check=False).stdout
    for fault in reversed(faults):
        lab.mend(*fault)
    assert found == {
        ("rail", "fault", "r01n02", "leaf08 port 2 to r01n02 mlx5_6"),
        ("rail", "fault", "r01n02", "leaf07 port 2 to r01n02 mlx5_7"),
        ("link_rate", "fault", "leaf04", "leaf04 port 40 to spine04 port 8"),
        ("host_cable", "fault", "r02n01", "leaf01 port 3 to r02n01 mlx5_0"),
        ("uplinks", "fault", "leaf05", "leaf05 port 33"),
        ("balance", "fault", "leaf03", "leaf03"),
        ("port_errors", "fault", "leaf06", "leaf06 port 34 to spine01 port 12"),
    }
    assert "[PortRcvErrors == 7]" in counted


def test_a_dead_spine_is_a_fault_until_the_cabling_is_accepted(lab, tmp_path):
    baseline = tmp_path / "baseline.txt"
    baseline.write_text((lab.inventory / "cabling-baseline.txt").read_text())
    own = ("-e", json.dumps({"topology_baseline": str(baseline), "topology_uplinks": None, "topology_balance": True}))
    idle = ("balance", "unknown", None, None)
    lab.inject("dead-spine", "spine04")
    try:
        assert problems(topology_findings(lab, *own)) == {("baseline", "fault", "spine04", "spine04"), idle}
        accepted = ansible_playbook(lab, "railwright.fabric.accept_cabling", *own, expect=0)
        assert "spine04: A switch is missing" in accepted.stdout
        assert problems(topology_findings(lab, *own)) == {idle}
    finally:
        lab.mend("dead-spine", "spine04")


def test_accepting_an_unchanged_fabric_changes_nothing(lab, tmp_path):
    own = json.dumps({"topology_baseline": str(tmp_path / "baseline.txt"), "topology_counters": False})
    recaps = [ansible_playbook(lab, "railwright.fabric.accept_cabling", "-e", own, expect=0).stdout for _ in range(2)]
    assert ["changed=1" in recap for recap in recaps] == [True, False]


def test_a_site_made_from_the_labs_own_topology_works(lab, tmp_path):
    (tmp_path / "fabric.txt").write_text(lab.run("sm01", "ibnetdiscover").stdout)
    site = tmp_path / "site"
    options = ("--subnet-manager", "sm01,sm02", "--rack-pattern", "^r..", "--scheduler", "none")
    run("railwright", "init", site, "--topology", tmp_path / "fabric.txt", *options, expect=0)
    # All that the operator has to add is how to log in.
    listed = json.loads(run("ansible-inventory", "-i", lab.inventory, "--list", expect=0).stdout)
    (site / "inventory/host_vars").mkdir()
    for host in lab.hosts:
        login = {
            name: value for name, value in listed["_meta"]["hostvars"][host].items() if name.startswith("ansible_")
        }
        (site / f"inventory/host_vars/{host}.json").write_text(json.dumps(login))
    run("env", "-C", site, "ansible-playbook", "site.yml", expect=0)
    assert "NCCL_IB_HCA" in lab.files("r02n01").read("/etc/nccl.conf")


def test_partial_discovery_is_unknown_fails_the_role_and_is_never_accepted(lab, tmp_path):
    before = (lab.inventory / "cabling-baseline.txt").read_text()
    (tmp_path / "alone.yml").write_text(
        yaml.safe_dump([{"hosts": "sm01", "gather_facts": False, "roles": ["railwright.fabric.topology"]}])
    )
    ansible_playbook(lab, tmp_path / "alone.yml", expect=0)
    lab.inject("silent-spine", "spine02")
    failed = ansible_playbook(lab, tmp_path / "alone.yml", expect=2)
    assert "status: unknown" in failed.stdout
    assert "status: fault" not in failed.stdout
    assert "The baseline was not changed" in ansible_playbook(lab, "railwright.fabric.accept_cabling", expect=2).stdout
    assert (lab.inventory / "cabling-baseline.txt").read_text() == before
