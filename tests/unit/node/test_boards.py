"""The adapters of new boards: those that manage NVSwitches, those with planes, and those with one cable."""

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.links import judge_rail_ports
from ansible_collections.railwright.fabric.plugins.module_utils.node.guest import is_guest
from ansible_collections.railwright.fabric.plugins.module_utils.node.survey import survey
from ansible_collections.railwright.fabric.plugins.module_utils.validation.readiness import read_node
from tests.unit.node.machines import Machine, gpu, nic, port, problems, server, switch, vpd

DOWN = "1: DOWN"
MARK = {"vpd": vpd("MLX:SMDL=SW_MNG")}


def flat_guest(tmp_path, managers):
    rails = [nic(f"mlx5_{number}", chip=0x1023, layer="Ethernet") for number in (4, 5)]
    machine = Machine(tmp_path, [*managers, *map(port, [gpu(), gpu(), *rails])])
    machine.put("/sys/class/dmi/id/sys_vendor", "QEMU")
    return machine


def rails_of(machine):
    return [rail.adapter.name for rail in machine.hardware().rails]


def test_a_card_that_manages_nvswitches_is_no_rail_even_as_the_only_infiniband_one(tmp_path):
    machine = flat_guest(tmp_path, [port(nic("mlx5_0", firmware="28.30.1000"), nic("mlx5_1", files=MARK))])
    assert rails_of(machine) == ["mlx5_4", "mlx5_5"]
    result = survey(machine, {})
    assert not [change for change in result.changes if "NCCL_IB_HCA" in change.target]
    assert not [finding for finding in result.findings if "sharp" in finding.blocks]
    with pytest.raises(InputError, match="manages the node's NVSwitches"):
        machine.hardware({0: "mlx5_0"})


def test_its_unmarked_functions_are_found_in_slots_of_their_own(tmp_path):
    machine = flat_guest(tmp_path, [port(nic("mlx5_0", files=MARK)), port(nic("mlx5_1"))])
    for name in ("mlx5_0", "mlx5_1"):
        machine.put(f"/sys/class/infiniband/{name}/sys_image_guid", "7425:5403:0000:0de9")
    assert rails_of(machine) == ["mlx5_4", "mlx5_5"]


def test_its_board_id_tells_where_vpd_cannot_be_read(tmp_path):
    assert rails_of(flat_guest(tmp_path, [port(nic("mlx5_0", psid="NVD0000000079"))])) == ["mlx5_4", "mlx5_5"]


@pytest.mark.parametrize(
    ("first", "second", "down"),
    [
        ((3, 6, 9, 12), (3, 6, 9, 12), []),
        ((3, 6, 9, 12), (3, 6, 12), ["mlx5_1:9"]),
        ((3, 6, 12), (3, 6, 12), ["mlx5_0:9", "mlx5_1:9"]),
        ((6, 12), (6, 12), ["mlx5_0:3", "mlx5_0:9", "mlx5_1:3", "mlx5_1:9"]),
        ((12,), (12,), [f"mlx5_{card}:{number}" for card in (0, 1) for number in (3, 6, 9)]),
        ((3, 6, 9, 12), (), ["mlx5_1:3", "mlx5_1:6", "mlx5_1:9", "mlx5_1:12"]),
    ],
)
def test_only_the_planes_of_a_roce_card_are_judged(tmp_path, first, second, down):
    machine = Machine(tmp_path, [port(switch(gpu(), nic(f"mlx5_{n}", layer="Ethernet"))) for n in range(2)])
    for name, active in (("mlx5_0", first), ("mlx5_1", second)):
        for number in range(1, 13):
            files = {"state": "4: ACTIVE" if number in active else DOWN, "rate": "200 Gb/sec", "link_layer": "Ethernet"}
            for file, text in files.items():
                machine.put(f"/sys/class/infiniband/{name}/ports/{number}/{file}", text)
    assert problems(judge_rail_ports(machine.hardware(), None)) == [("gpudirect.port", "fault", name) for name in down]


def dual_port(tmp_path, down):
    def card(index):
        names = (f"mlx5_{2 * index}", f"mlx5_{2 * index + 1}")
        return tuple(nic(name, state=DOWN, sm_lid="0x0") if name in down else nic(name) for name in names)

    return Machine(tmp_path, [port(switch(gpu(), card(index))) for index in range(2)])


