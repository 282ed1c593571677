import itertools

from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from benchmarks.fabrics import Fabric, dragonfly_plus, three_level, two_level


def roots(fabric):
    return [fabric.topology.nodes[guid].name for guid in lay_out(fabric.topology).root_guids()]


def test_aggregation_nodes_are_neither_hosts_nor_compute_nodes():
    fabric = two_level().enable_sharp()
    assert roots(fabric) == ["spine01", "spine02"]
    assert len(lay_out(fabric.topology).compute_port_guids()) == 32


def test_management_hosts_do_not_make_a_spine_a_leaf():
    fabric = two_level(nodes=16, per_leaf=8)
    for port in (60, 61, 62):
        fabric.adapter(f"ufm{port} mlx5_0", "spine01", port)
    assert roots(fabric) == ["spine01", "spine02"]
    assert fabric.named["ufm60 mlx5_0"].guid not in lay_out(fabric.topology).compute_port_guids()


def test_a_leaf_whose_hosts_are_off_is_no_root():
    fabric = two_level()
    fabric.cut("leaf03", 1, 2, 3, 4)
    assert roots(fabric) == ["spine01", "spine02"]


def test_a_spare_switch_on_one_leaf_is_no_root():
    fabric = two_level()
    fabric.join(fabric.switch("spare"), 1, "leaf01", 60)
    assert roots(fabric) == ["spine01", "spine02"]


def test_three_levels_with_a_manager_on_a_core_and_a_pod_switched_off():
    fabric = three_level(nodes=24, rails=2, per_leaf=4)
    fabric.adapter("ufm mlx5_0", "core01", 64)
    for leaf in ("leaf09", "leaf10", "leaf11", "leaf12"):
        fabric.cut(leaf, 1, 2, 3, 4)
    layout = lay_out(fabric.topology)
    assert [len(layout.tier(tier)) for tier in (1, 2, 3)] == [12, 12, 4]
    assert (layout.shape, len(set(layout.groups.values()))) == ("fat-tree", 3)
    assert roots(fabric) == ["core01", "core02", "core03", "core04"]


def test_the_spine_boards_of_a_director_are_the_roots():
    fabric = two_level()
    for board in (1, 2):
        fabric.named[f"spine0{board}"].description = f"MF0;big:MCS8500/L0{board}/U1"
        fabric.switch(f"S{board}", f"MF0;big:MCS8500/S0{board}/U1")
    for line, spine in itertools.product((1, 2), (1, 2)):
        fabric.join(f"spine0{line}", 40 + spine, f"S{spine}", line)
    assert roots(fabric) == ["big/S01", "big/S02"]


def test_dragonfly_plus():
    layout = lay_out(dragonfly_plus(groups=3).topology)
    assert (layout.shape, len(set(layout.groups.values())), len(layout.root_guids())) == ("dragonfly+", 3, 6)


def test_a_ring_has_no_roots_and_one_switch_is_its_own():
    fabric = Fabric()
    fabric.adapter("n0 mlx5_0", fabric.switch("s0"), 1)
    assert (lay_out(fabric.topology).shape, roots(fabric)) == ("single-switch", ["s0"])
    for number in (1, 2, 3):
        fabric.adapter(f"n{number} mlx5_0", fabric.switch(f"s{number}"), 1)
    for number in range(4):
        fabric.join(f"s{number}", 10, f"s{(number + 1) % 4}", 11)
    assert (lay_out(fabric.topology).shape, roots(fabric)) == ("irregular", [])
