"""What people paste: a few lines, several commands' output, and whatever the terminal added."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from railwright.inspection.judging import inspect_files
from railwright.reporting import text
from tests.unit.inspection.pastes import EXAMPLES, M_KEY, ibstat, matrix
from tests.unit.validation.outputs import INFINIBAND, banner, info, nccl, osu, perftest, table, warn

PARTS = {
    **{kind: pair for kind, pair in EXAMPLES.items() if kind != "ibdiagnet-db"},
    "ibstat": (ibstat(), ibstat("Down", "Polling")),
    "nvidia-smi-topo": (matrix(range(8)), matrix(range(7))),
    "nccl-run": (nccl(INFINIBAND), nccl(INFINIBAND, busbw=2.0)),
    "perftest": (perftest(), perftest(9.0)),
}
OPENSM = "Jan 02 03:04:05 678901 [AB12CD00] 0x01 -> "
ROUTED = [f"{OPENSM}osm_ucast_mgr_process: updn tables configured on all switches", f"{OPENSM}SUBNET UP"]
TIMEOUT = [
    f"{OPENSM}Received SMP on a 3 hop path: Initial path = 0,1,9,4, Return path  = 0,0,0,0",
    f"{OPENSM}sm_mad_ctrl_send_err_cb: ERR 3113: MAD completed in error (IB_TIMEOUT): SubnGet(NodeInfo)",
]


def faults(report):
    return [each for each in report.findings if each.status == "fault"]


@given(st.lists(st.sampled_from(sorted(PARTS)), min_size=2, max_size=5, unique=True), st.integers(0, 6), st.booleans())
def test_each_part_of_a_mixture_is_judged_as_it_is_alone(pasted, kinds, faulty, prompts):
    parts = [PARTS[kind][index == faulty] for index, kind in enumerate(kinds)]
    alone = sorted((each.check, each.status) for part in parts for each in pasted(part).findings)
    together = pasted([line for part in parts for line in ["root@n1:~# a command"] * prompts + part])
    assert sorted((each.check, each.status) for each in together.findings) == alone


def test_a_log_keeps_its_facts_when_a_listing_follows_it(pasted):
    report = pasted([*nccl(INFINIBAND), *[""] * 50, *ibstat("Down", "Polling")])
    assert (report.kind, report.facts["transport"], report.exit_code) == ("nccl-run", "ib", 3)
    assert [file["kind"] for file in report.facts["files"]] == ["ibstat"]


def test_a_second_hosts_listing_is_not_hidden_by_the_first(pasted):
    assert len(faults(pasted([*ibstat(), *ibstat("Down", "Polling")]))) == 1


def test_pdsh_labels_name_the_host_even_when_lines_interleave(pasted):
    both = zip(ibstat(), ibstat("Down", "Polling"), strict=True)
    report = pasted([line for well, down in both for line in (f"n1: {well}", f"n2: {down}")])
    assert [(each.host, each.subject) for each in faults(report)] == [("n2", "mlx5_0:1")]


def test_a_kernel_error_beside_a_healthy_listing_is_not_dropped(pasted):
    line = "[88.1] DMAR: [DMA Write] Request device [3b:00.0] fault addr 1000 [fault reason 05]"
    for lines in ([*ibstat(), line], [line]):
        [fault] = faults(pasted(lines))
        assert "IOMMU" in fault.message
        assert "3b:00.0" in fault.message


def test_a_kernel_log_with_no_error_is_no_pass(pasted):
    assert pasted(["[3.2] mlx5_core 0000:3b:00.0: firmware version: 28.39.1002"]).exit_code == 4


@pytest.mark.parametrize("frame", ["\u2502 {:130}\u2502", "| {} |", "> {}", "n1: {}"])
@pytest.mark.parametrize("kind", PARTS)
def test_decoration_hides_nothing(pasted, kind, frame):
    assert [pasted(map(frame.format, lines)).exit_code for lines in PARTS[kind]] == [0, 3]


@pytest.mark.parametrize("label", ["[0]", "[1,0]<stdout>:", " 0:"])
def test_a_rank_label_inside_a_row_is_passed_over(pasted, label):
    rows = [row.replace(" -1 ", f" -1{label} ").replace(" 0  ", f" 0{label}  ", row[0] != "#") for row in table()]
    assert pasted(f"{label} {line}" for line in banner() + rows).facts["runs"] == pasted(nccl()).facts["runs"]


@pytest.mark.parametrize("lines", [osu(), perftest()])
def test_a_time_report_does_not_cut_a_table_off(pasted, lines):
    assert pasted([*lines, "\tSwaps: 0", "\tExit status: 0"]).exit_code == 0


def test_port_states_without_their_adapter_can_fail_but_not_pass(pasted):
    assert [pasted(lines[2:]).exit_code for lines in PARTS["ibstat"]] == [4, 3]


@pytest.mark.parametrize(
    ("state", "physical", "said"),
    [
        ("Down", "LinkUp", "not the cable"),
        ("Down", "Disabled", "disabled"),
        ("Initializing", "LinkUp", "subnet manager"),
    ],
)
def test_the_physical_state_tells_why_a_port_is_down(pasted, state, physical, said):
    [fault] = faults(pasted(ibstat(state, physical)))
    assert said in fault.message
    assert "cable" not in fault.fix


def test_ibv_devinfo_gives_a_rate_from_width_and_speed(pasted):
    port = ["port:\t1", "state:\tPORT_ACTIVE (4)", "link_layer:\tInfiniBand", "active_speed:\t100.0 Gbps (128)"]
    lines = ["hca_id:\tmlx5_0", *port, "active_width:\t2X (16)"]
    assert pasted(lines).facts["ports"][0]["rate"] == 200
    assert pasted(lines, gpudirect_rate=400).exit_code == 3


@pytest.mark.parametrize(
    ("near", "count"), [([0, 2, 4, 6], 0), ([1, 5], 0), ([0, 1, 2, 3], 4), ([0, 2, 4], 5), ([0], 7)]
)
def test_only_an_even_share_of_nics_is_a_design(pasted, near, count):
    assert len(faults(pasted(matrix(near)))) == count


@pytest.mark.parametrize(("sign", "said"), [("+", "2 of 2"), ("-", "0 of 2")])
def test_acs_lines_alone_are_counted_and_never_pass(pasted, sign, said):
    report = pasted([f"\t\tACSCtl:\tSrcValid{sign} TransBlk- ReqRedir{sign} CmpltRedir{sign}"] * 2)
    assert (report.exit_code, said in report.findings[0].message) == (4, True)


def test_opensm_errors_are_counted_and_matter_until_the_subnet_is_up(pasted):
    report = pasted(TIMEOUT * 2)
    [fault] = faults(report)
    assert ("0,1,9,4" in fault.message, report.facts["errors"]) == (True, {"ERR 3113": 2})
    assert [pasted(lines).exit_code for lines in (TIMEOUT + ROUTED, ROUTED + TIMEOUT)] == [0, 3]


def test_a_failed_start_of_opensm_is_forgotten_at_the_next(pasted):
    failed = ["OpenSM 3.3.24", "Error from osm_opensm_bind (0x2A)", "Exiting SM"]
    assert [pasted(lines).exit_code for lines in (failed, [*failed, "OpenSM 3.3.24", *ROUTED])] == [3, 0]


def test_a_key_in_opensms_log_is_not_quoted(pasted):
    report = pasted([f"{OPENSM}ERR 2F18: Got SM (x) with sm_key 0x00000000feedbeef that doesn't match our local key"])
    assert (report.exit_code, "feedbeef" in text.render(report)) == (3, False)


def test_an_error_of_ibdiagnet_counts_although_its_table_is_clean(pasted):
    stages = ["-I- Stage Warnings Errors Comment", "-I- Discovery 1 0"]
    assert [pasted([line, *stages]).exit_code for line in ("-W- Something new", "-E- Something new")] == [0, 3]


def test_a_failure_of_a_benchmark_that_is_not_judged_is_still_a_fault(pasted):
    assert pasted([*perftest(), "RDMA_Write Latency Test", "Couldn't allocate MR"]).exit_code == 3


def test_nccls_lines_round_an_mpi_table_are_read_with_it(pasted):
    assert pasted([*INFINIBAND, *osu()]).kind == "osu"
    assert pasted([warn("NET/IB : Got async event : port error"), *osu()]).exit_code == 3


def pair(one, other, busbw):
    return [line.replace(" gpu1 ", f" {one} ").replace(" gpu2 ", f" {other} ") for line in nccl(busbw=busbw)]


def outliers(report):
    return [each.actual for each in report.findings if each.check == "validate.outlier"]


def test_the_node_that_the_slow_pairs_share_is_named_even_if_half_are_slow(pasted):
    pairs = [(f"n{one}", f"n{other}") for one in range(4) for other in range(one)]
    report = pasted(line for ends in pairs for line in pair(*ends, 150.0 if "n2" in ends else 360.0))
    assert outliers(report) == [
        "n2 is in 3 slow runs, of its 3",
        *(f"150.0 GB/s between {ends}" for ends in ("n0 and n2", "n1 and n2", "n2 and n3")),
    ]


def test_runs_on_the_same_nodes_or_of_other_collectives_are_not_compared(pasted):
    other = [line.replace("all_reduce", "alltoall") for line in pair("n3", "n4", 40.0)]
    assert outliers(pasted([*pair("n1", "n2", 160.0), *pair("n1", "n2", 360.0), *other])) == []


def test_no_outlier_among_many_files_is_folded_away(tmp_path):
    for number in range(60):
        lines = osu(20000.0 + 100 * number if number < 25 else 46000.0)
        (tmp_path / f"a{number}-a{number + 100}.log").write_text("\n".join([*lines, ""]))
    shown = text.render(inspect_files(sorted(map(str, tmp_path.iterdir())), None, {}))
    assert [number for number in range(60) if f"between a{number} and a{number + 100}" in shown] == list(range(25))


@pytest.mark.parametrize(("collective", "code"), [("sendrecv", 0), ("all_reduce", 4)])
def test_only_a_collective_that_is_slow_by_nature_is_cleared_of_tcp_by_another(pasted, collective, code):
    assert pasted([*nccl(collective=collective, busbw=15.0), *nccl()]).exit_code == code


WELL = {
    **{kind: pair[0] for kind, pair in PARTS.items()},
    "ibdiagnet-db": EXAMPLES["ibdiagnet-db"][0],
    "opensm-log": ROUTED,
    "opensm-conf": ["routing_engine updn", "sm_priority 14", "sweep_interval 10", "log_max_size 4096"],
    "sharp-conf": ["ib_qpc_sl 1"],
    "ibdiagnet": ["-I- Stage   Warnings   Errors   Comment", "-I- Discovery   0   0"],
}
FATAL = (
    "DMAR: [DMA Write] Request device [3b:00.0] fault addr 1000",
    "libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.",
    "UCX  ERROR no active messages transport to n2:7",
    " Port number 1 state is Down",
    "No local ports detected!",
    "No Aggregation Manager (sharp_am) detected",
    "-E- Failed to initialize",
    "ibwarn: [7] mad_rpc_open_port: client_register for mgmt 1 failed",
    "smpquery: iberror: failed: operation nodeinfo: node info query failed",
)


def exit_code(pasted, lines):
    try:
        return pasted(lines).exit_code
    except InputError:
        return 2


@pytest.mark.parametrize("kind", WELL)
def test_no_programs_error_after_healthy_output_passes(pasted, kind):
    assert exit_code(pasted, WELL[kind]) == 0
    assert [line for line in FATAL if not exit_code(pasted, [*WELL[kind], line])] == []


@pytest.mark.parametrize("whole", ["ibdiagnet-db", "opensm-conf", "sharp-conf"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_file_that_is_judged_whole_neither_hides_other_output_nor_hides_in_it(pasted, whole, step):
    first, second = [WELL[whole], ibstat()][::step]
    report = pasted([*first, *[""] * 2000, *second])
    assert [each.status for each in report.findings if "which was not judged" in each.message] == ["unknown"]


def test_a_saved_nccl_conf_among_other_output_is_said_to_be_unread(pasted):
    assert pasted(["$ env | grep NCCL", "NCCL_DEBUG=INFO", "$ ibstat", *ibstat()]).exit_code == 0
    assert pasted(["$ cat /etc/nccl.conf", "NCCL_IB_DISABLE=1", "$ ibstat", *ibstat()]).exit_code == 4


def test_a_line_beside_the_database_is_not_quoted(pasted):
    report = pasted([*WELL["ibdiagnet-db"], f"-E- Failed to initialize {M_KEY}"])
    assert (report.exit_code, M_KEY[2:] in text.render(report)) == (4, False)


def test_tcp_in_nccls_lines_fails_a_healthy_mpi_table(pasted):
    [fault] = faults(pasted(["gpu1:7:9 [0] NCCL INFO Using network Socket", *WELL["osu"]]))
    assert fault.check == "validate.transport"


def test_one_firmware_tools_output_does_not_hide_anothers(pasted):
    flint = ["Image type: FS4", "FW Version: 28.39.1002", "Product Version: 28.39.1002", "PSID: MT_0000000838"]
    manager = [
        "Device #1:",
        "PSID: MT_0000000838",
        "PCI Device Name: 3b:00.0",
        "FW 28.39.1002 N/A",
        "Status: Up to date",
    ]
    assert [pasted(lines).exit_code for lines in (flint, manager, manager + flint)] == [0, 0, 4]


def test_ibv_devinfo_cut_before_its_ports_is_not_a_grep_for_versions(pasted):
    name, version = "hca_id: mlx5_0", "fw_ver: 28.39.1002"
    assert pasted([name, version]).exit_code == 0
    assert pasted([name, "transport: InfiniBand (0)", version]).exit_code == 4


@pytest.mark.parametrize(
    ("network", "lists_ports", "transport"),
    [("NCCL RDMA Plugin v10", True, "ib"), ("NCCL RDMA Plugin v10", False, None), ("Socket", True, "socket")],
)
def test_the_network_that_nccl_names_outweighs_those_that_it_tried(pasted, network, lists_ports, transport):
    tried = [warn("NET/IB : Unable to open device mlx5_9"), info("NET/Socket : Using [0]eth0:192.0.2.1<0>")]
    report = pasted(nccl(tried, INFINIBAND[:1] * lists_ports, [info(f"Using network {network}")]))
    assert report.facts["transport"] == transport
    assert any("to TCP" in each.message for each in report.findings) == (transport == "socket")


def test_a_cuda_failure_of_nccl_tests_is_enough_to_judge(pasted):
    report = pasted(["n2: Test CUDA failure common.cu:9 'system not yet initialized'"])
    assert any("nvidia-fabricmanager" in each.fix for each in report.findings if each.status != "ok")
