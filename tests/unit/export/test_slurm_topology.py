"""Drift's advice on the topology that Slurm has loaded."""

import json
from types import SimpleNamespace

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.judge import judge_cabling
from ansible_collections.railwright.fabric.plugins.module_utils.topology.layout import lay_out
from ansible_collections.railwright.fabric.plugins.module_utils.topology.settings import parse_settings
from ansible_collections.railwright.fabric.plugins.module_utils.topology.summary import hca_ports
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.site import Site
from ansible_collections.railwright.fabric.plugins.plugin_utils.survey.results import Survey, drift_report
from benchmarks.fabrics import two_level
from railwright.reporting import document, text
from railwright.reporting.merging import merge
from tests.unit.reporting.test_overview import report_of

NODES = [f"r0{rack}n0{node}" for rack in (1, 2) for node in (1, 2, 3, 4)]
AGREES = [("ok", None, None)]


def tree(*leaves, top=True):
    lines = [f"SwitchName=s{number} Level=0 LinkSpeed=1 Nodes={nodes}" for number, nodes in enumerate(leaves)]
    root = f"SwitchName=top Level=1 LinkSpeed=1 Nodes={','.join(leaves)} Switches=s[0-{len(leaves) - 1}]"
    return "\n".join(lines + [root] * top) + "\n"


def blocks(*lists):
    lines = [f"BlockName=b{number} BlockIndex={number} Nodes={nodes} BlockSize=2" for number, nodes in enumerate(lists)]
    return "\n".join([*lines, f"AggregatedBlock=b[0-1] BlockIndex=9 Nodes={','.join(lists)} BlockSize=4"])


def report(shown, names=None, hosts=None, fabric=None):
    verdict = judge_cabling(lay_out((fabric or two_level()).topology), parse_settings({}), None)
    facts = {**{node: {} for node in NODES}, "sm01": {"topology": {"hca_ports": hca_ports(verdict)}}}
    return report_of(facts, hosts, slurm_topology={"shown": shown, "names": names or {node: node for node in NODES}})


def said(report):
    assert report.exit_code == 0
    return [(each.status, each.subject, each.actual) for each in report.findings if each.check == "topology.slurm"]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (tree("r01n[01-04]", "r02n[01-04],cpu1", "cpu[2-9]"), AGREES),
        (tree(*["r01n[01-04]"] * 4, *["r02n[01-04]"] * 4), AGREES),
        (tree("r01n[01-04],r02n01", "r02n[02-04]"), [("advice", "s0", "r02n01 on leaf05, r01n[01-04] on leaf01")]),
        (tree("r[01-02]n[01-04]", top=False), [("advice", "s0", "r01n[01-04] on leaf01, r02n[01-04] on leaf05")]),
        (tree("r01n[01-03]", "r02n[01-04]"), [("advice", None, "r01n04")]),
        (tree("r01n[01-03]", "r01n04", "r02n[01-04]"), [("advice", "r01n[01-04]", "s0, s1")]),
        (tree("r01n[01-04]", "r02n[01-04]", top=False), [("advice", None, None)]),
        (blocks("r01n[01-02]", "r01n[03-04]", "r02n[01-04]"), AGREES),
        (blocks("r01n[01-03]", "r01n04,r02n[01-04]"), [("advice", "b1", "r01n04 on leaf01, r02n[01-04] on leaf05")]),
        (blocks("r01n[01-04]"), [("advice", None, "r02n[01-04]")]),
    ],
)
def test_what_is_said_of_a_loaded_topology(shown, expected):
    assert said(report(shown)) == expected


@pytest.mark.parametrize(
    ("shown", "message"),
    [
        ("", "Slurm has no topology, so it may spread a small job over 2 groups of leaves."),
        ("Other=ring0 Nodes=r01n01", "It is neither a tree nor blocks."),
        (tree("r01n[01-"), "was not compared"),
        (tree("n[1-999999999]"), "was not compared"),
    ],
)
def test_what_cannot_be_compared_is_only_advice(shown, message):
    made = report(shown)
    assert said(made) == [("advice", None, None)]
    assert message in made.findings[-1].message


def test_only_slurms_nodes_count_and_by_its_names():
    names = {node: f"cn{number}" for number, node in enumerate(NODES[:4])}
    assert said(report(tree("cn[0-3]"), names)) == said(report("", names)) == AGREES


def test_a_block_that_is_a_rack_may_span_leaves():
    fabric = two_level()
    for rail in range(4):
        fabric.cut(f"r01n04 mlx5_{rail}")
        fabric.adapter(f"r01n04 mlx5_{rail}", f"leaf0{5 + rail}", 9)
    assert said(report(blocks("r01n[01-04]", "r02n[01-04]"), fabric=fabric)) == AGREES
    assert said(report(tree("r01n[01-04]", "r02n[01-04]"), fabric=fabric))[0][:2] == ("advice", "s0")


def test_slices_are_compared_at_their_merge():
    shown = tree("r01n[01-04],r02n01", "r02n[02-04]")
    parts = {"a": [*NODES[:4], "sm01"], "b": NODES[4:]}
    slices = {name: report(shown, {n: n for n in hosts if n in NODES}, hosts) for name, hosts in parts.items()}
    assert (said(slices["a"]), said(slices["b"])) == (AGREES, [])
    assert said(merge(slices)) == said(report(shown)) == [("advice", "s0", "r02n01 on leaf05, r01n[01-04] on leaf01")]


def test_the_fact_is_not_printed_and_is_checked_when_read(tmp_path):
    made = report(tree("r01n[01-04]", "r02n[01-04]"))
    assert "SwitchName" not in text.render(made)
    saved = json.loads(document.render(made))
    saved["facts"]["slurm_topology"]["names"] = 7
    (tmp_path / "report.json").write_text(json.dumps(saved))
    with pytest.raises(InputError, match="damaged"):
        document.read_report(str(tmp_path / "report.json"))


def test_a_report_has_the_fact_only_where_slurm_was_asked():
    task, loaded = SimpleNamespace(site=Site({"groups": {}})), {"shown": "", "names": {"r01n01": "cn1"}}
    assert "slurm_topology" not in drift_report(task, Survey(), False).facts
    assert drift_report(task, Survey(), False, slurm_topology=loaded).facts["slurm_topology"] == loaded
