import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.causes.errors import MOST_UNLISTED, ErrorLog
from ansible_collections.railwright.fabric.plugins.module_utils.causes.table import PROGRAMS, UNLISTED, look_up
from tests.unit.validation.judged import finding, judged
from tests.unit.validation.outputs import GIB, INFINIBAND, banner, info, nccl, osu, table, warn

DONE = "NET/IB: Got completion from peer 192.0.2.9<4> with "
MLX5 = "mlx5_core 0000:3b:00.0: "
# A line for each entry of the table, and words of its meaning.
LINES = {
    f"{DONE}status=IBV_WC_LOC_PROT_ERR(4) opcode=IBV_WC_SEND(0) vendor_err=81": "status 4",
    " Failed status-local protection error (4): wr_id 0 syndrom 0x51": "status 4",
    "Local protection error on mlx5_0:1/IB (synd 0x4 vend 0x51 hw_synd 0/2)": "status 4",
    f"{DONE}error 12, opcode 0, len 0, vendor err 129": "status 12",
    "Failed status transport retry counter exceeded (12) for wr_id 2": "status 12",
    f"{DONE}status=13 opcode=0": "status 13",
    f"{DONE}status=10 opcode=0": "status 10",
    f"{DONE}status=9 opcode=0": "status 1 or 9",
    f"{DONE}status=5 opcode=0": "flushed",
    f"{DONE}status=21 opcode=0": "with an error",
    "NET/IB : mlx5_3:1 Got non-fatal async event: port error(10)": "went down",
    "UCX  WARN  IB Async event on mlx5_0: port active on port 1": "came back",
    "NET/IB : mlx5_3:1 async fatal event: local catastrophic error": "HCA failed",
    "NET/IB : mlx5_3:1 async fatal event on QP (0x1): local access violation work queue error": "closed a connection",
    "NET/IB : Got async event : client reregistration": "set up again",
    "Call to ibv_create_qp failed": "could not be locked",
    "Call to ibv_reg_mr_iova2 failed with error Bad address": "could not be registered",
    "Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_0:1": "did not answer",
    "Call to ibv_modify_qp failed with error Invalid argument": "this port's address",
    "NET/IB : Unable to open device mlx5_1": "could not be opened",
    "Call to ibv_alloc_pd failed": "A call to libibverbs",
    "libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.": "Hardly any",
    "libibverbs: Warning: no userspace device-specific driver found for uverbs0": "no provider",
    "ibwarn: [7] mad_rpc_open_port: can't open UMAD port ((null):0)": "diagnostic tool",
    "ibwarn: [7] umad_init: can't read ABI version from x (No such file): is ib_umad module loaded?": "not loaded",
    "ibwarn: [7] mad_rpc_open_port: client_register for mgmt 129 failed": "management traffic",
    "ibpanic: [7] main: stat of IB device 'mlx5_4' failed: Invalid argument": "could not read an HCA",
    "ibnetdiscover: iberror: failed: discover failed": "gave up",
    "smpquery: iberror: failed: operation nodeinfo: node info query failed": "no cause",
    "n1:7:7 [0] include/socket.h:9 WARN Socket creation failed : Address family not supported": "no network interface",
    "n1:7:7 [0] include/socket.h:9 WARN Something else": "no cause",
    "Cuda failure 802 'system not yet initialized'": "not ready",
    "transport/nvls.cc:9 NCCL WARN Cuda failure 1 'invalid argument'": "multicast memory",
    "Call to ibv_reg_dmabuf_mr failed with error Operation not supported": "through DMA-BUF",
    "ssh: Could not resolve hostname n2: Name or service not known": "could not be reached",
    "bash: line 1: mlxlink: command not found": "not installed",
    "Unable to determine the device handle for GPU 0000:3B:00.0: GPU is lost": "could not reach a GPU",
    "NCCL WARN Cuda failure 'invalid device function'": "no code for this GPU",
    "FabricProvider must bind to port with master SM": "not on the master",
    "failed to set topology type according to routing engine minhop": "engine that ran",
    "No Aggregation Manager (sharp_am) detected": "No aggregation manager",
    "is not valid (port is used by SM)": "own port",
    "Failed to lock SAT tree": "could not be locked",
    "Begin job id: 1 failed with status: No resource": "No tree",
    "SHARP coll init error": "No SHARP job",
    "Communicator has 1 nodes which is less than CollNet node threshold 2": "too few nodes",
    "Cannot initialize CollNet": "point-to-point",
    "SHARP int8 Datatypes not supported": "data types",
    "NCCL_IB_DISABLE set by environment to 1.": "is set",
    "Failed to open libibverbs.so[.1]": "could not be loaded",
    "NET/IB : No device found.": "no usable HCA",
    "NCCL_NET_GDR_LEVEL set by environment to LOC": "turns it off",
    "GPU Direct RDMA Disabled for GPU 7000 / HCA 0 (distance 7 > 4)": "too far",
    "NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'": "cannot reach GPU",
    "NET/IB : Attempted to connect incompatible devices": "Ethernet",
    "NCCL WARN Detected mixed local Net device counts across ranks (min 7, max 8).": "different numbers",
    "NCCL WARN Bootstrap : no socket interface found": "no network interface",
    "socketStartConnect: Connect to 192.0.2.9<4> failed : No route to host": "over TCP",
    "ncclOsSocketPollConnect: connect to 192.0.2.9<4> returned Connection timed out, exceeded": "over TCP",
    "Error while creating shared memory segment /dev/shm/nccl-a (size 1)": "shared memory",
    "Duplicate GPU detected : rank 0 and rank 1": "same GPU",
    "Mismatched NCCL version detected : rank 1": "different releases",
    "NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory": "NVSwitches",
    "Cuda failure 2 'out of memory'": "out of memory",
    "socketProgress: Connection closed by remote peer n2<4>": "elsewhere",
    "Watchdog caught collective operation timeout: WorkNCCL": "in time",
    "UCX  WARN  network device 'mlx5_9:1' is not available, please use one or more of: 'eth0'(tcp)": "TCP",
    "UCX  WARN  transport 'rc' is not available, please use one or more of: tcp": "lacks a transport",
    "UCX  ERROR no active messages transport to n2:7: self/memory - Destination is unreachable": "no way",
    "Fatal: UD endpoint 0x1 to <no debug data>: unhandled timeout error": "stopped answering",
    "UCX  WARN  unused environment variable: UCX_X": "ignored a variable",
    f"{MLX5}AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0003 address=0x0 flags=0x0000]": "IOMMU",
    "modprobe: ERROR: could not insert 'nvidia_peermem': Invalid argument": "peer-memory",
    f"{MLX5}Port module event[error]: module 0, Cable error, High Temperature": "too hot",
    f"{MLX5}Port module event[error]: module 0, Cable error, Power budget exceeded": "refused its cable",
    f"{MLX5}ACCESS_REG(0x805) timeout. Will cause a leak of a command resource": "stopped answering",
    f"{MLX5}ALLOC_UAR(0x802) op_mod(0x0) failed, status limits exceeded(0x8)": "run out",
    f"{MLX5}126.016 Gb/s available PCIe bandwidth, limited by 8.0 GT/s PCIe x16 link": "PCIe bandwidth",
    f"{MLX5}Detected insufficient power on the PCIe slot (27W).": "less power",
    f"{MLX5}Port module event: module 0, Cable unplugged": "no link",
    "mlx5: n2: got completion with error:": "its provider",
    "umad (DR path slid 0; dlid 0; 0,1,7 Attr 0x11:0) bad status 110; Connection timed out": "did not answer",
    "mad (DR path slid 0; dlid 0; 0,1,7 Attr 0x15:3) bad status 0x1c": "no cause",
    "clush: n2: exited with exit code 1": "some hosts",
    "NCCL WARN socketFinalizeAccept: wrong type 4 != 3": "InfiniBand and others TCP",
    "NCCL WARN Call to connect timeout : Connection refused": "over TCP",
    "Couldn't get device attributes": "its attributes",
    " Couldn't get context for the device": "could not use the HCA",
    "Couldn't allocate MR with error=14": "could not be registered",
    "DMA-BUF is not supported on this GPU": "DMA-BUF",
    " Port number 1 state is Down": "not active",
    "IB device mlx5_9 not found": "no such HCA",
    "Failed to modify QP 77 to RTR": "peer's address",
    "Couldn't connect to n2:18515": "over TCP",
    "Unable to create QP.": "queue",
    " Failed to exchange data between server and clients": "gave up",
    "osm_sm_mad_ctrl_bind: ERR 3118: Vendor specific bind failed": "could not bind",
    "No local ports detected!": "no InfiniBand port",
    "Error from osm_opensm_init: IB_ERROR.": "could not start",
    "ERR 1A11: No previous bind": "shut down",
    "ERR 5431: setting IS_SM capmask: cannot open file": "mark its port",
    "SM port is down": "no link",
    "ERR 0D01: Found duplicated node GUID.": "two places",
    "Found remote SM (x) with non-matching sm_key": "sm_key",
    "0x01 -> Received SMP on a 1 hop path: Initial path = 0,1": "directed path",
    "ERR 5411: DR SMP Send completed with error (IB_TIMEOUT) -- dropping": "did not answer",
    "ERR 3111: Received MAD with error status = 0x1C": "refused a query",
    "ERR 3315: Unknown remote side for node 0x1 (leaf7) port 3.": "far end",
    "ERR 1B11: Port 0x1 (n1) failed to join non-existing multicast group": "does not exist",
    "ERR 1B12: validate_more_comp_fields, validate_port_caps, or JoinState = 0 failed": "IPoIB",
    "-E- Link: a/P1<-->b/P2 - Unexpected actual link speed 14": "speed or width",
    "-E- Symbol BER Check finished with errors": "bit error",
    "-E- Failed to initialize": "could not use a port",
    "-W- n1/mlx5_0 - has FW version 1 while the latest FW version is 2": "firmware",
    "-E- Links Speed Check finished with errors": "checks found errors",
}
FLAP = warn("NET/IB : mlx5_3:1 Got non-fatal async event: port error(10)")
RETRIES = warn(f"{DONE}status=12 opcode=0 len=0 vendor err 129").replace("gpu1", "gpu2")
ECHO = warn("socketProgress: Connection closed by remote peer gpu1<4>").replace("gpu1:", "gpu3:")


