import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import format_guid
from ansible_collections.railwright.fabric.plugins.module_utils.topology.judge import judge_cabling
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.topology.summary import hca_ports, summarise
from ansible_collections.railwright.fabric.plugins.plugin_utils.reports.entries import fold_findings
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.surveyed import SurveyedHost
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.topology import judge as judge_fleet
from benchmarks.fabrics import Fabric, dragonfly_plus, three_level, two_level
from railwright.inspection.judging import inspect_files

FACTORY = "MT4129 ConnectX7   Mellanox Technologies"


def judged(fabric, accepted=None, **settings):
    return judge_cabling(lay_out(fabric.topology), parse_settings(settings), accepted and accepted.topology)


def having(status, fabric, accepted=None, check="topology", **settings):
    findings = judged(fabric, accepted, **settings).findings
    return [finding for finding in findings if finding.status == status and finding.check.startswith(check)]


def places(findings):
    return sorted((finding.check.removeprefix("topology."), finding.host, finding.subject) for finding in findings)


def swap(fabric, host="r01n01"):
    fabric.join(f"{host} mlx5_0", 1, "leaf02", 1)
    fabric.join(f"{host} mlx5_1", 1, "leaf01", 1)
    return fabric


def small_three_level():
    return three_level(nodes=24, rails=2, per_leaf=4)


@pytest.mark.parametrize("build", [two_level, small_three_level, dragonfly_plus, lambda: two_level(nodes=5)])
def test_a_healthy_fabric_raises_nothing(build):
    assert {finding.status for finding in judged(build().enable_sharp(), build().enable_sharp()).findings} == {
        "ok",
        "advice",
    }


@given(st.integers(1, 8), st.integers(33, 36))
def test_any_cut_uplink_is_named_without_a_baseline(leaf, port):
    fabric = two_level()
    fabric.cut(f"leaf0{leaf}", port)
    (finding,) = having("fault", fabric)
    assert finding.subject == f"leaf0{leaf} port {port}"
    assert f"port {port} to spine0{(port - 31) // 2}." in finding.message


def test_uplinks_that_most_leaves_have_lost_are_still_missed():
    fabric = two_level()
    for leaf in range(1, 6):
        fabric.cut(f"leaf0{leaf}", 33)
    assert len(having("fault", fabric)) == 5


def test_a_leaf_with_all_its_uplinks_on_one_spine_misses_the_other():
    fabric = two_level()
    fabric.cut("leaf01", 35, 36)
    fabric.join("leaf01", 35, "spine01", 50)
    fabric.join("leaf01", 36, "spine01", 51)
    (finding,) = having("fault", fabric)
    assert "spine02, which it no longer reaches" in finding.message


def test_a_cut_between_spine_and_core():
    fabric = small_three_level()
    fabric.cut("spine05", 34)
    (finding,) = having("fault", fabric)
    assert (finding.subject, "to core01" in finding.message) == ("spine05 port 34", True)


def test_a_dead_spine_needs_a_baseline_or_the_designed_count():
    fabric = two_level(spines=3)
    fabric.cut("spine03")
    assert not having("fault", fabric)
    assert len(having("fault", fabric, uplinks=6)) == 8
    verdict = judged(fabric, two_level(spines=3))
    assert places(having("fault", fabric, two_level(spines=3))) == [("baseline", "spine03", "spine03")]
    picture = summarise(verdict)["picture"]
    assert [switch["name"] for switch in picture["switches"] if switch["bad"]] == ["spine03"]
    assert [link for link in picture["links"] if link[3]] == [[leaf, 10, 0, 2] for leaf in range(8)]


@pytest.mark.parametrize("nodes", [2, 8])
def test_a_nodes_cut_cable_names_switch_port_and_node(nodes):
    fabric = two_level(nodes)
    fabric.cut("r01n02 mlx5_2")
    assert places(having("fault", fabric)) == [("host_cable", "r01n02", "leaf03 port 2 to r01n02 mlx5_2")]


