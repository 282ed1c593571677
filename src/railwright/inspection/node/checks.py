"""What is checked only in saved output from a GPU node."""

from ansible_collections.railwright.fabric.plugins.module_utils.core.findings import Check

WHOLE = Check(
    "node.saved_output",
    "A saved listing of a node's devices is complete, and holds what is needed to judge it.",
    "Save the tool's whole output again, as root.",
)
NEXT_BOOT = Check(
    "firmware.hca_config",
    "No firmware setting of an adapter waits for a reset, as `mlxconfig -e query` shows.",
    "Drain the node, then run mlxfwreset or reboot.",
)
