"""The checks of a rehearsal."""

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Check

ENGINE = Check(
    "rehearsal.engine",
    "On a simulated copy of the fabric, OpenSM routes with the first engine that the candidate names.",
    "Give the engine what it asks for (ftree needs root_guid_file and cn_guid_file; try --derive-guids), mend the"
    " cabling, or choose updn, which accepts an uneven tree.",
)
REACHABILITY = Check(
    "rehearsal.reachability",
    "On the simulated copy, the forwarding tables lead from every adapter to every other.",
    "Check that root_guid_file lists every switch of the top tier, and that no leaf is cut off from them.",
)
CANDIDATE = Check(
    "rehearsal.candidate",
    "The rehearsal ran with the routing settings and files that the candidate means.",
    "Mend the candidate, and rehearse again.",
)
