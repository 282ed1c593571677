"""The checks of cabling, port counters and traffic balance."""

from __future__ import annotations

from ..core.findings import Check

ACCEPT = "ansible-playbook railwright.fabric.accept_cabling"

DISCOVERY = Check(
    "topology.discovery",
    "Every switch and adapter answered discovery, so the topology is the whole fabric.",
    "Run `ibnetdiscover >FILE 2>&1` on a subnet manager's host, and see to the device at the end of the failing path.",
)
UPLINKS = Check(
    "topology.uplinks",
    "Each switch has as many uplinks as the others of its tier, and reaches the same switches above it.",
    "Reseat or replace the cable, or power the switch at its far end. `iblinkinfo -d` lists the ports that are down.",
)
STRAY_CABLE = Check(
    "topology.stray_cable",
    "No cable joins two switches of one tier of a fat tree.",
    "Move the cable to the tier above. ftree refuses such a fabric, and OpenSM then falls back to minhop.",
)
GLOBAL_LINKS = Check(
    "topology.global_links",
    "In a Dragonfly+ fabric, every two groups are joined by as many cables as the others.",
    "Reseat or replace the cables between the spines of these groups.",
)
LINK_RATE = Check(
    "topology.link_rate",
    "No link runs below the width or speed of its peers.",
    "Clean and reseat both ends, or replace the cable. `mlxlink` on either port shows why it trained low.",
)
HOST_CABLE = Check(
    "topology.host_cable",
    "A node is cabled to every leaf that the nodes beside it are.",
    "Reseat or replace the cable, and look at the adapter with `ibstat`.",
)
RAIL = Check(
    "topology.rail",
    "Each adapter is on the leaf of its rail, as the same adapter of the nodes beside it is.",
    "Move the cable. Until then this rail's traffic crosses the spines, and SHARP trees for it span two leaves.",
)
OVERSUBSCRIPTION = Check(
    "topology.oversubscription",
    "The bandwidth of a leaf's hosts, divided by that of its uplinks, is within topology_oversubscription.",
    "Add or mend uplinks. If the fabric was built so, declare its ratio in topology_oversubscription.",
)
BASELINE = Check(
    "topology.baseline",
    "No switch, adapter or cable has gone, moved or slowed since the cabling was accepted.",
    f"Put it back. If the change is meant, accept the cabling: {ACCEPT}",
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
    "Check that an ar_* engine is the one in force, that ar_sl_mask covers the job's service level, and that NCCL"
    " does not have NCCL_IB_ADAPTIVE_ROUTING=0. A few large flows or a degraded uplink also skew a leaf.",
)
ADAPTIVE_ROUTING_GAIN = Check(
    "topology.adaptive_routing_gain",
    "Advice on fabrics where adaptive routing has little to gain.",
    "Nothing needs mending. Measure with `railwright validate` before and after, and expect a small difference.",
)
SHARP_FIT = Check(
    "topology.sharp_fit",
    "Advice on cabling or switches that limit SHARP.",
    "Nothing needs mending for SHARP to run. Measure it with `railwright validate` at the size of your jobs.",
)
