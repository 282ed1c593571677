"""What is checked about adapters' firmware."""

from __future__ import annotations

from ..core.findings import Check

MINIMUM = Check(
    "firmware.hca_minimum",
    "Each adapter runs at least the minimum firmware for its chip or PSID.",
    "Flash newer firmware and reset the adapter. To accept the old firmware, set firmware_allow_old to true.",
)
PINNED = Check(
    "firmware.hca_pinned",
    "Each adapter runs exactly the version in firmware_pinned for its chip or PSID.",
    "Flash the pinned version and reset the adapter, or change firmware_pinned.",
)
PENDING = Check(
    "firmware.hca_pending",
    "The firmware in each adapter's flash is the one that runs.",
    "Drain the node, then run mlxfwreset or reboot. Some boards need a power cycle.",
)
MIXED = Check(
    "firmware.hca_mixed",
    "Adapters with the same PSID run the same firmware on every node.",
    "Flash the same version on all these adapters, and set it in firmware_pinned.",
)