def test_an_adapter_with_a_factory_description_is_not_missing_and_not_guessed():
    fabric = two_level()
    fabric.named["r01n02 mlx5_2"].description = FACTORY
    assert not having("fault", fabric)
    assert judged(fabric).untold == {fabric.named["r01n02 mlx5_2"].guid}


def test_a_rail_that_a_whole_unit_lacks_is_a_fault():
    fabric = two_level(nodes=12)
    fabric.cut("leaf02")
    (entry,) = fold_findings(having("fault", fabric, check="topology.host_cable"))
    assert entry.hosts == [f"r01n0{n}" for n in (1, 2, 3, 4)]
    assert entry.verdict.message == "A leaf seems to be missing: 4 nodes that share leaf01 have no link on rail mlx5_1."


@given(
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=24), st.lists(st.integers(0, 11), max_size=12)
)
def test_any_cabling_can_be_judged(cables, hosts):
    fabric = Fabric()
    for number in range(12):
        fabric.switch(f"s{number}")
    for port, (one, other) in enumerate(cables, start=1):
        fabric.join(f"s{one}", port, f"s{other}", port + 24)
    for number, switch in enumerate(hosts):
        fabric.adapter(f"n{number // 3} mlx5_{number % 3}", f"s{switch}", 50 + number)
    facts = summarise(judged(fabric, two_level(), uplinks=2))
    assert (sum(facts["switches_by_tier"]), facts["switch_cables"], facts["hcas"]) == (12, len(cables), len(hosts))


def test_swapped_cables():
    findings = having("fault", swap(two_level()))
    assert [(finding.subject, finding.expected) for finding in findings] == [
        ("leaf02 port 1 to r01n01 mlx5_0", "leaf01"),
        ("leaf01 port 1 to r01n01 mlx5_1", "leaf02"),
    ]


def test_with_two_nodes_neither_is_blamed():
    findings = having("fault", swap(two_level(nodes=2)))
    assert {(finding.host, finding.expected) for finding in findings} == {("r01n01", None), ("r01n02", None)}


def test_a_node_that_numbers_its_adapters_otherwise_is_not_miscabled():
    fabric = two_level()
    for rail, number in enumerate((0, 3, 4, 5)):
        fabric.named[f"r01n03 mlx5_{rail}"].description = f"r01n03 mlx5_{number}"
    assert not having("fault", fabric)
    assert len(judged(fabric).untold) == 4


def test_top_of_rack_cabling_is_advice_and_no_fault():
    fabric = two_level(nodes=8, rails=1, per_leaf=4)
    for node in range(8):
        fabric.adapter(f"r0{node // 4 + 1}n0{node % 4 + 1} mlx5_1", f"leaf0{node // 4 + 1}", 10 + node)
    assert not having("fault", fabric)
    assert "one rail per leaf" in having("advice", fabric, check="topology.sharp_fit")[0].message


@pytest.mark.parametrize(
    ("ends", "width", "speed", "host"),
    [(("leaf01", 33, "spine01", 1), 2, "NDR", "leaf01"), (("leaf01", 2, "r01n02 mlx5_0", 1), 4, "HDR", "r01n02")],
)
def test_a_degraded_link(ends, width, speed, host):
    fabric = two_level()
    fabric.join(*ends, width, speed)
    (finding,) = having("fault", fabric)
    assert (finding.host, finding.expected, finding.actual) == (host, "4xNDR", f"{width}x{speed}")
    assert finding.subject.startswith(f"leaf01 port {ends[1]} to {ends[2]}")


def test_an_older_adapter_is_not_degraded():
    fabric = two_level()
    fabric.named["r01n02 mlx5_0"].device_id = 0x101B
    fabric.join("leaf01", 2, "r01n02 mlx5_0", 1, 4, "HDR")
    assert not having("fault", fabric)


def test_a_cable_between_two_leaves():
    fabric = two_level()
    fabric.join("leaf01", 60, "leaf02", 60)
    assert places(having("fault", fabric)) == [("stray_cable", "leaf01", "leaf01 port 60 to leaf02 port 60")]


