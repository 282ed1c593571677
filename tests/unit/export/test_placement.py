"""Which entry each node is in, and the files that Slurm gets."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.core.values import format_guid
from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import Baseline, format_baseline
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.hostnames import expand, split_list
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.cluster import Cluster, Member
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.leaves import NodeIdentity
from benchmarks.fabrics import quantum_x800, three_level, two_level
from railwright.exporting import slurm
from railwright.exporting.names import EntryNames, Scheduler
from railwright.exporting.placement import cluster_in, place
from railwright.exporting.slurm import Entry
from railwright.inspection.kinds.topology import read_topology

NODES = [f"r0{rack}n0{node}" for rack in (1, 2) for node in (1, 2, 3, 4)]
TREE = [
    "SwitchName=leaf01 Nodes=r01n[01-04]",
    "SwitchName=leaf05 Nodes=r02n[01-04]",
    "SwitchName=fabric Switches=leaf01,leaf05",
]


def members(names=NODES):
    return {name: Member(rack=name[:3]) for name in names}


def placed(fabric, nodes=None, baseline=None, scheduler=Scheduler.SLURM):
    cluster = Cluster(nodes or members(), baseline and format_baseline(Baseline(baseline.topology)))
    return place(fabric.topology, cluster, scheduler)


def tree(placement, *others):
    return slurm.tree_conf(slurm.tree_of(placement, others)).splitlines()[1:]


def switched_off(*nodes):
    fabric = two_level()
    for node in nodes:
        for rail in range(4):
            fabric.cut(f"{node} mlx5_{rail}")
    return fabric


@pytest.mark.parametrize("build", [two_level, lambda: two_level().enable_sharp(), lambda: quantum_x800(two_level())])
def test_the_leaves_of_a_pod_are_one_entry(build):
    placement = placed(build())
    assert (tree(placement), placement.notes) == (TREE, [])


def test_a_wrong_cable_a_missing_one_and_a_missing_leaf_move_no_node():
    fabric = two_level()
    fabric.cut("r01n01 mlx5_0")
    fabric.adapter("r01n01 mlx5_0", "leaf05", 9)
    fabric.cut("r02n02 mlx5_1")
    fabric.cut("leaf03")
    assert tree(placed(fabric)) == TREE


def test_pods_are_a_level_of_their_own():
    fabric = three_level(nodes=16, rails=2, per_leaf=4)
    assert tree(place(fabric.topology, cluster_in(fabric.topology)[0], Scheduler.SLURM))[4:] == [
        "SwitchName=spine01 Switches=leaf01,leaf03",
        "SwitchName=spine05 Switches=leaf05,leaf07",
        "SwitchName=fabric Switches=spine01,spine05",
    ]


def test_a_node_that_is_down_is_placed_by_the_baseline_before_its_rack():
    nodes = members() | {"r02n04": Member(rack="r01")}
    placement = placed(switched_off("r02n04"), nodes, two_level())
    assert tree(placement) == TREE
    assert placement.notes == ["Not on the fabric, and placed as in the cabling baseline: r02n04."]
    by_rack = placed(switched_off("r02n04"), nodes)
    assert tree(by_rack)[0] == "SwitchName=leaf01 Nodes=r01n[01-04],r02n04"
    assert by_rack.notes == ["Not on the fabric, and placed with most of their rack: r02n04."]


def test_a_rack_that_is_off_with_its_leaves_is_kept():
    fabric = switched_off(*NODES[4:])
    for leaf in (5, 6, 7, 8):
        fabric.cut(f"leaf0{leaf}")
    assert tree(placed(fabric, baseline=two_level())) == TREE
    assert tree(placed(fabric)) == [line.replace("leaf05", "unplaced-r02") for line in TREE]


def test_guids_outrank_the_names_in_descriptions():
    fabric, nodes = two_level(), members()
    for name, member in nodes.items():
        adapters = [fabric.named[f"{name} mlx5_{rail}"] for rail in range(4)]
        member.identity = NodeIdentity(port_guids=[format_guid(adapter.guid) for adapter in adapters])
        for adapter in adapters:
            adapter.description = "r02n01 mlx5_0" if name < "r02" else "MT4129 ConnectX7 Mellanox Technologies"
    assert tree(placed(fabric, nodes)) == TREE


def test_each_scheduler_gets_its_own_nodes_by_its_own_names():
    nodes = {f"{name}.Example.org": Member("r", scheduler="slurm") for name in NODES[:2]}
    nodes["r01n03"] = Member("r", scheduler_name="cn7")
    nodes["R02N01.example.org"] = Member("s", scheduler="kubernetes")
    for_slurm = placed(two_level(), nodes)
    assert tree(for_slurm) == ["SwitchName=leaf01 Nodes=cn7,r01n[01-02]", "SwitchName=fabric Switches=leaf01"]
    assert for_slurm.notes == [
        "Left out, since they are under Kubernetes: R02N01.example.org.",
        "Left out, since the inventory does not have them as GPU nodes: r02n[02-04],r01n04.",
    ]
    groups = placed(two_level(), nodes, scheduler=Scheduler.KUBERNETES).groups
    assert [(group.name, group.nodes) for group in groups] == [("leaf01", ["cn7"]), ("leaf05", ["r02n01.example.org"])]


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ({"r01n01.a": Member(), "r01n01.b": Member()}, "would all be r01n01 in Slurm"),
        ({"r01n01": Member(scheduler_name="a Switches=b")}, "r01n01: that is no name"),
        ({"192.0.2.1": Member()}, "192.0.2.1: that is no name.*rollout_scheduler_name"),
        ({"r01n01": Member(scheduler="kubernetes")}, "nothing to tell Slurm"),
        ({"elsewhere": Member()}, "No GPU node of the inventory is on this fabric"),
    ],
)
def test_an_inventory_that_gives_no_valid_file_is_refused(nodes, reason):
    with pytest.raises(InputError, match=reason):
        placed(two_level(), nodes)


def test_a_dump_alone_keeps_a_node_with_one_link_and_drops_a_manager():
    fabric = two_level()
    for rail in (1, 2, 3):
        fabric.cut(f"r01n02 mlx5_{rail}")
    fabric.adapter("ufm mlx5_0", "leaf01", 20)
    cluster, notes = cluster_in(fabric.topology)
    assert tree(place(fabric.topology, cluster, Scheduler.SLURM)) == TREE
    assert notes[1:] == ["Left out, with too few adapters for GPU nodes: ufm."]


def test_other_nodes_get_a_switch_of_their_own():
    assert tree(placed(two_level()), "cpu1", "cpu2", "r01n01")[2:] == [
        "SwitchName=other-nodes Nodes=cpu[1-2]",
        "SwitchName=fabric Switches=leaf01,leaf05,other-nodes",
    ]


def test_any_description_becomes_a_name_of_its_own():
    names = EntryNames("fabric")
    texts = ["Fabric", "a b", "a\nb", "{{ 7*7 }}", "#é", "0x0002c90300000010", "x" * 99, "x" * 98]
    assert [names.take(text, "leaf") for text in texts] == [
        *("Fabric-2", "a-b", "a-b-2", "leaf-7-7", "leaf", "leaf-0x0002c90300000010x", "x" * 55, "x" * 55 + "-2")
    ]


def test_blocks_and_the_yaml_form():
    placement = placed(two_level())
    blocks = slurm.blocks_of(placement, [4, 8])
    assert slurm.block_conf(blocks).splitlines()[1:] == [
        "BlockName=leaf01 Nodes=r01n[01-04]",
        "BlockName=leaf05 Nodes=r02n[01-04]",
        "BlockSizes=4,8",
    ]
    one, two = "r01n[01-04]", "r02n[01-04]"
    switches = [{"switch": "leaf01", "nodes": one}, {"switch": "leaf05", "nodes": two}]
    switches.append({"switch": "fabric", "children": "leaf01,leaf05"})
    block = {"block_sizes": [4, 8], "blocks": [{"block": "leaf01", "nodes": one}, {"block": "leaf05", "nodes": two}]}
    assert yaml.safe_load(slurm.topology_yaml(slurm.tree_of(placement), blocks)) == [
        {"topology": "tree", "cluster_default": True, "tree": {"switches": switches}},
        {"topology": "block", "cluster_default": False, "block": block},
    ]


def test_blocks_by_rack_follow_the_cabling():
    racks = dict(zip(NODES, ["z", "z", "7", "07", "a", "a", "a", "a"], strict=True))
    blocks = slurm.blocks_of(placed(two_level(), {n: Member(rack) for n, rack in racks.items()}), by_rack=True)
    assert blocks == slurm.Blocks([Entry("z", NODES[:2]), Entry("rack-7", NODES[2:4]), Entry("a", NODES[4:])], [2])


@pytest.mark.parametrize("sizes", [[0], [4, 12], [4, 4], [4, 2], [1, 2**16], [5]])
def test_block_sizes_that_slurm_does_not_allow_are_refused(sizes):
    with pytest.raises(InputError, match=r"leaf01 \(4\), leaf05 \(4\)" if sizes == [5] else "power of two"):
        slurm.blocks_of(placed(two_level()), sizes)


@pytest.mark.parametrize(
    ("entries", "reason"),
    [
        ([Entry("a", ["n"]), Entry("top", children=["a", "b"])], "A child switch is not defined: b"),
        ([Entry("a", ["n"]), Entry("a", ["m"])], "A name is used twice: a"),
        ([Entry("a", ["n"]), Entry("b", ["n"]), Entry("top", children=["a", "b"])], "A node is listed twice: n"),
        ([Entry("a" * 65, ["n"])], "A name is not valid"),
        ([Entry("a", ["m"])], "A node is in no entry: n"),
        ([Entry("a", ["n"]), Entry("b", ["m"])], "do not form one tree"),
        ([Entry("a", ["n"]), Entry("b", children=["b"])], "do not form one tree"),
    ],
)
def test_a_bad_tree_is_refused(entries, reason):
    with pytest.raises(InputError, match=reason):
        slurm.check_tree(entries, ["n"])


def test_a_host_list_has_a_range_only_at_the_end_of_a_name():
    nodes = ["r1n1-ib", "r1n2-ib", "r1n9", "r2n9", "r1n10", "r1n11", "r1n13"]
    assert slurm.host_list(nodes) == "r1n1-ib,r1n2-ib,r1n9,r1n[10-11,13],r2n9"


@given(st.sets(st.from_regex(r"[ab][0-2]{0,3}n?", fullmatch=True), min_size=1))
def test_a_host_list_reads_back(nodes):
    assert sorted(expand(split_list(slurm.host_list(nodes)))) == sorted(nodes)


def test_a_real_dump_has_each_gpu_node_once(samples):
    path = samples / "sm/ibnetdiscover-ndr-dgx.txt"
    fabric = read_topology(str(path))
    lines = tree(place(fabric, cluster_in(fabric)[0], Scheduler.SLURM))
    groups = [expand([line.partition("Nodes=")[2]]) for line in lines[:-1]]
    in_dump = {word.strip('"') for word in path.read_text().split() if "-dgx-" in word}
    assert sorted(node for group in groups for node in group) == sorted(in_dump)
    assert [(len(group), len({node[:3] for node in group})) for group in groups] == [
        (size, 1) for size in (10, 11, 18, 17, 18, 15, 16, 14)
    ]
