"""The checks of cabling, port counters and traffic balance."""

from __future__ import annotations

from ..core.findings import Check

ACCEPT = "ansible-playbook railwright.fabric.accept_cabling"
ACCEPT_IF_INTENDED = f"If the change is intended, accept the cabling: {ACCEPT}"
WHY_SLOW = "`mlxlink` on either port shows why the link is slow."

DISCOVERY = Check(
    "topology.discovery",
    "Every switch and adapter answered discovery, so the topology is the whole fabric.",
    "Check the switch or adapter at the end of the path that fails. To see that path, run on a subnet manager:"
    " ibnetdiscover >/dev/null",
)
FABRIC = Check(
    "topology.fabric",
    "On a host with several InfiniBand ports, the fabric that was read is the one that OpenSM is bound to.",
    "Remove topology_port, or set it to OpenSM's port. To see each port's GUID, run on the subnet manager: ibstat",
)
UPLINKS = Check(
    "topology.uplinks",
    "Each switch has as many uplinks as the others of its tier and kind, and reaches the same switches above it.",
    "Reseat or replace the cable, or power on the switch at its far end. List the down ports with: iblinkinfo -d",
)
STRAY_CABLE = Check(
    "topology.stray_cable",
    "No cable joins two switches of one tier of a fat tree.",
    "Move the cable to the tier above. ftree refuses such a fabric, and OpenSM then falls back to minhop.",
)
GLOBAL_LINKS = Check(
    "topology.global_links",
    "In a Dragonfly+ fabric, the same number of cables joins every pair of groups.",
    "Reseat or replace the cables between the spines of these groups.",
)
LINK_RATE = Check(
    "topology.link_rate",
    "No link runs below the width or speed of its peers, and no cable or switch of several planes lacks one.",
    f"Clean and reseat both ends, or replace the cable. {WHY_SLOW}",
)
HOST_CABLE = Check(
    "topology.host_cable",
    "Each node has a link to every leaf that its neighbouring nodes use, and no rail's leaf is missing.",
    "Reseat or replace the cable. Then check the adapter on the node: ibstat",
)
RAIL = Check(
    "topology.rail",
    "Each adapter is on the leaf of its rail, like the same adapter of the neighbouring nodes.",
    "Move the cable to the leaf of its rail. Until then, this rail's traffic crosses the spines, and its SHARP trees"
    " span two leaves.",
)
OVERSUBSCRIPTION = Check(
    "topology.oversubscription",
    "The bandwidth of a leaf's hosts, divided by that of its uplinks, is within topology_oversubscription.",
    "Add or repair uplinks. If the fabric is designed this way, set topology_oversubscription to its ratio.",
)
BASELINE = Check(
    "topology.baseline",
    "No switch, adapter or cable is missing, moved or slower since the cabling was accepted as the baseline.",
    f"Restore the cabling that the baseline records. {ACCEPT_IF_INTENDED}",
)
PORT_ERRORS = Check(
    "topology.port_errors",
    "No port's physical error counters are rising.",
    "Clean and reseat both ends, or replace the cable or transceiver.",
)
CONGESTION = Check(
    "topology.congestion",
    "No port is discarding packets, or waiting long for credit to send them.",
    "Look for a slow or stalled receiver behind this port, a degraded link, or static routes that share it.",
)
BALANCE = Check(
    "topology.balance",
    "Under load, each leaf spreads its traffic over its uplinks: Jain's index is at least topology_balance_minimum.",
    "Check that an ar_* engine is active, that ar_sl_mask covers the job's service level, and that NCCL"
    " does not have NCCL_IB_ADAPTIVE_ROUTING=0. A few large flows or a degraded uplink can also cause this.",
)
ADAPTIVE_ROUTING_GAIN = Check(
    "topology.adaptive_routing_gain",
    "Advice, in plans and for saved files, on fabrics where adaptive routing has little to gain.",
    "Nothing needs fixing. Expect only a small gain. To measure it, run before and after: railwright validate",
)
SHARP_FIT = Check(
    "topology.sharp_fit",
    "Advice, in plans and for saved files, on cabling or switches that limit SHARP.",
    "SHARP can still run. Measure its gain on as many nodes as your jobs use: railwright validate --test sharp",
)

# These say what to expect of a feature, for whoever is about to turn it on. By check, that feature.
WHAT_TO_EXPECT = {ADAPTIVE_ROUTING_GAIN.name: "adaptive_routing", SHARP_FIT.name: "sharp"}
