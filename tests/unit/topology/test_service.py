"""Leaves and spines for login, storage and management hosts, and leaves that are missing altogether."""

import pytest

from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.topology import judge as judge_fleet
from benchmarks.fabrics import quantum_x800, two_level
from tests.unit.topology.test_cabling import FACTORY, advice, having, places, small_three_level, surveyed


def wide(rails=4, nodes=16):
    """Each leaf has eight nodes, and ports 33 to 40 to four spines."""
    return two_level(nodes=nodes, rails=rails, per_leaf=8, spines=4)


def add_leaf(fabric, name, hosts, uplinks):
    """`uplinks` has the spine at each port. They go to the spines' last ports."""
    fabric.switch(name)
    for port, host in enumerate(hosts, start=1):
        fabric.adapter(host if " " in host else f"{host} mlx5_0", name, port, name=f"{name}:{port}")
    for port, spine in uplinks.items():
        fabric.join(name, port, spine, max(set(range(1, 65)) - fabric.named[spine].links.keys()))
    return fabric


def short_of_uplinks(fabric, **settings):
    return [finding.host for finding in having("fault", fabric, check="topology.uplinks", **settings)]


@pytest.mark.parametrize("planes", [False, True])
@pytest.mark.parametrize(
    ("rails", "hosts", "uplinks"),
    [
        (4, ["login01", "ufm01"], {63: "spine04", 64: "spine04"}),
        (4, ["login01", "ufm01"], {33: "spine01", 35: "spine02"}),
        (4, [f"store{number}" for number in range(12)] + [FACTORY], {61: "spine01", 62: "spine02"}),
        (1, ["login01", "ufm01"], {63: "spine04", 64: "spine04"}),
    ],
)
def test_a_thin_service_leaf_is_only_pointed_out(rails, hosts, uplinks, planes):
    fabric = add_leaf(wide(rails), "leaf99", hosts, uplinks)
    fabric = quantum_x800(fabric) if planes else fabric
    assert having("fault", fabric) == having("fault", fabric, uplinks=8, oversubscription=1) == []
    assert [finding.host for finding in having("advice", fabric, check="topology.uplinks")] == ["leaf99"]
    assert "Oversubscription ranges" not in advice(fabric)


def test_service_leaves_are_compared_with_their_like_only():
    fabric = wide()
    for number in (1, 2):
        add_leaf(
            fabric, f"storage{number}", [f"oss{number}{n}" for n in range(4)], dict.fromkeys(range(50, 56), "spine01")
        )
    add_leaf(fabric, "logins", ["login01"], {63: "spine02", 64: "spine03"})
    add_leaf(fabric, "managers", ["ufm01"], {63: "spine02", 64: "spine03"})
    assert short_of_uplinks(fabric) == []
    fabric.cut("storage2", 50, 51, 52, 53)
    fabric.cut("managers", 64)
    fabric.cut("leaf01", 33)
    assert short_of_uplinks(fabric) == ["leaf01", "managers", "storage2"]


def test_a_management_pod_is_compared_with_itself():
    fabric = small_three_level()
    for number, cores in ((1, ("core01", "core02")), (2, ("core03", "core04"))):
        fabric.switch(f"mgmt-spine{number}")
        for port, core in enumerate(cores, start=1):
            fabric.join(f"mgmt-spine{number}", port, core, 64)
    for number in (1, 2):
        hosts = [f"login{number}{n}" for n in range(3)]
        add_leaf(fabric, f"mgmt-leaf{number}", hosts, {33: "mgmt-spine1", 34: "mgmt-spine2"})
    assert having("fault", fabric) == []
    fabric.cut("mgmt-spine2", 2)
    assert short_of_uplinks(fabric) == ["mgmt-spine2"]


@pytest.mark.parametrize("rails", [1, 2, 4])
@pytest.mark.parametrize("nodes_left", [0, 1, 8])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("with_manager", [True, False])
def test_a_compute_leaf_that_lost_its_cables_is_no_service_leaf(rails, nodes_left, named, with_manager):
    fabric = wide(rails, nodes=32)
    if with_manager:
        fabric.adapter("sm01 mlx5_0", "leaf02", 30)
    for port in range(nodes_left + 1, 9):
        fabric.cut("leaf02", port)
    for node in fabric.topology.hcas if not named else ():
        node.description = node.description if node.description.startswith("sm") else FACTORY
    fabric.cut("leaf02", *range(35, 41))
    assert short_of_uplinks(fabric) == ["leaf02"]


def test_a_service_leaf_that_is_cabled_as_a_compute_leaf_is_held_to_them():
    uplinks = {port: f"spine0{(port - 31) // 2}" for port in range(33, 40)}
    assert short_of_uplinks(add_leaf(wide(), "logins", ["login01"], uplinks)) == ["logins"]


@pytest.mark.parametrize(("rails", "nodes"), [(4, 16), (4, 11), (2, 16), (8, 10)])
def test_a_missing_leaf_is_a_fault_in_the_larger_unit_too(rails, nodes):
    fabric = wide(rails, nodes)
    fabric.cut("leaf02")
    expected = [("host_cable", f"r01n0{number}", "mlx5_1") for number in range(1, 9)]
    assert places(having("fault", fabric)) == places(having("fault", quantum_x800(fabric))) == expected
    assert not having("ok", fabric, check="topology.host_cable")


def test_the_nodes_own_guids_show_a_missing_leaf_once():
    for anonymous, count in ((True, 8), (False, 0)):
        fabric = wide(rails=2)
        fabric.cut("leaf02")
        faults = [finding for finding in judge_fleet(surveyed(fabric, anonymous)) if finding.status == "fault"]
        assert ["A leaf seems to be missing" in finding.message for finding in faults] == [True] * count


def test_a_leaf_whose_adapters_have_no_names_may_be_the_missing_one():
    fabric = wide()
    for number in range(1, 9):
        fabric.named[f"r01n0{number} mlx5_1"].description = FACTORY
    assert having("fault", fabric) == having("ok", fabric, check="topology.host_cable") == []
    assert len(having("unknown", fabric)) == 8


def test_hosts_of_another_kind_need_not_have_every_rail():
    hosts = [f"oss{number} mlx5_{port}" for number in (1, 2) for port in range(3)]
    uplinks = {port: f"spine0{(port - 31) // 2}" for port in range(33, 41)}
    assert having("fault", add_leaf(wide(), "storage", hosts, uplinks)) == []
