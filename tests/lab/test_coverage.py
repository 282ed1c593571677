"""The inventory against the real fabric and the real Slurm."""

import json
import shutil

import pytest
import yaml

from tests.lab.harness import railwright, run, running_lab


@pytest.fixture(scope="module")
def lab():
    with running_lab(racks=(2, 1), flavour="upstream") as lab:
        yield lab


def drift(inventory, *options):
    return json.loads(run("railwright", "drift", "--format=json", "-i", inventory, *options, expect=3).stdout)


def hosts_of(report, *checks):
    return {each["host"] for each in report["findings"] if each["check"].startswith(checks) and each["status"] != "ok"}


def test_nodes_are_tied_by_guid_and_one_that_is_not_listed_is_unknown(lab, tmp_path):
    inventory = shutil.copytree(lab.inventory, tmp_path / "inventory")
    groups = yaml.safe_load((inventory / "hosts.yml").read_text())
    nodes = groups["gpu_nodes"]["hosts"]
    groups["gpu_nodes"]["hosts"] = {f"bmc{number}": nodes[f"r01n0{number}"] for number in (1, 2)}
    (inventory / "hosts.yml").write_text(yaml.safe_dump(groups))
    lab.inject("cut-cable", "r01n02")
    try:
        report = drift(inventory)
        foreign = drift(inventory, "-e", "drift_foreign_nodes=r02n[01-09]")
    finally:
        lab.mend("cut-cable", "r01n02")
    assert hosts_of(report, "topology.", "gpudirect.port") == {"bmc2"}
    listed = {
        (each["host"], each["subject"], each["status"]) for each in report["findings"] if each["check"] == "host.listed"
    }
    assert listed == {("r02n01", "fabric", "unknown"), ("r02n01", "scheduler", "unknown")}
    assert hosts_of(foreign, "host.listed") == set()


def test_a_host_list_chooses_the_nodes_and_the_report_says_what_it_left_out(lab):
    facts = drift(lab.inventory, "--limit", "r01n[01-02],r02n01")["facts"]
    assert facts["coverage"] == {
        "hosts_read": ["r01n01", "r01n02", "r02n01"],
        "hosts_not_read": ["sm01", "sm02"],
        "fabric_read": False,
    }
    assert (facts["state"]["engine"], facts["state"]["gpudirect"]) == (None, False)


def test_the_plan_warns_of_a_secret_in_a_public_file_and_enables_debians_unit(lab):
    lab.run("sm02", "systemctl disable opensm")
    declared = json.dumps({"opensm_options": {"sa_key": "0x5ec2e75ec2e7"}})
    plan = railwright(lab, "plan", "--limit", "subnet_managers", "-e", declared, expect=0).stdout
    assert "Note: sm[01-02]: Every user of this host can read opensm.conf, and with it sa_key." in plan
    assert "5ec2e7" not in plan
    assert plan.count("opensm.service: disabled -> enabled") == 1
