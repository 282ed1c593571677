"""The checks of a rehearsal."""

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Check

ENGINE = Check(
    "rehearsal.engine",
    "On a simulated copy of the fabric, OpenSM routes with the first engine in routing_engine.",
    "Fix the cause that OpenSM's log gives: check root_guid_file, cn_guid_file and the cabling.",
)
REACHABILITY = Check(
    "rehearsal.reachability",
    "On the simulated copy, the forwarding tables lead from every adapter to every other.",
    "Check that root_guid_file lists every switch of the top tier, and that no leaf is cut off from them.",
)
CANDIDATE = Check(
    "rehearsal.candidate",
    "The rehearsal ran with the routing settings and files that the given opensm.conf is meant to set.",
    "Correct the opensm.conf, then rehearse again.",
)
