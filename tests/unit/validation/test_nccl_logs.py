import pytest

from tests.unit.validation.judged import finding, judged
from tests.unit.validation.outputs import INFINIBAND, SHARP_ATTEMPTED, SHARP_SET_UP, TCP, chose, info, nccl, warn

ONE_NODE = [info("comm 0x2 rank 0 nRanks 8 nNodes 1 localRanks 8 localRank 0 MNNVL 0")]


def forced(value):
    return [info(f"NCCL_ALGO set by environment to {value}")]


@pytest.mark.parametrize(
    "proof",
    [
        chose("COLLNET_DIRECT"),
        chose("RING") + chose("COLLNET_CHAIN"),
        chose("NVLS"),
        [info("1073741824 Bytes -> Algo 2 proto 2 time 5000.0")],
        forced("CollNet"),
        forced("CollnetChain,CollnetDirect"),
        forced("ring;allreduce:collnetchain"),
    ],
)
def test_sharp_is_credited_with_the_line_that_shows_it(proof):
    report = judged(nccl(INFINIBAND, SHARP_SET_UP, proof))
    assert (report.facts["sharp"], report.exit_code) == (True, 0)
    assert proof[-1].partition("INFO ")[2] in finding(report, "sharp").actual


@pytest.mark.parametrize(
    ("lines", "state"),
    [
        (nccl(INFINIBAND), "absent"),
        (nccl(INFINIBAND, chose("NVLS")), "absent"),
        (nccl(INFINIBAND, forced("CollnetChain")), "absent"),
        (nccl(TCP, SHARP_SET_UP, chose("COLLNET_DIRECT")), "absent"),
        (nccl(INFINIBAND, SHARP_ATTEMPTED), None),
        (nccl(INFINIBAND, SHARP_SET_UP), "set up"),
        (nccl(INFINIBAND, SHARP_SET_UP, chose("RING")), "passed over"),
        (nccl(INFINIBAND, SHARP_SET_UP, chose("NVLS_TREE")), "passed over"),
        (nccl(INFINIBAND, SHARP_SET_UP, forced("CollnetChain"), chose("RING")), "passed over"),
        (nccl(INFINIBAND, SHARP_SET_UP, ONE_NODE, chose("NVLS")), "set up"),
        (nccl(INFINIBAND, SHARP_SET_UP, forced("CollnetChain,Ring")), "set up"),
        (nccl(INFINIBAND, SHARP_SET_UP, forced("^CollnetChain")), "set up"),
        (nccl(INFINIBAND, SHARP_SET_UP, forced("collnetchain;allreduce:ring")), "set up"),
        (nccl(INFINIBAND, SHARP_SET_UP, forced("CollNet"), collective="alltoall"), "set up"),
        (nccl(INFINIBAND, SHARP_SET_UP, forced("CollNet"), [warn("SHARP float Datatypes not supported")]), "set up"),
        (nccl(INFINIBAND, SHARP_SET_UP, chose("COLLNET_DIRECT"))[:-2], "set up"),
        ([*nccl(INFINIBAND, SHARP_SET_UP, chose("COLLNET_DIRECT")), warn("Cannot initialize CollNet")], "failed"),
        (nccl(INFINIBAND, SHARP_SET_UP)[:-3] + nccl(INFINIBAND, chose("NVLS")), "set up"),
    ],
)
def test_no_false_proof_credits_sharp(lines, state):
    facts = judged(lines).facts
    assert facts["sharp_state"] == state
    assert facts["sharp"] is (None if state in (None, "set up") else False)


@pytest.mark.parametrize(
    ("log", "check", "cause"),
    [
        ([info("NET/IB : No device found."), *TCP], "transport", "/dev/infiniband"),
        ([info("Failed to open libibverbs.so[.1]"), *TCP], "transport", "libibverbs"),
        ([info("NCCL_IB_DISABLE set by environment to 1."), *TCP], "transport", "NCCL_IB_DISABLE"),
        ([*INFINIBAND, info("Using network Socket", host="gpu2")], "transport", "on gpu2"),
        ([info("Using network AWS Libfabric"), info("NET/OFI Selected Provider is tcp;ofi_rxm")], "transport", "TCP"),
        (
            [*INFINIBAND, info("Channel 01/0 : 7[7] -> 8[0] [receive] via NET/IB/3", host="gpu2")],
            "gpudirect",
            "on gpu2",
        ),
        (
            [
                info("NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'"),
                info("Ring 00 : 7 -> 8 [receive] via NET/IB/0"),
            ],
            "gpudirect",
            "nvidia_peermem",
        ),
        (
            [
                *INFINIBAND,
                info("NCCL_COLLNET_ENABLE set by environment to 1."),
                info("NET/Plugin: Could not find: x.so"),
            ],
            "sharp",
            "no network plugin",
        ),
        ([*INFINIBAND, "[gpu1:0:77 - context.c:705] ERROR SHArP Job init error: No resource"], "sharp", "No tree"),
        (
            [*INFINIBAND, info("Communicator has 2 nodes which is less than CollNet node threshold 4")],
            "sharp",
            "too few",
        ),
    ],
)
def test_a_fallback_is_a_fault_with_its_cause(log, check, cause):
    verdict = finding(judged(nccl(log)), check)
    assert verdict.status == "fault"
    assert cause in f"{verdict.message} {verdict.actual} {verdict.fix}"


def test_a_torn_connection_line_is_no_proof_against_gpudirect():
    torn = info("Channel 01/0 : 7[7] -> 8[0] [receive] via NET/IB/3") + info("Connected all rings")
    assert judged(nccl(INFINIBAND, [torn])).facts["gpudirect"] is True


def test_sockets_for_the_bootstrap_are_no_fallback():
    old = [info("NET/Socket : Using [0]eth0:192.0.2.1<0>"), info("NET/IB : Using [0]mlx5_0:1/IB ; OOB eth0")]
    assert judged(nccl(old)).facts["transport"] == "ib"


def test_one_node_proves_nothing():
    capable = [info("NET/IB : GPU Direct RDMA Enabled for HCA 0 'mlx5_0'"), info("Using network IB")]
    report = judged(nccl(capable, ONE_NODE, [info("Connected all rings, use ring PXN 0 GDR 1")], nodes=1))
    assert (report.facts["gpudirect"], report.exit_code) == (None, 4)


def test_another_vendors_network_is_not_called_infiniband():
    report = judged(nccl([info("Channel 07/0 : 1[1] -> 8[0] [send] via NET/AWS Libfabric/1/GDRDMA")]))
    assert (report.facts["transport"], report.exit_code) == (None, 4)


@pytest.mark.parametrize(("busbw", "status"), [(5.0, "unknown"), (360.0, "advice")])
def test_a_table_without_a_log_does_not_pass_at_the_speed_of_tcp(busbw, status):
    report = judged(nccl(busbw=busbw))
    assert (report.facts["transport"], finding(report, "transport").status) == (None, status)
