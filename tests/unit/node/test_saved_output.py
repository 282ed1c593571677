import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from railwright.inspection.judging import inspect_files, known_kinds
from railwright.inspection.kind import Saved
from tests.unit.node.machines import Machine, problems, server

LSPCI = """\
10:01.0 PCI bridge: Intel Corporation Device 352a
\tBus: primary=10, secondary=11, subordinate=14, sec-latency=0
11:00.0 PCI bridge: Broadcom / LSI PEX890xx PCIe Gen 5 Switch
\tBus: primary=11, secondary=12, subordinate=14, sec-latency=0
\t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16, ASPM not supported
\t\tLnkSta:\tSpeed 32GT/s, Width x16
12:00.0 PCI bridge: Broadcom / LSI PEX890xx PCIe Gen 5 Switch
\tBus: primary=12, secondary=13, subordinate=13, sec-latency=0
\tCapabilities: [170 v1] Access Control Services
\t\tACSCap:\tSrcValid+ TransBlk+ ReqRedir+ CmpltRedir+ UpstreamFwd+ EgressCtrl- DirectTrans+
\t\tACSCtl:\tSrcValid+ TransBlk- ReqRedir+ CmpltRedir+ UpstreamFwd+ EgressCtrl- DirectTrans-
12:01.0 PCI bridge: Broadcom / LSI PEX890xx PCIe Gen 5 Switch
\tBus: primary=12, secondary=14, subordinate=14, sec-latency=0
\tCapabilities: [68] Express (v2) Downstream Port
13:00.0 3D controller: NVIDIA Corporation GH100 [H100 SXM5 80GB] (rev a1)
\t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16, ASPM not supported
\t\tLnkSta:\tSpeed 32GT/s, Width x16
14:00.0 Infiniband controller [0207]: Mellanox Technologies MT2910 Family [ConnectX-7] [15b3:1021]
\t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16, ASPM not supported
\t\tLnkSta:\tSpeed 32GT/s, Width x16
"""
IBSTAT = """\
CA 'mlx5_0'
\tNumber of ports: 1
\tFirmware version: 28.41.1000
\tPort 1:
\t\tState: Active
\t\tRate: 400
\t\tLink layer: InfiniBand
"""
MANAGER = """\
Device #1:
 PSID: MT_0000000838
 PCI Device Name: 0000:1a:00.0
 FW 28.43.1014 N/A
 FW (Running) 28.41.1000 N/A
 Status: Up to date
"""
XML = """<Devices><Device pciName="a" psid="MT_1"><Versions>
<FW current="28.43.1014"/><FW_Running current="28.41.1000"/></Versions></Device></Devices>"""
GRUB = 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX pci=config_acs=xx111x0@0008:00:00.0;xx110x1@0008:02:00.0"\n'
MLXCONFIG = "Configurations: Default Current Next Boot\n* ATS_ENABLED False(0) False(0) True(1)\n"
MATRIX = "\tGPU0\tNIC0\tCPU Affinity\nGPU0\t X \tNODE\t0-15\nNIC0\tNODE\t X \n\nNIC Legend:\n  NIC0: mlx5_0\n"
CASES = [
    (LSPCI, "lspci", [("acs.effective", "drift", "0000:12:00.0")]),
    (
        LSPCI.replace("[68] Express (v2) Downstream Port", "<access denied>"),
        "lspci",
        [("acs.effective", "unknown", "0000:12:01.0"), ("acs.effective", "drift", "0000:12:00.0")],
    ),
    (
        "".join(line for line in LSPCI.splitlines(True) if line[0] != "\t"),
        "lspci",
        [("node.saved_output", "unknown", None)],
    ),
    (
        LSPCI.replace("Intel Corporation Device 352a", "Red Hat, Inc. QEMU PCIe Root port"),
        "lspci",
        [("acs.policy", "advice", None)],
    ),
    (IBSTAT, "ibstat", []),
    (IBSTAT.replace("Active", "Initializing"), "ibstat", [("gpudirect.port", "fault", "mlx5_0:1")]),
    (IBSTAT[:-15], "ibstat", [("node.saved_output", "unknown", None)]),
    (MANAGER, "firmware", [("firmware.hca_pending", "fault", "0000:1a:00.0")]),
    (MANAGER.partition(" FW (Running)")[0], "firmware", [("node.saved_output", "unknown", "0000:1a:00.0")]),
    (XML, "firmware", [("firmware.hca_pending", "fault", "a")]),
    ("Image type: FS4\nFW Version: 28.43.1014\n", "firmware", [("node.saved_output", "unknown", "device 1")]),
    (
        "hw_dev_id: 0xd2f2\nfw_version: 31.222.36\nfw_psid: 'MT_1'\n",
        "firmware",
        [("node.saved_output", "unknown", "device 1")],
    ),
    (MLXCONFIG, "mlxconfig", [("firmware.hca_config", "fault", "device")]),
    (MATRIX, "nvidia-smi-topo", [("gpudirect.affinity", "fault", "GPU0")]),
    (
        MATRIX.replace("NODE", "PIX").partition("NIC Legend")[0],
        "nvidia-smi-topo",
        [("node.saved_output", "unknown", None)],
    ),
    (IBSTAT + "CA 'ml", "ibstat", [("node.saved_output", "unknown", None)]),
    (GRUB, "acs-cmdline", [("acs.boot", "fault", None)]),
    ("NCCL_IB_DISABLE=1\n", "nccl-conf", [("nccl.value", "fault", "NCCL_IB_DISABLE")]),
]


