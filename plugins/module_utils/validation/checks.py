"""The checks on benchmarks and NCCL logs."""

from __future__ import annotations

from ..core.findings import Check

RUN = Check(
    "validate.run",
    "A benchmark ran as one job, to its end, with right answers.",
    "Read the log from its first error, mend that, and run the benchmark again.",
)
TRANSPORT = Check(
    "validate.transport",
    "The traffic went between nodes over InfiniBand, not over TCP.",
    "Run on two nodes or more with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,ENV,NET,TUNING.",
)
GPUDIRECT = Check(
    "validate.gpudirect",
    "The HCAs read and wrote GPU memory directly.",
    "Run `railwright drift`: nvidia_peermem or DMA-BUF must be there, and each GPU needs an HCA on its PCIe switch.",
)
SHARP = Check(
    "validate.sharp",
    "Whether SHARP was absent, failed, was only set up, or carried the data.",
    "Run all_reduce on two nodes or more with NCCL_COLLNET_ENABLE=1, NCCL_DEBUG=INFO and "
    "NCCL_DEBUG_SUBSYS=INIT,ENV,NET,TUNING.",
)
BANDWIDTH = Check(
    "validate.bandwidth",
    "Bus bandwidth at the largest message size reaches its pass mark.",
    "A plateau under the link rate is one slow path that every rank waits for. `railwright validate --test search` "
    "finds the node; `railwright drift` shows ACS, narrow PCIe links, degraded cables and unused rails.",
)
LATENCY = Check(
    "validate.latency",
    "Small messages are not slow while large ones are fine.",
    "That is latency, not the links. Check process binding, the CPU governor and sleep states, a forced NCCL_PROTO or "
    "NCCL_ALGO, and how many switches lie between the nodes.",
)
SCALING = Check(
    "validate.scaling",
    "Bandwidth declines gently as nodes are added, and does not collapse.",
    "An added node is slow, or the traffic now crosses the spines. `railwright validate --test search` tells which; "
    "for the spines, check adaptive routing and the uplinks with `railwright drift --deep`.",
)
POINT_TO_POINT = Check(
    "validate.point_to_point",
    "Bandwidth between two nodes reaches its pass mark.",
    "Look at the two nodes before the switch: `railwright drift` shows ACS redirection, a narrow or slow PCIe link, "
    "a GPU far from its HCA, and a port below its rate.",
)
SLOW_NODE = Check(
    "validate.slow_node",
    "No node slows down the groups that it is in.",
    "Drain the node. `railwright drift --limit NODE` shows ACS, PCIe links, ports and nccl.conf; if those are right, "
    "look at the GPUs' clocks and the cables' error counters.",
)
SHARP_GAIN = Check(
    "validate.sharp_gain",
    "How much faster all_reduce is with SHARP than without, at each scale.",
    "SHARP pays on large jobs that use every rail. Where it loses, let jobs of that size set NCCL_COLLNET_ENABLE=0, "
    "or raise NCCL_COLLNET_NODE_THRESHOLD.",
)
SHARP_COUNTERS = Check(
    "validate.sharp_counters",
    "The switches' aggregation counters rose while SHARP was under test.",
    "Run `ibdiagnet --sharp --sharp_opt dsc` on a subnet manager, and look at SHARP_PM_COUNTERS in ibdiagnet2.db_csv.",
)
NODES = Check(
    "validate.nodes",
    "Every node that was asked for was free to take part.",
    "Run again with --limit when these nodes are free, or reserve them and set validate_reservation.",
)
