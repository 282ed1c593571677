"""The in-band reader, with a host whose programs are scripted."""

import threading

import pytest

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import HostError
from ansible_collections.railwright.fabric.plugins.module_utils.core.host import Completed, Host
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.settings import parse_switch_settings
from ansible_collections.railwright.fabric.plugins.module_utils.firmware.switches import inband
from ansible_collections.railwright.fabric.plugins.module_utils.topology.discovery import LocalPort
from ansible_collections.railwright.fabric.plugins.module_utils.topology.writer import format_topology
from benchmarks.fabrics import quantum_x800, two_level

GOOD = Completed(0, "FW Version:  31.2014.2084\nPSID:  MT_0000000577\n", "")
TIMED_OUT = "umad (DR path slid 0; dlid 0; 0,1,3 Attr 0x11:0) bad status 110; Connection timed out"


def dump(names, first_lid):
    """A chain of switches, with the discovering host on the first."""
    host, far_end = '"H-00000000000000ff"', '# "x" lid 1 4xNDR'
    lines = []
    for number, name in enumerate(names, start=1):
        lines += ["", "vendid=0x2c9", "devid=0xd2f2"]
        lines.append(f'Switch 64 "S-{number:016x}" # "MF0;{name}:MQM9700/U1" base port 0 lid {first_lid + number - 1}')
        lines.append(f'[1] "S-{number - 1:016x}"[2] {far_end}' if number > 1 else f"[1] {host}[1](ff) {far_end}")
        if number < len(names):
            lines.append(f'[2] "S-{number + 1:016x}"[1] {far_end}')
    lines += ["", f'Ca 1 {host} # "sm01 mlx5_0"', '[1](ff) "S-0000000000000001"[1] # lid 255 lmc 0 "x" lid 1 4xNDR']
    return "\n".join(lines) + "\n"


class Scripted(Host):
    def __init__(self, names=("leaf01", "leaf02"), flint=lambda device: GOOD, tools=("flint",), errors="", first_lid=1):
        super().__init__()
        self.discovery, self.flint, self.tools = Completed(0, dump(names, first_lid), errors), flint, tools
        self.calls = []

    def which(self, program, *directories):
        return program if program in self.tools else None

    def run(self, argv, timeout=30, env=None, check=False):
        self.calls.append(argv)
        return self.discovery if argv[0] == "ibnetdiscover" else self.flint(argv[2])


def not_ok(host, **options):
    return [
        finding for finding in inband.assess(host, parse_switch_settings(options)).findings if finding.status != "ok"
    ]


def test_queries_each_switch_but_the_managed_ones():
    host = Scripted(("leaf01", "spine01", "leaf02"), tools=("mstflint",))
    assessment = inband.assess(host, parse_switch_settings({}), LocalPort("mlx5_1"), ["spine01.example.org"])
    assert sorted(host.calls[1:]) == [["mstflint", "-d", f"lid-0x{lid},mlx5_1,1", "query"] for lid in (1, 3)]
    assert [chip["switch"] for chip in assessment.facts["switch_firmware"]] == ["leaf01", "leaf02"]
    assert {finding.status for finding in assessment.findings} == {"ok"}


def test_queries_run_side_by_side_up_to_the_bound():
    barrier, threads = threading.Barrier(3, timeout=30), set()

    def flint(device):
        threads.add(threading.get_ident())
        barrier.wait()
        return GOOD

    assert not_ok(Scripted([f"leaf{number}" for number in range(12)], flint), parallel=3) == []
    assert len(threads) == 3


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Completed(1, "-E- Cannot open Device: lid-0x2. MFE_CR_ERROR", ""), "Cannot open Device: LID."),
        (Completed(0, "FW Version: N/A", ""), "no firmware version"),
        (Completed(0, "FW Version: 28.41.1000", ""), "not a Quantum-2 version"),
        (HostError("flint gave no answer in 30 s."), "no answer"),
    ],
)
def test_one_unreadable_switch_is_unknown_and_the_rest_are_read(answer, expected):
    def flint(device):
        if device == "lid-0x2" and isinstance(answer, HostError):
            raise answer
        return answer if device == "lid-0x2" else GOOD

    (finding,) = not_ok(Scripted(flint=flint))
    assert (finding.status, finding.host, finding.subject) == ("unknown", "leaf02", "0x0000000000000002")
    assert expected in finding.message


def test_the_running_version_is_judged_not_the_flashed_one():
    pending = Completed(0, "FW Version: 31.2014.2084\nFW Version(Running): 31.2010.4102\n", "")
    found = {finding.check: finding.status for finding in not_ok(Scripted(["leaf01"], lambda device: pending))}
    assert found == {"firmware.switch_minimum": "fault", "firmware.switch_pending": "fault"}


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        (Scripted(tools=()), "Neither flint nor mstflint"),
        (Scripted(first_lid=0), "no LID"),
        (Scripted(errors=TIMED_OUT), "did not answer"),
    ],
)
def test_what_could_not_be_asked_is_unknown(host, expected):
    (finding,) = not_ok(host)
    assert finding.status == "unknown"
    assert expected in finding.message


def test_a_failed_discovery_is_unknown():
    host = Scripted()
    host.discovery = Completed(255, "", "can't open UMAD port")
    assert [finding.status for finding in not_ok(host)] == ["unknown"]


def test_a_switch_of_four_chips_passes_only_if_all_four_do():
    fabric = quantum_x800(two_level(nodes=2, rails=2))
    fabric.cut("spine02/U2")
    old = f"lid-{fabric.named['leaf02/U3'].lid:#x}"
    host = Scripted(flint=lambda device: Completed(0, f"FW Version:  35.{2012 if device == old else 2014}.2012\n", ""))
    host.discovery = Completed(0, format_topology(fabric.topology), "")
    findings = inband.assess(host, parse_switch_settings({})).findings
    assert len(host.calls[1:]) == 15
    assert [(each.host, each.status) for each in findings if each.check == "firmware.switch_minimum"] == [
        ("leaf01", "ok"),
        ("leaf02", "fault"),
        ("spine01", "ok"),
    ]
    assert [(each.host, each.blocks) for each in findings if each.status == "unknown"] == [("spine02", ("sharp",))]