def test_a_cut_between_dragonfly_groups():
    fabric = dragonfly_plus()
    fabric.cut("spine01", 34)
    assert [(each.check, each.actual) for each in having("fault", fabric)] == [("topology.global_links", "1 cables")]


def test_oversubscription_is_a_fault_only_above_what_is_declared():
    fabric = two_level(cables=1)
    assert {each.actual for each in having("advice", fabric, check="topology.oversub")} == {"2.00:1"}
    assert not having("fault", fabric, oversubscription="2:1")
    assert len(having("fault", fabric, oversubscription=1.5)) == 8


def test_what_has_moved_gone_or_been_replaced_since_the_baseline():
    fabric = swap(two_level())
    fabric.cut("r02n01 mlx5_0")
    fabric.cut("r02n02 mlx5_0")
    fabric.adapter("r02n02 mlx5_0", "leaf05", 2, name="new")
    findings = having("fault", fabric, two_level(), check="topology.baseline")
    assert [(finding.host, finding.message) for finding in findings] == [
        ("r01n01", "A cable has moved."),
        ("r01n01", "A cable has moved."),
        ("r02n01", "A cable is missing, or its link is down."),
        ("r02n02", "Another device is on this port."),
    ]
    assert [finding.fix.partition(". ")[0] for finding in findings] == [
        "Reconnect the cable between leaf01 port 1 and r01n01 mlx5_0",
        "Reconnect the cable between leaf02 port 1 and r01n01 mlx5_1",
        "Reseat or replace the cable between leaf05 port 1 and r02n01 mlx5_0",
        "Reconnect the cable between leaf05 port 2 and r02n02 mlx5_0",
    ]


def test_the_fix_for_a_slow_link_names_its_cable():
    fabric = two_level()
    fabric.join("leaf03", 33, "spine01", 5, 2, "NDR")
    (finding,) = having("fault", fabric, two_level(), check="topology.baseline")
    assert finding.fix.startswith("Reseat or replace the cable between leaf03 port 33 and spine01 port 5. ")


def test_hundreds_of_bad_cables_fold_into_one_entry():
    fabric, accepted = (two_level(nodes=32, rails=8, per_leaf=32) for _ in range(2))
    for name, node in fabric.named.items():
        if node.kind == "hca":
            fabric.cut(name)
    (entry,) = fold_findings(having("fault", fabric, accepted, check="topology.baseline"))
    assert len(entry.findings) == 256


def test_a_partial_discovery_is_unknown_and_not_a_smaller_fabric():
    fabric = two_level()
    fabric.cut("spine02")
    fabric.cut("r01n01 mlx5_0")
    fabric.topology.gaps.append("a query failed")
    assert [each.status for each in judged(fabric, two_level(), uplinks=4).findings] == ["unknown"]


def advice(fabric, **settings):
    return " ".join(finding.message for finding in having("advice", fabric, **settings))


def test_advice_comes_only_where_it_applies():
    assert advice(two_level(nodes=32, rails=8, per_leaf=32, spines=8, cables=4)) == ""
    assert "under about 256 GPUs" in advice(two_level())
    assert "more than one path" in advice(two_level(spines=1, cables=1))
    assert "NVL72" in advice(two_level(nodes=18, per_leaf=18))
    assert "domain of 36 GPUs" in advice(two_level(), nvlink_domain=36)
    fabric = two_level()
    fabric.named["leaf01"].device_id = 0xD2F0
    fabric.cut("leaf02", 33, 35)
    assert "one streaming tree" in advice(fabric)
    assert "from 1.00:1 to 2.00:1" in advice(fabric)


def test_two_hosts_with_no_switch_can_be_judged():
    fabric = Fabric()
    fabric.adapter("one mlx5_0", fabric.switch("gone"), 1)
    fabric.adapter("two mlx5_0", "gone", 2)
    fabric.join("one mlx5_0", 1, "two mlx5_0", 1)
    del fabric.topology.nodes[fabric.named["gone"].guid]
    assert summarise(judged(fabric))["switches"] == 0