def faults(report):
    return [each for each in report.findings if each.status == "fault"]


@pytest.mark.parametrize(("line", "words"), LINES.items())
def test_a_known_line_gets_its_meaning(line, words):
    assert words in look_up(line, PROGRAMS).meaning


def test_every_entry_is_reached_and_has_its_source():
    entries = {error for program in PROGRAMS for error in program.known}
    assert {error.meaning for error in entries - {look_up(line, PROGRAMS) for line in LINES}} == set()
    assert all(error.source and error.next_step and not error.regex.groups for error in entries | UNLISTED)
    assert all(re.compile(error.about).groups == 1 for error in entries if error.about)


@given(st.permutations([FLAP, RETRIES, ECHO]))
def test_the_first_cause_is_told_from_its_echoes_in_any_order(lines):
    [fault] = faults(judged(lines))
    assert (fault.host, "went down" in fault.message, fault.message.count("It explains")) == ("gpu1", True, 2)


def test_a_peer_is_named_by_its_host():
    peer = info("NET/IB : Using [0]mlx5_0:1/IB [RO]; OOB eth0:192.0.2.9<0>", "gpu9")
    assert "gpu9 (192.0.2.9)" in finding(judged([peer, RETRIES]), "run").message


def test_a_flap_fails_a_finished_run_and_counts_once_however_many_ranks_log_it():
    ranks = [FLAP.replace(":77:", f":{pid}:") for pid in range(8)]
    [fault] = faults(judged(nccl(INFINIBAND, ranks * 2)))
    assert "2 times" in fault.message


