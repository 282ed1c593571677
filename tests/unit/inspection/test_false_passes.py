"""Input that shows a fault, or too little, beside much that looks well."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from tests.unit.inspection.pastes import WELL, iblinkinfo, ibqueryerrors, ibstat, mlxlink, perfquery, port_list
from tests.unit.validation.outputs import INFINIBAND, banner, nccl, osu, perftest, table

HEALTHY = {"nccl": nccl(INFINIBAND), "osu": osu(), "perftest": perftest(), "ibstat": ibstat(), "mlxlink": mlxlink()}
SATURATED = ibqueryerrors(PortXmitWait=5, SymbolErrorCounter=65535)


def said(report, status="fault"):
    return " ".join(f"{each.message} {each.fix}" for each in report.findings if each.status == status)


def all_reduce(out_of_place, in_place):
    rows = (
        f"{2**power} {2**power // 4} float sum -1 900.0 {one / 1.875:.2f} {one} 0 900.0 {other / 1.875:.2f} {other} 0"
        for power, (one, other) in enumerate(zip(out_of_place, in_place, strict=True), 27)
    )
    return [*banner("all_reduce", 2), *INFINIBAND, *rows, *nccl()[-2:]]


def rdma_link(name, state="ACTIVE", physical="LINK_UP"):
    subnet = "subnet_prefix fe80:0000:0000:0000 lid 9 sm_lid 1 lmc 0"
    return f"link {name}/1 {subnet} state {state} physical_state {physical} "


@pytest.mark.parametrize("kind", HEALTHY)
@pytest.mark.parametrize(
    "line",
    [
        "mlx5: n2: got completion with error:",
        "[9.1] mlx5_core 0000:3b:00.0 ib0: Link down",
        "[9.1] NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.",
        "src/query_smp.c:1; umad (DR path slid 0; dlid 0; 0,1,7 Attr 0x11:0) bad status 110; Connection timed out",
        "clush: n[2-3] (2): exited with exit code 255",
        "pdsh@head: n2: ssh exited with exit code 255",
        rdma_link("mlx5_7", "DOWN", "POLLING"),
    ],
)
def test_a_bad_line_after_healthy_output_is_no_pass(pasted, kind, line):
    assert pasted(HEALTHY[kind]).exit_code == 0
    assert pasted([*HEALTHY[kind], line]).exit_code in (3, 4)


def test_a_collapse_in_place_alone_is_a_fault(pasted):
    assert "in place" in said(pasted(all_reduce([300] * 4, [300, 300, 40, 40])))


def test_a_curve_that_collapses_and_recovers_is_a_fault_but_one_slow_row_is_not(pasted):
    dips, stumbles = [300, 20, 20, 300], [300, 20, 300, 300]
    assert "to 20.0 at 256 MiB" in said(pasted(all_reduce(dips, dips)))
    assert pasted(all_reduce(stumbles, stumbles)).exit_code == 0


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ([line[:-3] if "port 9" in line else line for line in SATURATED], 4),
        ([piece for line in SATURATED for piece in line.replace("] [", "]\n[").splitlines()], 3),
        (ibqueryerrors(PortRcvRemotePhysicalErrors=65535), 4),
        (ibqueryerrors(PortXmitWait=10**9, PortRcvSwitchRelayErrors=900), 0),
        (perfquery(LocalLinkIntegrityErrors=15) * 2, 4),
        (perfquery(PortXmitDiscards=65535) * 2, 4),
        (perfquery(SymbolErrorCounter=65535)[1:] + perfquery()[1:], 3),
    ],
)
def test_counters_that_are_cut_wrapped_stopped_or_of_another_port(pasted, lines, code):
    assert pasted(lines).exit_code == code


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (mlxlink(symbol_ber="1E0"), 3),
        (mlxlink(symbol_ber="2E-"), 4),
        (mlxlink(symbol_ber="N/A", effective_physical_ber="N/A", raw_physical_ber="1E-2"), 4),
        ([*(line for line in mlxlink() if "BER" not in line), "Physical Counters and BER Info"], 4),
        ([*(line for line in mlxlink() if "Symbol" not in line), "Symbol BER: 2E-6"], 3),
        ([line for line in mlxlink() if not line.startswith(("Enabled", "Supported"))], 4),
    ],
)
def test_mlxlink_vouches_only_for_what_it_shows(pasted, lines, code):
    assert pasted(lines).exit_code == code


@pytest.mark.parametrize(
    "lines",
    [
        mlxlink(speed="IB-SDR", enabled_link_speed="0x00000001 (SDR)"),
        [line.replace("Rate: 400", "Rate: 10") for line in ibstat()],
        iblinkinfo([(1, "NDR")] * 3, hint=False),
        port_list([(1, "NDR")] * 3),
        [line.replace("25.78125 Gbps", "2.5 Gbps") for line in iblinkinfo([*WELL, (4, "EDR")])],
    ],
)
def test_a_link_at_its_last_resort_needs_no_faster_peer_to_be_a_fault(pasted, lines):
    assert pasted(lines).exit_code == 3


@given(st.lists(st.sampled_from(["ACTIVE", "DOWN", "INIT", "ARMED"]), min_size=1, max_size=9))
def test_rdma_link_gives_each_port_that_is_not_active(pasted, states):
    report = pasted(rdma_link(f"mlx5_{number}", state) for number, state in enumerate(states))
    down = {f"mlx5_{number}:1" for number, state in enumerate(states) if state != "ACTIVE"}
    assert {each.subject for each in report.findings if each.status != "ok"} == down


def test_a_row_of_rdma_link_that_lost_its_end_is_no_pass(pasted):
    assert pasted([rdma_link("mlx5_0"), rdma_link("mlx5_1")[:50]]).exit_code == 4


def test_a_port_without_a_guid_is_a_virtual_function_and_not_a_missing_manager(pasted):
    lines = ibstat("Initializing")
    lines.insert(1, "\tNode GUID: 0x0000000000000000")
    assert "virtual function" in said(pasted(lines))


def test_a_port_that_is_down_explains_why_perftest_got_no_context(pasted):
    report = pasted([" Port number 1 state is Down", " Couldn't get context for the device"])
    assert [each.status for each in report.findings] == ["fault"]


def test_a_firmware_command_on_a_memory_key_keeps_its_syndrome(pasted):
    line = "mlx5_core 0000:3b:00.0: CREATE_MKEY(0x200) op_mod(0x0) failed, status limits exceeded(0x8), syndrome (0x1f)"
    assert "0x1f" in pasted([line]).findings[0].actual


SCRAPS = {
    "a port without its adapter": ibstat("Down", "Polling")[2:],
    "a port of another host": [f"n2: {line}" for line in ibstat("Down", "Polling")[3:]],
    "a link's state": mlxlink(state="Polling")[2:5],
    "a narrow slot": ["\t\tLnkSta:\tSpeed 16GT/s (ok), Width x4 (downgraded)"],
    "slow rows": table(2)[1:-2],
    "a test that failed": ["n2: Test CUDA failure common.cu:9 'unknown error'"],
    "a rank that died": ["srun: error: n2: task 1: Segmentation fault (core dumped)"],
    "a host that is down": ["ssh: connect to host n2 port 22: No route to host"],
    "a missing tool": ["n2: bash: ibstat: command not found"],
    "a lost GPU": ["Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error"],
}


@pytest.mark.parametrize("kind", HEALTHY)
@pytest.mark.parametrize("scrap", SCRAPS)
def test_a_scrap_of_bad_output_on_either_side_of_healthy_output_is_no_pass(pasted, kind, scrap):
    for lines in ([*HEALTHY[kind], *SCRAPS[scrap]], [*SCRAPS[scrap], *HEALTHY[kind]]):
        if kind == "mlxlink" and scrap in ("a port without its adapter", "a link's state"):
            with pytest.raises(InputError, match="more than one port"):
                pasted(lines)
        else:
            assert pasted(lines).exit_code in (3, 4)


@pytest.mark.parametrize(
    "line",
    ["job.sh: line 3: module: command not found", "LnkSta:\tSpeed 2.5GT/s (downgraded), Width x16", "State: Active"],
)
def test_a_harmless_scrap_spoils_no_pass(pasted, line):
    assert pasted([line, *HEALTHY["nccl"]]).exit_code == 0


def test_a_modules_measure_that_cannot_be_read_is_no_pass(pasted):
    assert pasted(mlxlink(rx_power_current="1.2,-,1.1,1.4 [-8.4..6.5]")).exit_code == 4
    assert pasted(mlxlink(rx_power_current="N/A")).exit_code == 0