@pytest.mark.parametrize(("text", "kind", "expected"), CASES, ids=[case[1] for case in CASES])
def test_saved_output_is_recognised_and_judged(tmp_path, text, kind, expected):
    (tmp_path / "saved").write_text(text)
    report = inspect_files([str(tmp_path / "saved")], None, {})
    assert (report.kind, problems(report)) == (kind, expected)


FLINT = "Image type: FS4\nFW Version: 28.43.1014\nFW Release Date: 1.1.2025\nPSID: MT_0000000838\n"
VENDSTAT = (
    "hw_dev_rev: 0x0001\nhw_dev_id: 0xd2f0\nfw_version: 27.2012.1010\nfw_psid: 'MT_0000000062'\nsw_version: 00.00.09\n"
)


def firmware_report(text):
    return known_kinds()["firmware"].judge(Saved("saved", lambda: iter(text.splitlines()), text.encode))


@pytest.mark.parametrize("query", [FLINT, VENDSTAT], ids=["flint", "vendstat"])
def test_no_cut_in_a_firmware_query_passes(query):
    assert [firmware_report(text).exit_code for text in (query, query[:-1], query * 2)] == [0, 0, 0]
    for length in range(1, len(query) - 1):
        assert firmware_report(query + query[:length]).exit_code == 4, query[:length]


@pytest.mark.parametrize(
    ("text", "exit_code"),
    [
        (VENDSTAT + VENDSTAT.replace("27.2012", "27.2008"), 3),
        (XML.replace("28.41.1000", "28.43.1014") + "\n" + XML, 3),
        (FLINT + "-E- Cannot open Device: mlx5_1. No such file or directory\n", 4),
        ("FW Version: 28.43.1014\nFW Version: 28.30.1000\n", 4),
        (VENDSTAT.replace("0xd2f0", "0x101d").replace("27.2012.1010", "22.38.108"), 4),
    ],
    ids=["second vendstat", "second XML", "flint failed", "filtered", "8-bit fields"],
)
def test_every_device_of_a_firmware_file_counts(text, exit_code):
    assert firmware_report(text).exit_code == exit_code


def test_a_hex_dump_gives_what_sysfs_gives(tmp_path):
    machine, lines = Machine(tmp_path, server(1)), []
    for part in machine.parts:
        space = machine.config(part).read_bytes()
        lines += [
            f"{part.address} Class: Name",
            *(f"{at:02x}: {space[at : at + 16].hex(' ')}" for at in range(0, 4096, 16)),
        ]
    machine.put("/dump", "\n".join(lines))
    facts = inspect_files([str(machine.path("/dump"))], None, {}).facts
    assert [(pair["gpu"], pair["nic"]) for pair in facts["pairs"]] == [
        (pair.gpu.address, pair.nic.address) for pair in machine.hardware().pairs
    ]
    assert [bridge["control"] for bridge in facts["bridges"]] == ["0x1d", "0x1d"]


@pytest.mark.parametrize("kind", sorted({case[1] for case in CASES}))
@given(data=st.data())
def test_damaged_output_gives_a_verdict_or_a_clear_error(kind, data):
    text = data.draw(st.sampled_from([case[0] for case in CASES if case[1] == kind]))
    start, end = (data.draw(st.integers(0, len(text))) for _ in range(2))
    text = text[:start] + data.draw(st.text(max_size=8)) + text[end:]
    with contextlib.suppress(InputError):
        assert known_kinds()[kind].judge(Saved("saved", lambda: iter(text.split("\n")), text.encode)).findings


def test_the_real_h100_server(samples):
    report = inspect_files([str(samples / "node/lspci/h100-8gpu-cx7-pex890xx-vvv.txt")], None, {})
    buses = [(int(pair["gpu"][5:7], 16), int(pair["nic"][5:7], 16)) for pair in report.facts["pairs"]]
    assert buses == [(bus, bus + 1) for bus in (0x19, 0x3B, 0x4C, 0x5D, 0x9B, 0xBB, 0xCB, 0xDB)]
    assert problems(report) == []
    assert len(report.facts["bridges"]) == 16
    assert not [bridge for bridge in report.facts["bridges"] if bridge["bridge"][5:7] in ("00", "82")]


@pytest.mark.parametrize("folder", ["ibstat", "firmware", "nccl-conf", "nvidia-smi"])
def test_every_real_sample_is_read(samples, folder):
    reports = [inspect_files([str(path)], None, {}) for path in (samples / "node" / folder).iterdir()]
    assert reports
    assert all(report.findings and report.facts for report in reports)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("firmware/mlxup-cx7-pending.txt", ("firmware.hca_pending", "fault", "0000:8e:00.0")),
        ("ibstat/ibstat.47.0.h100.some.down.1.txt", ("gpudirect.port", "fault", "mlx5_11:1")),
        ("ibstat/ibstat.47.0.h100.some.down.0.txt", ("gpudirect.port", "advice", "mlx5_2:1")),
        ("ibstat/ibstat.39.0.a100.failed.ibpanic.exit-255.0.txt", ("node.saved_output", "unknown", None)),
        ("nccl-conf/oci-h100.conf", ("nccl.syntax", "fault", "NCCL_NET_PLUGIN")),
    ],
)
def test_real_faults_are_found(samples, name, found):
    assert found in problems(inspect_files([str(samples / "node" / name)], None, {}))
