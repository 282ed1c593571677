"""Quantum-X800 fabrics, in which discovery shows a switch as four chips and a cable as four links."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import (
    Baseline,
    format_baseline,
    parse_baseline,
)
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import parse_topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.summary import hca_ports, summarise
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.adoption import adopt
from benchmarks.fabrics import (
    CONNECTX8,
    PLANES,
    QUANTUM3,
    Fabric,
    dragonfly_plus,
    quantum_x800,
    two_level,
)
from tests.unit.topology.test_cabling import having, judged, places, small_three_level, swap


def saved(fabric):
    fabric.topology = parse_topology(format_topology(fabric.topology).split("\n"))
    return fabric


def roots(fabric):
    return {fabric.topology.nodes[guid].description for guid in lay_out(fabric.topology).root_guids()}


def chips(*switches):
    return {f"MF0;{switch}:Q3400_RA/U{plane}" for switch in switches for plane in PLANES}


def without_guids(facts):
    for switch in facts["picture"]["switches"]:
        del switch["guid"]
    return facts


def one_switch():
    fabric = Fabric()
    fabric.switch("only")
    for node in range(1, 5):
        fabric.adapter(f"n{node} mlx5_0", "only", node)
    return fabric


@pytest.mark.parametrize("internal_links", [True, False])
@pytest.mark.parametrize("build", [two_level, small_three_level, dragonfly_plus, one_switch])
def test_a_healthy_fabric_is_judged_and_counted_as_it_is_cabled(build, internal_links):
    fabric = saved(quantum_x800(build(), internal_links=internal_links))
    verdict, plain = judged(fabric, fabric), judged(build(), build())
    assert verdict.findings == plain.findings
    assert without_guids(summarise(verdict)) == without_guids(summarise(plain))
    assert roots(fabric) == chips(*(build().topology.nodes[guid].name for guid in plain.layout.root_guids()))
    assert len(verdict.layout.compute_port_guids()) == len(build().topology.hcas)
    assert sum(len(leaf["ports"]) for leaf in hca_ports(verdict)) == len(build().topology.hcas)


@pytest.mark.parametrize("lacks", ["names", "system_guid", "device_id"])
def test_chips_are_found_by_whatever_the_dump_has(lacks):
    fabric = quantum_x800(two_level())
    for chip in fabric.topology.switches:
        setattr(chip, *(("description", "Quantum-3 Mellanox Technologies") if lacks == "names" else (lacks, 0)))
    verdict = judged(saved(fabric))
    assert (summarise(verdict)["switches_by_tier"], len(verdict.layout.root_guids())) == ([8, 2], 8)
    assert not having("fault", fabric)


@pytest.mark.parametrize(
    "damage",
    [
        swap,
        lambda fabric: fabric.join("leaf01", 60, "leaf02", 60),
        lambda fabric: fabric.join("leaf01", 60, "leaf01", 61),
        lambda fabric: fabric.cut("leaf03", 34),
        lambda fabric: fabric.cut("r01n02 mlx5_2"),
        lambda fabric: fabric.cut("spine02"),
        lambda fabric: fabric.join("leaf01", 33, "spine01", 1, 4, "HDR"),
        lambda fabric: fabric.join("leaf01", 2, "r01n02 mlx5_0", 1, 4, "HDR"),
    ],
)
def test_a_miscabling_is_found_once_for_each_cable(damage):
    design = two_level()
    damage(design)
    verdict, plain = judged(quantum_x800(design), quantum_x800(two_level())), judged(design, two_level())
    faults = having("fault", design, two_level())
    assert faults
    assert places(each for each in verdict.findings if each.status == "fault") == places(faults)
    assert without_guids(summarise(verdict))["picture"] == without_guids(summarise(plain))["picture"]


@pytest.mark.parametrize("plane", PLANES)
@pytest.mark.parametrize(
    ("port", "cable"), [(33, "leaf01 port 33 to spine01 port 1"), (2, "leaf01 port 2 to r01n02 mlx5_0")]
)
def test_one_plane_that_is_down_or_slow(plane, port, cable):
    down, slow = quantum_x800(two_level()), quantum_x800(two_level())
    down.cut(f"leaf01/U{plane}", port)
    links = slow.named[f"leaf01/U{plane}"].links
    links[port] = links[port]._replace(speed="NDR")
    for fabric, actual in ((down, "1 plane(s) down"), (slow, "4 planes of 1xNDR")):
        assert [(each.subject, each.actual) for each in having("fault", saved(fabric))] == [(cable, actual)]
        assert len(having("fault", fabric, quantum_x800(two_level()), check="topology.baseline")) == 1


def test_a_plane_that_every_adapter_lacks_is_still_missed():
    fabric = quantum_x800(one_switch())
    fabric.cut("only/U2", 1, 2, 3, 4)
    assert len(having("fault", saved(fabric))) == 4


def test_planes_that_end_in_the_wrong_place():
    fabric = quantum_x800(two_level())
    fabric.join("leaf01/U3", 1, "r01n02 mlx5_0", 3, 1, "XDR")
    fabric.join("leaf01/U3", 2, "r01n01 mlx5_0", 3, 1, "XDR")
    fabric.join("leaf02/U1", 33, "spine01/U2", 3, 1, "XDR")
    fabric.join("leaf02/U2", 33, "spine01/U1", 3, 1, "XDR")
    assert sorted(each.subject for each in having("fault", fabric)) == [
        "leaf01 port 1 to r01n01 mlx5_0",
        "leaf01 port 2 to r01n02 mlx5_0",
        "leaf02 port 33 to spine01 port 3",
    ]


@pytest.mark.parametrize("chip", ["spine01/U1", "leaf02/U4"])
def test_a_missing_chip_is_one_fault_of_its_switch(chip):
    fabric = quantum_x800(two_level())
    fabric.cut(chip)
    assert [(each.host, each.actual) for each in having("fault", fabric)] == [(chip[:-3], "3 chips")]
    changes = having("fault", fabric, quantum_x800(two_level()), check="topology.baseline")
    assert {each.message for each in changes} == {"A link is slower than in the baseline."}


def test_a_discovery_that_stayed_on_one_plane_is_unknown():
    fabric = quantum_x800(two_level(), internal_links=False)
    for name in [name for name in fabric.named if name.endswith(("/U2", "/U3", "/U4"))]:
        fabric.cut(name)
    (finding,) = judged(saved(fabric), quantum_x800(two_level())).findings
    assert (finding.status, "only 1 of the 4 planes" in finding.message) == ("unknown", True)


def test_what_each_chip_has_of_its_own_at_one_port_number():
    fabric = quantum_x800(two_level()).enable_sharp()
    for plane in (1, 2):
        fabric.adapter(f"ufm0{plane} mlx5_0", f"leaf01/U{plane}", 145)
    facts = summarise(judged(fabric))
    assert (facts["hcas"], facts["aggregation_nodes"], having("fault", fabric, fabric)) == (34, 40, [])
    fabric.join("leaf01/U2", 145, "ufm02 mlx5_0", 1, 2, "NDR")
    assert [each.subject for each in having("fault", fabric)] == ["leaf01 port 145 to ufm02 mlx5_0"]


def q3200_leaves():
    """One box of two switches, under a Q3400. Each chip has four ports for each cable."""
    fabric = Fabric()
    for plane in PLANES:
        fabric.add(f"spine/U{plane}", "switch", f"MF0;spine:Q3400_RA/U{plane}", QUANTUM3, 0).system_guid = 0x100
    for half in (1, 2):
        fabric.add(f"U{half}", "switch", f"MF0;leaf:Q3200_RA/U{half}", QUANTUM3, 0).system_guid = 0x200
        for node in range(3):
            fabric.add(f"n{node} mlx5_{half}", "hca", f"n{node} mlx5_{half}", CONNECTX8, 1).port_count = 4
        for node, plane in itertools.product(range(3), PLANES):
            fabric.join(f"U{half}", 4 * node + plane, f"n{node} mlx5_{half}", plane, 1, "XDR")
            fabric.join(f"U{half}", 72 + 4 * node + plane, f"spine/U{plane}", 10 * half + node, 1, "XDR")
    fabric.join("U1", 146, "U2", 146, 2, "HDR")
    return fabric


def test_a_q3200_is_two_switches():
    fabric = q3200_leaves()
    facts = summarise(judged(fabric))
    assert (facts["switches_by_tier"], facts["hcas"], facts["switch_cables"]) == ([2, 1], 6, 6)
    assert (roots(fabric), having("fault", fabric)) == (chips("spine"), [])
    fabric.cut("U2", 7)
    fabric.join("U1", 100, "U2", 100, 1, "XDR")
    assert places(having("fault", fabric)) == [
        ("link_rate", "n1", "leaf/U2 port 5 to n1 mlx5_2"),
        ("stray_cable", "leaf", "leaf port 100 to leaf/U2 port 100"),
    ]


@pytest.mark.parametrize("description", ["MF0;big:MCS8500/{board}/U1", "Quantum Mellanox Technologies"])
def test_a_directors_chips_keep_their_links(description):
    fabric = two_level(nodes=4, rails=2, per_leaf=4)
    for name in ("leaf01", "leaf02", "spine01", "spine02"):
        fabric.named[name].description = description.format(board=name[0].upper() + name[-2:])
        fabric.named[name].system_guid = 0x100
    assert (summarise(judged(fabric))["switch_cables"], len(lay_out(fabric.topology).root_guids())) == (8, 2)
    fabric.cut("leaf01", 33)
    assert [each.check for each in having("fault", fabric)] == ["topology.uplinks"]


def test_a_baseline_keeps_every_chip_and_link():
    topology = quantum_x800(two_level()).topology
    kept = parse_baseline(format_baseline(Baseline(topology)).split("\n")).topology
    assert {guid: node.links for guid, node in kept.nodes.items()} == {g: n.links for g, n in topology.nodes.items()}


def test_a_host_with_one_adapter_of_four_planes_is_no_gpu_node():
    design = two_level()
    design.adapter("login01 mlx5_0", "leaf01", 30)
    adoption, plain = adopt(quantum_x800(design).topology), adopt(design.topology)
    assert (adoption.racks, adoption.managed_switches) == (plain.racks, plain.managed_switches)
    assert (adoption.other_hosts, len(adoption.root_guids)) == (["login01"], 8)


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=12), st.booleans())
def test_any_planes_can_be_judged_and_none_that_is_wrong_passes(swaps, internal_links):
    def build():
        return quantum_x800(two_level(nodes=3, rails=2, per_leaf=3, spines=1), internal_links=internal_links)

    fabric = build()
    names = {node.guid: name for name, node in fabric.named.items()}
    ports = list(itertools.product([f"leaf01/U{plane}" for plane in PLANES], (1, 2, 3, 33, 34)))
    for one, other in swaps:
        far = [fabric.named[chip].links[port] for chip, port in (ports[other], ports[one])]
        for end, link in zip((ports[one], ports[other]), far, strict=True):
            fabric.join(*end, names[link.peer], link.peer_port, 1, "XDR")
    assert summarise(judged(fabric))["switches"] == 3
    assert bool(having("fault", fabric, build())) == (fabric.topology != build().topology)