def faults(machine, pairs=None):
    found = problems(judge_rail_ports(machine.hardware(pairs), None))
    return [subject for _, status, subject in found if status == "fault"]


def test_cards_with_one_cable_each_raise_no_fault_and_do_not_double_the_pass_mark(tmp_path):
    machine = dual_port(tmp_path, ("mlx5_1", "mlx5_2"))
    assert problems(judge_rail_ports(machine.hardware(), None)) == [("gpudirect.port", "advice", None)]
    assert read_node(machine, ask_gpus=False)["rails"] == 2
    assert [rail["device"] for rail in survey(machine, {}).facts["node"]["rails"]] == ["mlx5_0", "mlx5_3"]


@pytest.mark.parametrize(
    ("down", "expected"), [(["mlx5_1"], ["mlx5_1"]), (["mlx5_1", "mlx5_2", "mlx5_3"], ["mlx5_2", "mlx5_3"])]
)
def test_a_cable_that_is_really_missing_is_still_a_fault(tmp_path, down, expected):
    assert faults(dual_port(tmp_path, down)) == [f"{name}:1" for name in expected]


def test_a_port_that_has_had_a_link_or_is_declared_must_be_up(tmp_path):
    machine = dual_port(tmp_path, ("mlx5_1", "mlx5_3"))
    assert faults(machine, {0: ["mlx5_0", "mlx5_1"]}) == ["mlx5_1:1"]
    machine.put("/sys/class/infiniband/mlx5_3/ports/1/counters/link_downed", "1")
    assert faults(machine) == ["mlx5_1:1", "mlx5_3:1"]


def test_a_port_that_a_subnet_manager_has_set_up_must_be_up_though_its_counters_were_cleared(tmp_path):
    machine = dual_port(tmp_path, ("mlx5_1", "mlx5_3"))
    machine.put("/sys/class/infiniband/mlx5_3/ports/1/counters/link_downed", "0")
    machine.put("/sys/class/infiniband/mlx5_3/ports/1/sm_lid", "0x1")
    assert faults(machine) == ["mlx5_1:1", "mlx5_3:1"]


def test_a_roce_port_that_has_had_a_link_is_a_plane(tmp_path):
    machine = Machine(tmp_path, [port(switch(gpu(), nic("mlx5_0", layer="Ethernet")))])
    for number in range(1, 5):
        files = {"state": DOWN if number == 3 else "4: ACTIVE", "rate": "200 Gb/sec", "link_layer": "Ethernet"}
        for file, text in {**files, "counters/link_downed": "1"}.items():
            machine.put(f"/sys/class/infiniband/mlx5_0/ports/{number}/{file}", text)
    assert faults(machine) == ["mlx5_0:3"]


def bios_table(extension_byte):
    return bytes([0, 26, *[0] * 17, extension_byte, *[0] * 6])


@pytest.mark.parametrize(
    ("vendor", "product", "table", "expected"),
    [
        ("Google", "Google Compute Engine", None, True),
        ("Amazon EC2", "p6e-gb200.36xlarge", None, True),
        ("Amazon EC2", "c7g.metal", None, False),
        ("Google", "Google Compute Engine", bios_table(0x0C), False),
        ("NVIDIA", "GB200 NVL", bios_table(0x1C), True),
        ("NVIDIA", "GB200 NVL", bios_table(0x0C), False),
    ],
)
def test_an_arm_guest_is_known_without_a_cpu_flag(tmp_path, vendor, product, table, expected):
    machine = Machine(tmp_path, server(1))
    machine.put("/sys/class/dmi/id/sys_vendor", vendor)
    machine.put("/sys/class/dmi/id/product_name", product)
    if table:
        machine.put("/sys/firmware/dmi/entries/0-0/raw", table)
    assert is_guest(machine) == expected


def test_a_lost_gpu_is_a_fault_of_the_node_and_not_of_its_declared_pairs(tmp_path):
    result = survey(Machine(tmp_path, server(1)), {"gpudirect": {"pairs": {0: "mlx5_0", 1: "mlx5_10"}}})
    [fault] = [finding for finding in result.findings if finding.status == "fault"]
    assert (fault.check, "fallen off the bus" in fault.fix, result.steps) == ("gpudirect.affinity", True, [])
    assert {"acs", "nccl"} <= set(fault.blocks)
    assert result.facts["node"]["gpus"] == 1
