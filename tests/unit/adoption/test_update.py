"""`railwright init --update`"""

import pytest
import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.topology.baseline import judge_changes, parse_baseline
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from benchmarks.fabrics import two_level
from tests.lab.harness import run

pytestmark = pytest.mark.slow


def init(site, fabric, *options, expect=0):
    (site.parent / "fabric.txt").write_text(format_topology(fabric.topology))
    words = ("--topology", site.parent / "fabric.txt", "--rack-pattern", "^r[0-9]+", *options)
    result = run("railwright", "init", site, *words, expect=expect)
    return result.stdout + result.stderr


def contents(site):
    return {path: path.read_bytes() for path in site.rglob("*") if path.is_file()}


def grown():
    fabric = two_level()
    for rail in range(4):
        leaf = fabric.switch(f"leaf1{rail}")
        fabric.join(leaf, 33, "spine01", 40 + rail)
        for node in (1, 2):
            fabric.adapter(f"r03n0{node} mlx5_{rail}", leaf, node)
    return fabric


@pytest.fixture
def site(tmp_path):
    init(tmp_path / "site", two_level())
    return tmp_path / "site"


def test_a_new_rack_is_added_and_neither_edits_nor_faults_are_touched(site):
    hosts = site / "inventory/hosts.yml"
    hosts.write_text("".join(line for line in hosts.read_text().splitlines(True) if "r02n04" not in line) + "# Mine\n")
    before, now = contents(site), grown()
    now.cut("leaf01", 33)

    said = init(site, now, "--update")

    added, baseline = site / "inventory/hosts-added-1.yml", site / "inventory/cabling-baseline.txt"
    assert {path for path, data in contents(site).items() if before.get(path) != data} == {added, baseline}
    assert yaml.safe_load(added.read_text())["gpu_nodes"]["hosts"] == {
        "r03n01": {"rack": "r03"},
        "r03n02": {"rack": "r03"},
    }
    changes = judge_changes(parse_baseline(baseline.read_text().split("\n")).topology, now.topology)
    assert [defect.finding.subject for defect in changes] == ["leaf01 port 33 to spine01 port 1"]
    assert "inventory does not: r02n04" in said
    assert "Nothing is new" in init(site, now, "--update")


def test_an_inventory_that_cannot_be_read_is_refused(site):
    (site / "inventory/more.yml").write_text("gpu_nodes: [\n")
    before = contents(site)
    assert "cannot be read" in init(site, grown(), "--update", expect=2)
    assert contents(site) == before
