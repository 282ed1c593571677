import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError, InputError
from ansible_collections.railwright.fabric.plugins.module_utils.gpudirect.affinity import judge_affinity
from ansible_collections.railwright.fabric.plugins.module_utils.pcie.config_space import (
    ACS,
    find_capability,
    vpd_keyword,
)
from tests.unit.node.machines import GRACE, Machine, gpu, grace_tray, nic, port, problems, server, switch

SLOW_SLOT = {"max_link_speed": "16.0 GT/s PCIe", "current_link_speed": "16.0 GT/s PCIe"}


def rails(machine, pairs=None):
    return [rail.adapter.name for rail in machine.hardware(pairs).rails]


@pytest.mark.parametrize(
    ("roots", "expected"),
    [
        pytest.param(server(), ["mlx5_0", "mlx5_1"], id="storage is elsewhere"),
        pytest.param(
            [port(switch(nic("slow", files=SLOW_SLOT), gpu(), nic("fast", layer="Ethernet")))],
            ["fast"],
            id="fastest, whatever its link layer",
        ),
        pytest.param(
            [port(switch(nic("far"), switch(gpu(), nic("near", files=SLOW_SLOT))))],
            ["near"],
            id="nearest before fastest",
        ),
        pytest.param([port(switch(nic("storage", rate=200), gpu(), nic("rail")))], ["rail"], id="the faster port"),
        pytest.param(
            [port(switch(gpu(), (nic("rail"), nic("vf", links={"physfn": "x"}))))], ["rail"], id="no virtual function"
        ),
        pytest.param([port(switch(gpu(), (nic("p1"), nic("p2"))))], ["p1", "p2"], id="both ports of one card"),
        pytest.param(
            [port(switch(switch(gpu(), gpu()), switch(nic("a"), nic("b"))))], ["a", "b"], id="two GPUs share two NICs"
        ),
        pytest.param(
            [
                port(switch(nic("storage", psid="MT_0000000834"), gpu(), nic("a", state="1: DOWN", rate=10))),
                port(switch(gpu(), nic("b"))),
            ],
            ["a", "b"],
            id="a rail that is down stays a rail",
        ),
        pytest.param(
            [port(switch(nic("storage", sm_lid="0x9"), gpu(), nic("a"))), port(switch(gpu(), nic("b")))],
            ["a", "b"],
            id="the same card on another fabric",
        ),
    ],
)
def test_rails_are_told_from_other_adapters(tmp_path, roots, expected):
    machine = Machine(tmp_path, roots)
    assert rails(machine) == expected
    assert problems(judge_affinity(machine.hardware())) == []


def test_a_card_that_cannot_be_told_from_a_rail_is_kept_and_named(tmp_path):
    twin = nic("twin")
    machine = Machine(tmp_path, [port(switch(gpu(), nic("a"), twin)), port(switch(gpu(), nic("b")))])
    assert rails(machine) == ["a", "twin", "b"]
    assert problems(judge_affinity(machine.hardware())) == [("gpudirect.affinity", "advice", twin.address)]
    assert rails(machine, {0: "twin"}) == ["twin", "b"]


def test_the_same_numa_node_is_not_near_enough(tmp_path):
    lonely = gpu()
    machine = Machine(tmp_path, [*server(1), port(lonely)])
    assert rails(machine) == ["mlx5_0"]
    assert problems(judge_affinity(machine.hardware())) == [("gpudirect.affinity", "fault", lonely.address)]
    accepted = machine.hardware({lonely.address[5:]: "mlx5_10"})
    assert problems(judge_affinity(accepted)) == [("gpudirect.affinity", "advice", lonely.address)]


def test_a_gpu_on_a_grace_port_uses_the_nic_of_its_own_cpu(tmp_path):
    parts = [
        gpu(files={"numa_node": 0}),
        gpu(files={"numa_node": 1}),
        nic("b", files={"numa_node": 1}),
        nic("a", files={"numa_node": 0}),
    ]
    machine = Machine(tmp_path, [port(part, ids=GRACE) for part in parts])
    assert rails(machine) == ["a", "b"]
    assert problems(judge_affinity(machine.hardware())) == []


def test_data_direct_pairs_come_from_vpd(tmp_path):
    hardware = Machine(tmp_path, grace_tray()).hardware()
    assert [(pair.gpu.address[:4], pair.nic.address[:4]) for pair in hardware.pairs] == [
        ("0008", "0002"),
        ("0009", "0000"),
        ("0018", "0012"),
        ("0019", "0010"),
    ]


def test_without_vpd_a_data_direct_pair_is_unknown(tmp_path):
    machine = Machine(tmp_path, grace_tray())
    machine.remove("/sys/bus/pci/devices/0009:03:00.0/vpd")
    assert problems(judge_affinity(machine.hardware())) == [("gpudirect.affinity", "unknown", "0009:06:00.0")]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ({7: "mlx5_0"}, "no GPU 7"),
        ({0: "mlx5_99"}, "no NIC mlx5_99"),
        ({1020.0: "mlx5_0"}, "in quotes"),
        ({0: 1020.0}, "as numbers"),
    ],
)
def test_a_wrong_pair_is_refused(tmp_path, pairs, message):
    with pytest.raises(InputError, match=f"gpudirect_pairs: .*{message}"):
        Machine(tmp_path, server(1)).hardware(pairs)


@given(st.binary(max_size=64), st.sampled_from([64, 256, 4096]))
def test_any_config_space_or_vpd_is_read_to_an_end(pattern, size):
    space = (pattern * size)[:size]
    assert vpd_keyword(b"\x90" + space, b"V3") != ""
    try:
        offset = find_capability(lambda at, length: space[at : at + length], ACS)
    except HostError:
        return
    assert offset is None or space[offset : offset + 2] == b"\x0d\x00"