def surveyed(fabric, anonymous):
    """The hosts of a survey, each node with its rails as it would report them."""
    hosts = {}
    for name, node in fabric.named.items():
        if node.kind == "hca":
            host, device = name.split()
            node.description = FACTORY if anonymous else name
            rail = {"device": device, "port_guid": format_guid(node.guid), "state": "active" if node.links else "down"}
            hosts.setdefault(host, SurveyedHost([], facts={"node": {"rails": []}})).facts["node"]["rails"].append(rail)
    return {**hosts, "sm01": SurveyedHost([], facts={"topology": {"hca_ports": hca_ports(judged(fabric))}})}


def test_the_nodes_own_guids_tell_rails_that_descriptions_do_not():
    assert [finding.status for finding in judge_fleet(surveyed(two_level(), anonymous=True))] == ["ok"]
    fabric = swap(two_level())
    fabric.cut("r02n03 mlx5_3")
    assert places(judge_fleet(surveyed(fabric, anonymous=True))) == [
        ("host_cable", "r02n03", "leaf08 port 3 to r02n03 mlx5_3"),
        ("rail", "r01n01", "leaf01 port 1 to r01n01 mlx5_1"),
        ("rail", "r01n01", "leaf02 port 1 to r01n01 mlx5_0"),
    ]


def test_the_fleet_does_not_repeat_what_descriptions_showed():
    fabric = swap(two_level())
    fabric.cut("r02n03 mlx5_3")
    assert judge_fleet(surveyed(fabric, anonymous=False)) == []


def test_rails_of_nodes_that_were_not_surveyed_are_said_to_be_unknown():
    (finding,) = judge_fleet({"sm01": surveyed(two_level(), anonymous=True)["sm01"]})
    assert (finding.status, "32 adapter(s) is not known" in finding.message) == ("advice", True)
    assert "railwright drift" not in finding.fix


def test_bad_settings_come_all_at_once():
    with pytest.raises(InputError) as raised:
        parse_settings({"oversubscription": 121, "balance_minimum": "85", "port": "-x", "balance_interval": 10})
    assert len(raised.value.problems) == 4
    assert parse_settings({"balance_minimum": "90%", "port": "mlx5_2:2"}).balance_minimum == 0.9


def test_the_real_ndr_cluster(samples):
    report = inspect_files([str(samples / "sm/ibnetdiscover-ndr-dgx.txt")], None, {})
    counts = [
        report.facts[name] for name in ("switches", "switches_by_tier", "hcas", "aggregation_nodes", "switch_cables")
    ]
    assert counts == [40, [31, 9], 542, 40, 532]
    faults = [finding for finding in report.findings if finding.status == "fault"]
    short = {finding.host for finding in faults if finding.check == "topology.uplinks"}
    assert len(short) == 12
    assert short == {leaf["name"] for leaf in report.facts["leaves"] if leaf["uplinks"] < 18}
    without_leaf = [finding for finding in faults if finding.message.startswith("A leaf seems to be missing: 10 nodes")]
    assert [(finding.host[:13], finding.subject) for finding in without_leaf] == [("a05-p1-dgx-01", "HCA-5")] * 10
    rest = [finding for finding in faults if finding.host not in short and finding not in without_leaf]
    assert [finding.host for finding in rest] == ["b08-p1-dgx-08-c01"] * 2


@pytest.mark.parametrize(("rails", "lost"), [(2, [1]), (4, [0, 2]), (4, [1, 2, 3])])
def test_a_node_that_has_lost_half_its_cables_is_no_other_kind_of_host(rails, lost):
    fabric = two_level(rails=rails)
    fabric.adapter("login01 mlx5_0", "leaf01", 30)
    for rail in lost:
        fabric.cut(f"r01n02 mlx5_{rail}")
    assert [(each.check, each.host) for each in having("fault", fabric)] == [("topology.host_cable", "r01n02")] * len(
        lost
    )
