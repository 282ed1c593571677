import copy

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.node.survey import survey
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.comparing import judge_fleet
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.surveyed import SurveyedHost
from tests.unit.node.machines import Machine, problems, server


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("node"), server())
    machine.put("/sys/class/net/ib0/type", "32")
    machine.put("/sys/class/net/ib0/operstate", "up")
    return survey(machine, {}).facts


def test_facts_name_each_rail(facts):
    assert facts["node"]["ipoib_up"]
    assert facts["node"]["rails"][1] == {
        "gpu": 1,
        "device": "mlx5_1",
        "port": 1,
        "chip": "connectx7",
        "node_guid": "0x0002c90300000100",
        "port_guid": "0x0002c90300000101",
        "rate": 400,
        "state": "active",
    }


def test_one_subject_that_fails_leaves_the_others(tmp_path):
    machine = Machine(tmp_path, server(1))
    machine.path("/etc/nccl.conf").mkdir(parents=True)
    result = survey(machine, {"acs": {"policy": "auto"}})
    assert [found for found in problems(result) if found[1] == "unknown"] == [("node.readable", "unknown", "nccl")]
    assert {change.role for change in result.changes} == {"acs"}
    assert machine.ran == []


@pytest.mark.parametrize(
    ("change", "checks"),
    [
        (lambda facts: facts["node"]["rails"][0].update(device="ibp3s0"), []),
        (lambda facts: facts["gpudirect"].update(gpu_model="10de:2901", driver="580.65.06"), []),
        (lambda facts: facts["hca_firmware"][0].update(psid="LNV0000000058", running="28.39.2048"), []),
        (lambda facts: facts["hca_firmware"][1].update(running="28.39.2048"), ["firmware.hca_mixed"]),
        (lambda facts: facts["gpudirect"].update(driver="550.90.07"), ["gpudirect.versions"]),
        (lambda facts: facts["gpudirect"].update(ofed="24.10-2.1.8"), ["gpudirect.versions"]),
        (lambda facts: facts["node"].update(gpus=1), ["gpudirect.peers"]),
        (lambda facts: facts["node"]["rails"].pop(), ["gpudirect.peers"]),
        (lambda facts: [rail.update(rate=200) for rail in facts["node"]["rails"]], ["gpudirect.peers"]),
        (lambda facts: facts["nccl"]["fleet_wide"].update(NCCL_COLLNET_ENABLE="1"), ["nccl.agreement"]),
    ],
)
def test_a_node_unlike_its_peers_is_named(facts, change, checks):
    hosts = {name: SurveyedHost([], facts=copy.deepcopy(facts)) for name in ("a", "b", "c")}
    change(hosts["b"].facts)
    found = [
        (finding.check, finding.host)
        for finding in judge_fleet({**hosts, "down": SurveyedHost([])})
        if finding.status != "ok"
    ]
    assert found == [(check, "b") for check in checks]


def test_a_port_of_unreadable_kind_is_unknown_and_not_taken_for_ethernet(tmp_path):
    machine = Machine(tmp_path, server())
    machine.remove("/sys/class/infiniband/mlx5_1/ports/1/link_layer")
    result = survey(machine, {})
    assert (problems(result), result.changes) == ([("node.readable", "unknown", "hardware")], [])
