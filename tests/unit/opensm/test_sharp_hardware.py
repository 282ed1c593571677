"""What SHARP reads of the switches and of a compute node."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Host
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.settings import parse_pairs
from ansible_collections.railwright.fabric.plugins.module_utils.sharp import switches
from ansible_collections.railwright.fabric.plugins.module_utils.sharp.hello import choose_port
from ansible_collections.railwright.fabric.plugins.module_utils.topology.model import Node, Topology
from tests.unit.node.machines import Machine, gpu, nic, port, switch


def test_an_unknown_chip_does_not_hide_that_part_of_the_fabric_is_unread(tmp_path, monkeypatch):
    topology = Topology({1: Node(1, "switch", "leaf01", device_id=0xABCD)}, gaps=["a query failed"])
    monkeypatch.setattr(switches, "discover", lambda *_: topology)
    assert [each.status for each in switches.assess_switches(Host(tmp_path), None, True)] == ["advice", "unknown"]


def test_sharp_hello_takes_a_data_port_of_the_largest_fabric(tmp_path):
    names = {"mlx5_0": "0x9", "smi0": "0x9", "smi1": "0x9", "mlx5_1": "0x1", "mlx5_2": "0x1"}
    machine = Machine(tmp_path, [port(nic(name, sm_lid=lid)) for name, lid in names.items()])
    assert choose_port(machine) == "mlx5_1:1"


def gpu_node(tmp_path, state="4: ACTIVE"):
    """Four other ports sort before the rails, and all fabrics have the same SM LID."""
    rails = [port(switch(gpu(), nic(f"mlx5_{index}", state=state))) for index in (10, 11)]
    return Machine(tmp_path, [*(port(nic(f"mlx5_{index}")) for index in range(2, 6)), *rails])


def test_sharp_hello_takes_a_rail_and_never_a_storage_or_management_port(tmp_path):
    assert choose_port(gpu_node(tmp_path / "up")) == "mlx5_10:1"
    with pytest.raises(HostError, match="no active InfiniBand rail"):
        choose_port(gpu_node(tmp_path / "down", "1: DOWN"))


def test_sharp_hello_follows_the_declared_pairs(tmp_path):
    assert choose_port(gpu_node(tmp_path), parse_pairs({"pairs": {0: "mlx5_4"}})) == "mlx5_4:1"
