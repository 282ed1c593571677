import configparser
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.topology.ibnetdiscover import parse_topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Topology
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.adoption import adopt
from ansible_collections.railwright.fabric.plugins.plugin_utils.inventory.saved_topology import read_saved
from benchmarks.fabrics import two_level
from railwright.cli.init import init

REPOSITORY = Path(__file__).parents[3]


def cluster():
    fabric = two_level().enable_sharp()
    fabric.adapter("sm01 mlx5_0", "leaf01", 64)
    fabric.adapter("{{ 7*7 }}", "leaf02", 64)
    return fabric


def ansible(program, *arguments, cwd):
    command = [str(Path(sys.executable).with_name(program)), *arguments]
    return subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_a_wrong_or_missing_cable_neither_joins_nor_splits_racks():
    fabric = cluster()
    fabric.cut("r01n01 mlx5_0")
    fabric.cut("r01n02 mlx5_1")
    fabric.adapter("r01n02 mlx5_1", "leaf06", 20)
    adoption = adopt(fabric.topology)
    assert list(adoption.racks.values()) == ["leaf01"] * 4 + ["leaf05"] * 4
    assert adoption.other_hosts == ["sm01"]
    assert [each.cabled_to for each in adoption.unnamed] == ["leaf02 port 64"]


@pytest.mark.parametrize("pattern", ["^(r[0-9]+)n", "(^)(?P<rack>r..)", "r[0-9]+"])
def test_racks_from_a_pattern(pattern):
    assert set(adopt(cluster().topology, pattern).racks.values()) == {"r01", "r02"}


@pytest.mark.parametrize(("pattern", "reason"), [("(", "not a regular expression"), ("^x", "matches no GPU node")])
def test_bad_patterns(pattern, reason):
    with pytest.raises(InputError, match=reason):
        adopt(cluster().topology, pattern)


def test_part_of_a_fabric_is_not_adopted():
    with pytest.raises(InputError, match="only part of the fabric"):
        adopt(parse_topology(format_topology(cluster().topology)[:5000].split("\n")))


@pytest.mark.parametrize(
    "data", [b"text", gzip.compress(b"text", mtime=0), "text".encode("utf-16"), "text".encode("utf-8-sig")]
)
def test_saved_forms(tmp_path, data):
    (tmp_path / "saved").write_bytes(data)
    assert read_saved(tmp_path / "saved") == "text"


@pytest.fixture
def dump(tmp_path):
    fabric = cluster()
    fabric.named["leaf05"].description = "MF0;{{ 7*7 }}:MQM9700/U1"
    fabric.named["leaf06"].description = '"; touch x'
    (tmp_path / "fabric.txt").write_text(format_topology(fabric.topology))
    return str(tmp_path / "fabric.txt")


def test_init_writes_hosts_racks_and_roots_and_declares_no_routing(tmp_path, dump):
    init(tmp_path / "site", dump, subnet_manager=["sm01"])
    hosts = (tmp_path / "site/inventory/hosts.yml").read_text()
    groups = yaml.safe_load(hosts)
    assert groups["subnet_managers"]["hosts"] == {"sm01": None}
    assert len({host["rack"] for host in groups["gpu_nodes"]["hosts"].values()}) == 2
    assert "7*7" not in hosts
    assert "touch" not in hosts
    settings = yaml.safe_load((tmp_path / "site/inventory/group_vars/all/settings.yml").read_text())
    assert list(settings) == ["rollout_windows", "rollout_scheduler", "fabric_root_guids"]
    assert [int(guid, 16) for guid in settings["fabric_root_guids"]] == [
        cluster().named[f"spine0{n}"].guid for n in (1, 2)
    ]
    assert "leaf02 port 64" in (tmp_path / "site/unnamed-adapters.txt").read_text()


def test_init_never_overwrites(tmp_path):
    (tmp_path / "site.yml").write_text("mine")
    with pytest.raises(InputError, match=r"already has site\.yml"):
        init(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("site.yml", "mine")]


def test_a_site_has_the_repositorys_ansible_settings(tmp_path):
    init(tmp_path)
    ours, theirs = configparser.ConfigParser(), configparser.ConfigParser()
    ours.read(REPOSITORY / "ansible.cfg")
    theirs.read(tmp_path / "ansible.cfg")
    ours.remove_option("defaults", "collections_path")
    ours["defaults"]["inventory"] = "inventory"
    assert theirs == ours


@pytest.mark.slow
@pytest.mark.parametrize("source", ["file: fabric.txt", "command: [cat, fabric.txt]"])
def test_the_inventory_plugin_agrees_with_init(tmp_path, dump, source):
    init(tmp_path / "site", dump, subnet_manager=["sm01"])
    config = f"plugin: railwright.fabric.topology\n{source}\nsubnet_managers: [sm01]\nkeyed_groups: [{{key: rack}}]\n"
    (tmp_path / "site.topology.yml").write_text(config)
    written, derived = (
        ansible("ansible-inventory", "-i", name, "--list", cwd=tmp_path)
        for name in ("site/inventory", "site.topology.yml")
    )
    assert "1 adapter(s) name no host" in derived.stderr
    written, derived = json.loads(written.stdout), json.loads(derived.stdout)
    assert derived["gpu_nodes"] == written["gpu_nodes"]
    assert derived["_leaf01"]["hosts"] == ["r01n01", "r01n02", "r01n03", "r01n04"]


@pytest.mark.slow
@pytest.mark.parametrize("site", ["example", "init with every setting uncommented"])
def test_the_inventory_passes_its_check_without_a_warning(tmp_path, dump, site):
    inventory = REPOSITORY / "inventories/example"
    if site != "example":
        init(tmp_path, dump, subnet_manager=["sm01"])
        inventory = tmp_path / "inventory"
        settings = inventory / "group_vars/all/settings.yml"
        text = settings.read_text().replace("rollout_windows: always\n", "").replace("head01.cluster.invalid", "sm01")
        settings.write_text(re.sub(r"(?m)^# (?=[a-z_]+:| )", "", text))
    done = ansible("ansible-playbook", "-i", str(inventory), "railwright.fabric.preflight", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok=1" in done.stdout
    assert "Railwright has no variable" not in done.stdout + done.stderr


def test_the_real_ndr_cluster_has_eight_racks_either_way(samples):
    topology = parse_topology((samples / "sm/ibnetdiscover-ndr-dgx.txt").read_text().split("\n"))
    by_leaves, by_name = adopt(topology), adopt(topology, "^([a-z][0-9]+)-")
    assert len({(rack, by_name.racks[host]) for host, rack in by_leaves.racks.items()}) == 8
    assert (len(by_leaves.racks), len(by_leaves.unnamed), len(by_leaves.root_guids)) == (119, 74, 9)


def test_a_rack_pattern_with_too_large_a_count_is_refused():
    with pytest.raises(InputError, match="not a regular expression"):
        adopt(Topology(), "r{99999999999}")
