"""Accepting some devices' cables, and nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.acceptance import judge_new_cables, named
from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import (
    Baseline,
    format_baseline,
    judge_changes,
    parse_baseline,
)
from ansible_collections.railwright.fabric.plugins.module_utils.topology.counters import Counters
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import End
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import VARIABLES
from ansible_collections.railwright.fabric.plugins.plugin_utils.bridge.results import Answer
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.cabling import accept_named
from ansible_collections.railwright.fabric.plugins.plugin_utils.rollout.admission.cabling import Cabling, FabricReading
from ansible_collections.railwright.fabric.plugins.plugin_utils.subjects.surveyed import SurveyedHost
from benchmarks.fabrics import two_level

FACTORY = "MT4129 ConnectX7   Mellanox Technologies"


def accepted(now, names, old=None):
    options = {**dict.fromkeys(VARIABLES), "accept": names}
    text = format_baseline(old or Baseline(two_level().topology))
    now = now if isinstance(now, Baseline) else Baseline(now.topology)
    return parse_baseline(accept_named(format_baseline(now), {**options, "baseline_text": text}).text.split("\n"))


def left(baseline, now):
    return sorted(defect.finding.subject or "new" for defect in judge_changes(baseline.topology, now.topology))


def with_a_new_adapter(description="r01n02 mlx5_0"):
    fabric = two_level()
    fabric.cut("r01n02 mlx5_0")
    fabric.adapter(description, "leaf01", 2, name="new")
    return fabric


@pytest.mark.parametrize("names", [["r01n02"], "R01N02.example.org", ["r01n[02-03]"], "r01n02,r01n03"])
def test_a_new_adapter_is_accepted_and_a_cut_uplink_is_not(names):
    now = with_a_new_adapter()
    now.cut("leaf01", 33)
    assert left(accepted(now, names), now) == ["leaf01 port 33 to spine01 port 1"]


def test_a_nameless_adapter_is_named_by_its_guid_and_takes_only_a_nameless_ones_place():
    now = with_a_new_adapter(FACTORY)
    guid = f"{now.named['new'].guid:#018x}"
    with pytest.raises(InputError, match="where the baseline has r01n02 mlx5_0"):
        accepted(now, [guid])
    old = two_level()
    old.named["r01n02 mlx5_0"].description = FACTORY
    assert left(accepted(now, [guid], Baseline(old.topology)), now) == []


@given(st.sets(st.tuples(st.integers(1, 8), st.integers(33, 35)), min_size=1, max_size=5), st.integers(1, 8))
def test_a_switch_takes_its_own_cut_cables_and_no_others(cuts, chosen):
    now = two_level()
    for leaf, port in cuts:
        now.cut(f"leaf0{leaf}", port)
    others = sorted(f"leaf0{leaf} port {port}" for leaf, port in cuts if leaf != chosen)
    assert [each.partition(" to ")[0] for each in left(accepted(now, [f"leaf0{chosen}"]), now)] == others


def test_cables_swapped_between_two_hosts_need_both_named():
    now = two_level()
    now.join("r01n01 mlx5_0", 1, "leaf01", 2)
    now.join("r01n02 mlx5_0", 1, "leaf01", 1)
    with pytest.raises(InputError, match="accept both"):
        accepted(now, ["r01n01"])
    assert left(accepted(now, ["r01n01", "r01n02"]), now) == []


@pytest.mark.parametrize("names", [["r09n01"], [], ""])
def test_a_name_that_matches_nothing_accepts_nothing(names):
    with pytest.raises(InputError, match="topology_accept"):
        accepted(two_level(), names)


def test_only_the_named_cables_errors_are_accepted():
    fabric = two_level()
    own, other = (End(fabric.named["leaf01"].guid, port) for port in (2, 3))
    now = Baseline(fabric.topology, Counters({end: {"SymbolErrorCounter": 50} for end in (own, other)}, 2000))
    counters = accepted(now, ["r01n02"], Baseline(fabric.topology, Counters({}, 1000))).counters
    assert counters == Counters({own: {"SymbolErrorCounter": 50}}, 1000)


def test_an_admission_takes_no_loss_for_a_change():
    def faults(now):
        old = two_level().topology
        return [
            each.message
            for each in judge_new_cables(old, now.topology, named(old, "r01n02") | named(now.topology, "r01n02"))
        ]

    cut, slow, moved = two_level(), two_level(), two_level()
    cut.cut("r01n02 mlx5_0")
    slow.join("r01n02 mlx5_0", 1, "leaf01", 2, speed="HDR")
    moved.cut("r01n02 mlx5_0")
    moved.adapter("r01n02 mlx5_0", moved.switch("leaf99"), 1)
    assert faults(with_a_new_adapter()) == []
    assert faults(cut) == ["The node has fewer cables than in the baseline."]
    assert faults(slow) == ["A link is slower than in the baseline."]
    assert faults(moved) == ["The node is cabled to a switch that the baseline lacks."]


def test_a_slower_cable_is_not_admitted_on_another_port_either():
    old, now = two_level().topology, two_level()
    now.cut("r01n02 mlx5_0")
    now.adapter("r01n02 mlx5_0", "leaf01", 30, name="new")
    devices = named(old, "r01n02") | named(now.topology, "r01n02")
    assert not list(judge_new_cables(old, now.topology, devices))
    now.join("new", 1, "leaf01", 30, speed="HDR")
    assert [each.subject for each in judge_new_cables(old, now.topology, devices)] == ["leaf01 port 30"]


def test_switches_whose_names_differ_only_after_a_dot_are_told_apart():
    old, now = two_level(), two_level()
    for fabric in (old, now):
        for number in (1, 2):
            fabric.named[f"leaf0{number}"].description = f"MF0;leaf.su{number}:MQM9700/U1"
    now.cut("leaf01", 33)
    now.cut("leaf02", 33)
    (still,) = left(accepted(now, ["leaf.su1"], Baseline(old.topology)), now)
    assert still.startswith("leaf.su2 port 33")
    with pytest.raises(InputError, match=r"leaf\.su1, leaf\.su2"):
        accepted(now, ["leaf"], Baseline(old.topology))


def test_a_node_that_bears_anothers_name_does_not_take_its_cables_out_of_the_baseline(tmp_path):
    """It was installed from a copy of r01n03, which is switched off."""
    path, now = tmp_path / "baseline.txt", two_level()
    path.write_text(format_baseline(Baseline(two_level().topology)))
    theirs = named(now.topology, "r01n03")
    for rail in range(len(theirs)):
        now.cut(f"r01n03 mlx5_{rail}")
        now.adapter(f"r01n03 mlx5_{rail}", f"leaf0{rail + 1}", 30, name=f"new{rail}")
    guids = [hex(now.named[f"new{rail}"].guid) for rail in range(len(theirs))]
    answer = Answer(facts={"topology": {"dump": format_baseline(Baseline(now.topology))}})
    hosts = {"r01n30": SurveyedHost(["gpu_nodes"], facts={"node": {"port_guids": guids}})}
    hosts["r01n03"] = SurveyedHost(["gpu_nodes"])
    assert Cabling(FabricReading("sm1", answer, str(path)), hosts).accept(["r01n30"])
    assert theirs <= parse_baseline(path.read_text().split("\n")).topology.nodes.keys()