@pytest.mark.parametrize("line", [ECHO, warn("Call to ibv_reg_mr failed with error Bad address"), warn("Brand new")])
def test_what_a_run_survived_is_quoted_as_advice(line):
    report = judged(nccl(INFINIBAND, [line]), validate_link_gbps=400)
    [quoted] = [each for each in report.findings if each.check == "log.error"]
    assert (report.exit_code, quoted.actual.endswith(line.partition("WARN ")[2])) == (0, True)


@given(st.lists(st.text("abc", min_size=1, max_size=4), max_size=60))
def test_lines_that_the_table_lacks_are_all_counted_in_bounded_memory(words):
    log = ErrorLog()
    for number, word in enumerate(words, 1):
        log.read(number, warn(word))
    assert sum(sum(seen.writers.values()) for seen in log.sightings.values()) == len(words)
    assert len(log.sightings) == min(len(set(words)), MOST_UNLISTED + 1)


@pytest.mark.parametrize(
    ("message", "check", "said"),
    [
        ("NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_4'", "gpudirect", "mlx5_4"),
        ("NET/IB : No device found.", "transport", "no usable HCA"),
        ("NET/Socket : GPU Direct RDMA Disabled for HCA 0 'eth0'", "transport", "TCP"),
    ],
)
def test_one_line_is_enough(message, check, said):
    [fault] = faults(judged([info(message)]))
    assert (fault.check, said in fault.message) == (f"validate.{check}", True)


@pytest.mark.parametrize(("second", "status"), [("[1]mlx5_1:1/IB", "fault"), ("[1]mlx5_1:1/RoCE", "advice")])
def test_a_node_with_fewer_hcas_is_named(second, status):
    lists = [info(f"NET/IB : Using [0]mlx5_0:1/IB {second} [RO]; OOB eth0", "gpu2")]
    verdict = finding(judged(nccl(INFINIBAND, lists)), "hcas")
    assert (verdict.host, verdict.status) == ("gpu1", status)


def test_a_list_of_hcas_that_another_rank_cut_short_is_not_counted():
    lists = [info("NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]", "gpu2"), info("NET/IB : Using [0]mlx5_0:1/IB")]
    assert faults(judged(lists)) == []


@pytest.mark.parametrize(("last", "status"), [(350.0, "ok"), (260.0, "advice"), (120.0, "fault")])
def test_a_curve_is_held_to_its_own_peak_even_above_its_mark(last, status):
    lines = [*banner(), *INFINIBAND, *table(sizes=[GIB])[:-2], *table(last, sizes=[2 * GIB])[1:]]
    assert finding(judged(lines, validate_min_busbw={"all_reduce": 100}), "bandwidth").status == status
    assert judged(lines[:-2]).exit_code == (3 if status == "fault" else 4)


@pytest.mark.parametrize(("nodes", "status"), [(2, "fault"), (1, "advice")])
def test_the_floor_holds_between_nodes(nodes, status):
    assert finding(judged(nccl(busbw=4.0, nodes=nodes)), "bandwidth").status == status


def test_a_pair_is_judged_on_its_largest_message():
    report = judged([*osu()[:-1], osu(33000.0)[-1]], "osu", validate_link_gbps=400)
    assert (report.exit_code, report.facts["peak_gb_per_s"], report.facts["large_gb_per_s"]) == (3, 46, 33)
