"""Roots are derived in spite of a few silent ports, and never from a picture that may lack one."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.switches import assess_switches
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects import opensm
from benchmarks.fabrics import three_level, two_level
from tests.unit.opensm.manager_host import NVIDIA, ManagerHost
from tests.unit.opensm.test_host import SITE, look

FAILED = (
    "./libibnetdisc/query_smp.c:186; umad (DR path slid 0; dlid 0; {} Attr 0x11:0) bad status 110; Connection timed out"
)
ADAPTIVE = {"routing_algorithm": "ar_updn"}


class Discovering(ManagerHost):
    def __init__(self, root, text, routes):
        super().__init__(root, SITE, NVIDIA)
        self.printed, self.timeouts = Completed(0, text, "\n".join(map(FAILED.format, routes))), []

    def run(self, argv, timeout=30, env=None, check=False):
        if argv[0] != "ibnetdiscover":
            return super().run(argv, timeout, env, check)
        self.timeouts.append(timeout)
        return self.printed

    def roots(self):
        """How many are derived. None if that blocks the role."""
        assessment = look(self, **ADAPTIVE).assessment
        is_blocked = any(each.blocks for each in assessment.findings)
        return None if is_blocked else len(assessment.facts["opensm"]["candidate"]["root_guids"])


def with_silent(tmp_path, fabric, nodes=(), cable=None):
    """As ibnetdiscover sees a fabric in which these nodes, or both ends of a cable, answer nothing."""
    silent = [link.far_end for name in nodes for link in fabric.named[name].links.values()]
    for name in nodes:
        fabric.cut(name)
    if cable:
        silent += [(fabric.named[cable[0]].guid, cable[1]), fabric.named[cable[0]].links[cable[1]].far_end]
        fabric.cut(*cable)
    origin = fabric.named["r01n01 mlx5_0"].guid
    routes, waiting = {origin: "0"}, [origin]
    for guid in waiting:
        for port, link in fabric.topology.nodes[guid].links.items():
            if link.peer not in routes:
                routes[link.peer] = f"{routes[guid]},{port}"
                waiting.append(link.peer)
    fabric.topology.nodes = {guid: fabric.topology.nodes[guid] for guid in routes}
    text = f"# Initiated from node {origin:016x} port {origin:016x}\n{format_topology(fabric.topology)}"
    return Discovering(tmp_path, text, [f"{routes[guid]},{port}" for guid, port in silent if guid in routes])


def statuses(host):
    return [each.status for each in assess_switches(host, None, True)]


@pytest.mark.parametrize("adapters", [["r02n03 mlx5_1"], [f"r02n03 mlx5_{rail}" for rail in range(4)]])
def test_a_silent_adapter_or_node_blocks_neither_adaptive_routing_nor_sharp(tmp_path, adapters):
    host = with_silent(tmp_path, two_level(), adapters)
    assert (host.roots(), statuses(host)) == (2, ["ok"])


def test_a_silent_cable_hides_no_root_but_may_hide_a_switch(tmp_path):
    host = with_silent(tmp_path, two_level(), cable=("leaf03", 33))
    assert (host.roots(), statuses(host)) == (2, ["unknown"])


@pytest.mark.parametrize(
    ("fabric", "nodes"),
    [
        (lambda: two_level(spines=3, cables=1), ["spine02"]),
        (two_level, ["spine01", "spine02"]),
        (lambda: two_level(spines=1, cables=1), ["spine01"]),
        (lambda: three_level(32, rails=2, per_leaf=8), ["core02"]),
        (lambda: three_level(32, rails=2, per_leaf=8), ["core01", "core02", "core03", "core04"]),
    ],
)
def test_no_roots_are_derived_while_one_may_be_silent(tmp_path, fabric, nodes):
    host = with_silent(tmp_path, fabric(), nodes)
    assert (host.roots(), statuses(host)) == (None, ["unknown"])


def test_no_roots_are_derived_from_output_that_is_cut_off(tmp_path):
    text = format_topology(two_level().topology)
    assert Discovering(tmp_path, text[: text.rindex("\nCa")], ["0,1,2"]).roots() is None


def test_one_timeout_on_a_real_fabric_changes_no_root(tmp_path, samples):
    text = (samples / "sm/ibnetdiscover-ndr-dgx.txt").read_text()
    assert Discovering(tmp_path / "a", text, ["0,1,1,33"]).roots() == Discovering(tmp_path / "b", text, []).roots() > 0


def test_discovery_has_as_long_as_topology_timeout_says(tmp_path):
    host = with_silent(tmp_path, two_level())
    look(host, **opensm.options(Site({"topology_timeout": "10m", "opensm_routing_algorithm": "ar_updn"})))
    assert host.timeouts == [600]
