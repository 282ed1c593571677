from collections import Counter

import pytest

from railwright.lab.errors import LabError, LabUsageError
from railwright.lab.fabric import Fabric, plan_fabric
from railwright.lab.hardware.kernel import acs_after_boot, kernel_arguments
from railwright.lab.hardware.pci import DOWNSTREAM_PORT, PciDevice
from railwright.lab.hardware.platforms import device_paths
from railwright.lab.hosts import plan_hosts
from railwright.lab.kubernetes.programs import fetch_programs
from railwright.lab.options import MAX_LIGHT_NODES, MAX_NODES, PLATFORMS, LabOptions, parse_racks


@pytest.mark.parametrize(("text", "racks"), [("3,2,3", (3, 2, 3)), ("18x2", (18, 18)), ("2x2, 5", (2, 2, 5))])
def test_racks_are_read(text, racks):
    assert parse_racks(text) == racks


@pytest.mark.parametrize("text", ["", "0", "3,", "x4", "2x0", "-1", "1.5", "99999x99999"])
def test_bad_racks_are_refused(text):
    with pytest.raises(LabUsageError, match="Write 3,2,3"):
        parse_racks(text)


@pytest.mark.parametrize("racks", [(1,), (3, 2, 3), (33,), (MAX_NODES,)])
def test_the_fabric_can_be_built(racks):
    options = LabOptions(racks=racks)
    hosts = plan_hosts(options)
    fabric = plan_fabric(options, hosts.values())
    ends = [end for cable in fabric.cables for end in (cable.lower, cable.upper)]
    assert len(set(ends)) == len(ends)
    assert all(1 <= end.port <= fabric.nodes[end.node].ports for end in ends)
    nodes = fabric.nodes.values()
    assert len({node.lid for node in nodes}) == len({node.port_guid for node in nodes}) == len(nodes)
    assert len(fabric.of_kind("hca")) == 8 * sum(racks) + 2
    assert len(fabric.of_kind("aggregation")) == len(fabric.switches)
    assert Fabric.from_json(fabric.to_json()) == fabric


def test_each_leaf_carries_one_rail_whatever_the_adapters_are_called():
    options = LabOptions(flavour="upstream")
    hosts = plan_hosts(options)
    fabric = plan_fabric(options, hosts.values())
    assert hosts["r01n01"].rails[1].device != hosts["r01n03"].rails[1].device
    pairs = Counter(
        (hca.rail, fabric.hca_cable(h.name, hca.device).upper.node) for h in hosts.values() for hca in h.rails
    )
    assert pairs == {(rail, f"leaf{rail + 1:02}"): 8 for rail in range(8)}
    assert fabric.of_kind("aggregation") == []


def test_the_largest_light_lab_has_an_address_for_every_host():
    hosts = plan_hosts(LabOptions(racks=(MAX_LIGHT_NODES // 20,) * 20, light=True))
    assert len({host.address(1) for host in hosts.values()}) == MAX_LIGHT_NODES


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_adapter_has_one_place_in_the_pci_tree(platform):
    host = plan_hosts(LabOptions(platforms=(platform,)))["r01n03"]
    devices = [path[-1] for path in device_paths(host)]
    assert len({device.address for device in devices}) == len(devices)
    assert Counter(device.hca for device in devices if device.hca) == Counter(host.hcas)


@pytest.mark.parametrize(
    ("words", "control"),
    [
        ("quiet", 0x1D),
        ('pci=config_acs="xx111x0@0000:16:00.0;xx110x1@0000:17:01.0"', 0x19),
        ("pci=config_acs=xx111x0@0000:16:00.0;xx110x1@0000:17:01.0", 0x1D),  # GRUB stops at a bare semicolon.
        ("pci=realloc,config_acs=xx000x0@pci:1000:c030", 0x00),
        ('pci=config_acs="junk@16:00.0;xx000x0@17:01.0"', 0x1D),
        ("pci=disable_acs_redir=17:01.0", 0x11),
    ],
)
def test_the_boot_line_decides_acs(words, control):
    port = PciDevice("0000:17:01.0", 0x1000, 0xC030, port_type=DOWNSTREAM_PORT)
    assert acs_after_boot(port, kernel_arguments(f"menuentry x {{\n\tlinux /vmlinuz ro {words}\n}}\n")) == control


def test_each_rack_may_have_its_own_scheduler():
    hosts = plan_hosts(LabOptions(racks=(1, 1, 1), scheduler="kubernetes,slurm24,none"))
    assert [host.scheduler for host in hosts.values() if host.rack] == ["kubernetes", "slurm24", "none"]
    assert "head01" in hosts
    assert "head01" not in plan_hosts(LabOptions(scheduler="kubernetes"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheduler": "slurm,kubernetes"}, "each of the 3 racks"),
        ({"scheduler": "slurm,k8s,none"}, "Unknown scheduler 'k8s'"),
        ({"scheduler": "slurm,slurm24,none"}, "one Slurm"),
        ({"scheduler": "kubernetes", "light": True}, "no scheduler"),
    ],
)
def test_schedulers_that_cannot_be_built_are_refused(options, message):
    with pytest.raises(LabUsageError, match=message):
        LabOptions(**options)


def test_kubernetes_without_micromamba_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LabError, match="micromamba is not on PATH"):
        fetch_programs(print)
