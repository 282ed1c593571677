"""What is checked only in saved output about links."""

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Check

LINK_STATE = Check(
    "topology.link_state",
    "In saved output of iblinkinfo, mlxlink or ibdiagnet, each link is active and its port reports no problem.",
    "Reseat or replace the cable, and check the port at its far end. To see why it is down: mlxlink -d DEVICE -m",
)
MODULE = Check(
    "topology.module",
    "A transceiver's power, temperature, voltage and bias are within its own limits, as `mlxlink -m` shows.",
    "For low received power, clean both ends of the fibre and check the far end. Otherwise replace the transceiver.",
)
